package verdict

import (
	"maps"
	"slices"

	"loadcell/internal/judge/compare/paired"
	"loadcell/internal/judge/verdict/tradeoff"
)

// A headline weighs everything.

// With no gain to set it against, a loss is called probable only of so many requests on each side.
const fewestForProbable = 10

// Outcome is the one answer of a comparison.
type Outcome struct {
	tradeoff.Balance
	// Withheld is a doubt for which a verdict was not given, if there is one.
	Withheld Code
}

// Weigh gives the outcome of each subject's comparison, in the light of the whole run.
func Weigh(subjects []*Subject, gates []Gate, sameWithin float64) []Outcome {
	outcomes := make([]Outcome, len(subjects))
	fellShort := map[string]bool{}
	for i, s := range subjects {
		if s.Comparison != nil {
			outcomes[i] = s.outcome(sameWithin)
		}
		isGrave := slices.ContainsFunc(s.Doubts, func(d Doubt) bool { return d.grave })
		fellShort[s.Name.Variant] = fellShort[s.Name.Variant] || outcomes[i].Loss.Exists() || s.MissedSLO() || isGrave
	}
	for _, gate := range gates {
		for _, cell := range gate.Cells {
			fellShort[cell.Variant] = fellShort[cell.Variant] || (cell.Binding && cell.Verdict != Pass)
		}
	}
	for i, s := range subjects {
		if outcomes[i].Kind == paired.Better && fellShort[s.Name.Variant] {
			outcomes[i].Kind = tradeoff.Qualified
		}
		// Such a loss is not claimed, but it has kept the variant from being called better.
		if o := &outcomes[i]; o.LossIsProbable && !o.Gain.Exists() && (s.isThin() || s.Baseline.isThin()) {
			o.Loss = tradeoff.Change{}
			o.LossIsProbable = false
		}
	}
	return outcomes
}

func (c *Cell) isThin() bool { return c.Requests.Sent > 0 && c.Requests.Sent < fewestForProbable }

func (s *Subject) outcome(sameWithin float64) (o Outcome) {
	c := s.Comparison
	// Under different loads a loss is no more probable than a gain.
	if c.Doubts.Has(OtherRunLengths) {
		o.Kind = paired.Inconclusive
		o.Withheld = OtherRunLengths
		return o
	}
	lossWouldStand := func(name string) bool {
		v, _ := Decide(s.ratioClaim(name, paired.Result{Verdict: paired.Worse}), s.doubtsAbout([]string{name}))
		return v == Fail
	}
	ratios := tradeoff.Comparison{Results: c.Results, Parts: c.Parts, Metrics: s.Metrics, FailedMore: c.Doubts.Has(MoreFailures), LossWouldStand: lossWouldStand}
	o.Balance = ratios.Weigh(sameWithin)
	for _, code := range slices.Sorted(maps.Values(c.Withheld)) {
		if code != TooFewRequests {
			o.Withheld = code
		}
	}
	return o
}
