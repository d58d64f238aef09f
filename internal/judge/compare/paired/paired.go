// Package paired compares a variant with a baseline, round by round.
//
// The ratio is the geometric mean of the rounds' ratios. Its interval is Student's, with two
// changes that alternating the order calls for: the effect of order is fitted and taken out,
// and the variance is raised by the most that correlation between trials can add to it.
package paired

import (
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"loadcell/internal/judge/stats"
	"loadcell/internal/kit/lists"
	"loadcell/internal/record"
)

// The verdicts.
const (
	Same         = "same"
	Better       = "better"
	Worse        = "worse"
	Inconclusive = "inconclusive"
)

// Round is one metric's pair of values from one round.
type Round struct {
	Number            int
	Baseline, Variant float64
	BaselineFirst     bool
	// Apart is how many places apart the two trials ran; zero means 1, one after the other.
	// Drift cancels among three or more variants only when it is given.
	Apart int
}

// Options say how a metric is judged.
type Options struct {
	HigherIsBetter bool
	// SameWithin is the band around a ratio of 1 that counts as the same, such as 0.03.
	SameWithin float64
	// Judged is how many metrics are judged together, and so share the 5% risk of a false difference.
	Judged int
	// StopsBy is the most rounds, if they end as soon as the result is settled. Intervals are then wider.
	StopsBy int

	// risk is the chance of error that intervals and verdicts allow.
	risk float64
}

// Result is a comparison of one metric.
type Result struct {
	// Ratio is variant over baseline. It is missing when the baseline is not above zero.
	Ratio record.Number `json:"ratio"`
	// Low and High are the 95% interval. They are missing with one round,
	// and when the baseline cannot be told from zero.
	Low     record.Number `json:"low"`
	High    record.Number `json:"high"`
	Verdict string        `json:"verdict"`
	// Rounds is how many rounds counted.
	Rounds int `json:"rounds"`
	// RoundsNeeded is about how many rounds in all would settle an inconclusive verdict.
	// It is missing when the spread is unknown, or when over 10,000 would be needed.
	RoundsNeeded record.Count `json:"rounds_needed"`
}

// Compare judges rounds, which are in time order. A round with a NaN is left out. An infinite
// value makes the result inconclusive, since leaving it out would hide the worst round.
func Compare(rounds []Round, o Options) Result {
	rounds = slices.DeleteFunc(slices.Clone(rounds), func(r Round) bool {
		return math.IsNaN(r.Baseline) || math.IsNaN(r.Variant)
	})
	baseline, variant := make([]float64, len(rounds)), make([]float64, len(rounds))
	for i, r := range rounds {
		baseline[i], variant[i] = r.Baseline, r.Variant
	}
	return judge(baseline, variant, newAlternation(rounds, o), o)
}

// Unpaired judges the trials of two runs that were not interleaved, by Welch's test on logarithms.
// It cannot tell the variant's effect from a change in the machine between the runs.
// Rounds is the smaller of the two counts.
func Unpaired(baseline, variant []float64, o Options) Result {
	baseline = slices.DeleteFunc(slices.Clone(baseline), math.IsNaN)
	variant = slices.DeleteFunc(slices.Clone(variant), math.IsNaN)
	return judge(baseline, variant, independent{}, o)
}

const (
	// mostRounds is where the search for the rounds needed gives up.
	mostRounds = 10_000
	// rounding is the largest difference, relative to the values, that arithmetic alone may cause.
	rounding = 1e-12
)

// estimate is a mean, the variance of that mean, and the variance's degrees of freedom.
type estimate struct{ mean, variance, freedom float64 }

func (e estimate) student() distuv.StudentsT { return distuv.StudentsT{Sigma: 1, Nu: e.freedom} }

// clears reports whether a distance from the mean is beyond chance, at a two-sided risk.
func (e estimate) clears(distance, risk float64) bool {
	return distance > 0 && (e.variance == 0 || e.student().Survival(distance/math.Sqrt(e.variance)) < risk/2)
}

// differs reports whether the mean is other than zero, with Bonferroni's correction.
func (e estimate) differs(o Options) bool {
	return e.clears(math.Abs(e.mean)-rounding, o.risk/float64(max(o.Judged, 1)))
}

// evidence is variant less baseline, on a scale where the band of sameness runs from floor to ceiling.
type evidence struct {
	estimate
	floor, ceiling float64
}

