package drive

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"loadcell/internal/kit/quantity"
	"loadcell/internal/measure/wire"
	"loadcell/internal/measure/workload"
	"loadcell/internal/record"
)

const ms = time.Millisecond

// fakeSender answers each call after the next of its delays.
// someText keeps a made-up reply from failing as empty.
var someText = wire.Texts{Bytes: 1}

type fakeSender struct {
	delays []time.Duration
	kind   record.ErrorKind
	sent   int
	// expected has each announcement.
	expected []expectation
}

type expectation struct {
	calls int
	at    time.Time
}

func (f *fakeSender) Expect(calls int) {
	f.expected = append(f.expected, expectation{calls, time.Now()})
}

func (f *fakeSender) Send(ctx context.Context, _ wire.Call, done func(*wire.Reply)) {
	reply := &wire.Reply{Sent: time.Now(), Texts: someText, ErrorKind: f.kind}
	delay := f.delays[f.sent%len(f.delays)]
	f.sent++
	go func() {
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			reply.ErrorKind = record.ErrCancelled
		}
		reply.Completed = time.Now()
		done(reply)
	}()
}

// senderFunc makes a Sender of a function.
type senderFunc func(done func(*wire.Reply))

func (f senderFunc) Send(_ context.Context, _ wire.Call, done func(*wire.Reply)) { f(done) }

func (senderFunc) Expect(int) {}

func taking(delays ...time.Duration) *fakeSender { return &fakeSender{delays: delays} }

type outcome struct {
	// records are in the order of the schedule.
	records []record.Request
	peak    int
	took    time.Duration
	err     error
}

// run runs a trial in virtual time, and stops it after stopAfter.
func run(t *testing.T, w record.Workload, sender Sender, stopAfter time.Duration, changes ...func(*Trial)) (o outcome) {
	synctest.Test(t, func(t *testing.T) {
		w.InputTokens, w.OutputTokens = quantity.FixedLength(1), quantity.FixedLength(1)
		var mu sync.Mutex
		trial := &Trial{
			Workload: w, Items: workload.New(w, workload.Key{}, record.Calibration{}), ID: "t", Routes: []Route{{Sender: sender}}, Origin: time.Now(),
			Body:       func(item workload.Item) []byte { return []byte(item.Prompt) },
			SleepUntil: func(when time.Time) { time.Sleep(time.Until(when)) },
			Record: func(r record.Request) {
				mu.Lock()
				defer mu.Unlock()
				o.records = append(o.records, r)
			},
		}
		for _, change := range changes {
			change(trial)
		}
		ctx, cancel := context.WithTimeout(t.Context(), stopAfter)
		defer cancel()
		o.err = trial.Run(ctx)
		o.took, o.peak = time.Since(trial.Origin), trial.PeakInFlight()
		if trial.Sent() != len(o.records) || trial.InFlight() != 0 {
			t.Errorf("%d sent, %d recorded, %d in flight", trial.Sent(), len(o.records), trial.InFlight())
		}
	})
	slices.SortFunc(o.records, func(a, b record.Request) int { return a.Index - b.Index })
	return o
}

func (o outcome) wantSentAt(t *testing.T, want ...float64) {
	t.Helper()
	var got []float64
	for _, r := range o.records {
		if got = append(got, r.AdmittedS); r.ScheduledS != record.Some(r.AdmittedS) {
			t.Errorf("%s was due at %v and sent at %v", r.ID, r.ScheduledS, r.AdmittedS)
		}
	}
	if o.err != nil || !slices.Equal(got, want) {
		t.Errorf("sent at %v (%v), want %v", got, o.err, want)
	}
}

func seconds(s float64) quantity.Duration { return quantity.Duration(s * float64(time.Second)) }

func TestOpenLoopWaitsForNoReplyAndFollowsEachToItsEnd(t *testing.T) {
	o := run(t, record.Workload{Rate: 2, Arrival: quantity.Constant, Warmup: seconds(1), Duration: seconds(2)}, taking(time.Minute), time.Hour, withoutTail)
	o.wantSentAt(t, 0, 0.5, 1, 1.5, 2, 2.5)
	if last := o.records[5]; o.peak != 6 || !last.Success || last.CompletedS != 62.5 || last.ID != "t-5" {
		t.Errorf("peak %d, last %+v", o.peak, last)
	}
}

func TestClosedLoopHandsOverWithoutDraining(t *testing.T) {
	o := run(t, record.Workload{Concurrency: 1, Warmup: seconds(1), Duration: seconds(1)}, taking(300*ms, 600*ms), time.Hour)
	o.wantSentAt(t, 0, 0.3, 0.9, 1.2, 1.8)
	if o.peak != 1 || o.took != 2100*ms {
		t.Errorf("peak %d, took %v", o.peak, o.took)
	}
}

