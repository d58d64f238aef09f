package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"syscall"
	"time"

	"loadcell/internal/kit/alarm"
	"loadcell/internal/measure/runner/self"
	"loadcell/internal/measure/sample"
	"loadcell/internal/measure/sample/process"
	"loadcell/internal/measure/target"
	"loadcell/internal/measure/target/launch"
	"loadcell/internal/measure/unmeasured"
	"loadcell/internal/record"
	"loadcell/internal/record/journal"
)

// lead is the time from fixing the clock's zero to that zero, in which the
// baseline is sampled and the first request built.
const lead = 25 * time.Millisecond

// recording is a trial of any kind while it is being written.
type recording struct {
	dir   *record.TrialDir
	logs  *journal.TrialLogs
	every time.Duration
	// ctx ends when the trial must, and stop ends it with the cause.
	ctx  context.Context
	stop context.CancelCauseFunc

	origin       time.Time
	stopSampling func()
	saving       sync.Mutex
	release      func()

	seen sync.Mutex
	// baseline is of the host's used memory, and rssMB the server's latest resident size.
	baseline record.Baseline
	rssMB    record.Number
}

// beginTrial makes a trial's directory. The recording must be started, then finished.
func (r *runner) beginTrial(ctx context.Context, trial record.Trial) (*recording, error) {
	trial.Status = record.Running
	trial.Bout = r.part.Bout
	trial.SampleEveryS = r.plan.SampleEvery.Seconds()
	trial.StartedUnixS = unixSeconds(time.Now())
	trial.StartedSteadyS = self.SteadySeconds()
	dir, err := addTrial(r.dir, trial)
	if err != nil {
		return nil, err
	}
	r.history.add(dir)
	rec := &recording{dir: dir, every: time.Duration(r.plan.SampleEvery)}
	// Without the reserve the trial can still be measured, and will fail if the disk is full.
	rec.release, _ = dir.Reserve()
	rec.ctx, rec.stop = context.WithCancelCause(ctx)
	if rec.logs, err = journal.OpenLogs(dir, func(err error) { rec.stop(unmeasured.Storage(err)) }); err != nil {
		rec.stop(nil)
		return nil, unmeasured.Storage(err)
	}
	return rec, nil
}

func addTrial(run *record.Dir, trial record.Trial) (*record.TrialDir, error) {
	dir, err := run.NewTrial(trial)
	if err == nil {
		err = dir.Save()
	}
	return dir, unmeasured.Storage(err)
}

func unixSeconds(t time.Time) float64 { return float64(t.UnixMicro()) / 1e6 }

// start begins sampling, and returns at the clock's zero, a moment later.
func (rec *recording) start(sources []sample.Source, sink sample.Sink) {
	rec.startAt(time.Time{}, sources, sink)
	_ = alarm.Pause(rec.ctx, time.Until(rec.origin))
}

// startAt begins sampling, with the zero at a given time or else a moment ahead. If that time has
// passed, the whole trial moves: catching up would send a burst that no schedule had.
func (rec *recording) startAt(at time.Time, sources []sample.Source, sink sample.Sink) {
	rec.origin = time.Now().Add(lead)
	if !at.IsZero() {
		_ = alarm.Pause(rec.ctx, max(time.Until(at), 0)-4*lead)
		now := time.Now()
		rec.origin = now.Add(max(at.Sub(now), lead))
		rec.dir.LateS = record.Some(float64(rec.origin.UnixMicro()-at.UnixMicro()) / 1e6)
	}
	rec.dir.StartedUnixS = unixSeconds(rec.origin)
	rec.dir.StartedSteadyS = self.SteadySeconds() + time.Until(rec.origin).Seconds()
	rec.dir.SourcePeriodsS = map[string]float64{}
	for _, source := range sources {
		rec.dir.SourcePeriodsS[source.Name] = max(source.Floor, rec.every).Seconds()
	}
	// Saved beside the trial, since a disk may take longer than the lead. It may
	// lose the last descriptor to the load; the save at the end is the one that counts.
	go func() { _ = rec.save(func(*record.Trial) {}) }()
	rec.stopSampling = sample.Start(rec.origin, rec.every, sources, sink)
}

