package compare

import (
	"math"
	"slices"
	"testing"

	"loadcell/internal/judge/curve"
	"loadcell/internal/judge/curve/curvetest"
	"loadcell/internal/judge/metric"
	"loadcell/internal/judge/score"
	"loadcell/internal/judge/verdict"
	"loadcell/internal/kit/quantity"
	"loadcell/internal/record"
)

// side is a variant of a sweep. Change, if set, spoils its trials.
type side struct {
	record.Variant
	curvetest.Engine
	change func(*curvetest.Ask)
}

// unlisted is a sweep whose curves end where they do, as imported ones or those of a sweep without a list.
var unlisted = record.Sweep{Concurrency: quantity.Loads{}}

var usual = curvetest.Engine{BaseMS: 10, EachMS: 1, Slots: 32}

func named(name string, e curvetest.Engine) side {
	return side{Variant: record.Variant{Name: name}, Engine: e}
}

func faster(e curvetest.Engine, times float64) curvetest.Engine {
	e.BaseMS, e.EachMS = e.BaseMS/times, e.EachMS/times
	return e
}

type judgedSweep struct {
	*Run
	*curve.Recommendation
	gate   verdict.Gate
	doubts verdict.Doubts
}

// judgeSweep gives each side three rounds at each load, a hair apart.
func judgeSweep(t *testing.T, sweep record.Sweep, slo, gate string, sides ...side) (j judgedSweep) {
	t.Helper()
	loads := sweep.Concurrency
	if len(loads) == 0 {
		loads = quantity.Loads{1, 2, 4, 8, 16, 32, 64}
	}
	if sweep.Concurrency == nil {
		sweep.Concurrency = loads
	}
	var variants []record.Variant
	for _, s := range sides {
		variants = append(variants, s.Variant)
	}
	plan := curvetest.Plan(sweep, variants...)
	if slo != "" {
		if err := plan.Workloads[0].SLO.UnmarshalText([]byte(slo)); err != nil {
			t.Fatal(err)
		}
	}
	var trials []*score.Trial
	for round := range 3 {
		for _, s := range sides {
			for _, load := range loads {
				ask := curvetest.Ask{Variant: s.Name, Workload: plan.Workloads[0], Role: record.RolePoint, Round: round, Slower: float64(round-1) / 2000}
				ask.Workload.Concurrency = int(load)
				ask.Workload.Duration *= 10
				if s.change != nil {
					s.change(&ask)
				}
				if ask.Workload.Concurrency > 0 {
					trials = append(trials, s.Trial(plan, ask))
				}
			}
		}
	}
	var err error
	if j.Run, err = Of(plan, trials); err != nil {
		t.Fatal(err)
	}
	var gates []verdict.Gate
	if gate != "" {
		j.gate, _ = verdict.JudgeGate(record.Gate{Name: "g", Expr: gate}, j.Subjects)
		gates = append(gates, j.gate)
	}
	all, doubts := j.Recommend(gates)
	j.Recommendation, j.doubts = all[0], slices.Concat(doubts, j.Doubts)
	return j
}

func near(got record.Number, want float64) bool {
	return got.Known && math.Abs(got.Value/want-1) < 0.005
}

func TestFourTimesTheGPUsAtFourTimesThePriceAreDearerUnlessFourTimesAsFast(t *testing.T) {
	one, four := named("one", usual), named("four", faster(usual, 2))
	one.GPUCount, one.CostPerHour, four.GPUCount, four.CostPerHour = 1, 2, 4, 8
	j := judgeSweep(t, record.Sweep{}, "", "", one, four)
	// 32 users at 21 ms a token, with prompts three times as long as replies.
	const output = 32 * 1000 / 21.0
	p := j.Cells[1].Curve.Best
	if p.Concurrency != 32 || !near(p.OutputPerGPU, output/4) || !near(p.TotalPerGPU, output) || !near(p.CostOfMillion, 8e6/3600/output) || !near(p.UserSpeed, 1000/21.0) {
		t.Errorf("the best point is %+v", p.Figures)
	}
	if j.By != metric.CostOfMillion || j.Winner.Value != "one" {
		t.Errorf("by %s the winner is %v", j.By, j.Winner)
	}
	// Where each user must get 80 tokens/s, the one serves 2.5 of them and the four 15.
	if j = judgeSweep(t, record.Sweep{MinUserTPS: 80}, "", "", one, four); j.Winner.Value != "four" || !near(j.Comparisons[0].Metrics[metric.CostOfMillion].Ratio, 4*2.5/15) {
		t.Errorf("the winner is %v, at %+v", j.Winner, j.Comparisons[0].Metrics[metric.CostOfMillion])
	}
	// They cost the same where (1000 - 10 speed) × 4 = 2 × (1000 - 5 speed).
	if c := j.Crossovers; len(c) != 1 || c[0].Below != "one" || c[0].Above != "four" || math.Abs(c[0].Speed-200/3.0) > 0.5 || c[0].Low > 200/3.0 || c[0].High < 200/3.0 {
		t.Errorf("the lead changes at %+v", c)
	}
}

