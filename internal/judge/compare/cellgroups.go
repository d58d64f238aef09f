package compare

import (
	"cmp"
	"maps"
	"slices"

	"loadcell/internal/judge/compare/matched"
	"loadcell/internal/judge/compare/paired"
	"loadcell/internal/judge/score"
	"loadcell/internal/judge/stats"
	"loadcell/internal/judge/verdict/tradeoff"
	"loadcell/internal/record"
)

// Groups returns a cell's figures by class, turn, step, URL and replica. The counts are totals
// over the trials that count. Of each series there is only N, and the medians of the trials' P50 and P95.
func (c *Cell) Groups() score.Groups {
	var classes, turns, ramp, urls, replicas []*score.Group
	for _, t := range c.counted {
		classes, turns, ramp, urls = append(classes, t.Classes...), append(turns, t.Turns...), append(ramp, t.Ramp...), append(urls, t.URLs...)
		replicas = append(replicas, t.Replicas...)
	}
	return score.Groups{Classes: mergeGroups(classes), Turns: mergeGroups(turns), Ramp: mergeGroups(ramp), URLs: mergeGroups(urls), Replicas: mergeGroups(replicas)}
}

// mergeGroups makes one group of all that have the same name.
func mergeGroups(groups []*score.Group) (merged []*score.Group) {
	var names []string
	byName := map[string][]*score.Group{}
	for _, g := range groups {
		if byName[g.Name] == nil {
			names = append(names, g.Name)
		}
		byName[g.Name] = append(byName[g.Name], g)
	}
	for _, name := range names {
		all := &score.Group{Name: name}
		var ttft, tpot, e2e, input, cached []stats.Series
		for _, g := range byName[name] {
			all.CohortN, all.SuccessN, all.PassN = all.CohortN+g.CohortN, all.SuccessN+g.SuccessN, all.PassN+g.PassN
			ttft, tpot, e2e = append(ttft, g.TTFT), append(tpot, g.TPOT), append(e2e, g.E2E)
			input, cached = append(input, g.InputTokens), append(cached, g.CachedTokens)
			if g.PeakWaiting.Known {
				all.PeakWaiting = record.Some(max(all.PeakWaiting.Value, g.PeakWaiting.Value))
			}
			all.Outlier = cmp.Or(all.Outlier, g.Outlier)
		}
		all.PassRate = record.Some(float64(all.PassN) / float64(all.CohortN))
		all.TTFT, all.TPOT, all.E2E = medianSeries(ttft), medianSeries(tpot), medianSeries(e2e)
		all.InputTokens, all.CachedTokens = medianSeries(input), medianSeries(cached)
		merged = append(merged, all)
	}
	return merged
}

func medianSeries(trials []stats.Series) (s stats.Series) {
	var p50, p95 []float64
	for _, t := range trials {
		s.N, p50, p95 = s.N+t.N, record.AppendKnown(p50, t.P50), record.AppendKnown(p95, t.P95)
	}
	s.P50, s.P95 = stats.Median(p50), stats.Median(p95)
	return s
}

// part is a latency of a class or turn, or with no name of all requests.
type part struct{ of, metric string }

// partsByRound has the latencies in which a minority of requests can lose while the usual metrics gain.
func (c *Cell) partsByRound(pairs *matched.Pairs) map[part][]roundValue {
	parts := map[part][]roundValue{}
	for _, name := range []string{"ttft_ms.p99", "tpot_ms.p95", "tpot_ms.p99", "e2e_ms.p95", "e2e_ms.p99"} {
		parts[part{metric: name}] = inCommon(pairs, name, c.byRound(name))
	}
	for _, t := range c.counted {
		add := func(of string, g *score.Group) {
			for name, value := range map[string]record.Number{
				"ttft_ms.p50": g.TTFT.P50, "tpot_ms.p50": g.TPOT.P50, "e2e_ms.p50": g.E2E.P50, "ttft_ms.p95": g.TTFT.P95, "e2e_ms.p95": g.E2E.P95,
			} {
				if key := (part{of, name}); value.Known {
					parts[key] = append(parts[key], roundValue{t, value.Value})
				}
			}
		}
		for _, g := range t.Classes {
			add("the class "+g.Name, g)
		}
		for _, g := range t.Turns {
			add(g.Name, g)
		}
	}
	return parts
}

// compareParts judges them as a family of their own, which leaves the risk of the compared metrics as it is.
func (run *Run) compareParts(base, other *Cell) (parts []tradeoff.Part) {
	baseline, variant := base.partsByRound(run.matchSessions(base, other)), other.partsByRound(run.matchSessions(base, other))
	options := paired.Options{SameWithin: run.sameWithin(), Judged: len(baseline)}
	inOrder := func(a, b part) int { return cmp.Or(cmp.Compare(a.of, b.of), cmp.Compare(a.metric, b.metric)) }
	for _, p := range slices.SortedFunc(maps.Keys(baseline), inOrder) {
		if len(baseline[p]) > 0 && len(variant[p]) > 0 {
			parts = append(parts, tradeoff.Part{Metric: p.metric, Of: p.of, Result: run.compareRounds(baseline[p], variant[p], options)})
		}
	}
	return parts
}
