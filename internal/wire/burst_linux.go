package wire

import (
	"sync"
	"sync/atomic"
	"time"
)

// longestBurst is how long a long body waits, at most, for the others of its burst to begin.
const longestBurst = 2 * time.Millisecond

// burst is requests that are due at one moment. All begin before any long body
// follows, as they would from separate clients. Sent one after another, the last
// would be late by the time of all the bodies. A nil burst holds nothing back.
type burst struct {
	// toBegin counts the requests that have not begun, and one for any yet to join.
	toBegin atomic.Int64
	begun   chan struct{}
	open    func()
}

func (b *burst) began() {
	if b != nil && b.toBegin.Add(-1) == 0 {
		b.open()
	}
}

func (b *burst) wait() {
	if b != nil {
		<-b.begun
	}
}

// bursts groups a transport's requests.
type bursts struct {
	mu      sync.Mutex
	current *burst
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
		b = &burst{begun: make(chan struct{})}
		b.open = sync.OnceFunc(func() { close(b.begun) })
		b.toBegin.Store(1)
		time.AfterFunc(longestBurst, b.open)
		g.current = b
	}
	b.toBegin.Add(1)
	return b
}
