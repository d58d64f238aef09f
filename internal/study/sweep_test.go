package study

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"loadcell/internal/judge/compare"
	"loadcell/internal/judge/curve"
	"loadcell/internal/judge/curve/curvetest"
	"loadcell/internal/judge/metric"
	"loadcell/internal/judge/score"
	"loadcell/internal/judge/verdict"
	"loadcell/internal/kit/quantity"
	"loadcell/internal/record"
)

// swept carries out a sweep's steps on modelled engines, whose speed varies by start and by trial.
type swept struct {
	plan    *record.Plan
	engines map[string]curvetest.Engine
	noise   float64
	seed    uint64
	limits  Limits
	done    []Outcome
	specs   []Spec
}

func newSwept(sweep record.Sweep, slo string, engines ...curvetest.Engine) *swept {
	s := &swept{engines: map[string]curvetest.Engine{}, limits: Limits{Most: 4096}}
	var variants []record.Variant
	for i, e := range engines {
		variants = append(variants, record.Variant{Name: string(rune('a' + i))})
		s.engines[variants[i].Name] = e
	}
	s.plan = curvetest.Plan(sweep, variants...)
	if slo != "" {
		if err := s.plan.Workloads[0].SLO.UnmarshalText([]byte(slo)); err != nil {
			panic(err)
		}
	}
	return s
}

func (s *swept) take(spec Spec) Outcome {
	o := Outcome{Action: spec.Action, Variant: spec.Variant.Name, Role: spec.Role, Round: spec.Round, Last: spec.Action == GiveUp}
	for _, earlier := range s.done {
		if o.Last && earlier.Variant == o.Variant && earlier.Trial != nil {
			earlier.Trial.Record.OutOfBudget = true
		}
	}
	if spec.Role == record.RoleIdentity || o.Last {
		return o
	}
	visit := uint64(spec.Round)<<8 | uint64(spec.Variant.Name[0])
	start, trial := rand.New(rand.NewPCG(s.seed, visit)), rand.New(rand.NewPCG(s.seed, visit|uint64(spec.Step+9)<<16))
	o.Trial = s.engines[o.Variant].Trial(s.plan, curvetest.Ask{
		Variant: o.Variant, Workload: spec.Workload, Role: spec.Role, Round: spec.Round,
		Slower: s.noise * (start.NormFloat64() + trial.NormFloat64()) / math.Sqrt2, Luck: s.noise * trial.NormFloat64() / 2,
	})
	o.Took = time.Duration(o.Trial.Record.EndedS.Value * float64(time.Second))
	return o
}

