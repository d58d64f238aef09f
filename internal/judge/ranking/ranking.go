// Package ranking puts the variants under a workload in order, as far as the evidence parts them.
package ranking

import (
	"cmp"
	"slices"

	"loadcell/internal/judge/compare"
	"loadcell/internal/judge/compare/paired"
	"loadcell/internal/judge/metric"
	"loadcell/internal/judge/stats"
	"loadcell/internal/judge/verdict"
	"loadcell/internal/kit/lists"
	"loadcell/internal/record"
)

// Fewest is how many variants it takes for a ranking to say more than a comparison does.
const Fewest = 3

// Ranking is the variants under one workload, by one metric.
type Ranking struct {
	Workload string `json:"workload"`
	Metric   string `json:"metric"`
	// Winner is the variant that is first alone and without reservations.
	Winner record.Maybe[string] `json:"winner"`
	// Places has the best first, and those without a rank last.
	Places []*Place `json:"places"`

	// Trade is where one that is first alone loses to another that has a rank, if it does.
	Trade Trade `json:"-"`
}

// Trade is a loss on another metric than the ranked one.
type Trade struct {
	Against string
	verdict.Outcome
}

// Place is one variant's.
type Place struct {
	Variant string `json:"variant"`
	// Rank is 1 more than the number of variants in the groups ahead. All of a group are Tied.
	Rank  record.Count  `json:"rank"`
	Tied  bool          `json:"tied"`
	Value record.Number `json:"value"`
	// ToFirst sets one that has a rank against the first of Places.
	ToFirst *paired.Result `json:"to_first"`
	verdict.Standing

	Cell *compare.Cell `json:"-"`
}

// Of ranks each workload's cells, once the gates are judged. Sweeps, and trials that are judged against a reference, have no ranking.
func Of(plan *record.Plan, run *compare.Run, gates []verdict.Gate) (rankings []*Ranking) {
	for _, w := range plan.Workloads {
		cells := slices.DeleteFunc(slices.Clone(run.Cells), func(c *compare.Cell) bool { return c.Workload != w.Name })
		if len(cells) == 0 || w.Reference != "" || w.Sweep != nil {
			continue
		}
		r := &Ranking{Workload: w.Name, Metric: metricOf(w, cells, gates)}
		if plan.Tune != nil {
			r.Metric = plan.Tune.Metric()
		}
		for _, c := range cells {
			p := &Place{Variant: c.Variant, Value: c.Metric(r.Metric), Cell: c, Standing: run.SubjectOf(c).Standing(r.Metric, gates)}
			if why := whyUnmeasured(c, r.Metric); why != "" {
				p.Value = record.Number{}
				p.Standing = verdict.Standing{Faults: []string{why}, Reservations: []string{}}
			}
			r.Places = append(r.Places, p)
		}
		r.order(run, cells[0].Evidence.Metrics.Of(r.Metric).Direction)
		rankings = append(rankings, r)
	}
	return rankings
}

// Ranked returns the places that have a rank.
func (r *Ranking) Ranked() []*Place {
	return slices.DeleteFunc(slices.Clone(r.Places), func(p *Place) bool { return len(p.Faults) > 0 })
}

// Firsts returns the places that have the first rank.
func (r *Ranking) Firsts() []*Place {
	return slices.DeleteFunc(r.Ranked(), func(p *Place) bool { return p.Rank.Value > 1 })
}

// Place returns a variant's place, or nil.
func (r *Ranking) Place(variant string) *Place {
	return lists.Find(r.Places, func(p *Place) bool { return p.Variant == variant })
}

func (r *Ranking) order(run *compare.Run, direction metric.Direction) {
	slices.SortStableFunc(r.Places, func(a, b *Place) int {
		byValue := cmp.Compare(a.Value.Value, b.Value.Value)
		if direction == metric.Gain {
			byValue = -byValue
		}
		return cmp.Or(cmp.Compare(stats.Indicator(b.Value.Known), stats.Indicator(a.Value.Known)), byValue)
	})
	ranked := r.Ranked()
	// Every pair shares the risk, so that even among many equal variants hardly ever one is put ahead.
	pairs := len(ranked) * (len(ranked) - 1) / 2
	ranks := Ranks(len(ranked), func(a, b int) bool {
		m := run.Versus(ranked[b].Cell, ranked[a].Cell, r.Metric, pairs)
		if m.Doubt != "" && a < b {
			ranked[a].Withhold(m.Doubt)
		}
		return m.Verdict == paired.Better
	})
	for i, p := range ranked {
		p.Rank = record.Some(ranks[i])
		p.Tied = slices.Contains(ranks[:i], ranks[i]) || slices.Contains(ranks[i+1:], ranks[i])
	}
	last := len(r.Places) + 1
	slices.SortStableFunc(r.Places, func(a, b *Place) int { return a.Rank.Or(last) - b.Rank.Or(last) })
	if len(ranked) == 0 {
		return
	}
	first := r.Places[0]
	for _, p := range r.Ranked()[1:] {
		m := run.Versus(first.Cell, p.Cell, r.Metric, pairs)
		p.ToFirst = &m.Result
		if !first.Tied && r.Trade.Against == "" {
			if outcome := run.Trade(p.Cell, first.Cell); outcome.Loss.Metric != "" {
				r.Trade = Trade{p.Variant, outcome}
			}
		}
	}
	if !first.Tied && len(first.Reservations) == 0 {
		r.Winner = record.Some(first.Variant)
	}
}

// Ranks ranks n things. Those that none is shown to be ahead of are first, and so on among the rest.
func Ranks(n int, isAhead func(a, b int) bool) []int {
	aheadOf := make([][]int, n)
	var rest []int
	for b := range n {
		rest = append(rest, b)
		for a := range n {
			if a != b && isAhead(a, b) {
				aheadOf[b] = append(aheadOf[b], a)
			}
		}
	}
	ranks := make([]int, n)
	for len(rest) > 0 {
		for _, i := range rest {
			ranks[i] = n - len(rest) + 1
		}
		behind := slices.DeleteFunc(slices.Clone(rest), func(b int) bool {
			return !slices.ContainsFunc(aheadOf[b], func(a int) bool { return slices.Contains(rest, a) })
		})
		// Pairs that share different rounds can go in a circle, which parts nothing.
		if len(behind) == len(rest) {
			break
		}
		rest = behind
	}
	return ranks
}