func TestNothingIsSaidBeyondTheSpeedsThatBothReached(t *testing.T) {
	const gate = `ratio("output_tokens_per_s") >= 0.9`
	apart := judgeSweep(t, record.Sweep{Concurrency: quantity.Loads{1, 2, 4}}, "", gate, named("a", usual), named("b", faster(usual, 2)))
	if c := apart.Comparisons[0]; len(c.Metrics) > 0 || apart.gate.Verdict != verdict.Inconclusive || len(apart.Leads) > 0 {
		t.Errorf("curves that do not meet have the ratios %v, the gate %v and the leads %v", c.Metrics, apart.gate.Verdict, apart.Leads)
	}
	tooFast := judgeSweep(t, record.Sweep{MinUserTPS: 100}, "", gate, named("a", faster(usual, 2)), named("b", usual))
	if tooFast.gate.Verdict != verdict.Inconclusive || tooFast.Winner.Value != "a" || tooFast.Ranking[1].Out == "" {
		t.Errorf("at a speed that b never reached, the gate is %v and the ranking %+v", tooFast.gate.Verdict, tooFast.Ranking[1])
	}
}

func TestCurvesWhoseSpeedIgnoresLoadAreComparedAtTheirPeaks(t *testing.T) {
	j := judgeSweep(t, record.Sweep{}, "", "", named("a", curvetest.Engine{BaseMS: 10, Slots: 4}), named("b", curvetest.Engine{BaseMS: 10.1, Slots: 8}))
	if m := j.Comparisons[0].Metrics[metric.Output]; !near(m.Ratio, 2/1.01) || m.High.Value > 2.05 || j.Winner.Value != "b" || j.Concurrency != 8 {
		t.Errorf("the ratio is %+v, and the winner %v at %v", m, j.Winner, j.Load)
	}
}

func TestAGateOnCurves(t *testing.T) {
	const noSlower = `ratio("output_tokens_per_s") >= 0.95`
	failing := func(from int, share float64) func(*curvetest.Ask) {
		return func(a *curvetest.Ask) {
			if a.Workload.Concurrency >= from {
				a.Failed = share
			}
		}
	}
	for name, c := range map[string]struct {
		b         side
		slo, gate string
		want      verdict.Verdict
	}{
		"the same":                          {b: named("b", usual), gate: noSlower, want: verdict.Pass},
		"slower":                            {b: named("b", faster(usual, 0.8)), gate: noSlower, want: verdict.Fail},
		"slower only under load":            {b: named("b", curvetest.Engine{BaseMS: 10, EachMS: 0.3, Bend: 1.5, Slots: 32}), gate: noSlower, want: verdict.Inconclusive},
		"queues where the baseline batches": {b: named("b", curvetest.Engine{BaseMS: 10, EachMS: 1, Slots: 4}), gate: noSlower, want: verdict.Inconclusive},
		"fails under load":                  {b: side{record.Variant{Name: "b"}, usual, failing(8, 0.5)}, gate: noSlower, want: verdict.Inconclusive},
		"failures only at its best": {b: side{record.Variant{Name: "b"}, usual, func(a *curvetest.Ask) {
			if a.Workload.Concurrency == 32 {
				a.Failed = 0.03
			}
		}}, gate: "error_rate <= 0.01", want: verdict.Fail},
		"late first tokens":         {b: named("b", curvetest.Engine{BaseMS: 5, EachMS: 0.5, PrefillMS: 101, Slots: 32}), slo: "ttft<=100ms", gate: noSlower, want: verdict.Inconclusive},
		"shorter replies":           {b: named("b", curvetest.Engine{BaseMS: 8, EachMS: 0.8, Slots: 32, Tokens: 50}), gate: `ratio("output_tokens_per_s") > 1.1`, want: verdict.Inconclusive},
		"failures past its best":    {b: side{record.Variant{Name: "b"}, usual, failing(64, 0.3)}, gate: "error_rate == 0", want: verdict.Fail},
		"failures at every load":    {b: side{record.Variant{Name: "b"}, usual, failing(1, 0.3)}, gate: "output_tokens_per_s > 1", want: verdict.Inconclusive},
		"outside the SLO":           {b: named("b", faster(usual, 0.1)), slo: "tpot<=50ms", gate: "output_tokens_per_s > 1", want: verdict.Inconclusive},
		"figures of the best point": {b: named("b", usual), slo: "tpot<=20ms", gate: "440 < output_tokens_per_s and output_tokens_per_s < 450", want: verdict.Pass},
		"a load that was not run": {b: side{record.Variant{Name: "b"}, usual, func(a *curvetest.Ask) {
			a.Workload.Concurrency %= 64
		}}, gate: "error_rate == 0", want: verdict.Inconclusive},
	} {
		j := judgeSweep(t, record.Sweep{}, c.slo, c.gate, named("a", usual), c.b)
		if j.gate.Verdict != c.want {
			t.Errorf("%s: %s, want %s: %s", name, j.gate.Verdict, c.want, j.gate.Detail)
		}
		if c.want != verdict.Pass && j.Variant.Value != "a" {
			t.Errorf("%s: %v is recommended, though it did not pass", name, j.Variant)
		}
	}
}

