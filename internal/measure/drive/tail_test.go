package drive

import (
	"context"
	"math"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"loadcell/internal/kit/quantity"
	"loadcell/internal/measure/wire"
	"loadcell/internal/measure/workload"
	"loadcell/internal/measure/workload/dataset"
	"loadcell/internal/record"
)

// steady answers every call after a delay, from any goroutine. The first takes first, if that is set.
type steady struct {
	delay, first time.Duration
	kind         record.ErrorKind
	calls        atomic.Int64
}

func (*steady) Expect(int) {}

func (s *steady) Send(_ context.Context, _ wire.Call, done func(*wire.Reply)) {
	sent, delay := time.Now(), s.delay
	if s.calls.Add(1) == 1 && s.first > 0 {
		delay = s.first
	}
	time.AfterFunc(delay, func() { done(&wire.Reply{Sent: sent, Completed: time.Now(), Texts: someText, ErrorKind: s.kind}) })
}

func withoutTail(trial *Trial) { trial.NoTail = true }

// sentIn counts the requests sent from one second up to another.
func (o outcome) sentIn(from, to float64) (n int) {
	for _, r := range o.records {
		if from <= r.AdmittedS && r.AdmittedS < to {
			n++
		}
	}
	return n
}

func TestLoadGoesOnUntilTheLastMeasuredRequestEnds(t *testing.T) {
	think := quantity.FixedPause(seconds(1))
	for name, test := range map[string]struct {
		w    record.Workload
		rate float64
	}{
		"constant":      {record.Workload{Rate: 10, Arrival: quantity.Constant}, 10},
		"poisson":       {record.Workload{Rate: 200}, 200},
		"ramp":          {record.Workload{Rate: 2, RampTo: 20, Arrival: quantity.Constant}, 20},
		"capped":        {record.Workload{Rate: 10, Arrival: quantity.Constant, Concurrency: 20}, 20.0 / 3},
		"closed":        {record.Workload{Concurrency: 30}, 10},
		"users":         {record.Workload{Concurrency: 40, Turns: quantity.FixedLength(3), ThinkTime: think}, 10},
		"conversations": {record.Workload{Rate: 5, Arrival: quantity.Constant, Turns: quantity.FixedLength(2), ThinkTime: think}, 10},
	} {
		w := test.w
		w.Warmup, w.Duration = seconds(18), seconds(10)
		o, bare := run(t, w, &steady{delay: 3 * time.Second}, time.Hour), run(t, w, &steady{delay: 3 * time.Second}, time.Hour, withoutTail)
		var lastEnd float64
		var measured, want []string
		for _, r := range o.records {
			if r.ScheduledS.Value < 28 {
				measured, lastEnd = append(measured, r.ID+r.PromptSHA256), max(lastEnd, r.CompletedS)
			}
		}
		for _, r := range bare.records {
			want = append(want, r.ID+r.PromptSHA256)
		}
		slices.Sort(measured)
		slices.Sort(want)
		if o.err != nil || !slices.Equal(measured, want) {
			t.Errorf("%s: %d requests up to the window's end, and %d without a tail (%v)", name, len(measured), len(want), o.err)
		}
		if n := float64(o.sentIn(lastEnd-3, lastEnd)); n < 0.7*3*test.rate || n > 1.3*3*test.rate {
			t.Errorf("%s: %g requests beside the last measured one, want about %g", name, n, 3*test.rate)
		}
		if late := o.sentIn(lastEnd+1e-6, math.Inf(1)); late > 0 || o.took.Seconds() > lastEnd+3.001 {
			t.Errorf("%s: %d requests were sent after %g s, and the trial took %v", name, late, lastEnd, o.took)
		}
	}
}

func TestThinkingIsNotWaitedOut(t *testing.T) {
	for _, w := range []record.Workload{{Concurrency: 2}, {Rate: 1}} {
		w.Duration, w.Turns, w.ThinkTime = seconds(2), quantity.FixedLength(2), quantity.FixedPause(seconds(600))
		if o := run(t, w, &steady{delay: 10 * ms}, time.Hour); len(o.records) == 0 || o.took > 2100*ms {
			t.Errorf("%d requests in %v", len(o.records), o.took)
		}
	}
}

func TestATracesTailIsTheRowsThatFollow(t *testing.T) {
	var trace []dataset.Arrival
	for _, at := range []time.Duration{0, 5000, 5500, 6000, 6200, 60_000, 60_000} {
		trace = append(trace, dataset.Arrival{At: at * ms, InputTokens: 1, OutputTokens: 1})
	}
	w := record.Workload{Rate: 2, Data: &record.Data{TraceStart: seconds(5), TraceSkipped: 1, TraceRows: 2, TraceRateRPS: 2}}
	w.Duration = workload.TraceSpan(w)
	o := run(t, w, &steady{delay: time.Second}, time.Hour, func(trial *Trial) { trial.Items.From(workload.Data{Trace: trace}) })
	if o.wantSentAt(t, 0, 0.5, 1.05001, 1.25001); o.took > 2300*ms {
		t.Errorf("took %v", o.took)
	}
}

func TestTheClientsLimitsOnlyStopTheTail(t *testing.T) {
	w := record.Workload{Rate: 10, Arrival: quantity.Constant, Duration: seconds(0.2)}
	hung := func() Sender { return &steady{delay: time.Minute} }
	for name, test := range map[string]struct {
		sender Sender
		change func(*Trial)
		sent   int
	}{
		"in flight":   {hung(), func(trial *Trial) { trial.TailInFlight = 5 }, 5},
		"descriptors": {fewPlaces{hung(), make(chan struct{}, 3)}, func(*Trial) {}, 4},
		"lag": {hung(), func(trial *Trial) {
			trial.SleepUntil = func(when time.Time) {
				if time.Sleep(time.Until(when)); trial.Sent() == 4 {
					time.Sleep(2 * hopelessLag)
				}
			}
		}, 4},
		"halt": {hung(), func(trial *Trial) { time.AfterFunc(550*ms, trial.Halt) }, 6},
	} {
		o := run(t, w, test.sender, time.Hour, test.change)
		if o.err != nil || len(o.records) != test.sent || !o.records[1].Success {
			t.Errorf("%s: %d requests, want %d (%v)", name, len(o.records), test.sent, o.err)
		}
	}
}

func TestAShardsTailLastsAsLongAsAnothersRequestMight(t *testing.T) {
	w := record.Workload{Rate: 20, Arrival: quantity.Constant, Duration: seconds(4)}
	o := run(t, w, &steady{delay: 10 * ms, first: 2 * time.Second}, time.Hour, func(trial *Trial) { trial.Shard = record.Shard{Count: 2} })
	if n := o.sentIn(4, math.Inf(1)); n != 20 {
		t.Errorf("%d requests after the window, want those of 2 s", n)
	}
}
