package equivalence

import (
	"slices"

	"loadcell/internal/record/logprobs"
)

// resumption returns a reply as a server would have ended it, when given its text up to the token from.
func resumption(r *logprobs.Reply, resumed []*logprobs.Reply) (ended *logprobs.Reply, from int) {
	for _, end := range resumed {
		if end.Prompt == r.Prompt && end.From >= 0 && end.From < len(r.Places) && end.Text == spell(r, 0, end.From) {
			ended = new(*r)
			ended.Places = slices.Concat(r.Places[:end.From], end.Places)
			return ended, end.From
		}
	}
	return nil, 0
}

// compareEnds takes up each pair that has parted at the ends of its replies, where a fault that began in between still shows.
// The other's end is set against what its server makes of the same text afresh, which finds a cache that decoding has spoiled.
// Where the reference is another server, its end is set against that too, which finds what goes wrong with depth alone.
func (m matched) compareEnds(resumed []*logprobs.Reply) {
	for i := range m.pairs {
		p := &m.pairs[i]
		parted := logprobs.SharedTokens(p.reference.Places, p.other.Places)
		if m.lacks != "" || parted >= min(len(p.reference.Places), len(p.other.Places)) {
			continue
		}
		// Scoring may have taken the reference's text further, but says nothing of the other's.
		referenceDepth, otherDepth := p.depth, parted+1
		if afresh, from := resumption(p.other, resumed); afresh != nil && from > parted {
			otherDepth = max(otherDepth, p.join(afresh, p.other, from))
		}
		if ended, from := resumption(p.reference, resumed); m.isSelf {
			referenceDepth = len(p.reference.Places)
		} else if ended != nil && from >= referenceDepth {
			referenceDepth = max(referenceDepth, p.join(p.reference, ended, from))
		}
		p.depth = min(referenceDepth, otherDepth)
	}
}

// join adds the places of two replies that have the same text before from, and returns how far those were compared.
func (c *pair) join(reference, other *logprobs.Reply, from int) (depth int) {
	end := pair{reference: reference, other: other}
	if end.compareFrom(from); end.badness() > c.badness() {
		c.worstEnd = &end
	}
	c.add(end.tally)
	c.late.add(end.late)
	c.sameTop += end.sameTop
	c.worstKL, c.ruledOut = max(c.worstKL, end.worstKL), c.ruledOut || end.ruledOut
	return end.depth
}
