package optimum

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Effect is what one axis does to the metric, on average over the settings that were measured.
type Effect struct {
	// Best and Worst are among its values that were measured, Worst among those that are clearly behind if any is.
	// Loss is the share of the merit that lies between them.
	Best, Worst int
	Loss        float64
	// IsClear says that noise would hardly give as much.
	IsClear bool
}

// Effect returns that of an axis, or false unless two of its values were measured and are allowed.
func (m *Model) Effect(axis int, allows func(value int) bool) (Effect, bool) {
	if m.metric == nil {
		return Effect{}, false
	}
	var contexts []Point
	var values []int
	for _, o := range m.metric[0].seen {
		if o.point.isInside() {
			contexts, values = append(contexts, o.point), append(values, o.point[axis])
		}
	}
	slices.Sort(values)
	if values = slices.DeleteFunc(slices.Compact(values), func(value int) bool { return !allows(value) }); len(values) < 2 {
		return Effect{}, false
	}
	merits := map[int]float64{}
	for _, value := range values {
		for _, p := range contexts {
			merits[value] += (m.centre + m.metric.mean(p.with(axis, value))) / float64(len(contexts))
		}
	}
	slices.SortStableFunc(values, func(a, b int) int { return cmp.Compare(merits[b], merits[a]) })
	against := func(worse int) Effect {
		// The margin is for the many pairs of values that chance has to choose from.
		const deviations, margin = 2, 0.02
		gap, variance := merits[values[0]]-merits[worse], 0.0
		for _, p := range m.metric {
			mean, deviation := p.contrast(contexts, axis, values[0], worse)
			variance += (deviation*deviation + (mean-gap)*(mean-gap)) / float64(len(m.metric))
		}
		return Effect{Best: values[0], Worst: worse, Loss: min(gap/max(merits[values[0]], 1e-9), 1), IsClear: gap > deviations*math.Sqrt(variance)+margin*merits[values[0]]}
	}
	// The worst may have been tried too seldom to be sure of.
	const mostCompared = 4
	for _, worse := range slices.Backward(values[max(len(values)-mostCompared, 1):]) {
		if e := against(worse); e.IsClear {
			return e, true
		}
	}
	return against(values[len(values)-1]), true
}

// contrast predicts the mean difference that one value of an axis makes against another, over some settings.
func (p *process) contrast(contexts []Point, axis, one, other int) (mean, deviation float64) {
	n := float64(len(contexts))
	covariances, variance := make([]float64, len(p.seen)), 0.0
	for _, a := range contexts {
		with, without := a.with(axis, one), a.with(axis, other)
		floats.AddScaled(covariances, 1/n, p.covariancesWith(with))
		floats.AddScaled(covariances, -1/n, p.covariancesWith(without))
		for _, b := range contexts {
			b = b.with(axis, one)
			variance += 2 * (p.covariance(with, b) - p.covariance(without, b)) / (n * n)
		}
	}
	return p.explain(covariances, variance)
}