// Sample logs a sample, and keeps what it says of memory.
func (rec *recording) Sample(s record.Sample) {
	rec.seen.Lock()
	defer rec.seen.Unlock()
	rec.baseline.Add(&s)
	rec.rssMB = cmp.Or(s.Readings[record.ServerRSSMB], rec.rssMB)
	rec.logs.Sample(s)
}

func (rec *recording) Note(note record.Note) { rec.logs.Note(note) }

// memory returns what the samples so far say.
func (rec *recording) memory() (baselineMB, rssMB record.Number) {
	rec.seen.Lock()
	defer rec.seen.Unlock()
	return rec.baseline.MB(), rec.rssMB
}

// openLog opens a further log of the trial. Any failure to write it stops the trial.
func openLog[T any](rec *recording, name string) (add func(T), end func()) {
	fail := func(err error) { rec.stop(unmeasured.Storage(err)) }
	log, err := journal.OpenTrialLog[T](rec.dir, name, fail)
	if err != nil {
		fail(err)
		return func(T) {}, func() {}
	}
	return log.Add, func() {
		if err := log.Close(); err != nil {
			fail(err)
		}
	}
}

// fail stops the trial as failed, if there is an error and it has not been stopped.
func (rec *recording) fail(err error) {
	if err != nil {
		rec.stop(&unmeasured.Error{Err: err})
	}
}

// failOnExit fails the trial if a server that loadcell started ends, or the API key lapses, before the trial has ended.
func (rec *recording) failOnExit(t *target.Target, trialEnded <-chan struct{}) {
	select {
	case <-t.Ended():
	case <-t.Keys.Lapsed():
		rec.fail(t.Keys.Err())
	case <-trialEnded:
	}
	if alarm.ClosesWithin(t.Ended(), 0) {
		rec.stop(t.Explain(fmt.Errorf("it died %.1f s into a trial", rec.since(t.EndedAt()))))
	}
}

// since returns a time on the trial's clock.
func (rec *recording) since(t time.Time) float64 {
	return float64(t.Sub(rec.origin).Microseconds()) / 1e6
}

func (rec *recording) save(change func(*record.Trial)) error {
	rec.saving.Lock()
	defer rec.saving.Unlock()
	change(&rec.dir.Trial)
	return unmeasured.Storage(rec.dir.Save())
}

// finish writes down how the trial ended, and returns what ended it early, if anything did.
func (rec *recording) finish(last func(*record.Trial)) error {
	endedS := rec.since(time.Now())
	rec.stopSampling()
	closeErr := rec.logs.Close()
	cause := cmp.Or(unmeasured.Storage(closeErr), context.Cause(rec.ctx))
	rec.stop(nil)
	rec.release()
	saveErr := rec.save(func(t *record.Trial) {
		t.EndedS = record.Some(endedS)
		t.Status = record.Complete
		if _, failed := errors.AsType[*unmeasured.Error](cause); failed {
			t.Status = record.Failed
			t.Error = cause.Error()
		} else if cause != nil {
			t.Status = record.Interrupted
		}
		if last != nil {
			last(t)
		}
	})
	return cmp.Or(cause, saveErr)
}

// sampleOwn samples a process that loadcell has just started; with a pid of 0, nothing.
func (rec *recording) sampleOwn(pid int) (stop func(), own *ownSink) {
	var sources []sample.Source
	// It fails only if the process has ended already, and then the system's account is all there is.
	if source, err := process.Job(pid); err == nil {
		sources = append(sources, source)
	}
	own = &ownSink{logs: rec.logs}
	return sample.Start(rec.origin, rec.every, sources, own), own
}

// ownSink takes the samples of loadcell's own child, whose end is no news.
type ownSink struct {
	logs     *journal.TrialLogs
	exitText string
}

func (s *ownSink) Sample(sample record.Sample) {
	sample.Baseline = false
	s.logs.Sample(sample)
}

func (s *ownSink) Note(note record.Note) {
	if note.Kind == record.NoteTargetExited {
		s.exitText = note.Text
	} else {
		s.logs.Note(note)
	}
}

// causeOf returns a clause for a child that was killed for memory, or "". Sampling must have stopped.
func (s *ownSink) causeOf(exit launch.Exit) string {
	if exit.Status == 128+int(syscall.SIGKILL) && strings.Contains(s.exitText, "memory") {
		return "; " + s.exitText
	}
	return ""
}
