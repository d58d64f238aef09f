package curves

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"loadcell/internal/judge/stats"
	"loadcell/internal/kit/lists"
	"loadcell/internal/record"
	"loadcell/internal/record/foreign"
)

// meanOf is a mean length, or 0 if that is not known, and its standard error as a share of it.
type meanOf struct{ tokens, chance float64 }

// lengths are those of prompts and of replies, in n requests.
type lengths struct {
	means [2]meanOf
	n     int
}

const (
	// unknownSpread stands in for the standard deviation over the mean, where a tool saved only totals of lengths that vary.
	unknownSpread = 0.3
	// No chance makes one shape of lengths that are mostApart.
	mostApart = 1.5
)

func lengthsOf(trials ...foreign.ImportedTrial) (l lengths) {
	if r := trials[0].Reported; r != nil {
		input, output := r.Figures["input_tokens.mean"], r.Figures["output_tokens.mean"]
		chance := 0.0
		if output != math.Trunc(output) {
			chance = unknownSpread / math.Sqrt(float64(r.Succeeded))
		}
		return lengths{[2]meanOf{{input, chance}, {output, chance}}, r.Succeeded}
	}
	var all [2][]float64
	for _, t := range trials {
		for _, r := range t.Requests {
			for i, count := range []int{r.InputTokens.Value, r.ActualOutputTokens.Value} {
				if count > 0 && r.Success {
					all[i] = append(all[i], float64(count))
				}
			}
		}
	}
	for i, counts := range all {
		if len(counts) > 0 {
			mean, variance := stat.PopMeanVariance(counts, nil)
			l.means[i] = meanOf{mean, math.Sqrt(variance/float64(len(counts))) / mean}
		}
	}
	l.n = len(all[1])
	return l
}

// apart is how much of the allowed distance lies between two results' lengths: under 1 they are of one shape.
func (r *result) apart(other *result) (share float64) {
	if r.Named != "" || other.Named != "" {
		return stats.Indicator(r.Named != other.Named)
	}
	allowed := foreign.SameModelLengths
	if r.Server.Model != other.Server.Model {
		allowed = foreign.OtherModelLengths
	}
	for i, a := range r.lengths.means {
		if b := other.lengths.means[i]; a.tokens > 0 && b.tokens > 0 {
			share = max(share, math.Abs(math.Log(a.tokens/b.tokens))/math.Log(min(allowed+3*math.Hypot(a.chance, b.chance), mostApart)))
		}
	}
	return share
}

// findShapes numbers the results by their shape of request, or -1 where that cannot be told, and returns the shapes' names.
func findShapes(im *foreign.Imported, results []*result) (names []string) {
	// The results with the most requests know their lengths best, so each shape goes by one of those.
	bySize := slices.SortedStableFunc(slices.Values(results), func(a, b *result) int { return cmp.Compare(b.lengths.n, a.lengths.n) })
	var firsts []*result
	like := map[*result]*result{}
	for _, r := range bySize {
		near := lists.Where(firsts, func(first *result) bool { return r.apart(first) < 1 })
		if r.lengths.means == [2]meanOf{} && len(near) > 1 {
			near = lists.Where(near, func(first *result) bool {
				return slices.ContainsFunc(results, func(other *result) bool {
					return like[other] == first && other.Variant == r.Variant && slices.Equal(other.folders, r.folders)
				})
			})
			if len(near) != 1 {
				im.Skip(r.file, "it has no reply with a length, so its shape of request is not known")
				continue
			}
		}
		if len(near) == 0 {
			firsts = append(firsts, r)
			near = append(near, r)
		}
		like[r] = slices.MinFunc(near, func(a, b *result) int { return cmp.Compare(r.apart(a), r.apart(b)) })
	}
	slices.SortStableFunc(firsts, func(a, b *result) int {
		return cmp.Or(cmp.Compare(a.lengths.means[0].tokens, b.lengths.means[0].tokens), cmp.Compare(a.lengths.means[1].tokens, b.lengths.means[1].tokens))
	})
	for _, r := range results {
		r.shape = slices.Index(firsts, like[r])
	}
	if len(firsts) == 1 {
		return []string{record.DefaultName}
	}
	for i, first := range firsts {
		name := cmp.Or(first.Named, fmt.Sprintf("in-%.0f-out-%.0f", first.lengths.means[0].tokens, first.lengths.means[1].tokens))
		if slices.Contains(names, name) {
			name = fmt.Sprintf("%s-%d", name, i+1)
		}
		names = append(names, name)
	}
	return names
}
