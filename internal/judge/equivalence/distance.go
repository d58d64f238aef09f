package equivalence

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"loadcell/internal/judge/stats"
	"loadcell/internal/record"
	"loadcell/internal/record/logprobs"
)

const (
	// A reply is corrupt if it has gone this much of the way to an unrelated one, and is outlying times as far as the median reply.
	corruptShare, outlying = 0.5, 10
	// Vectors of different texts that are no further apart than sameVector tell nothing.
	sameVector = 1e-6
	// chanceOrder is the distance between two unrelated rankings.
	chanceOrder = 0.5
)

// Distance takes the place of KL for embeddings and reranking.
type Distance struct {
	// By is "cosine", for 1 − the cosine of two vectors, or "order", for the share of the reference's gaps in score that are reversed.
	By    logprobs.Measure `json:"by"`
	Mean  record.Number    `json:"mean"`
	Low   record.Number    `json:"low"`
	High  record.Number    `json:"high"`
	Floor record.Number    `json:"floor"`
	// Unrelated is the distance between the reference's replies to different prompts.
	Unrelated record.Number `json:"unrelated"`
}

// distanceOf is NaN where the reference gives nothing to go by.
func distanceOf(reference, other *logprobs.Reply) float64 {
	a, b := reference.Values, other.Values
	switch {
	case reference.By != other.By || len(a) != len(b):
		return 1
	case reference.By == logprobs.ByOrder:
		return reversed(a, b)
	case floats.Norm(b, 2) == 0 && floats.Norm(a, 2) > 0:
		return 1
	}
	return max(1-floats.Dot(a, b)/floats.Norm(a, 2)/floats.Norm(b, 2), 0)
}

// reversed weighs each pair of documents by the reference's gap between them, so that swapping near ties costs little.
func reversed(reference, other []float64) float64 {
	var all, wrong float64
	for i := range reference {
		for j := range i {
			gap := math.Abs(reference[i] - reference[j])
			all += gap
			// A tie is half wrong.
			wrong += gap * math.Abs(float64(cmp.Compare(reference[i], reference[j])-cmp.Compare(other[i], other[j]))) / 2
		}
	}
	return wrong / all
}

// distance is a pair's as one place, or as none where it has no distance.
func distance(p pair) tally {
	if d := distanceOf(p.reference, p.other); !math.IsNaN(d) {
		return tally{d, 1}
	}
	return tally{}
}

// unrelated is how far apart the reference has the vectors of different texts. Made-up ones can be very close, and a mix-up of those must still show.
func unrelated(pairs []pair) record.Number {
	var distances []float64
	for i, p := range pairs {
		next := pairs[(i+1)%len(pairs)].reference
		if p.reference.By == logprobs.ByOrder {
			return record.Some(chanceOrder)
		}
		if next.PromptSHA256 != p.reference.PromptSHA256 {
			distances = append(distances, distanceOf(p.reference, next))
		}
	}
	return stats.Median(distances)
}

// byDistance judges replies that are vectors or scores.
func (c *Check) byDistance(m, repeats matched) {
	pairs := slices.DeleteFunc(slices.Clone(m.pairs), func(p pair) bool { return distance(p).places == 0 })
	all := estimateOf(pairs, distance)
	d := &Distance{By: m.pairs[0].reference.By, Mean: all.mean, Low: all.low, High: all.high, Unrelated: unrelated(pairs)}
	c.Distance, c.SameText = d, record.Number{}
	far := corruptShare * d.Unrelated.Value
	// A corrupt repeat is a fault, and must not raise the limit.
	d.Floor = estimateOf(slices.DeleteFunc(slices.Clone(repeats.pairs), func(p pair) bool { return distance(p).sum > far }), distance).mean
	var distances []float64
	for _, p := range pairs {
		distances = append(distances, distance(p).sum)
	}
	outlier := max(far, outlying*stats.Median(distances).Value)
	c.CorruptN = len(slices.DeleteFunc(distances, func(distance float64) bool { return distance <= outlier }))

	s := scale{name: "distance by " + string(d.By), of: distance, allowed: min(d.Floor.Value+c.Limit, far)}
	if !d.Floor.Known || d.Floor.Value > noisiest*c.Limit {
		s.doubt = "the reference does not agree with itself, or its repeats failed, which could hide anything"
	}
	switch {
	case float64(len(pairs)) < (1-mostLost)*float64(len(m.pairs)) || d.Unrelated.Or(1) <= sameVector:
		c.decide(Inconclusive, "the reference gives the same result for different texts, so there is nothing to compare")
	case !d.High.Known || !d.Unrelated.Known:
		// Among so few, nothing shows what is corrupt.
		c.decide(Inconclusive, "an interval needs %d different prompts", leastPrompts)
	default:
		c.decideOn(s, pairs, all)
	}
}
