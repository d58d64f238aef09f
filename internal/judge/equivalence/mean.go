package equivalence

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"loadcell/internal/record"
)

// tally adds up KLs, or distances, over so many places.
type tally struct {
	sum    float64
	places int
}

func (t *tally) add(more tally) { t.sum, t.places = t.sum+more.sum, t.places+more.places }

// estimate is a mean and its interval.
type estimate struct{ mean, low, high record.Number }

// estimateOf takes the mean over places, and its interval over prompts, since the places of one go together.
func estimateOf(pairs []pair, of func(pair) tally) (e estimate) {
	var all tally
	var byPrompt []tally
	index := map[string]int{}
	for _, p := range pairs {
		t, prompt := of(p), p.reference.PromptSHA256
		if t.places == 0 {
			continue
		}
		if _, seen := index[prompt]; !seen {
			index[prompt], byPrompt = len(byPrompt), append(byPrompt, tally{})
		}
		all.add(t)
		byPrompt[index[prompt]].add(t)
	}
	mean, n, squares := all.sum/float64(all.places), float64(len(byPrompt)), 0.0
	if e.mean = record.NumberIf(all.places > 0, mean); n < leastPrompts {
		return e
	}
	for _, t := range byPrompt {
		residual := t.sum - mean*float64(t.places)
		squares += residual * residual
	}
	margin := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile((1+confidence)/2) * math.Sqrt(squares*n/(n-1)) / float64(all.places)
	e.low, e.high = record.Some(max(mean-margin, 0)), record.Some(mean+margin)
	return e
}

func (e estimate) words(name string, allowed float64) string {
	interval := ""
	if e.high.Known {
		interval = fmt.Sprintf(" (%s to %s)", Figure(e.low.Value), Figure(e.high.Value))
	}
	return fmt.Sprintf("mean %s %s%s, with %s allowed", name, Figure(e.mean.Value), interval, Figure(allowed))
}

// scale is how replies are told apart: by KL or by a distance.
type scale struct {
	name    string
	of      func(pair) tally
	allowed float64
	// doubt says why the floor cannot be used.
	doubt string
}

// decideOn holds all the pairs to what a scale allows, and then each part, which their mean could hide.
func (c *Check) decideOn(s scale, pairs []pair, all estimate) {
	var over, near string
	for _, part := range partsOf(pairs, s.of) {
		switch e := estimateOf(part.pairs, part.of); {
		case e.low.Value > s.allowed:
			over = part.name + " have a " + e.words(s.name, s.allowed)
		case e.mean.Value > suspectPart*s.allowed:
			near = part.name + " have a " + e.words(s.name, s.allowed)
		}
	}
	switch figures := all.words(s.name, s.allowed); {
	case c.CorruptN > 1:
		c.decide(Different, "%d of %d replies are corrupt", c.CorruptN, c.PromptsN)
	case !all.high.Known:
		c.decide(Inconclusive, "an interval needs %d different prompts", leastPrompts)
	case s.doubt != "":
		c.decide(Inconclusive, "%s", s.doubt)
	case all.low.Value > s.allowed:
		c.decide(Different, "%s", figures)
	case over != "":
		c.decide(Different, "%s", over)
	case c.CorruptN == 1:
		c.wantMore("1 of %d replies is corrupt, which may be chance", c.PromptsN)
	case all.high.Value > s.allowed:
		c.wantMore("%s", figures)
	case near != "":
		c.wantMore("%s", near)
	default:
		c.decide(Equivalent, "%s", figures)
	}
}
