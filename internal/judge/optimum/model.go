package optimum

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

const (
	// mostModelled bounds the time of a fit, which grows with the cube of its trials.
	mostModelled = 80
	// The sizes of the ensembles.
	metricMembers, failureMembers = 6, 4
	// mostMerit caps that of a setting which breaks a constraint. It may be far better than any that is allowed, and would lure the search.
	mostMerit = 1.2
)

var (
	ofMetric = beliefs{
		amplitude: belief{0.35, 1}, misfit: belief{0.01, 0.7}, noise: belief{0.03, 0.7}, drift: belief{0.015, 1.2},
		weight: belief{0.18, 1.8}, reach: belief{0.8, 0.5},
	}
	ofFailure = beliefs{
		amplitude: belief{1, 0}, misfit: belief{0.04, 0}, noise: belief{1, 0}, drift: belief{1, 0},
		weight: belief{0.3, 2}, reach: belief{0.8, 0.5},
		// What runs out of memory does so all the more further on.
		slope: belief{0.8, 0},
	}
)

// Model is what the trials so far say of all settings.
type Model struct {
	space  *Space
	trials []Trial
	// The metric is modelled as merit, less its centre. It is nil until a trial has been measured.
	metric ensemble
	scale  scale
	centre float64
	// survival has a model for each way of failing that has been met: above zero, a setting escapes it.
	survival []ensemble
}

// scale turns a metric into merit, which is 1 for the best value and falls to 0. Unlike a logarithm, that
// leaves the differences among the good settings large beside those among the hopeless ones.
type scale struct {
	best, worst float64
	// byRatio is false for values that have none, as when one is negative.
	byRatio, minimize bool
}

// scaleOf takes the best from the sound trials, if there are any.
func (s *Space) scaleOf(trials []Trial) scale {
	var all, sound []float64
	for _, t := range trials {
		if t.Measured {
			all = append(all, t.Value)
		}
		if t.Fate == Sound {
			sound = append(sound, t.Value)
		}
	}
	if sound == nil {
		sound = all
	}
	if s.Minimize {
		return scale{best: slices.Min(sound), worst: slices.Max(all), byRatio: slices.Min(all) > 0, minimize: true}
	}
	return scale{best: slices.Max(sound), worst: slices.Min(all), byRatio: slices.Max(sound) > 0 && slices.Min(all) >= 0}
}

func (s scale) merit(value float64) float64 {
	switch {
	case value == s.best:
		return 1
	case !s.byRatio:
		return (value - s.worst) / cmp.Or(s.best-s.worst, 1)
	case s.minimize:
		return s.best / value
	}
	return value / s.best
}

func (s scale) value(merit float64) float64 {
	switch {
	case !s.byRatio:
		return s.worst + merit*(s.best-s.worst)
	case s.minimize:
		return s.best / max(merit, 0.01)
	}
	return s.best * max(merit, 0)
}

// Fit learns from the trials.
func (s *Space) Fit(trials []Trial) *Model {
	m := &Model{space: s, trials: trials}
	random := s.random(len(trials))
	if slices.ContainsFunc(trials, func(t Trial) bool { return t.Measured }) {
		m.scale = s.scaleOf(trials)
		m.metric = fit(s.Axes, m.merits(), ofMetric, metricMembers, random)
	}
	for _, fate := range []Fate{NoStart, Died, Barred} {
		if !slices.ContainsFunc(trials, func(t Trial) bool { return t.Fate == fate }) {
			continue
		}
		var seen []observation
		for _, t := range trials {
			if t.Fate >= fate && t.Fate != Spoiled {
				seen = append(seen, observation{point: t.Point, value: math.Copysign(1, float64(t.Fate-fate)-0.5)})
			}
		}
		m.survival = append(m.survival, fit(s.Axes, seen[max(len(seen)-mostModelled, 0):], ofFailure, failureMembers, random))
	}
	return m
}

// merits are those of the measured trials; of very many, the best and the latest.
func (m *Model) merits() (seen []observation) {
	for i, t := range m.trials {
		if merit := m.scale.merit(t.Value); t.Measured {
			merit = min(merit, mostMerit)
			seen = append(seen, observation{point: t.Point, value: merit, level: merit, time: float64(i) / float64(max(m.space.Starts, len(m.trials)))})
		}
	}
	if earlier := len(seen) - mostModelled/2; len(seen) > mostModelled {
		slices.SortStableFunc(seen[:earlier], func(a, b observation) int { return cmp.Compare(a.value, b.value) })
		seen = seen[len(seen)-mostModelled:]
	}
	var values []float64
	for _, o := range seen {
		values = append(values, o.value)
	}
	// A search gathers where it is good, so what it has not seen is worse than the mean of what it has.
	const pessimism = 1
	m.centre = stat.Mean(values, nil) - pessimism*stat.PopStdDev(values, nil)
	for i := range seen {
		seen[i].value -= m.centre
	}
	return seen
}

// Estimate is the metric at a setting, by all the trials and without their drift. Some trial must have been measured.
func (m *Model) Estimate(at Point) float64 { return m.scale.value(m.centre + m.metric.mean(at)) }

// chance is that of a setting being sound.
func (m *Model) chance(at Point) float64 {
	chance := 1.0
	for _, e := range m.survival {
		chance *= e.average(at, func(mean, deviation float64) float64 { return distuv.UnitNormal.CDF(mean / deviation) })
	}
	return chance
}

// Leaders returns the settings that were sound whenever they were tried, the best first.
func (m *Model) Leaders() (leaders []Point) {
	type rated struct {
		point Point
		merit float64
	}
	var all []rated
	for i, t := range m.trials {
		isSame := func(other Trial) bool { return slices.Equal(other.Point, t.Point) }
		isFirst := !slices.ContainsFunc(m.trials[:i], func(other Trial) bool { return other.Fate == Sound && isSame(other) })
		if t.Fate == Sound && isFirst && !slices.ContainsFunc(m.trials, func(other Trial) bool { return other.Fate < Sound && isSame(other) }) {
			all = append(all, rated{t.Point, m.metric.mean(t.Point)})
		}
	}
	slices.SortStableFunc(all, func(a, b rated) int { return cmp.Compare(b.merit, a.merit) })
	for _, one := range all {
		leaders = append(leaders, one.point)
	}
	return leaders
}
