// Package drive runs one trial: a schedule in, records out.
package drive

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"loadcell/internal/record"
	"loadcell/internal/wire"
	"loadcell/internal/workload"
)

// MaxInFlight limits the requests that await a reply at one time.
const MaxInFlight = 100_000

const (
	// failurePause keeps a closed loop from spinning on a server that refuses at once.
	failurePause = 100 * time.Millisecond
	// hopelessLag is a lag that has long made the trial invalid.
	hopelessLag = 5 * time.Second
	// longestSleep is how long a stop can go unnoticed.
	longestSleep = 50 * time.Millisecond
)

// Sender starts a call, and gives its reply to done however it ends.
type Sender interface {
	Send(ctx context.Context, call wire.Call, done func(*wire.Reply))
}

// Trial is one trial, ready to run. It must not be copied.
type Trial struct {
	Workload record.Workload
	Items    *workload.Generator
	// ID begins the id of every request.
	ID     string
	Body   func(workload.Item) []byte
	Sender Sender
	// Origin is the zero of the trial's clock.
	Origin time.Time
	// NotBefore, when set, holds back a closed loop's first requests.
	NotBefore time.Time
	// SleepUntil may be nil where sending a millisecond late does no harm.
	SleepUntil func(time.Time)
	// KeepOutput, when set, gets each reply's text, as Record gets its record.
	KeepOutput func(record.Output)
	// Record gets each request as it ends, from any goroutine. It must not block.
	Record func(record.Request)

	sent, inFlight atomic.Int64
	halted         atomic.Bool
	peakInFlight   int
	replies        sync.WaitGroup
	// freed carries, in a closed loop, the time at which each next request fell due.
	freed chan time.Time
}

// Sent returns how many requests have been sent so far.
func (t *Trial) Sent() int { return int(t.sent.Load()) }

// InFlight returns how many requests await their reply.
func (t *Trial) InFlight() int { return int(t.inFlight.Load()) }

// PeakInFlight returns the most that InFlight was. It is for after Run.
func (t *Trial) PeakInFlight() int { return t.peakInFlight }

// Halt makes an open loop send no more. What is in flight is still followed to its end.
func (t *Trial) Halt() { t.halted.Store(true) }

// Run sends the load and follows every request to its end. When ctx ends, or
// the client cannot go on, the requests in flight are recorded as cancelled.
func (t *Trial) Run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if t.SleepUntil == nil {
		t.SleepUntil = func(when time.Time) { time.Sleep(time.Until(when)) }
	}
	var err error
	if t.Workload.Rate > 0 {
		err = t.openLoop(ctx)
	} else {
		t.closedLoop(ctx)
	}
	if err != nil {
		cancel()
	}
	t.replies.Wait()
	return err
}

func (t *Trial) openLoop(ctx context.Context) error {
	for {
		next, more := t.prepare()
		due := t.Origin.Add(next.at)
		if !more || !t.sleepUntil(ctx, due) {
			return nil
		}
		if t.InFlight() >= MaxInFlight {
			return fmt.Errorf("the limit of %d requests in flight was reached; lower the rate or the timeout", MaxInFlight)
		}
		t.send(ctx, next, due)
		if lag := time.Since(due); lag > hopelessLag {
			return fmt.Errorf("loadcell fell %.1f s behind its schedule, so it stopped; lower the rate, or give it a core of its own", lag.Seconds())
		}
	}
}

// closedLoop sends a request whenever one ends. The warm-up runs straight into
// the window: draining between them would start every stream at once.
func (t *Trial) closedLoop(ctx context.Context) {
	w := t.Workload
	t.freed = make(chan time.Time, w.Concurrency)
	for range w.Concurrency {
		t.freed <- cmp.Or(t.NotBefore, t.Origin)
	}
	windowStart := t.Origin.Add(time.Duration(w.Warmup))
	var windowEnded <-chan time.Time
	windowEnd := windowStart.Add(time.Duration(w.Duration))
	if w.Requests == 0 {
		windowEnded = time.After(time.Until(windowEnd))
	}
	for counted := 0; w.Requests == 0 || counted < w.Requests; {
		next, _ := t.prepare()
		var due time.Time
		select {
		case due = <-t.freed:
		case <-ctx.Done():
			return
		case <-windowEnded:
			t.sendOverdue(ctx, next, windowEnd)
			return
		}
		if (w.Requests == 0 && !due.Before(windowEnd)) || !t.sleepUntil(ctx, due) {
			return
		}
		t.send(ctx, next, due)
		if !due.Before(windowStart) {
			counted++
		}
	}
}

// sendOverdue sends a request that fell due inside the window while loadcell
// was held up, so that the delay is on record.
func (t *Trial) sendOverdue(ctx context.Context, next prepared, windowEnd time.Time) {
	select {
	case due := <-t.freed:
		if due.Before(windowEnd) {
			t.send(ctx, next, due)
		}
	default:
	}
}

func (t *Trial) sleepUntil(ctx context.Context, when time.Time) bool {
	for ctx.Err() == nil && !t.halted.Load() {
		if time.Until(when) <= longestSleep {
			t.SleepUntil(when)
			break
		}
		t.SleepUntil(time.Now().Add(longestSleep))
	}
	return ctx.Err() == nil && !t.halted.Load()
}

// prepared is a request built ahead of its time, so that building it is no lag.
type prepared struct {
	at     time.Duration
	call   wire.Call
	record record.Request
}

func (t *Trial) prepare() (prepared, bool) {
	item, more := t.Items.Next()
	if !more {
		return prepared{}, false
	}
	id := t.ID + "-" + strconv.Itoa(item.Index)
	return prepared{
		at:     item.At,
		call:   wire.Call{ID: id, Body: t.Body(item), Timeout: time.Duration(t.Workload.Timeout), KeepText: t.KeepOutput != nil},
		record: newRequest(id, item),
	}, true
}

func (t *Trial) send(ctx context.Context, next prepared, due time.Time) {
	t.sent.Add(1)
	t.peakInFlight = max(t.peakInFlight, int(t.inFlight.Add(1)))
	t.replies.Add(1)
	request := next.record // the callback must not keep the body alive
	t.Sender.Send(ctx, next.call, func(reply *wire.Reply) {
		defer t.replies.Done()
		t.inFlight.Add(-1)
		t.free(reply)
		r := complete(request, t.Origin, due, reply)
		if t.Record(r); t.KeepOutput != nil {
			t.KeepOutput(record.Output{Index: r.Index, Success: r.Success, PromptSHA256: r.PromptSHA256, OutputSHA256: r.OutputSHA256, Text: string(reply.Text)})
		}
	})
}

func (t *Trial) free(reply *wire.Reply) {
	if t.freed == nil {
		return
	}
	if resume := reply.Sent.Add(failurePause); reply.ErrorKind != "" && resume.After(reply.Completed) {
		time.AfterFunc(time.Until(resume), func() { t.freed <- resume })
		return
	}
	t.freed <- reply.Completed
}
