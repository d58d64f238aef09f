package optimum

import (
	"fmt"
	"math"
	"slices"
	"testing"
)

func exact(int) float64 { return 1 }

func TestNumbersAreOrderedByRank(t *testing.T) {
	for want, values := range map[string][]string{
		"[0.5 0 1]":   {"512", "8", "4096"},
		"[0 1 0.5]":   {"512", "16k", "2k"},
		"[1 0 0.5]":   {"1s", "500us", "20ms"},
		"[1 0]":       {"2GiB", "512MiB"},
		"[NaN 0 1]":   {"auto", "-1", "0.9"},
		"[NaN NaN]":   {"q8_0", "f16"},
		"[NaN NaN 0]": {"nan", "inf", "80%"},
	} {
		if got := fmt.Sprint(AxisOf(values)); got != want {
			t.Errorf("%v: %s, want %s", values, got, want)
		}
	}
}

func TestASmallMatrixIsTriedOnceAndOnlyWhereAllowed(t *testing.T) {
	l := landscape{spaceOf(numbers(3), numbers(3)), func(p Point) Trial { return sound(p, float64(-p[0]-p[1])) }}
	l.Allows = func(p Point) bool { return p[0] <= p[1] }
	trials := l.search(exact)
	tried := map[string]bool{}
	for _, trial := range trials {
		tried[fmt.Sprint(trial.Point)] = l.Allows(trial.Point)
	}
	if len(trials) != 6 || len(tried) != 6 || slices.ContainsFunc(trials, func(t Trial) bool { return !l.Allows(t.Point) }) {
		t.Errorf("it tried %v", trials)
	}
	if leader := l.Fit(trials).Leaders()[0]; !slices.Equal(leader, l.Baseline) {
		t.Errorf("of values that are not positive, %v leads", leader)
	}
}

func TestTheNextSettingFollowsFromTheTrialsAlone(t *testing.T) {
	l := hills(1)
	l.Starts = 12
	trials := l.search(noiseOf(1))
	for n := range trials {
		if p, _ := l.Next(trials[:n]); !slices.Equal(p, trials[n].Point) {
			t.Errorf("after %d trials it chose %v, and now %v", n, trials[n].Point, p)
		}
	}
}

func TestAMatrixOfBillionsIsClimbed(t *testing.T) {
	l := landscape{spaceOf(slices.Repeat([][]string{numbers(20)}, 10)...), func(p Point) Trial {
		return sound(p, math.Exp(-math.Pow(float64(p[2]-14)/10, 2)-math.Pow(float64(p[7]-9)/10, 2)))
	}}
	if best := l.truth(l.Fit(l.search(noiseOf(1))).Leaders()[0]); best.Value < 0.9 {
		t.Errorf("it found %v", best)
	}
}

func TestItLearnsWhereSettingsFail(t *testing.T) {
	// The metric lures it to where half of all settings fail.
	l := landscape{spaceOf(numbers(10), numbers(10), numbers(5)), func(p Point) Trial {
		if p[0] >= 5 {
			return Trial{Point: p, Fate: NoStart}
		}
		return sound(p, float64(10+3*p[0]+p[1]))
	}}
	model := l.Fit(l.search(noiseOf(1)))
	if leader := model.Leaders()[0]; leader[0] != 4 {
		t.Errorf("%v leads", leader)
	}
	if inside, beyond := model.chance(Point{2, 7, 1}), model.chance(Point{7, 7, 1}); inside < 0.9 || beyond > 0.1 {
		t.Errorf("it gives a chance of %.2f to a setting that starts, and %.2f to one that does not", inside, beyond)
	}
}

func TestDriftIsNotTakenForAnEffect(t *testing.T) {
	l := landscape{spaceOf(numbers(6), numbers(6), numbers(6)), func(p Point) Trial { return sound(p, 100) }}
	trials := l.search(func(start int) float64 { return 1 + 0.01*float64(start) })
	again := slices.DeleteFunc(slices.Clone(trials), func(t Trial) bool { return !slices.Equal(t.Point, l.Baseline) })
	model := l.Fit(trials)
	if gain := model.Estimate(model.Leaders()[0]) / model.Estimate(l.Baseline); len(again) != 3 || gain > 1.03 {
		t.Errorf("with the baseline measured %d times, a drift of 29%% passes for a gain of %.2f", len(again), gain)
	}
}

func TestEffects(t *testing.T) {
	l := landscape{spaceOf(numbers(5), []string{"a", "b"}, numbers(4)), func(p Point) Trial { return sound(p, float64(6+p[0])*(1-0.2*float64(p[1]))) }}
	model := l.Fit(l.search(noiseOf(1)))
	for axis, want := range []Effect{{Best: 4, Loss: 0.4, IsClear: true}, {Worst: 1, Loss: 0.2, IsClear: true}, {}} {
		got, _ := model.Effect(axis, func(int) bool { return true })
		if got.IsClear != want.IsClear || math.Abs(got.Loss-want.Loss) > 0.07 || (want.IsClear && (got.Best != want.Best || got.Worst != want.Worst)) {
			t.Errorf("axis %d: %+v, want %+v", axis, got, want)
		}
	}
}

func BenchmarkNext(b *testing.B) {
	l := hills(1)
	trials := l.search(noiseOf(1))[:29]
	for b.Loop() {
		l.Next(trials)
	}
}
