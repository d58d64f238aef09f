package compare

import (
	"cmp"
	"slices"

	"loadcell/internal/judge/compare/paired"
	"loadcell/internal/judge/equivalence"
	"loadcell/internal/judge/frontier"
	"loadcell/internal/judge/metric"
	"loadcell/internal/judge/score"
	"loadcell/internal/judge/verdict"
	"loadcell/internal/judge/verdict/formula"
	"loadcell/internal/judge/verdict/tradeoff"
	"loadcell/internal/kit/quantity"
	"loadcell/internal/record"
)

// DefaultSameWithin is the band around a ratio of 1 that counts as the same.
const DefaultSameWithin quantity.Share = 0.03

// Comparison is a variant against the baseline, under one workload.
type Comparison struct {
	Workload string `json:"workload"`
	Variant  string `json:"variant"`
	Baseline string `json:"baseline"`
	// Trial names the one trial that is judged against a reference, on ratios that are then bare.
	Trial     string `json:"trial,omitempty"`
	BareRatio bool   `json:"bare_ratio"`
	// Interleaved is false for finished runs, where a change in the machine passes for one in the variant.
	Interleaved bool `json:"interleaved"`
	// AtUserSpeed is, for two curves, the tokens/s for each user at which they are compared.
	AtUserSpeed record.Number `json:"at_tokens_per_s_per_user,omitzero"`
	Identity
	// Equivalence is there if the run had a logprobs pass, or a gate asks for one.
	Equivalence *equivalence.Result     `json:"equivalence,omitempty"`
	Metrics     map[string]*MetricRatio `json:"metrics"`
	// OutputLengthRatio is that of the mean reply lengths; over 5% from 1 it is flagged.
	OutputLengthRatio   record.Number `json:"output_length_ratio"`
	OutputLengthDiffers bool          `json:"output_length_differs"`

	// MatchedN is, for sessions, how many requests both sides measured. Latencies are compared over those.
	MatchedN int `json:"matched_requests_n,omitempty"`

	// Order has the names of Metrics as they are shown.
	Order []string `json:"-"`
	// Outcome weighs them all, for a headline.
	Outcome verdict.Outcome `json:"-"`

	parts      []tradeoff.Part
	worst      map[string]verdict.Elsewhere
	missesSLO  bool
	equivalent map[float64]formula.Finding
	matched    *verdict.Matched
}

// MetricRatio is one metric of a comparison.
type MetricRatio struct {
	paired.Result
	// BaselineValue and VariantValue are each side's, over its trials.
	BaselineValue record.Number `json:"baseline_value"`
	VariantValue  record.Number `json:"variant_value"`
	// Doubt is why a difference, or its absence, that the figures show is not claimed.
	Doubt verdict.Code `json:"doubt,omitempty"`
	// SetByOfferedRate marks an open loop's throughput, which is the same for any server that keeps up.
	SetByOfferedRate bool `json:"set_by_offered_rate,omitempty"`
}

// compareCells sets a cell beside its baseline.
func (run *Run) compareCells(base, other *Cell, names []string) (c *Comparison, err error) {
	if base.Curve != nil {
		c = run.compareCurves(base, other)
	} else {
		c = run.compareMetrics(base, other, names)
	}
	c.Workload, c.Variant, c.Baseline = other.Workload, other.Variant, base.Variant
	c.Interleaved = !run.plan.NotInterleaved && base.Frontier == nil
	c.OutputLengthRatio, c.OutputLengthDiffers = verdict.LengthRatio(other.Evidence.Requests.OutputTokens, base.Evidence.Requests.OutputTokens)
	if c.matched = run.matchSessions(base, other).Evidence(); c.matched != nil {
		c.OutputLengthRatio, c.OutputLengthDiffers = verdict.LengthRatio(c.matched.Output[1], c.matched.Output[0])
	}
	run.addEquivalence(c, base, other)
	c.Identity, err = run.identityOf(base, other)
	return c, err
}

// compareMetrics gives the ratio of each metric that both cells have.
func (run *Run) compareMetrics(base, other *Cell, names []string) *Comparison {
	pairs := run.matchSessions(base, other)
	c := &Comparison{Metrics: map[string]*MetricRatio{}, matched: pairs.Evidence()}
	c.Order = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return !base.values.Number(name).Known || !other.values.Number(name).Known || (base.Frontier != nil && !metric.IsCapacity(name))
	})
	results := paired.Together(len(c.Order), paired.Options{SameWithin: run.sameWithin(), StopsBy: run.plan.StopsBy()}, func(i int, options paired.Options) paired.Result {
		options.HigherIsBetter = base.Evidence.Metrics.Of(c.Order[i]).Direction == metric.Gain
		return run.judgeMetric(base, other, c.Order[i], options)
	})
	for i, name := range c.Order {
		c.Metrics[name] = &MetricRatio{
			Result:        results[i],
			BaselineValue: base.shownValue(pairs, name), VariantValue: other.shownValue(pairs, name),
			SetByOfferedRate: setByOfferedRate(name) && run.plan.Workload(other.Workload).Rate > 0,
		}
	}
	if slices.ContainsFunc(c.Order, pairs.Covers) {
		c.MatchedN = pairs.N
	}
	c.parts = run.compareParts(base, other)
	return c
}

