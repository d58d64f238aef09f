// Package tradeoff sets a comparison's gains against its losses, shown or probable.
package tradeoff

import (
	"maps"
	"math"
	"slices"

	"loadcell/internal/judge/compare/paired"
	"loadcell/internal/judge/metric"
	"loadcell/internal/record"
)

// The outcomes that a whole comparison can have, besides the verdicts of package paired.
const (
	// Trade has a gain, and a loss that is shown or probable.
	Trade = "trade"
	// Qualified has a gain, but its variant fell short elsewhere: at a gate, at the SLO or under another workload.
	Qualified = "qualified"
)

// A loss that is not shown is probable if its interval excludes 1, if it is a factor of
// likelyLoss and most of the way to excluding 1, or if it is a factor of largeLoss.
const likelyLoss, mostOfTheWay, largeLoss = 1.1, 2.0 / 3, 1.5

// Balance is what the changes of a comparison come to.
type Balance struct {
	Kind string
	// Gain and Loss are the largest changes in each direction; zero where there is none.
	Gain, Loss Change
	// LossIsProbable says that it is not shown.
	LossIsProbable bool
}

// Change is how far a metric moved. Factor is at least 1, whichever way that was.
type Change struct {
	Metric string
	// Of names the class or turn, if it is not of all requests.
	Of     string
	Ratio  record.Number
	Factor float64
}

// Part is the ratio of a latency in the tail of all requests, or in a class or turn.
type Part struct {
	Metric, Of string
	paired.Result
}

// Exists is false for the zero Change.
func (c Change) Exists() bool { return c.Metric != "" }

// clearLoss is the least factor by which a part must be shown to be worse, since parts are many and each has few requests.
const clearLoss = 1.25

// Comparison is a variant's ratios to its baseline, once the rules have decided their verdicts.
type Comparison struct {
	Results map[string]*paired.Result
	Parts   []Part
	Metrics metric.Catalogue
	// FailedMore says that the variant failed more requests than chance explains.
	FailedMore bool
	// LossWouldStand reports whether no doubt takes away a loss in a metric.
	LossWouldStand func(name string) bool
}

// Weigh sets its gains against its losses.
func (c Comparison) Weigh(sameWithin float64) (o Balance) {
	has := func(verdict string) func(string) bool {
		return func(name string) bool { return c.Results[name].Verdict == verdict }
	}
	o.Gain, o.Loss = c.largestChange(has(paired.Better)), c.largestChange(has(paired.Worse))
	isWorse := o.Loss.Exists()
	if !isWorse {
		o.Loss = c.largestChange(func(name string) bool { return c.isProbableLoss(name, sameWithin) })
		o.LossIsProbable = o.Loss.Exists()
	}
	for _, part := range c.Parts {
		isShown := part.Verdict == paired.Worse
		if part.Ratio.Value > o.Loss.Factor && (isShown || !isWorse) && c.lostIn(part) {
			o.Loss = Change{Metric: part.Metric, Of: part.Of, Ratio: part.Ratio, Factor: part.Ratio.Value}
			o.LossIsProbable = !isShown
		}
	}
	if !o.Loss.Exists() && c.FailedMore {
		o.Loss = Change{Metric: metric.ErrorRate, Factor: 1}
	}
	switch {
	case o.Gain.Exists() && o.Loss.Exists():
		o.Kind = Trade
	case o.Gain.Exists():
		o.Kind = paired.Better
	case isWorse:
		o.Kind = paired.Worse
	case o.Loss.Exists() || c.largestChange(has(paired.Inconclusive)).Exists():
		o.Kind = paired.Inconclusive
	default:
		o.Kind = paired.Same
	}
	return o
}

// largestChange returns the metric that changed by the largest factor, of those that pass a test.
func (c Comparison) largestChange(test func(name string) bool) (largest Change) {
	for _, name := range slices.Sorted(maps.Keys(c.Results)) {
		ratio := c.Results[name].Ratio
		// A ratio that is missing, or below zero, still counts as a change.
		if factor := max(ratio.Value, 1/ratio.Or(1), 1); test(name) && factor > largest.Factor {
			largest = Change{Metric: name, Ratio: ratio, Factor: factor}
		}
	}
	return largest
}

// lostIn asks for more than isProbableLoss does, since parts are many and each has few requests.
func (c Comparison) lostIn(part Part) bool {
	loss := part.Ratio.Value
	isShown := part.Verdict == paired.Worse && loss >= clearLoss
	isProbable := loss >= largeLoss && part.Low.Or(loss) > 1
	return (isShown || isProbable) && c.LossWouldStand(part.Metric)
}

func (c Comparison) isProbableLoss(name string, sameWithin float64) bool {
	result := c.Results[name]
	if result.Verdict != paired.Inconclusive || !result.Ratio.Known {
		return false
	}
	loss, least := result.Ratio.Value, result.Low.Value
	if c.Metrics.Of(name).Direction == metric.Gain {
		loss, least = 1/loss, 1/result.High.Or(math.Inf(1))
	}
	return loss >= largeLoss || (loss > 1+sameWithin && least > 1) || (loss >= likelyLoss && math.Log(loss) >= mostOfTheWay*math.Log(loss/least))
}
