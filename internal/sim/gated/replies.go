package gated

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// maxGates bounds the replies that a provider keeps at once.
const maxGates = 100_000

// Replies are the gates that are held, by their keys. The zero value has none.
type Replies struct {
	mu    sync.Mutex
	gates map[string]*Gate
}

// Hold prepares a reply for the first request whose prompt contains key. An
// empty key stands for a random one. The caller must Drop the gate.
func (r *Replies) Hold(key string) (*Gate, error) {
	key = cmp.Or(key, rand.Text())
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.gates[key] != nil {
		return nil, fmt.Errorf("the key %q is in use; drop its reply or choose another", key)
	}
	if len(r.gates) >= maxGates {
		return nil, fmt.Errorf("the provider keeps at most %d replies; drop those that are over", maxGates)
	}
	g := &Gate{Key: key, replies: r, changed: make(chan struct{})}
	if r.gates == nil {
		r.gates = map[string]*Gate{}
	}
	r.gates[key] = g
	return g, nil
}

// Claim returns the gate that a conversation asks for, or nil. The newest message
// counts first, as older ones repeat the keys of earlier turns; then the longest
// key, so that turn-1 does not answer for turn-10.
func (r *Replies) Claim(messages []string) *Gate {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, text := range slices.Backward(messages) {
		var best *Gate
		for key, g := range r.gates {
			if strings.Contains(text, key) && (best == nil || g.outranks(best)) {
				best = g
			}
		}
		if best != nil && best.connect() {
			return best
		}
	}
	return nil
}

func (g *Gate) outranks(other *Gate) bool {
	return cmp.Or(cmp.Compare(len(other.Key), len(g.Key)), cmp.Compare(g.Key, other.Key)) < 0
}

// Find returns the gate with that key, or nil.
func (r *Replies) Find(key string) *Gate {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.gates[key]
}
