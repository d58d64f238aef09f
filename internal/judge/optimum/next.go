package optimum

import (
	"cmp"
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

// Next returns the setting to try, or false when the starts are spent or every setting has been tried.
func (s *Space) Next(trials []Trial) (Point, bool) {
	switch {
	case len(trials) >= s.Starts:
		return nil, false
	case len(trials) == 0 || (len(trials) == 1 && trials[0].Fate == Spoiled):
		return s.Baseline, true
	}
	isOpen := func(p Point) bool {
		told, spoiled := 0, 0
		for _, t := range trials {
			if slices.Equal(t.Point, p) && t.Fate == Spoiled {
				spoiled++
			} else if slices.Equal(t.Point, p) {
				told++
			}
		}
		return told == 0 && spoiled < 2 && p.isInside() && s.Allows(p)
	}
	next := s.climb(trials, isOpen)
	// Against drift, the baseline is measured again, unless that would cost a small matrix one of its settings.
	period := s.Period()
	isDue := len(trials)%period == 0 && len(trials)+1 < s.Starts && (s.Size() > float64(s.Starts) || int(s.Size())+len(trials)/period <= s.Starts)
	if first := slices.IndexFunc(trials, func(t Trial) bool { return t.Measured }); next != nil && first >= 0 && isDue {
		return trials[first].Point, true
	}
	return next, next != nil
}

// Period is the number of starts from one of the baseline to the next.
func (s *Space) Period() int { return min(max(2*s.Starts/5, 4), 12) }

// candidate is a setting, and how much a trial of it is worth.
type candidate struct {
	point Point
	worth float64
}

// climb looks for the open setting that is worth most: among some at random and around the leaders, and then uphill from the best of those.
func (s *Space) climb(trials []Trial, isOpen func(Point) bool) Point {
	const drawn, climbers = 150, 4
	random := s.random(-len(trials))
	model := s.Fit(trials)
	leaders := model.Leaders()
	worth := model.worth(leaders)
	var pool []candidate
	add := func(p Point) {
		if isOpen(p) {
			pool = append(pool, candidate{p, worth(p)})
		}
	}
	for range drawn {
		add(s.draw(random))
	}
	for _, leader := range leaders[:min(len(leaders), 2)] {
		for p := range s.neighbours(leader, random) {
			add(p)
		}
	}
	// Few settings are left, or few are allowed.
	for _, rest := range []iter.Seq[Point]{s.Drawn, s.Listed} {
		for p := range rest {
			if len(pool) >= climbers {
				break
			}
			add(p)
		}
	}
	slices.SortStableFunc(pool, func(a, b candidate) int { return cmp.Compare(b.worth, a.worth) })
	best := candidate{worth: math.Inf(-1)}
	for _, c := range pool[:min(len(pool), climbers)] {
		for moved := !model.isExploring(); moved; {
			moved = false
			for p := range s.neighbours(c.point, random) {
				if w := worth(p); w > c.worth && isOpen(p) {
					c, moved = candidate{p, w}, true
				}
			}
		}
		if c.worth > best.worth {
			best = c
		}
	}
	return best.point
}

// neighbours yields the settings that differ on one axis; of a long axis, some of them.
func (s *Space) neighbours(of Point, random *rand.Rand) iter.Seq[Point] {
	const most = 12
	return func(yield func(Point) bool) {
		for i, axis := range s.Axes {
			values := random.Perm(len(axis))
			for _, value := range values[:min(len(values), most)] {
				if value != of[i] && !yield(of.with(i, value)) {
					return
				}
			}
		}
	}
}

// isExploring reports whether too few trials have been measured for the model of the metric to lead.
func (m *Model) isExploring() bool {
	const enough = 6
	return m.metric == nil || len(m.metric[0].seen) < min(enough, m.space.Starts/3)
}

// worth returns how much a trial of a setting is worth.
func (m *Model) worth(leaders []Point) func(Point) float64 {
	if m.isExploring() || len(leaders) == 0 {
		return func(p Point) float64 { return m.chance(p) * m.novelty(p) }
	}
	// The leader's own value is unsure too, and a setting that differs from it only on idle axes cannot beat it.
	var gains []func(Point) (mean, deviation float64)
	for _, member := range m.metric {
		gains = append(gains, member.over(leaders[0]))
	}
	return func(p Point) float64 {
		improvement := 0.0
		for _, gain := range gains {
			mean, deviation := gain(p)
			improvement += mean*distuv.UnitNormal.CDF(mean/deviation) + deviation*distuv.UnitNormal.Prob(mean/deviation)
		}
		// Twice over, since a failure also teaches nothing of the metric.
		chance := m.chance(p)
		return improvement * chance * chance
	}
}

// novelty is highest for a setting whose values have been tried least, which spreads the first trials as a Latin square does.
func (m *Model) novelty(p Point) float64 {
	repeats := 0.0
	for _, t := range m.trials {
		shared := 0.0
		for i, axis := range m.space.Axes {
			shared += max(1-3*axis.gap(p[i], t.Point[i]), 0)
		}
		repeats += shared * shared
	}
	return 1 / (1 + repeats)
}
