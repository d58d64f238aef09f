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
	// Expect says that so many calls will soon come at once.
	Expect(calls int)
}

// Route is one server of a variant. Its URL is recorded where there are several.
type Route struct {
	Sender
	URL string
}

// Trial is one trial, ready to run. It must not be copied.
type Trial struct {
	Workload record.Workload
	Items    *workload.Generator
	// ID begins the id of every request.
	ID   string
	Body func(workload.Item) []byte
	// Routes take turns, by request or by conversation.
	Routes []Route
	// Shard is the part of the workload that is sent.
	Shard record.Shard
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

	sent, inFlight, peakInFlight atomic.Int64
	halted                       atomic.Bool
	replies                      sync.WaitGroup
	serverClock                  serverClock
	starvation                   starvation
	ahead                        lookahead
	// freed carries, in a closed loop or under a cap, the time at which each place became free.
	freed chan time.Time
}

// Sent returns how many requests have been sent so far.
func (t *Trial) Sent() int { return int(t.sent.Load()) }

// InFlight returns how many requests await their reply.
func (t *Trial) InFlight() int { return int(t.inFlight.Load()) }

// PeakInFlight returns the most that InFlight was.
func (t *Trial) PeakInFlight() int { return int(t.peakInFlight.Load()) }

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
	t.takeShare()
	if places := t.Shard.Share(t.Workload.Concurrency); places > 0 {
		t.freed = make(chan time.Time, places)
		for range places {
			t.freed <- cmp.Or(t.NotBefore, t.Origin)
		}
	}
	var err error
	if t.Workload.Rate > 0 {
		err = t.openLoop(ctx)
	} else {
		t.closedLoop(ctx)
	}
	if err = cmp.Or(err, t.starvation.err()); err != nil {
		cancel()
	}
	t.replies.Wait()
	return err
}

func (t *Trial) takeShare() {
	t.Shard = t.Shard.Of(&t.Workload)
	t.Items.Only(t.Shard)
}

func (t *Trial) openLoop(ctx context.Context) error {
	for {
		next, more := t.takeNext(ctx)
		due := t.Origin.Add(next.item.At)
		if !more || !t.sleepUntil(ctx, due) {
			return nil
		}
		queued, ok := t.awaitPlace(ctx, due)
		if !ok {
			return nil
		}
		if t.InFlight() >= MaxInFlight {
			return fmt.Errorf("the limit of %d requests in flight was reached; lower the rate or the timeout", MaxInFlight)
		}
		t.send(ctx, next, due, queued)
		if lag := time.Since(due) - queued; lag > hopelessLag {
			return fmt.Errorf("loadcell fell %.1f s behind its schedule, so it stopped; lower the rate, or give it a core of its own", lag.Seconds())
		}
	}
}

// awaitPlace waits, under a cap on concurrency, for a request to end, and returns
// how long after due that was. Requests behind this one wait in the schedule.
func (t *Trial) awaitPlace(ctx context.Context, due time.Time) (queued time.Duration, ok bool) {
	if t.freed == nil {
		return 0, true
	}
	select {
	case free := <-t.freed:
		return max(free.Sub(due), 0), true
	case <-ctx.Done():
		return 0, false
	}
}

// closedLoop sends a request whenever one ends. The warm-up runs straight into
// the window: draining between them would start every stream at once.
func (t *Trial) closedLoop(ctx context.Context) {
	w := t.Workload
	windowStart := t.Origin.Add(time.Duration(w.Warmup))
	var windowEnded <-chan time.Time
	windowEnd := windowStart.Add(time.Duration(w.Duration))
	if w.IsTimed() {
		windowEnded = time.After(time.Until(windowEnd))
	}
	for counted := 0; w.Requests == 0 || counted < t.Shard.Share(w.Requests); {
		next, more := t.prepare()
		if !more {
			return
		}
		var due time.Time
		select {
		case due = <-t.freed:
		case <-ctx.Done():
			return
		case <-windowEnded:
			t.sendOverdue(ctx, next, windowEnd)
			return
		}
		if (w.IsTimed() && !due.Before(windowEnd)) || !t.sleepUntil(ctx, due) {
			return
		}
		t.send(ctx, next, due, 0)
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
			t.send(ctx, next, due, 0)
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
	item   workload.Item
	call   wire.Call
	route  Route
	record record.Request
}

func (t *Trial) prepare() (prepared, bool) {
	item, more := t.Items.Next()
	if !more {
		return prepared{}, false
	}
	return t.build(item), true
}

func (t *Trial) build(item workload.Item) prepared {
	id := t.ID + "-" + strconv.Itoa(item.Index)
	if item.Turn > 0 {
		id += "." + strconv.Itoa(item.Turn)
	}
	goesOn := item.Turn+1 < item.Turns
	next := prepared{
		item:   item,
		call:   wire.Call{ID: id, Body: t.Body(item), Timeout: time.Duration(t.Workload.Timeout), KeepText: goesOn},
		record: newRequest(id, item),
		route:  t.Routes[item.Index%len(t.Routes)],
	}
	if len(t.Routes) > 1 {
		next.record.URL = next.route.URL
	}
	if t.Workload.HasConversations() {
		next.record.Conversation, next.record.Turn = record.Some(item.Index), record.Some(item.Turn)
	}
	if !goesOn {
		next.item = workload.Item{At: item.At} // a long prompt is not kept while its reply is awaited
	}
	return next
}

func (t *Trial) send(ctx context.Context, next prepared, due time.Time, queued time.Duration) {
	next.record.Index, next.record.QueuedS = t.Shard.Nth(int(t.sent.Add(1))-1), float64(queued.Microseconds())/1e6
	t.notePeak(t.inFlight.Add(1))
	t.replies.Add(1)
	call := next.call
	call.KeepText = call.KeepText || t.KeepOutput != nil
	// Half, so that no delay in sending can carry it into the window.
	call.Untimed = time.Since(t.Origin) < time.Duration(t.Workload.Warmup)/2
	next.call = wire.Call{} // the callback must not keep the body alive
	next.route.Send(ctx, call, func(reply *wire.Reply) {
		defer t.replies.Done()
		if t.starvation.note(reply, int(t.inFlight.Add(-1))) {
			t.Halt()
		}
		if t.goesOn(next, reply) {
			t.replies.Go(func() { t.nextTurn(ctx, next, reply) })
		} else {
			t.free(reply)
		}
		if t.Shard.IsPart() {
			t.serverClock.add(reply)
		}
		r := complete(next.record, t.Origin, due, reply)
		if t.Record(r); t.KeepOutput != nil {
			t.KeepOutput(record.Output{Index: r.Index, Success: r.Success, PromptSHA256: r.PromptSHA256, OutputSHA256: r.OutputSHA256, Text: string(reply.Text)})
		}
	})
}

func (t *Trial) notePeak(inFlight int64) {
	for peak := t.peakInFlight.Load(); inFlight > peak && !t.peakInFlight.CompareAndSwap(peak, inFlight); {
		peak = t.peakInFlight.Load()
	}
}

func (t *Trial) free(reply *wire.Reply) {
	if t.freed == nil {
		return
	}
	if resume := reply.Sent.Add(failurePause); t.Workload.Rate == 0 && reply.ErrorKind != "" && resume.After(reply.Completed) {
		time.AfterFunc(time.Until(resume), func() { t.freed <- resume })
		return
	}
	t.freed <- reply.Completed
}