// roundsNeeded returns the fewest rounds that would give a verdict if the mean and the spread held.
func (e evidence) roundsNeeded(rounds int, o Options) record.Count {
	needed := rounds + 1 + sort.Search(mostRounds-rounds, func(i int) bool {
		more := float64(i + 1)
		then := estimate{e.mean, e.variance * float64(rounds) / (float64(rounds) + more), e.freedom + more}
		return then.differs(o) || then.clears(min(e.mean-e.floor, e.ceiling-e.mean), o.risk)
	})
	if needed > mostRounds {
		return record.Count{}
	}
	return record.Some(needed)
}

func judge(baseline, variant []float64, d design, o Options) Result {
	r := Result{Verdict: Inconclusive, Rounds: min(len(baseline), len(variant))}
	o.risk = RiskAt(r.Rounds, o.StopsBy)
	all := slices.Concat(baseline, variant)
	if r.Rounds == 0 {
		return r
	}
	least, largest := floats.Min(all), floats.Norm(all, math.Inf(1))
	switch {
	case math.IsInf(largest, 0):
	case r.Rounds == 1:
		r.Ratio = bareRatio(baseline, variant, least > 0)
	case largest == 0:
		r.Verdict = Same // zero throughout, though that has no ratio
	case least > 0:
		r.decide(r.byLogarithms(baseline, variant, d, o), o)
	default:
		unit := func(x float64) float64 { return x / largest }
		r.decide(r.byMeans(lists.Mapped(baseline, unit), lists.Mapped(variant, unit), d, o), o)
	}
	return r
}

func (r *Result) decide(e evidence, o Options) {
	switch {
	case r.Low.Known && r.Low.Value >= 1-o.SameWithin && r.High.Value <= 1+o.SameWithin:
		r.Verdict = Same
	case !e.differs(o):
		r.RoundsNeeded = e.roundsNeeded(r.Rounds, o)
	case (e.mean > 0) == o.HigherIsBetter:
		r.Verdict = Better
	default:
		r.Verdict = Worse
	}
}

// byLogarithms fills in the ratio of geometric means and its interval.
func (r *Result) byLogarithms(baseline, variant []float64, d design, o Options) evidence {
	e := d.difference(lists.Mapped(baseline, math.Log), lists.Mapped(variant, math.Log))
	margin := e.student().Quantile(1-o.risk/2) * math.Sqrt(e.variance)
	ratio := math.Exp(e.mean)
	if first := variant[0] / baseline[0]; margin < rounding && math.Abs(math.Log(first)-e.mean) < rounding {
		ratio, margin = first, 0 // a ratio that never varies stays exact, for a gate set at that very value
	}
	r.Ratio = stats.Finite(ratio)
	r.bound(ratio*math.Exp(-margin), ratio*math.Exp(margin))
	return evidence{e, math.Log(max(1-o.SameWithin, 0)), math.Log(1 + o.SameWithin)}
}

// byMeans fills in the ratio of arithmetic means and Fieller's interval, for values that have
// no logarithm. Leaving out the rounds with a zero would leave out the worst ones.
func (r *Result) byMeans(baseline, variant []float64, d design, o Options) evidence {
	b, v, e := d.mean(baseline), d.mean(variant), d.difference(baseline, variant)
	band := o.SameWithin * math.Abs(b.mean)
	if b.mean <= rounding {
		return evidence{e, -band, band}
	}
	r.Ratio = stats.Finite(v.mean / b.mean)

	// The interval holds each x for which variant - x × baseline cannot be told from zero.
	t := e.student().Quantile(1 - o.risk/2)
	covariance := (b.variance + v.variance - e.variance) / 2
	square := b.mean*b.mean - t*t*b.variance
	cross := b.mean*v.mean - t*t*covariance
	constant := v.mean*v.mean - t*t*v.variance
	if square > 0 {
		root := math.Sqrt(max(cross*cross-square*constant, 0))
		low, high := (cross-root)/square, (cross+root)/square
		if floats.Min(variant) >= 0 {
			low = max(low, 0)
		}
		r.bound(min(low, r.Ratio.Value), max(high, r.Ratio.Value))
	}
	return evidence{e, -band, band}
}

// bound sets the interval, unless an end has overflowed.
func (r *Result) bound(low, high float64) {
	if !r.Ratio.Known || !stats.IsFinite(low) || !stats.IsFinite(high) {
		return
	}
	r.Low, r.High = record.Some(low), record.Some(high)
}

