package sim

import (
	"container/list"
	"slices"
)

// blockID identifies a block of tokens together with everything before it.
type blockID uint64

// blockIDs names the whole blocks of a prompt, in order.
func blockIDs(prompt []token, blockTokens int) []blockID {
	ids := make([]blockID, 0, len(prompt)/blockTokens)
	var hash uint64
	for ; len(prompt) >= blockTokens; prompt = prompt[blockTokens:] {
		hash = hashTokens(hash, prompt[:blockTokens])
		ids = append(ids, blockID(hash))
	}
	return ids
}

// prefixCache remembers computed blocks and evicts the least recently used.
type prefixCache struct {
	capacity int       // in blocks
	byAge    list.List // of blockID, newest first
	entries  map[blockID]*list.Element
}

func newPrefixCache(blocks int) *prefixCache {
	return &prefixCache{capacity: blocks, entries: map[blockID]*list.Element{}}
}

// match counts the leading blocks that are cached.
func (c *prefixCache) match(blocks []blockID) int {
	for i, id := range blocks {
		if c.entries[id] == nil {
			return i
		}
	}
	return len(blocks)
}

// store marks a prompt's blocks as just used. It goes backwards so that the
// tail is evicted first: a tail is of no use without its head.
func (c *prefixCache) store(blocks []blockID) {
	for _, id := range slices.Backward(blocks) {
		if entry := c.entries[id]; entry != nil {
			c.byAge.MoveToFront(entry)
		} else {
			c.entries[id] = c.byAge.PushFront(id)
		}
	}
	for c.byAge.Len() > c.capacity {
		delete(c.entries, c.byAge.Remove(c.byAge.Back()).(blockID))
	}
}