func TestPointsOutsideTheSLOAreMarkedAndNotRecommended(t *testing.T) {
	j := judgeSweep(t, record.Sweep{}, "ttft<=500ms", "", named("a", curvetest.Engine{BaseMS: 10, Slots: 8}))
	for _, p := range j.Cells[0].Curve.Points {
		if late := p.Concurrency > 8; p.MissesTTFT != late || (p.SLO == verdict.Fail) != late {
			t.Errorf("at %v: the SLO is %s, and TTFT is marked: %v", p.Load, p.SLO, p.MissesTTFT)
		}
	}
	if j.Concurrency != 8 || j.Winner.Known {
		t.Errorf("%v is recommended, with the winner %v", j.Load, j.Winner)
	}
	if j = judgeSweep(t, record.Sweep{}, "tpot<=1ms", "", named("a", usual)); j.Variant.Known || verdict.Conclude(nil, j.doubts).Verdict.Value != verdict.Inconclusive {
		t.Errorf("with no point inside, %v is recommended", j.Variant)
	}
}

func TestAVariantWhoseLimitLiesBetweenTwoLoadsIsNotRuledOut(t *testing.T) {
	j := judgeSweep(t, record.Sweep{Concurrency: quantity.Loads{1, 4, 16}}, "tpot<=26.1ms", "", named("a", faster(usual, 0.99)), named("b", usual))
	if j.Variant.Value != "b" || j.Winner.Known || !slices.Equal(j.TiedWith, []string{"a"}) {
		t.Errorf("%v is first, %v wins, and the ties are %v", j.Variant, j.Winner, j.TiedWith)
	}
}

func TestALeadFromOtherWorkIsNoWin(t *testing.T) {
	shedding := faster(usual, 2)
	shedding.Tokens = 50
	j := judgeSweep(t, record.Sweep{}, "", "", named("a", usual), named("b", shedding))
	if j.Winner.Known || j.Ranking[1].Withheld == "" || len(j.Leads) > 0 {
		t.Errorf("%v wins, with the leads %v", j.Winner, j.Leads)
	}
}

func TestAFailingLoadIsLeftOutOfTheCurve(t *testing.T) {
	a := side{record.Variant{Name: "a"}, usual, func(a *curvetest.Ask) { a.Failed = float64(a.Workload.Concurrency/16) / 10 }}
	j := judgeSweep(t, record.Sweep{}, "", "", a)
	if j.Concurrency != 8 || !j.doubts.Has(verdict.Failures) || verdict.Conclude(nil, j.doubts).Verdict.Known {
		t.Errorf("%v is recommended, with the doubts %v", j.Load, j.doubts.Strings())
	}
}

func TestAGainAtEqualSpeedIsNotCappedByLoadsThatWereNotMeasured(t *testing.T) {
	j := judgeSweep(t, record.Sweep{Concurrency: quantity.Loads{1, 2, 4, 8, 16}}, "", `ratio("output_tokens_per_s") >= 1.5`, named("a", usual), named("b", faster(usual, 1.3)))
	if j.gate.Verdict != verdict.Pass {
		t.Errorf("%s: %s", j.gate.Verdict, j.gate.Detail)
	}
}

