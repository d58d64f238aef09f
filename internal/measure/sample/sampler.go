// Package sample reads what a target costs in CPU, memory and I/O, on a trial's
// clock. Each kind of reading is a Source; Start paces them.
package sample

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"loadcell/internal/kit/alarm"
	"loadcell/internal/kit/lists"
	"loadcell/internal/record"
)

// Source is one origin of readings. It serves one sampler, which calls Read and
// Close from a single goroutine.
type Source struct {
	// Name is its kind. Label names its target, in a run that samples several; those of one label read the same target.
	Name, Label string
	// Floor is the shortest period at which the source is worth reading.
	Floor time.Duration
	// Baseline has Start wait for the first reading, which is what later ones are compared with.
	Baseline bool
	// Read takes one reading; the sampler adds its time and source. An empty
	// sample is dropped. ErrFinished ends the source. Any other error is noted,
	// and the source is read again at its next turn. ctx ends when the sampler
	// gives up waiting.
	Read func(ctx context.Context, notes Notes) (record.Sample, error)
	// ReadMany takes the place of Read in a source that has several samples at a time, or finds other sources.
	ReadMany func(ctx context.Context, out Outlet) error
	// Phase, a share of the period, puts off every turn, so that many sources do not all wake at once.
	Phase float64
	// Close releases what the source holds, and is nil if that is nothing.
	Close func()
}

// ErrFinished is what Read returns when there will never be more to read.
var ErrFinished = errors.New("the source has finished")

// Notes is how a source, during Read, says what a sample cannot.
type Notes interface {
	// Unavailable says why a reading is missing. Only the first call for each
	// reading is recorded.
	Unavailable(reading string, why error)
	// TargetExited says that the target has ended, and how.
	TargetExited(text string)
	// Warn says why the readings may mislead. Only the first call is recorded.
	Warn(text string)
}

// Outlet takes what a source's ReadMany gives.
type Outlet interface {
	Notes
	// Deliver takes a sample, which may have a source and a label of its own, and a time from now.
	Deliver(record.Sample)
	// Add starts another source, which is stopped with the rest.
	Add(Source)
}

// Sink receives a sampler's output. It is called from several goroutines, and
// never after the sampler has been stopped.
type Sink interface {
	Sample(record.Sample)
	Note(record.Note)
}

const (
	// MinPeriod is the shortest sampling period; a shorter one is raised to it.
	MinPeriod = time.Millisecond
	// startPatience bounds Start's wait for the baselines.
	startPatience = 50 * time.Millisecond
	// stopPatience bounds the wait for the last readings.
	stopPatience = time.Second
)

// Start reads each source in a goroutine of its own, at the period every, or at the source's
// floor if that is slower, and takes over closing it. Times are seconds since origin. It
// returns once the sources of baselines have given a first reading, flagged Baseline. A
// first reading that comes later is a baseline only if it precedes origin.
//
// stop takes a last reading of each source and closes it. A source that has not answered within
// a second is noted and left to close when its Read returns. It may be called more than once.
func Start(origin time.Time, every time.Duration, sources []Source, sink Sink) (stop func()) {
	return startPaced(systemPacer, origin, every, sources, sink)
}

func startPaced(pace pacer, origin time.Time, every time.Duration, sources []Source, sink Sink) (stop func()) {
	ctx, abandon := context.WithCancel(context.Background())
	stopping := make(chan struct{})
	var (
		adding  sync.Mutex
		feeds   []*feed
		started atomic.Bool
		add     func(Source) *feed
	)
	add = func(source Source) *feed {
		adding.Lock()
		defer adding.Unlock()
		if alarm.ClosesWithin(stopping, 0) {
			return nil
		}
		f := &feed{Source: source, origin: origin, sink: sink, add: add, started: &started, said: map[string]bool{}, firstRead: make(chan struct{}), closed: make(chan struct{})}
		if period := max(every, source.Floor, MinPeriod); source.Phase > 0 {
			f.awaitTurn, f.endTurns = phasedPacer(period, source.Phase)
		} else {
			f.awaitTurn, f.endTurns = pace(period)
		}
		feeds = append(feeds, f)
		go f.run(ctx, stopping)
		return f
	}
	first := lists.Mapped(sources, add)
	deadline := time.Now().Add(startPatience)
	for _, f := range first {
		if f.Baseline {
			alarm.ClosesWithin(f.firstRead, time.Until(deadline))
		}
	}
	started.Store(true)
	return sync.OnceFunc(func() {
		defer abandon()
		adding.Lock()
		close(stopping)
		adding.Unlock()
		for _, f := range feeds {
			f.endTurns()
		}
		deadline := time.Now().Add(stopPatience)
		for _, f := range feeds {
			if !alarm.ClosesWithin(f.closed, time.Until(deadline)) {
				f.Unavailable("last reading", fmt.Errorf("no answer within %v", stopPatience))
			}
			f.detach()
		}
	})
}

