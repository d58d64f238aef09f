package equivalence

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"loadcell/internal/record"
)

const (
	// confidence is high because the answer is looked at after each pass.
	confidence = 0.99
	// With leastReplies, one in twenty being corrupt goes unseen under 2% of the time.
	leastReplies = 80
	// leastPrompts that differ from each other give an interval.
	leastPrompts = 8
	// A reply is corrupt at a place whose KL is over corruptKL, and over corruptFactor times the median reply's mean.
	corruptKL, corruptFactor = 1, 100
	// A floor of over noisiest times the limit could hide anything.
	noisiest = 10
	// A part of the replies whose mean is over suspectPart times the limit does not pass, however few they are.
	suspectPart = 3
	// mostLost is the share of prompts that may go uncompared.
	mostLost = 0.05
	// Texts that part within earlyBytes part at once.
	earlyBytes  = 8
	worstPlaces = 3
)

// Check is one set of replies against another.
type Check struct {
	Verdict Verdict `json:"verdict"`
	Note    string  `json:"note"`
	// KL is the mean over the places, in nats, and Floor that of the reference against itself.
	KL    record.Number `json:"kl"`
	Low   record.Number `json:"kl_low"`
	High  record.Number `json:"kl_high"`
	Floor record.Number `json:"floor_kl"`
	Limit float64       `json:"limit_kl"`
	// SameTop is the share of the places at which both chose the same token, and SameText that of the replies that are alike.
	SameTop  record.Number `json:"same_top_token"`
	SameText record.Number `json:"same_text"`
	PromptsN int           `json:"prompts_n"`
	PlacesN  int           `json:"places_n"`
	CorruptN int           `json:"corrupt_n"`
	// LostN counts the prompts that could not be compared.
	LostN int `json:"lost_n"`
	// ScoredN counts the replies that were compared past their first differing token.
	ScoredN  int      `json:"scored_n"`
	Coverage Coverage `json:"coverage"`
	Worst    []Place  `json:"worst"`
	// Distance is set for embeddings and reranking, which have no KL.
	Distance *Distance `json:"distance,omitempty"`

	// open says that more prompts may settle it.
	open bool
}

// Place is where two replies are far apart: the text before it, and how each goes on.
type Place struct {
	Prompt    int     `json:"prompt"`
	Class     string  `json:"class,omitempty"`
	DataLine  int     `json:"data_line,omitempty"`
	Token     int     `json:"token"`
	KL        float64 `json:"kl"`
	Corrupt   bool    `json:"corrupt"`
	Before    string  `json:"before"`
	Reference string  `json:"reference"`
	Other     string  `json:"other"`
}

func (c *Check) decide(v Verdict, format string, args ...any) {
	c.Verdict, c.Note = v, fmt.Sprintf(format, args...)
}

func (c *Check) wantMore(format string, args ...any) {
	c.decide(Inconclusive, format, args...)
	c.open = true
}

// check judges matched replies, beside the reference's own repeats.
func check(m, repeats matched, limit float64) *Check {
	c := &Check{Limit: limit, PromptsN: len(m.pairs), LostN: m.lost, Coverage: coverageOf(m), Worst: []Place{}}
	if len(m.pairs) == 0 {
		c.decide(Inconclusive, "nothing could be compared: %s", cmp.Or(m.whyLost, "there are no replies"))
		return c
	}
	c.SameText = record.Some(shareOf(m.pairs, func(p pair) bool { return p.reference.Text == p.other.Text }))
	switch {
	case m.pairs[0].reference.By != "":
		c.byDistance(m, repeats)
	case m.lacks != "":
		c.byText(m, repeats)
	default:
		c.byLogprobs(m, repeats)
	}
	if c.Verdict == Equivalent {
		c.requireCoverage(m)
	}
	unexplained := shareOf(m.pairs, func(p pair) bool { return p.isUnexplained }) * float64(len(m.pairs))
	switch sent := len(m.pairs) + m.lost; {
	case c.Verdict == Different:
	case float64(m.lost-m.refused) > mostLost*float64(sent):
		c.decide(Inconclusive, "%d of %d prompts could not be compared: %s", m.lost, sent, m.whyLost)
		c.open = false
	case c.Verdict == Equivalent && m.seen() < leastReplies:
		c.wantMore("%.0f whole replies are too few to show one in twenty that is corrupt", m.seen())
	case c.Verdict == Equivalent && unexplained > 0:
		c.decide(Inconclusive, "%.0f of %d replies end, or part from the reference, where no logprobs account for it", unexplained, len(m.pairs))
	case c.Verdict == Equivalent && m.lost > 0:
		c.Note += fmt.Sprintf("; %d more could not be compared: %s", m.lost, m.whyLost)
	}
	return c
}

