// Package gated keeps scripted replies, each of which says what it is told to, when it is told to.
package gated

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"unicode/utf8"
)

// maxReplyBytes bounds the text and reasoning of one gated reply.
const maxReplyBytes = 256 << 20

// Chunk is one event of a gated reply.
type Chunk struct {
	Text      string `json:"text,omitempty"`
	Reasoning string `json:"reasoning,omitempty"`
}

// State says how far a gated reply has come.
type State struct {
	// Connected says that a request has taken the reply.
	Connected bool `json:"connected"`
	// Queued counts the chunks given so far, and Sent those written to the request.
	Queued   int  `json:"queued"`
	Sent     int  `json:"sent"`
	Released bool `json:"released"`
	// Finished says that the end of the reply was written.
	Finished bool `json:"finished"`
	// Cut says that the request left, or the reply was dropped, before the end.
	Cut bool `json:"cut"`
}

// Gate is one scripted reply. It stays open until it is released.
type Gate struct {
	// Key is what the request's prompt must contain.
	Key string

	replies *Replies

	mu      sync.Mutex
	state   State
	pending []Chunk
	bytes   int
	// changed is closed and replaced whenever the fields above change.
	changed chan struct{}
}

// Released returns a reply of one text, which waits for nothing.
func Released(text string) *Gate {
	return &Gate{pending: []Chunk{{Text: text}}, state: State{Released: true}, changed: make(chan struct{})}
}

var errCut = errors.New("the reply was cut short: its request left, or it was dropped")

// Send queues chunks. They are streamed as soon as a request has taken the reply.
func (g *Gate) Send(chunks ...Chunk) error {
	size := 0
	for _, c := range chunks {
		// JSON would replace the bytes, and the daemon would be blamed for the difference.
		if !utf8.ValidString(c.Text) || !utf8.ValidString(c.Reasoning) {
			return errors.New("a chunk is not valid UTF-8; cut text between characters")
		}
		size += len(c.Text) + len(c.Reasoning)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case g.state.Released:
		return errors.New("the reply was already released")
	case g.state.Cut:
		return errCut
	case g.bytes+size > maxReplyBytes:
		return fmt.Errorf("the reply would be over the limit of %d MiB", maxReplyBytes>>20)
	}
	g.bytes += size
	g.pending = append(g.pending, chunks...)
	g.state.Queued += len(chunks)
	g.announce()
	return nil
}

// Release lets the reply finish, after the chunks that are queued.
func (g *Gate) Release() { g.update(func(s *State) { s.Released = true }) }

// Drop frees the key. An unfinished reply loses its connection.
func (g *Gate) Drop() {
	g.Cut()
	g.replies.mu.Lock()
	defer g.replies.mu.Unlock()
	if g.replies.gates[g.Key] == g {
		delete(g.replies.gates, g.Key)
	}
}

// State returns how far the reply has come.
func (g *Gate) State() State {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.state
}

// Wait returns once a request has taken the reply and been sent all that is
// queued, and its end if it was released.
func (g *Gate) Wait(ctx context.Context) error {
	for {
		g.mu.Lock()
		s, changed := g.state, g.changed
		g.mu.Unlock()
		switch {
		case s.Cut:
			return errCut
		case s.Connected && s.Sent == s.Queued && s.Released == s.Finished:
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			if !s.Connected {
				return fmt.Errorf("no request with %q in its prompt reached the provider: %w", g.Key, context.Cause(ctx))
			}
			return context.Cause(ctx)
		}
	}
}

// Drain hands write what there is, as it comes: chunks, the end of the reply, or both. It returns after the end.
func (g *Gate) Drain(ctx context.Context, write func(chunks []Chunk, last bool) error) error {
	for {
		g.mu.Lock()
		s, changed, chunks := g.state, g.changed, g.pending
		g.pending = nil
		g.mu.Unlock()
		switch {
		case s.Finished:
			return nil
		case s.Cut:
			return errCut
		case len(chunks) > 0 || s.Released:
			if err := write(chunks, s.Released); err != nil {
				return err
			}
			g.update(func(now *State) {
				now.Sent += len(chunks)
				now.Finished = s.Released
			})
			continue
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// connect reports whether the caller is the first to ask for the reply.
func (g *Gate) connect() (first bool) {
	g.update(func(s *State) { first, s.Connected = !s.Connected, true })
	return first
}

// Cut ends a reply that has not finished.
func (g *Gate) Cut() { g.update(func(s *State) { s.Cut = !s.Finished }) }

func (g *Gate) update(change func(*State)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change(&g.state)
	g.announce()
}

func (g *Gate) announce() {
	close(g.changed)
	g.changed = make(chan struct{})
}
