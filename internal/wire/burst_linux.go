package wire

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	// longestBurst is how long a long body waits, at most, for the others of its burst to begin.
	longestBurst = 2 * time.Millisecond
	// headStart is left for the server to take up the last of them. One that is
	// already parsing long bodies gets to the rest tens of milliseconds late.
	headStart = 500 * time.Microsecond
)

// burst is requests that are due at one moment. All begin before any long body
// follows, as they would from separate clients. Sent one after another, the last
// would be late by the time of all the bodies. A nil burst holds nothing back.
type burst struct {
	// toBegin counts the requests that have not begun, and one for any yet to join.
	toBegin    atomic.Int64
	sleepUntil func(time.Time)
	begun      chan struct{}
	open       func()
}

func (b *burst) began() {
	if b != nil && b.toBegin.Add(-1) == 0 {
		until := time.Now().Add(headStart)
		go func() {
			b.sleepUntil(until)
			b.open()
		}()
	}
}

func (b *burst) wait() {
	if b != nil {
		<-b.begun
	}
}

// bursts groups a transport's requests.
type bursts struct {
	sleepUntil func(time.Time)
	mu         sync.Mutex
	current    *burst
}

// join returns a request's burst, which stays open if more are due.
func (g *bursts) join(moreDue bool) *burst {
	g.mu.Lock()
	defer g.mu.Unlock()
	b := g.current
	switch {
	case !moreDue:
		g.current = nil
		return b // it takes the place of those yet to join
	case b == nil:
		b = &burst{sleepUntil: g.sleepUntil, begun: make(chan struct{})}
		b.open = sync.OnceFunc(func() { close(b.begun) })
		b.toBegin.Store(1)
		time.AfterFunc(longestBurst, b.open)
		g.current = b
	}
	b.toBegin.Add(1)
	return b
}
