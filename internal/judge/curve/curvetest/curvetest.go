// Package curvetest makes the trials of a sweep from a model of an engine, whose curve is known.
package curvetest

import (
	"cmp"
	"math"
	"time"

	"loadcell/internal/judge/metric"
	"loadcell/internal/judge/score"
	"loadcell/internal/judge/stats"
	"loadcell/internal/judge/verdict"
	"loadcell/internal/kit/quantity"
	"loadcell/internal/record"
)

// Engine takes BaseMS + EachMS × batch^Bend for a step, and queues what is beyond its Slots.
type Engine struct {
	BaseMS, EachMS, Bend, PrefillMS float64
	Slots                           int
	// Tokens is the length of a reply, 100 by default.
	Tokens float64
}

// At returns the TPOT and the TTFT in milliseconds, and the output tokens/s, of a closed loop.
func (e Engine) At(concurrency float64) (tpot, ttft, output float64) {
	batch := min(concurrency, float64(e.Slots))
	tpot = e.BaseMS + e.EachMS*math.Pow(batch, cmp.Or(e.Bend, 1))
	served := e.PrefillMS + e.tokens()*tpot
	return tpot, e.PrefillMS + served*(concurrency/batch-1), 1000 * batch * e.tokens() / served
}

func (e Engine) tokens() float64 { return cmp.Or(e.Tokens, 100) }

// OutputAt returns the true output tokens/s at a speed for each user.
func (e Engine) OutputAt(speed float64) float64 {
	_, _, output := e.At(math.Pow((1000/speed-e.BaseMS)/e.EachMS, 1/cmp.Or(e.Bend, 1)))
	return output
}

// Plan returns a sweep of some variants, of which the first is the baseline.
func Plan(sweep record.Sweep, variants ...record.Variant) *record.Plan {
	sweep.Precision = cmp.Or(sweep.Precision, 0.05)
	sweep.Budget = cmp.Or(sweep.Budget, quantity.Duration(100*time.Hour))
	w := record.Workload{Name: "w", Sweep: &sweep, Duration: quantity.Duration(12 * time.Second), Warmup: quantity.Duration(2 * time.Second)}
	return &record.Plan{Command: "sweep", Rounds: 10, Baseline: variants[0].Name, Variants: variants, Workloads: []record.Workload{w}}
}

// Ask is one trial of a closed loop.
type Ask struct {
	Variant  string
	Workload record.Workload
	Role     record.Role
	Round    int
	// Slower stretches its times, and Luck its throughput alone; both are logarithms.
	Slower, Luck float64
	// Failed is the share of its requests that fail.
	Failed float64
	// Held says that its replies came in one burst, and NoOutput that they have no tokens.
	Held, NoOutput bool
}

// Trial returns what scoring the trial would give.
func (e Engine) Trial(plan *record.Plan, ask Ask) *score.Trial {
	w := ask.Workload
	tpot, ttft, output := e.At(float64(w.Concurrency))
	tpot, ttft, output = tpot*math.Exp(ask.Slower), ttft*math.Exp(ask.Slower), output*math.Exp(ask.Luck-ask.Slower)
	e2e := ttft + e.tokens()*tpot
	t := &score.Trial{Variant: ask.Variant, Workload: w.Name, Round: ask.Round, Status: record.Complete, Terms: verdict.Terms{Plan: plan, Workload: plan.Workload(w.Name)}}
	t.Record = record.Trial{
		Role: ask.Role, Round: ask.Round, Status: record.Complete, Concurrency: w.Concurrency,
		WarmupS: w.Warmup.Seconds(), WindowS: record.Some(w.Duration.Seconds()), EndedS: record.Some((w.Warmup + w.Duration).Seconds() + e2e/1000),
	}
	t.Role, t.Valid = ask.Role, true
	t.CohortN = max(w.Requests, int(w.Duration.Seconds()*output/e.tokens()))
	t.SuccessN = t.CohortN - int(ask.Failed*float64(t.CohortN))
	t.PassN = t.SuccessN
	slo := w.SLO.OrDefault()
	if limit, limited := slo.TTFT.Milliseconds(0); limited && ttft > limit {
		t.PassN, t.FailureReasons = 0, map[string]int{score.ReasonTTFT: t.SuccessN}
	}
	if limit, limited := slo.TPOT.Milliseconds(0); limited && tpot > limit {
		t.PassN = 0
	}
	t.RawSLOFeasible = verdict.TogetherMeetSLO(t.CohortN, t.PassN, slo.Pass)
	t.Detail = &score.Detail{E2E: stats.Describe([]float64{e2e})}
	t.Metrics = score.Metrics{
		metric.Output: output, metric.Requests: output / e.tokens(), metric.ErrorRate: ask.Failed,
		"tpot_ms.p50": tpot, "tpot_ms.p90": tpot, "ttft_ms.p50": ttft, "e2e_ms.p50": e2e, "input_tokens.mean": 3 * e.tokens(),
	}
	if ask.NoOutput {
		t.Metrics[metric.Output] = 0
		delete(t.Metrics, "tpot_ms.p50")
	}
	score.EachFigure(score.YieldOf(t.Metrics, plan.Variant(ask.Variant)), func(name string, figure record.Number) {
		if figure.Known {
			t.Metrics[name] = figure.Value
		}
	})
	t.Evidence = &verdict.Trial{Record: &t.Record, Requests: verdict.Requests{
		Count: verdict.Count{Sent: t.CohortN, Succeeded: t.SuccessN, Passed: t.PassN}, WithTTFT: t.SuccessN, WithTPOT: t.SuccessN,
		OutputTokens: verdict.Mean{Sum: e.tokens() * float64(t.SuccessN), N: t.SuccessN},
	}}
	if ask.Held {
		t.Evidence.Held = t.SuccessN
	}
	return t
}