func TestWhatWasNotMeasuredHasNotLost(t *testing.T) {
	upTo := func(e curvetest.Engine, most int) side {
		return side{record.Variant{Name: "b"}, e, func(a *curvetest.Ask) {
			if a.Workload.Concurrency > most {
				a.Workload.Concurrency = 0
			}
		}}
	}
	for name, c := range map[string]struct {
		b      side
		gate   string
		winner string
	}{
		"no point":                    {b: upTo(usual, 0)},
		"faster, but cut short":       {b: upTo(faster(usual, 1.5), 4)},
		"too slow to catch up":        {b: upTo(faster(usual, 0.3), 16), winner: "a"},
		"level before it was cut":     {b: upTo(curvetest.Engine{BaseMS: 10, EachMS: 1, Slots: 2}, 4), winner: "a"},
		"faster, with a gate unknown": {b: named("b", faster(usual, 5)), gate: `ratio("output_tokens_per_s") >= 0.9`},
		"faster, with a gate failed":  {b: named("b", faster(usual, 5)), gate: "output_tokens_per_s < 2000", winner: "a"},
	} {
		j := judgeSweep(t, unlisted, "", c.gate, named("a", usual), c.b)
		if j.Variant.Value != "a" || j.Winner.Value != c.winner || (c.winner == "") != slices.Contains(j.TiedWith, "b") {
			t.Errorf("%s: %v is first, %v wins, and the ties are %v", name, j.Variant, j.Winner, j.TiedWith)
		}
	}
}

func TestAPointAHairTooSlowDoesNotLendItsThroughput(t *testing.T) {
	// From 100.4 tokens/s for one user, b falls under the limit with the second.
	j := judgeSweep(t, record.Sweep{MinUserTPS: 100.2, Concurrency: quantity.Loads{1, 2, 4, 8}}, "", "",
		named("a", curvetest.Engine{BaseMS: 9, Slots: 4}), named("b", curvetest.Engine{BaseMS: 9.93, EachMS: 0.03, Slots: 8}))
	if j.Variant.Value != "a" {
		t.Errorf("%v is recommended at %v", j.Variant, j.Load)
	}
}

func TestAPointWhoseRepliesWereHeldBackHasThroughputAndNoSpeed(t *testing.T) {
	b := side{record.Variant{Name: "b"}, faster(usual, 1.5), func(a *curvetest.Ask) { a.Held = a.Workload.Concurrency >= 8 }}
	j := judgeSweep(t, record.Sweep{}, "", "", named("a", usual), b)
	if p := j.Cells[1].Curve.Best; j.Winner.Value != "b" || p.Concurrency != 32 || p.UserSpeed.Known || p.High.UserSpeedP90.Known {
		t.Errorf("%v wins, and b's best point has the speed %v", j.Winner, p.UserSpeed)
	}
}

func TestALeadThatLiesBetweenTwoLoadsIsNoWin(t *testing.T) {
	// At 60 tokens/s for each user b would serve more, but of the loads that were measured only 2 is so fast, and there it serves less.
	j := judgeSweep(t, record.Sweep{MinUserTPS: 60, Concurrency: quantity.Loads{1, 2, 24}}, "", "",
		named("a", curvetest.Engine{BaseMS: 5, EachMS: 1, Slots: 32}), named("b", curvetest.Engine{BaseMS: 7, EachMS: 0.5, Slots: 32}))
	if j.Variant.Value != "b" || j.Winner.Known || j.Ranking[1].Withheld == "" {
		t.Errorf("%v is first at %v, and %v wins", j.Variant, j.Load, j.Winner)
	}
}

func TestRepliesWithoutTokensAreRankedByTheirPriceToo(t *testing.T) {
	embedding := func(name string, e curvetest.Engine, gpus, price float64) side {
		return side{record.Variant{Name: name, GPUCount: gpus, CostPerHour: price}, e, func(a *curvetest.Ask) { a.NoOutput = true }}
	}
	for by, price := range map[string]float64{metric.CostOfRequests: 1, metric.RequestsPerGPU: 0} {
		j := judgeSweep(t, record.Sweep{}, "", "", embedding("one", usual, 1, price), embedding("eight", faster(usual, 2), 8, 8*price))
		want := map[string]float64{metric.CostOfRequests: 4, metric.RequestsPerGPU: 0.25}[by]
		if j.By != by || j.Winner.Value != "one" || !near(j.Comparisons[0].Metrics[by].Ratio, want) || j.Cells[0].Curve.Best.OutputPerGPU.Known {
			t.Errorf("by %s the winner is %v, at %+v", j.By, j.Winner, j.Comparisons[0].Metrics[by])
		}
	}
}