func (s *swept) run(t *testing.T) *compare.Run {
	t.Helper()
	study := Of(s.plan, s.plan.Workloads[0], s.limits)
	for spec, more := study.Next(s.done); more; spec, more = study.Next(s.done) {
		if len(s.done) > 2000 {
			t.Fatal("the sweep does not end")
		}
		s.specs = append(s.specs, spec)
		s.done = append(s.done, s.take(spec))
	}
	var trials []*score.Trial
	for _, o := range s.done {
		if o.Role == record.RolePoint && o.Trial != nil {
			trials = append(trials, o.Trial)
		}
	}
	run, err := compare.Of(s.plan, trials)
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func concurrencies(c *curve.Curve) (all []int) {
	for _, p := range c.Points {
		all = append(all, p.Concurrency)
	}
	return all
}

var (
	eightSlots = curvetest.Engine{BaseMS: 10, PrefillMS: 100, Slots: 8}
	batching   = curvetest.Engine{BaseMS: 8, EachMS: 0.5, PrefillMS: 60, Slots: 64}
)

func TestASweepFindsItsOwnRange(t *testing.T) {
	for name, c := range map[string]struct {
		engine curvetest.Engine
		sweep  record.Sweep
		slo    string
		limits Limits
		want   []int
		best   int
	}{
		"until it stops rising": {engine: eightSlots, want: []int{1, 2, 4, 6, 8, 12, 16}, best: 8},
		"one slot":              {engine: curvetest.Engine{BaseMS: 10, Slots: 1}, want: []int{1, 2, 4}, best: 1},
		"to the edge of an SLO": {engine: batching, slo: "tpot<=13.6ms", want: []int{1, 2, 4, 8, 10, 11, 12, 16}, best: 11},
		"to the least speed":    {engine: batching, sweep: record.Sweep{MinUserTPS: 90}, want: []int{1, 2, 4, 6, 7, 8, 16, 32}, best: 6},
		"an SLO out of reach":   {engine: batching, slo: "tpot<=1ms", want: []int{1}},
		"within the lab":        {engine: curvetest.Engine{BaseMS: 10, Slots: 1e6}, limits: Limits{Fewest: 3, Most: 30}, want: []int{3, 6, 12, 18, 24}, best: 24},
	} {
		s := newSwept(c.sweep, c.slo, c.engine)
		s.limits = cmp.Or(c.limits, s.limits)
		found := s.run(t).Cells[0].Curve
		if best := cmp.Or(found.Best, &curve.Point{}).Concurrency; !slices.Equal(concurrencies(found), c.want) || best != c.best {
			t.Errorf("%s: %v and the best %d, want %v and %d", name, concurrencies(found), best, c.want, c.best)
		}
	}
}

func TestVariantsTakeTurnsAndOneStartServesEveryPoint(t *testing.T) {
	s := newSwept(record.Sweep{Concurrency: quantity.Loads{1, 4}}, "", eightSlots, eightSlots)
	s.run(t)
	var steps []string
	for _, spec := range s.specs {
		if spec.Role == record.RolePoint {
			steps = append(steps, fmt.Sprint(spec.Visit, spec.Variant.Name, spec.Workload.Concurrency))
		}
	}
	want := "[Round 1a1 Round 1a4 Round 1b1 Round 1b4 Round 2b1 Round 2b4 Round 2a1 Round 2a4 Round 3a1 Round 3a4 Round 3b1 Round 3b4]"
	if fmt.Sprint(steps) != want {
		t.Errorf("got %v", steps)
	}
}

func TestAPointIsRepeatedUntilItsIntervalIsUseful(t *testing.T) {
	s := newSwept(record.Sweep{Concurrency: quantity.Loads{1, 4, 16}}, "", batching)
	s.noise = 0.04
	most := 0
	for _, p := range s.run(t).Cells[0].Curve.Points {
		if most = max(most, p.TrialsN); !p.IsWithin(0.05) && p.TrialsN < s.plan.Rounds {
			t.Errorf("at %v it stopped after %d trials, with %v to %v", p.Load, p.TrialsN, p.Low.OutputTokensPerS, p.High.OutputTokensPerS)
		}
	}
	if most <= 3 {
		t.Error("no point had more than three trials")
	}
}

func TestATrialTooShortToSettleIsFollowedByALongerOne(t *testing.T) {
	s := newSwept(record.Sweep{Concurrency: quantity.Loads{256}}, "", curvetest.Engine{BaseMS: 10, Slots: 1})
	p := s.run(t).Cells[0].Curve.Points[0]
	for _, trial := range p.Trials {
		if r := trial.Record; r.WindowS.Value < 4*256 || r.WarmupS < 256 {
			t.Errorf("a window of %v s after %v s counts, for requests of 256 s", r.WindowS.Value, r.WarmupS)
		}
	}
	if p.TrialsN != 3 || len(s.specs) != 5 {
		t.Errorf("%d trials count, of %d steps", p.TrialsN, len(s.specs))
	}
}

func TestABudgetIsSharedAndKept(t *testing.T) {
	const budget = 100 * time.Second
	s := newSwept(record.Sweep{Budget: quantity.Duration(budget)}, "", eightSlots, eightSlots)
	run := s.run(t)
	var spent time.Duration
	for _, o := range s.done {
		spent += o.Took
	}
	a, b := concurrencies(run.Cells[0].Curve), concurrencies(run.Cells[1].Curve)
	if spent > budget || spent < budget/2 || len(a) < 4 || !slices.Equal(a, b) {
		t.Errorf("%v were spent on %v and %v", spent, a, b)
	}
}

func TestNoGatePassesOnARangeThatTheBudgetCutShort(t *testing.T) {
	for budget, want := range map[time.Duration]verdict.Verdict{25 * time.Second: verdict.Inconclusive, 3 * time.Minute: verdict.Pass} {
		run := newSwept(record.Sweep{Budget: quantity.Duration(budget)}, "", eightSlots).run(t)
		if gate, _ := verdict.JudgeGate(record.Gate{Expr: "error_rate == 0"}, run.Subjects); gate.Verdict != want {
			t.Errorf("in %v it reached %v: %s, want %s", budget, concurrencies(run.Cells[0].Curve), gate.Verdict, want)
		}
	}
}

func TestALoadThatTheBudgetCannotAffordLeavesItsTimeToTheOthers(t *testing.T) {
	s := newSwept(record.Sweep{Concurrency: quantity.Loads{1, 4096}, Budget: quantity.Duration(time.Minute)}, "", eightSlots)
	points := s.run(t).Cells[0].Curve.Points
	if len(points) != 1 || points[0].TrialsN != 3 || s.specs[len(s.specs)-1].Action != GiveUp {
		t.Errorf("the points are %v, after %d steps", points, len(s.specs))
	}
}

func TestASweepResumesFromAnyStep(t *testing.T) {
	fresh := func() *swept {
		s := newSwept(record.Sweep{}, "ttft<=500ms", eightSlots, batching)
		s.noise = 0.02
		return s
	}
	whole := fresh()
	whole.run(t)
	for n := 1; n < len(whole.done); n += 7 {
		resumed := fresh()
		// A resumed run reads its outcomes back variant by variant.
		resumed.done = slices.SortedStableFunc(slices.Values(whole.done[:n]), func(a, b Outcome) int { return cmp.Compare(a.Variant, b.Variant) })
		resumed.run(t)
		if !slices.EqualFunc(resumed.specs, whole.specs[n:], func(a, b Spec) bool {
			return a.Variant.Name == b.Variant.Name && a.Round == b.Round && a.Step == b.Step && a.Workload.Duration == b.Workload.Duration
		}) {
			t.Fatalf("resumed after %d steps, it went another way", n)
		}
	}
}

const sweepsN = 200

// engineOf draws an engine whose steps grow with the batch in some way of its own.
func engineOf(random *rand.Rand) curvetest.Engine {
	between := func(low, high float64) float64 { return low + (high-low)*random.Float64() }
	return curvetest.Engine{BaseMS: between(6, 12), EachMS: between(0.2, 1), Bend: between(0.7, 1.4), PrefillMS: between(20, 300), Slots: 16 << random.IntN(3)}
}

// simulated returns a sweep of one of the usual kinds, with from 1% to 4% of noise.
func simulated(seed int, slo string, engines ...curvetest.Engine) *swept {
	sweep := []record.Sweep{{}, {Concurrency: quantity.Loads{1, 4, 16, 64}}, {Concurrency: quantity.Loads{1, 2, 4, 8, 16, 32}, MinUserTPS: 55}}[seed%3]
	s := newSwept(sweep, slo, engines...)
	s.seed, s.noise = uint64(seed), 0.01*float64(1+seed%4)
	return s
}

func TestTheIntervalOfTheRatioAtEqualSpeedHoldsTheTruth(t *testing.T) {
	t.Parallel()
	var ratios, held, points, pointsHeld int
	var widths []float64
	for seed := range sweepsN {
		random := rand.New(rand.NewPCG(uint64(seed), 1))
		a, b := engineOf(random), engineOf(random)
		run := simulated(seed, "", a, b).run(t)
		for _, p := range run.Cells[0].Curve.Points {
			_, _, truth := a.At(p.Size())
			if points++; p.Low.OutputTokensPerS.Value <= truth && truth <= p.High.OutputTokensPerS.Value {
				pointsHeld++
			}
		}
		if c := run.Comparisons[0]; c.AtUserSpeed.Known {
			ratio, truth := c.Metrics[metric.Output], b.OutputAt(c.AtUserSpeed.Value)/a.OutputAt(c.AtUserSpeed.Value)
			if ratios++; ratio.Low.Value <= truth && truth <= ratio.High.Value {
				held++
			}
			widths = append(widths, math.Sqrt(ratio.High.Value/ratio.Low.Value)-1)
		}
	}
	slices.Sort(widths)
	t.Logf("%d of %d ratios held, within a median of ±%.1f%%; %d of %d points", held, ratios, 100*widths[ratios/2], pointsHeld, points)
	if ratios < sweepsN*9/10 || held*100 < 93*ratios || widths[ratios/2] > 0.2 || pointsHeld*100 < 93*points {
		t.Fail()
	}
}

func TestEqualVariantsSeldomGetAWinner(t *testing.T) {
	t.Parallel()
	var winners, crossovers int
	for seed := range sweepsN {
		e := engineOf(rand.New(rand.NewPCG(uint64(seed), 2)))
		// Every other sweep has an SLO that one of its points meets or misses by chance.
		edge, _, _ := e.At(4)
		slo := []string{"", fmt.Sprintf("tpot<=%.3fms", edge)}[seed/12%2]
		r, _ := simulated(seed, slo, e, e).run(t).Recommend(nil)
		if r[0].Winner.Known {
			winners++
		}
		crossovers += len(r[0].Crossovers)
	}
	if t.Logf("%d winners and %d crossovers in %d sweeps", winners, crossovers, sweepsN); winners*100 > 6*sweepsN || crossovers*100 > sweepsN {
		t.Fail()
	}
}

func TestAVariantAFifthFasterWins(t *testing.T) {
	t.Parallel()
	const n = 48
	wins := 0
	for seed := range n {
		slow := engineOf(rand.New(rand.NewPCG(uint64(seed), 3)))
		fast := slow
		fast.BaseMS, fast.EachMS, fast.PrefillMS = slow.BaseMS/1.2, slow.EachMS/1.2, slow.PrefillMS/1.2
		if r, _ := simulated(seed, "", slow, fast).run(t).Recommend(nil); r[0].Winner.Value == "b" {
			wins++
		}
	}
	if t.Logf("it won %d of %d", wins, n); wins*100 < 90*n {
		t.Fail()
	}
}
