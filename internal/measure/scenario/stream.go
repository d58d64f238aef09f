package scenario

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"sync"
	"time"

	"github.com/tmaxmax/go-sse"
	"go.starlark.net/starlark"

	"loadcell/internal/kit/alarm"
	"loadcell/internal/measure/wire"
)

// maxUnreadEvents bounds the memory of a stream that the script does not read.
const maxUnreadEvents = 1_000_000

// stream is a response of server-sent events. A goroutine reads it all along, so
// that an event's time is that of its arrival, whenever the script asks for it.
type stream struct {
	cancel context.CancelFunc
	// ended is closed when the reader has returned, with err set if it failed.
	ended chan struct{}
	err   error
	// arrived is signalled after each new event.
	arrived chan struct{}

	// answered is closed when the response's headers are in, and head may be read from then on.
	answered chan struct{}
	head     exchange

	mu     sync.Mutex
	unread []event
}

type event struct {
	sse.Event
	at time.Time
}

func openStream(c *call, args arguments) (starlark.Value, error) {
	var options requestOptions
	var background bool
	if err := args.unpack(append(options.parameters(), "method?", &options.method, "background?", &background)...); err != nil {
		return nil, err
	}
	if options.method == "" && (options.json != nil || options.body != "") {
		options.method = http.MethodPost
	}
	req, err := options.build(c)
	if err != nil {
		return nil, err
	}
	if req.Header.Get("Accept") == "" {
		req.Header.Set("Accept", "text/event-stream")
	}
	// A stream that setup opens outlives that call.
	ctx, cancel := context.WithCancel(context.WithoutCancel(c.ctx))
	s := &stream{cancel: cancel, ended: make(chan struct{}), answered: make(chan struct{}), arrived: make(chan struct{}, 1)}
	c.started = append(c.started, s.close)
	go func() {
		defer close(s.ended)
		if err := s.read(ctx, c.client, req); err != nil && ctx.Err() == nil {
			s.err = failure(ctx, req, err)
		}
	}()
	if !background {
		select {
		case <-s.answered:
		case <-s.ended:
			if !alarm.ClosesWithin(s.answered, 0) {
				return nil, s.err
			}
		case <-c.ctx.Done():
			return nil, fmt.Errorf("waiting for the response to begin: %w", context.Cause(c.ctx))
		}
		c.connecting += s.head.connecting
	}
	return s.object(c.Session), nil
}

func (s *stream) read(ctx context.Context, client *client, req *http.Request) error {
	e, err := client.send(ctx, req)
	if err != nil {
		return err
	}
	defer e.Body.Close()
	s.head = e
	close(s.answered)
	if kind, _, _ := mime.ParseMediaType(e.Header.Get("Content-Type")); kind != "text/event-stream" {
		start, _ := io.ReadAll(io.LimitReader(e.Body, 200)) // only for the message
		return fmt.Errorf("the answer is not an event stream but %s, of type %q: %q", e.Status, kind, start)
	}
	body := &stampedReader{Reader: e.body()}
	for ev, err := range sse.Read(body, &sse.ReadConfig{MaxEventSize: wire.MaxEventBytes}) {
		if errors.Is(err, bufio.ErrTooLong) {
			return fmt.Errorf("an event is over the limit of %d MiB", wire.MaxEventBytes>>20)
		}
		if err == nil {
			err = s.add(event{ev, body.at})
		}
		if err != nil {
			return err
		}
	}
	return body.err
}

// stampedReader notes when bytes last came, which leaves parsing out of an event's time.
type stampedReader struct {
	io.Reader
	at time.Time
	// err is a failed read, which the parser overlooks in the middle of an event.
	err error
}

func (r *stampedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if n > 0 {
		r.at = time.Now()
	}
	if !errors.Is(err, io.EOF) {
		r.err = err
	}
	return n, err
}

func (s *stream) add(e event) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.unread) >= maxUnreadEvents {
		return fmt.Errorf("over the limit of %d unread events", maxUnreadEvents)
	}
	s.unread = append(s.unread, e)
	select {
	case s.arrived <- struct{}{}:
	default:
	}
	return nil
}

func (s *stream) close() {
	s.cancel()
	<-s.ended
}

// next waits for an event. It returns nil at the end of the stream, or once giveUp fires.
func (s *stream) next(ctx context.Context, giveUp <-chan time.Time) (*event, error) {
	for {
		ended := alarm.ClosesWithin(s.ended, 0) // asked first: no event can come after it
		if e := s.pop(); e != nil {
			return e, nil
		}
		if ended {
			return nil, s.err
		}
		select {
		case <-s.arrived:
		case <-s.ended:
		case <-giveUp:
			return s.pop(), nil
		case <-ctx.Done():
			return nil, fmt.Errorf("waiting for an event: %w", context.Cause(ctx))
		}
	}
}

func (s *stream) pop() *event {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.unread) == 0 {
		return nil
	}
	e := s.unread[0]
	s.unread = s.unread[1:]
	return &e
}

// object returns the stream as scripts see it.
func (s *stream) object(session *Session) *object {
	return &object{"stream", map[string]attribute{
		"status":  s.fromHead(func(e *exchange) starlark.Value { return starlark.MakeInt(e.StatusCode) }),
		"headers": s.fromHead(func(e *exchange) starlark.Value { return headerDict(e.Header) }),
		"started": s.fromHead(func(e *exchange) starlark.Value { return session.clock(e.started) }),
		"done":    func() (starlark.Value, error) { return starlark.Bool(alarm.ClosesWithin(s.ended, 0)), nil },
		"next":    method("stream.next", s.nextEvent),
		"rest":    bareMethod("stream.rest", s.remainingEvents),
		"close": method("stream.close", func(_ *call, args arguments) (starlark.Value, error) {
			s.close()
			return starlark.None, args.unpack()
		}),
	}}
}

func (s *stream) fromHead(get func(*exchange) starlark.Value) attribute {
	return func() (starlark.Value, error) {
		if !alarm.ClosesWithin(s.answered, 0) {
			return nil, errors.New("the stream's response has not begun; call next() first, or leave out background")
		}
		return get(&s.head), nil
	}
}

func (s *stream) nextEvent(c *call, args arguments) (starlark.Value, error) {
	var timeout starlark.Value
	if err := args.unpack("timeout_ms??", &timeout); err != nil {
		return nil, err
	}
	var giveUp <-chan time.Time
	if timeout != nil {
		var ms number
		if err := ms.Unpack(timeout); err != nil {
			return nil, err
		}
		giveUp = time.After(max(ms, 0).duration())
	}
	e, err := s.next(c.ctx, giveUp)
	if e == nil {
		return starlark.None, err
	}
	return e.object(c.Session), nil
}

func (s *stream) remainingEvents(c *call) (starlark.Value, error) {
	// Making values while events still arrive would take time from their reader.
	select {
	case <-s.ended:
	case <-c.ctx.Done():
	}
	var events []starlark.Value
	for {
		e, err := s.next(c.ctx, nil)
		if e == nil {
			return starlark.NewList(events), err
		}
		events = append(events, e.object(c.Session))
	}
}

func (e *event) object(session *Session) *object {
	return &object{"event", map[string]attribute{
		"type": constant(starlark.String(cmp.Or(e.Type, "message"))),
		"id":   constant(starlark.String(e.LastEventID)),
		"data": constant(starlark.String(e.Data)),
		"json": lazyJSON(e.Data),
		"at":   constant(session.clock(e.at)),
	}}
}
