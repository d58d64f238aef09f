package curve

import (
	"testing"

	"loadcell/internal/judge/curve/curvetest"
	"loadcell/internal/judge/metric"
	"loadcell/internal/judge/score"
	"loadcell/internal/judge/verdict"
	"loadcell/internal/kit/quantity"
	"loadcell/internal/record"
)

func TestARateThatTheServerFallsShortOfIsLeftOut(t *testing.T) {
	for name, c := range map[string]struct {
		rate, served, windowS, warmupS, ttftS, e2eS float64
		untimed, want                               bool
	}{
		"kept up":                    {rate: 55, served: 54, windowS: 2, warmupS: 0.2, e2eS: 0.1},
		"over its capacity":          {rate: 70, served: 61, windowS: 2, warmupS: 0.4, e2eS: 0.3, want: true},
		"a few requests at the edge": {rate: 2, served: 1.8, windowS: 10, warmupS: 3, e2eS: 2},
		"no warm-up":                 {rate: 50, served: 45, windowS: 30, e2eS: 3},
		"a long last reply":          {rate: 10, served: 6, windowS: 50, ttftS: 0.1, e2eS: 4, untimed: true},
		"a long queue":               {rate: 10, served: 6, windowS: 50, ttftS: 8, e2eS: 12, untimed: true, want: true},
	} {
		plan := curvetest.Plan(record.Sweep{Rate: quantity.Loads{c.rate}}, record.Variant{Name: "a"})
		var trials []*score.Trial
		for round := range 3 {
			ask := curvetest.Ask{Variant: "a", Workload: plan.Workloads[0], Role: record.RolePoint, Round: round}
			ask.Workload.Concurrency, ask.Workload.Requests = 1, 300
			trial := curvetest.Engine{BaseMS: 10, Slots: 1}.Trial(plan, ask)
			trial.Record.Concurrency, trial.Record.TargetRateRPS, trial.Record.Untimed = 0, record.Some(c.rate), c.untimed
			trial.Record.WindowS, trial.Record.WarmupS = record.Some(c.windowS), c.warmupS
			if !c.untimed {
				trial.CohortN = int(c.rate * c.windowS)
				trial.SuccessN = trial.CohortN
			}
			trial.Metrics[metric.Requests], trial.Metrics["ttft_ms.p50"], trial.Metrics["e2e_ms.p50"] = c.served, 1000*c.ttftS, 1000*c.e2eS
			trials = append(trials, trial)
		}
		curve := Of(verdict.Terms{Plan: plan, Workload: plan.Workloads[0]}, "a", trials)
		if p := curve.Points[0]; p.IsSound() == c.want || (curve.Best == nil) != c.want {
			t.Errorf("%s: left out for %q, want that %v", name, p.LeftOut, c.want)
		}
	}
}
