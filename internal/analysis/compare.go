package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"loadcell/internal/paired"
	"loadcell/internal/record"
)

const (
	// DefaultSameWithin is the band around a ratio of 1 that counts as the same.
	DefaultSameWithin record.Share = 0.03
	// lengthTolerance is how far two variants' lengths may differ unflagged.
	lengthTolerance = 0.05
)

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
	Identity
	Metrics map[string]*MetricRatio `json:"metrics"`
	// OutputLengthRatio is that of the mean reply lengths; over 5% from 1 it is flagged.
	OutputLengthRatio   record.Number `json:"output_length_ratio"`
	OutputLengthDiffers bool          `json:"output_length_differs"`

	// Order has the names of Metrics as they are shown.
	Order []string `json:"-"`
}

// MetricRatio is one metric of a comparison.
type MetricRatio struct {
	paired.Result
	// BaselineValue and VariantValue are each side's median.
	BaselineValue record.Number `json:"baseline_value"`
	VariantValue  record.Number `json:"variant_value"`
	// SetByOfferedRate marks an open loop's throughput, which is the same for any server that keeps up.
	SetByOfferedRate bool `json:"set_by_offered_rate,omitempty"`
}

// compareCells judges each metric that both cells have.
func (s *Summary) compareCells(base, other *Cell, names []string) (*Comparison, error) {
	c := &Comparison{
		Workload: other.Workload, Variant: other.Variant, Baseline: base.Variant,
		Interleaved: !s.plan.NotInterleaved && base.frontier == nil, Metrics: map[string]*MetricRatio{},
	}
	c.Order = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return !base.medians.Number(name).Known || !other.medians.Number(name).Known || (base.frontier != nil && name != MetricCapacity)
	})
	for _, name := range c.Order {
		options := paired.Options{HigherIsBetter: s.higherIsBetter(name) || base.isCheck(name), SameWithin: s.sameWithin(), Judged: len(c.Order)}
		c.Metrics[name] = &MetricRatio{
			Result:        s.judgeMetric(base, other, name, options),
			BaselineValue: base.medians.Number(name), VariantValue: other.medians.Number(name),
			SetByOfferedRate: setByOfferedRate(name) && s.plan.Workload(c.Workload).Rate > 0,
		}
	}
	s.compareLengths(c, base, other)
	var err error
	c.Identity, err = identityOf(s.plan.Workload(c.Workload).Kind, base, other)
	return c, err
}

func (s *Summary) sameWithin() float64 { return float64(cmp.Or(s.plan.SameWithin, DefaultSameWithin)) }

func (s *Summary) judgeMetric(base, other *Cell, name string, options paired.Options) paired.Result {
	switch {
	case name == MetricCapacity:
		return compareBrackets(base.frontier, other.frontier, options.SameWithin)
	case s.plan.NotInterleaved:
		return paired.Unpaired(valuesOf(base.byRound(name)), valuesOf(other.byRound(name)), options)
	}
	baseline, variant := base.byRound(name), other.byRound(name)
	var rounds []paired.Round
	for _, b := range baseline {
		if i := slices.IndexFunc(variant, func(v roundValue) bool { return v.trial.Round == b.trial.Round }); i >= 0 {
			apart := s.placeInRound(variant[i].trial) - s.placeInRound(b.trial)
			rounds = append(rounds, paired.Round{Number: b.trial.Round, Baseline: b.value, Variant: variant[i].value, BaselineFirst: apart > 0, Apart: max(apart, -apart)})
		}
	}
	return paired.Compare(rounds, options)
}

// placeInRound counts the trials of the same workload and round that ran before one.
func (s *Summary) placeInRound(t *Trial) (place int) {
	for _, v := range s.plan.Variants {
		if slices.ContainsFunc(s.cellTrials(v.Name, t.Workload), func(o *Trial) bool { return o.Role == t.Role && o.Round == t.Round && o.sequence < t.sequence }) {
			place++
		}
	}
	return place
}

type roundValue struct {
	trial *Trial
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
	if name == MetricReady || name == MetricColdTTFT {
		for _, t := range c.all {
			if value, ok := t.coldMetrics()[name]; ok {
				// A round's last start is the one before its measured trial.
				values = append(slices.DeleteFunc(values, func(v roundValue) bool { return v.trial.Round == t.Round }), roundValue{t, value})
			}
		}
		return values
	}
	for _, t := range c.counted {
		// A server that fails its hard requests would look fast on the rest.
		if value, ok := t.metrics[name]; ok && (!isLatency(name) || t.metrics[MetricErrorRate] <= tolerableFailures) {
			values = append(values, roundValue{t, value})
		}
	}
	return values
}

// compareBrackets gives the ratio of two capacities, and the widest that their brackets allow.
func compareBrackets(base, other *Frontier, sameWithin float64) paired.Result {
	result := paired.Result{Ratio: ratio(other.Lower, base.Lower), Verdict: paired.Inconclusive}
	if !base.Bracketed || !other.Bracketed {
		return result
	}
	result.Low, result.High = ratio(other.Lower, base.Upper), ratio(other.Upper, base.Lower)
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

func (s *Summary) compareLengths(c *Comparison, base, other *Cell) {
	lengthRatio := func(name string) (record.Number, bool) {
		r := ratio(other.medians.Number(name), base.medians.Number(name))
		return r, r.Known && math.Abs(r.Value-1) > lengthTolerance+1e-12
	}
	if c.OutputLengthRatio, c.OutputLengthDiffers = lengthRatio("output_tokens.mean"); c.OutputLengthDiffers {
		s.warn(s.inCell(c.Variant, c.Workload, fmt.Sprintf("its output length is %.2f times the baseline's, so E2E, throughput and energy compare different amounts of work", c.OutputLengthRatio.Value)))
	}
	if input, differs := lengthRatio("input_tokens.mean"); differs {
		s.warn(s.inCell(c.Variant, c.Workload, fmt.Sprintf("it counts %.2f times the baseline's prompt tokens, so TTFT compares different amounts of work", input.Value)))
	}
}