func TestWithoutATailNothingIsSentAtTheWindowsEnd(t *testing.T) {
	run(t, record.Workload{Concurrency: 2, Duration: seconds(1)}, taking(500*ms), time.Hour, withoutTail).wantSentAt(t, 0, 0, 0.5, 0.5)
}

func TestRequestsAreCountedAfterTheWarmup(t *testing.T) {
	for _, test := range []struct {
		workload record.Workload
		want     []float64
	}{
		{record.Workload{Concurrency: 2, Requests: 3}, []float64{0, 0, 1}},
		{record.Workload{Concurrency: 9, Requests: 2}, []float64{0, 0}},
		{record.Workload{Concurrency: 1, Requests: 2, Warmup: seconds(1.5)}, []float64{0, 1, 2, 3}},
		{record.Workload{Rate: 4, Arrival: quantity.Constant, Requests: 2, Warmup: seconds(0.5)}, []float64{0, 0.25, 0.5, 0.75}},
	} {
		run(t, test.workload, taking(time.Second), time.Hour).wantSentAt(t, test.want...)
	}
}

func TestStoppingRecordsWhatWasInFlight(t *testing.T) {
	for _, w := range []record.Workload{{Rate: 0.1, Arrival: quantity.Constant, Requests: 9}, {Concurrency: 2, Duration: seconds(99)}} {
		o := run(t, w, taking(time.Minute), 15*time.Second)
		if o.err != nil || len(o.records) != 2 || o.took > 15*time.Second+longestSleep {
			t.Errorf("%d records after %v: %v", len(o.records), o.took, o.err)
		}
		for _, r := range o.records {
			if r.Success || r.ErrorKind.Value != record.ErrCancelled || r.CompletedS != 15 {
				t.Errorf("%+v", r)
			}
		}
	}
}

func TestClosedLoopPausesAfterQuickFailuresOnly(t *testing.T) {
	sender := &fakeSender{delays: []time.Duration{0, 30 * ms, 250 * ms}, kind: record.ErrConnect}
	run(t, record.Workload{Concurrency: 1, Duration: seconds(0.5)}, sender, time.Hour).wantSentAt(t, 0, 0.1, 0.2, 0.45)
}

func TestInFlightLimit(t *testing.T) {
	o := run(t, record.Workload{Rate: 10, Arrival: quantity.Constant, Requests: 9}, taking(time.Minute), time.Hour, func(trial *Trial) {
		// All but three places are taken until the trial gives up.
		trial.inFlight.Add(MaxInFlight - 3)
		keep := trial.Record
		var once sync.Once
		trial.Record = func(r record.Request) {
			once.Do(func() { trial.inFlight.Add(3 - MaxInFlight) })
			keep(r)
		}
	})
	if o.err == nil || !strings.Contains(o.err.Error(), "100000 requests in flight") || o.peak != MaxInFlight || len(o.records) != 3 || o.took != 300*ms {
		t.Errorf("peak %d, %d records after %v: %v", o.peak, len(o.records), o.took, o.err)
	}
}

func TestLagIsRecordedAndHopelessLagStops(t *testing.T) {
	slow := senderFunc(func(done func(*wire.Reply)) {
		time.Sleep(3 * time.Second)
		done(&wire.Reply{Sent: time.Now(), Completed: time.Now(), Texts: someText})
	})
	o := run(t, record.Workload{Rate: 2, Arrival: quantity.Constant, Requests: 9}, slow, time.Hour)
	if o.err == nil || !strings.Contains(o.err.Error(), "5.5 s behind") || len(o.records) != 2 {
		t.Fatalf("%d records: %v", len(o.records), o.err)
	}
	if r := o.records[1]; r.ScheduledS.Value != 0.5 || r.AdmittedS != 6 {
		t.Errorf("%+v", r)
	}
}

func TestHoldUpAcrossTheWindowsEndIsOnRecord(t *testing.T) {
	for range 20 { // either branch of the loop's select may be taken
		o := run(t, record.Workload{Concurrency: 1, Duration: seconds(1)}, taking(500*ms), time.Hour, func(trial *Trial) {
			trial.Body = func(item workload.Item) []byte {
				if item.Index == 1 {
					time.Sleep(3 * time.Second)
				}
				return nil
			}
		})
		if len(o.records) != 2 || o.records[1].ScheduledS.Value != 0.5 || o.records[1].AdmittedS != 3 {
			t.Fatalf("%+v", o.records)
		}
	}
}