// feed carries one source's readings to the sink, and is its Notes.
type feed struct {
	Source
	awaitTurn, endTurns func()
	origin              time.Time
	firstRead           chan struct{}
	closed              chan struct{}
	// started says that Start has returned, so there may be load.
	started *atomic.Bool
	add     func(Source) *feed

	mu   sync.Mutex
	sink Sink // nil once detached
	said map[string]bool
}

func (f *feed) run(ctx context.Context, stopping <-chan struct{}) {
	defer close(f.closed)
	if f.Close != nil {
		defer f.Close()
	}
	more := f.read(ctx)
	close(f.firstRead)
	for more && ctx.Err() == nil {
		f.awaitTurn()
		last := alarm.ClosesWithin(stopping, 0)
		more = f.read(ctx) && !last
	}
}

// read takes one reading and reports whether the source may have more.
func (f *feed) read(ctx context.Context) bool {
	var sample record.Sample
	var err error
	if f.ReadMany != nil {
		err = f.ReadMany(ctx, f)
	} else {
		sample, err = f.Read(ctx, f)
	}
	switch {
	case errors.Is(err, ErrFinished):
		return false
	case err != nil:
		f.Unavailable(f.Name+" readings", err)
	default:
		f.Deliver(sample)
	}
	return true
}

func (f *feed) Add(source Source) { f.add(source) }

func (f *feed) Deliver(sample record.Sample) {
	if sample.IsEmpty() {
		return
	}
	first := !alarm.ClosesWithin(f.firstRead, 0)
	sample.TimeS = math.Round(1e6*(f.now()+sample.TimeS)) / 1e6
	sample.Source = cmp.Or(sample.Source, f.Name)
	sample.Label = cmp.Or(sample.Label, f.Label)
	f.mu.Lock()
	defer f.mu.Unlock()
	sample.Baseline = first && (!f.started.Load() || sample.TimeS < 0)
	if f.sink != nil {
		f.sink.Sample(sample)
	}
}

func (f *feed) Unavailable(reading string, why error) {
	f.note(record.NoteUnavailable, fmt.Sprintf("no %s: %v", reading, why), reading)
}

func (f *feed) TargetExited(text string) { f.note(record.NoteTargetExited, text, "") }

func (f *feed) Warn(text string) { f.note(record.NoteWarning, text, record.NoteWarning) }

// note says one thing on each topic, and anything that has none.
func (f *feed) note(kind, text, topic string) {
	if f.Label != "" {
		text = f.Label + ": " + text
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.sink != nil && !f.said[topic] {
		f.said[topic] = topic != ""
		f.sink.Note(record.Note{TimeS: f.now(), Source: f.Name, Kind: kind, Text: text})
	}
}

// now is the time on the trial's clock, to the microsecond.
func (f *feed) now() float64 { return float64(time.Since(f.origin).Microseconds()) / 1e6 }

func (f *feed) detach() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.sink = nil
}

// pacer gives a source its turns. It skips those that a slow reading missed, rather than bunching them.
// wait returns at the next turn, or at once after stop, which is called once from any goroutine.
type pacer func(period time.Duration) (wait, stop func())

// systemPacer is the cheapest that the system has.
var systemPacer pacer = tickerPacer

func tickerPacer(period time.Duration) (wait, stop func()) {
	turns := time.Tick(period)
	stopped := make(chan struct{})
	return func() {
		select {
		case <-turns:
		case <-stopped:
		}
	}, func() { close(stopped) }
}

// phasedPacer gives turns a share of the period later than tickerPacer does.
func phasedPacer(period time.Duration, phase float64) (wait, stop func()) {
	next := time.Now().Add(time.Duration(phase * float64(period)))
	stopped := make(chan struct{})
	return func() {
		next = next.Add(max(time.Since(next)/period, 0)*period + period)
		alarm.ClosesWithin(stopped, time.Until(next))
	}, func() { close(stopped) }
}
