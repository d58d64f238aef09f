// Package skew bounds how far apart the clocks of a trial's shards were.
package skew

import (
	"math"
	"slices"

	"loadcell/internal/judge/stats"
	"loadcell/internal/record"
)

// Bounds are how far apart the clocks of a trial's shards were, in seconds.
type Bounds struct {
	AtLeastS float64       `json:"at_least_s"`
	AtMostS  record.Number `json:"at_most_s"`
}

// Of takes the tightest bound that the shards' clocks allow.
func Of(parts []record.Part) *Bounds {
	var clocks []record.Clock
	for _, part := range parts {
		if part.Clock != (record.Clock{}) {
			clocks = append(clocks, part.Clock)
		}
	}
	if len(clocks) < 2 || !slices.ContainsFunc(clocks, func(c record.Clock) bool { return c.Boot == "" || c.Boot != clocks[0].Boot }) {
		return &Bounds{AtMostS: record.Some(0.0)}
	}
	var errors, lows, highs []float64
	for _, c := range clocks {
		errors = record.AppendKnown(errors, c.MaxErrorS)
		lows = record.AppendKnown(lows, c.ServerAheadLowS)
		highs = record.AppendKnown(highs, c.ServerAheadHighS)
	}
	skew, most := &Bounds{}, math.Inf(1)
	if len(lows) > 0 && len(highs) > 0 {
		skew.AtLeastS = max(slices.Max(lows)-slices.Min(highs), 0)
	}
	if len(lows) == len(clocks) && len(highs) == len(clocks) {
		most = slices.Max(highs) - slices.Min(lows)
	}
	// What the replies show outweighs what a system claims of itself.
	if slices.Sort(errors); len(errors) == len(clocks) {
		if claimed := errors[len(errors)-1] + errors[len(errors)-2]; claimed >= skew.AtLeastS {
			most = min(most, claimed)
		}
	}
	skew.AtMostS = stats.Finite(most)
	return skew
}