func (c *Check) byLogprobs(m, repeats matched) {
	c.describe(m.pairs)
	s := scale{name: "KL", of: func(p pair) tally { return p.tally }}
	all := estimateOf(m.pairs, s.of)
	c.KL, c.Low, c.High = all.mean, all.low, all.high
	// A corrupt repeat is a fault, and must not raise the limit.
	c.Floor = estimateOf(slices.DeleteFunc(slices.Clone(repeats.pairs), corruptAmong(repeats.pairs)), s.of).mean
	switch s.allowed = c.Floor.Value + c.Limit; {
	case !c.Floor.Known:
		s.doubt = "there is no noise floor: " + cmp.Or(repeats.whyLost, "no repeat could be compared")
	case c.Floor.Value > noisiest*c.Limit:
		s.doubt = fmt.Sprintf("the reference differs from itself by a mean KL of %s, which could hide anything; make it steadier, or raise the limit", Figure(c.Floor.Value))
	}
	c.decideOn(s, m.pairs, all)
}

func (c *Check) describe(pairs []pair) {
	isCorrupt, sameTop := corruptAmong(pairs), 0
	for _, p := range pairs {
		c.PlacesN += p.places
		sameTop += p.sameTop
		if isCorrupt(p) {
			c.CorruptN++
		}
		if p.scored != nil {
			c.ScoredN++
		}
	}
	c.SameTop = record.NumberIf(c.PlacesN > 0, float64(sameTop)/float64(c.PlacesN))
	worstFirst := slices.SortedStableFunc(slices.Values(pairs), func(a, b pair) int { return cmp.Compare(b.badness(), a.badness()) })
	for _, p := range worstFirst[:min(len(pairs), worstPlaces)] {
		if at := cmp.Or(p.worstEnd, &p); p.badness() > 0 {
			reference, other := at.quote()
			c.Worst = append(c.Worst, Place{
				Prompt: p.reference.Prompt, Class: p.reference.Class, DataLine: p.reference.DataLine, Token: at.worst, KL: at.worstKL, Corrupt: isCorrupt(p),
				Before: spell(at.reference, at.worst-shownTokens, at.worst), Reference: reference, Other: other,
			})
		}
	}
}

// corruptAmong returns the test of a reply that stands far out from the others.
func corruptAmong(pairs []pair) func(pair) bool {
	means := []float64{0}
	for _, p := range pairs {
		means = append(means, p.sum/float64(max(p.places, 1)))
	}
	slices.Sort(means)
	threshold := corruptFactor * means[len(means)/2]
	// Where every reply is far off, it is the mean that tells.
	return func(p pair) bool {
		return p.isBroken || p.worstKL > max(corruptKL, threshold) || (p.ruledOut && threshold < implausible)
	}
}

// byText has only where texts part. Rounding parts them too, so it can tell only the plainest cases.
func (c *Check) byText(m, repeats matched) {
	early, ownEarly := shareOf(m.pairs, partsEarly), shareOf(repeats.pairs, partsEarly)
	// Hoeffding's bound, which holds for any share.
	margin := math.Sqrt(-math.Log(1-confidence) / 2 * (1/float64(len(m.pairs)) + 1/float64(len(repeats.pairs))))
	prompts := map[string]bool{}
	for _, p := range m.pairs {
		prompts[p.reference.PromptSHA256] = true
	}
	switch {
	case len(prompts) < leastPrompts:
		c.decide(Inconclusive, "%s, and texts alone need %d different prompts", m.lacks, leastPrompts)
	case c.SameText.Value == 1:
		c.decide(Equivalent, "%s, but all %d texts are the same", m.lacks, c.PromptsN)
	case early-ownEarly > margin:
		c.decide(Different, "%s, but %.0f%% of the texts part at once, against %.0f%% of the reference's own repeats", m.lacks, 100*early, 100*ownEarly)
	default:
		c.decide(Inconclusive, "%s, and %.0f of %d texts differ, which rounding alone can cause", m.lacks, (1-c.SameText.Value)*float64(c.PromptsN), c.PromptsN)
	}
}

func partsEarly(p pair) bool {
	a, b := strings.TrimSpace(p.reference.Text), strings.TrimSpace(p.other.Text)
	return a[:min(len(a), earlyBytes)] != b[:min(len(b), earlyBytes)]
}

func shareOf(pairs []pair, holds func(pair) bool) float64 {
	n := 0
	for _, p := range pairs {
		if holds(p) {
			n++
		}
	}
	return float64(n) / float64(max(len(pairs), 1))
}