func (run *Run) sameWithin() float64 { return float64(cmp.Or(run.plan.SameWithin, DefaultSameWithin)) }

func (run *Run) judgeMetric(base, other *Cell, name string, options paired.Options) paired.Result {
	if metric.IsCapacity(name) {
		return Brackets(base.Frontier, other.Frontier, options.SameWithin)
	}
	if base.Frontier != nil { // a figure that follows from the capacity is no surer than that
		return Widened(paired.Result{Ratio: record.Ratio(other.Metric(name), base.Metric(name)), Verdict: paired.Inconclusive}, Slack(base.Frontier, other.Frontier), options)
	}
	pairs := run.matchSessions(base, other)
	return run.compareRounds(inCommon(pairs, name, base.byRound(name)), inCommon(pairs, name, other.byRound(name)), options)
}

func (run *Run) compareRounds(baseline, variant []roundValue, options paired.Options) paired.Result {
	if run.plan.NotInterleaved {
		return paired.Unpaired(valuesOf(baseline), valuesOf(variant), options)
	}
	var rounds []paired.Round
	for _, b := range baseline {
		if i := slices.IndexFunc(variant, func(v roundValue) bool { return v.trial.Round == b.trial.Round }); i >= 0 {
			apart := run.places[variant[i].trial].inRound - run.places[b.trial].inRound
			rounds = append(rounds, paired.Round{Number: b.trial.Round, Baseline: b.value, Variant: variant[i].value, BaselineFirst: apart > 0, Apart: max(apart, -apart)})
		}
	}
	return paired.Compare(rounds, options)
}

type roundValue struct {
	trial *score.Trial
	value float64
}

func valuesOf(rounds []roundValue) (values []float64) {
	for _, round := range rounds {
		values = append(values, round.value)
	}
	return values
}

// byRound returns a metric's value in each trial that has one worth comparing.
func (c *Cell) byRound(name string) (values []roundValue) {
	if name == metric.Ready || name == metric.ColdTTFT {
		for _, t := range c.Trials {
			if value, ok := t.ColdMetrics()[name]; ok {
				// A round's last start is the one before its measured trial.
				values = append(slices.DeleteFunc(values, func(v roundValue) bool { return v.trial.Round == t.Round }), roundValue{t, value})
			}
		}
		return values
	}
	for _, t := range c.counted {
		if value, ok := t.Metrics[name]; ok {
			values = append(values, roundValue{t, value})
		}
	}
	return values
}

// Brackets gives the ratio of two capacities, and the widest that their brackets allow.
// Those of a noisy server lie apart by chance, so each is widened by its own split votes.
func Brackets(base, other *frontier.Frontier, sameWithin float64) paired.Result {
	result := paired.Result{Ratio: record.Ratio(other.Lower, base.Lower), Verdict: paired.Inconclusive}
	if !base.Bracketed || !other.Bracketed {
		return result
	}
	base, other = base.Unanimous(), other.Unanimous()
	result.Low, result.High = record.Ratio(other.Lower, base.Upper), record.Ratio(other.Upper, base.Lower)
	switch {
	case result.Low.Value >= 1-sameWithin && result.High.Value <= 1+sameWithin:
		result.Verdict = paired.Same
	case result.Low.Value > 1:
		result.Verdict = paired.Better
	case result.High.Value < 1:
		result.Verdict = paired.Worse
	}
	return result
}

// evidence returns the comparison as the rules see it. They change its results in place.
func (c *Comparison) evidence() *verdict.Comparison {
	e := &verdict.Comparison{Results: map[string]*paired.Result{}, Identical: c.Identical, IdentityNote: c.Note, Equivalent: c.equivalent, Parts: c.parts, Worst: c.worst, MissesSLO: c.missesSLO, Matched: c.matched}
	for name, m := range c.Metrics {
		e.Results[name] = &m.Result
	}
	return e
}

// addComparison holds a subject's comparison to the rules of evidence.
func (run *Run) addComparison(of *verdict.Subject, c *Comparison) {
	of.Comparison = c.evidence()
	run.raise(of.Compare()...)
	if c.MatchedN > 0 && c.MatchedN < max(of.Requests.Succeeded, of.Baseline.Requests.Succeeded) {
		run.raise(verdict.Raise(verdict.Remark, "its latencies are compared over the %d requests of the sessions that both sides measured, of its %d and the baseline's %d",
			c.MatchedN, of.Requests.Succeeded, of.Baseline.Requests.Succeeded).In(of.Name))
	}
	c.Identical = of.Comparison.Identical
	c.Note = of.Comparison.IdentityNote
	for name, code := range of.Comparison.Withheld {
		c.Metrics[name].Doubt = code
	}
	run.Comparisons = append(run.Comparisons, c)
}