func bareRatio(baseline, variant []float64, positive bool) record.Number {
	mean := stat.Mean
	if positive && len(baseline)+len(variant) > 2 {
		mean = stat.GeometricMean
	}
	if base := mean(baseline, nil); base > 0 {
		return stats.Finite(mean(variant, nil) / base)
	}
	return record.Number{}
}

// design is how trials were arranged in time, which decides how they are averaged.
type design interface {
	// mean estimates the mean of one side's values.
	mean(values []float64) estimate
	// difference estimates the mean of variant less baseline.
	difference(baseline, variant []float64) estimate
}

// correlationAllowance is the most by which correlation between trials raises the variance of the mean.
//
// In AB, BA the two Bs are neighbours, so a slow spell moves both rounds' ratios the same way.
// When trials k apart have correlation ρ^k, that multiplies the variance by 1 + ρ(1-ρ)/(1+ρ²).
// A few rounds cannot estimate ρ, but the factor is never above (1+√2)/2, at ρ = √2-1.
const correlationAllowance = (1 + math.Sqrt2) / 2

// minRoundsToFit is the fewest rounds that can spare a degree of freedom for the effect of order.
// With fewer it still cancels from the mean, but stays in the spread, which errs on the wide side.
// The wider intervals of an early stop suffer more from the loss of one.
const minRoundsToFit, minRoundsToFitEarly = 4, 6

// alternation is the design of interleaved rounds.
type alternation struct {
	numbers []float64
	// lags are how many trials after the baseline the variant ran; negative for before.
	// Steady drift adds to each round's difference in proportion to its lag.
	lags      []float64
	fitsOrder bool
}

func newAlternation(rounds []Round, o Options) alternation {
	a := alternation{numbers: make([]float64, len(rounds)), lags: make([]float64, len(rounds))}
	a.fitsOrder = len(rounds) >= minRoundsToFitEarly || (len(rounds) >= minRoundsToFit && o.StopsBy == 0)
	for i, r := range rounds {
		a.numbers[i], a.lags[i] = float64(r.Number), float64(max(r.Apart, 1))
		if !r.BaselineFirst {
			a.lags[i] = -a.lags[i]
		}
	}
	return a
}

func (a alternation) bothOrders() bool { return floats.Min(a.lags) < 0 && floats.Max(a.lags) > 0 }

// mean fits a line to the values by lag, and reads it at a lag of zero.
func (a alternation) mean(values []float64) estimate {
	if !a.bothOrders() {
		e := independent{}.mean(values)
		e.variance *= correlationAllowance
		return e
	}
	n := float64(len(values))
	intercept, slope := stat.LinearRegression(a.lags, values, nil, false)
	spread, freedom := stat.Variance(values, nil), n-1
	if a.fitsOrder {
		spread, freedom = 0, n-2
		for i, value := range values {
			residual := value - intercept - slope*a.lags[i]
			spread += residual * residual / freedom
		}
	}
	meanLag, lagVariance := stat.MeanVariance(a.lags, nil)
	leverage := 1/n + meanLag*meanLag/(lagVariance*(n-1))
	return estimate{mean: intercept, variance: spread * leverage * correlationAllowance, freedom: freedom}
}

func (a alternation) difference(baseline, variant []float64) estimate {
	e := a.mean(floats.SubTo(make([]float64, len(variant)), variant, baseline))
	if !a.bothOrders() && floats.Min(a.numbers) < floats.Max(a.numbers) {
		// Drift does not cancel, so a whole round's worth of it counts as error.
		_, drift := stat.LinearRegression(a.numbers, baseline, nil, false)
		e.variance += drift * drift
	}
	return e
}

// independent is the design of two runs that have nothing to pair their trials by.
type independent struct{}

func (independent) mean(values []float64) estimate {
	n := float64(len(values))
	mean, spread := stat.MeanVariance(values, nil)
	return estimate{mean: mean, variance: max(spread, 0) / n, freedom: n - 1}
}

func (d independent) difference(baseline, variant []float64) estimate {
	b, v := d.mean(baseline), d.mean(variant)
	e := estimate{mean: v.mean - b.mean, variance: b.variance + v.variance, freedom: b.freedom + v.freedom}
	if e.variance > 0 {
		share := b.variance / e.variance
		e.freedom = 1 / (share*share/b.freedom + (1-share)*(1-share)/v.freedom) // Welch and Satterthwaite
	}
	return e
}
