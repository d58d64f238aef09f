package experiment

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"loadcell/internal/alarm"
	"loadcell/internal/drive"
	"loadcell/internal/record"
	"loadcell/internal/sample"
	"loadcell/internal/wire"
	"loadcell/internal/workload"
)

const (
	// lead is the time from fixing the clock's zero to that zero, in which the
	// baseline is sampled and the first request built.
	lead = 25 * time.Millisecond
	// hopelessAfter is how many refusals, with nothing else, end a timed trial.
	hopelessAfter = 20
)

// trialSpec is what tells one trial from another.
type trialSpec struct {
	target   *target
	server   record.Server
	workload record.Workload
	key      workload.Key
	role     record.Role
}

func (s trialSpec) record(sampleEvery record.Duration) record.Trial {
	w, client := s.workload, s.target.client
	return record.Trial{
		Variant: s.target.variant.Name, Workload: w.Name, Round: s.key.Round, Role: s.role,
		StartedUnixS:  unixSeconds(time.Now()),
		TargetRateRPS: record.Number{Value: w.Rate, Known: w.Rate > 0}, Concurrency: w.Concurrency,
		WarmupS: w.Warmup.Seconds(), WindowS: record.Number{Value: w.Duration.Seconds(), Known: w.Requests == 0}, Requests: w.Requests,
		ExactOutput:  !w.NaturalOutput && s.server.NaturalOutput == "",
		SampleEveryS: sampleEvery.Seconds(),
		Transport:    client.Transport, TransportReason: client.Reason, Server: s.server, Status: record.Running,
	}
}

func unixSeconds(t time.Time) float64 { return float64(t.UnixMicro()) / 1e6 }

// runTrial measures one trial into a directory of its own.
func (r *runner) runTrial(ctx context.Context, spec trialSpec) (*record.TrialDir, error) {
	wake, err := alarm.New()
	if err != nil {
		return nil, &UnmeasuredError{err}
	}
	defer wake.Close()
	dir, err := r.dir.NewTrial(spec.record(r.plan.SampleEvery))
	if err == nil {
		err = dir.Save()
	}
	if err != nil {
		return nil, StorageError(err)
	}
	trialCtx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	logs, err := dir.OpenLogs(func(err error) { stop(StorageError(err)) })
	if err != nil {
		return nil, StorageError(err)
	}

	load := newLoad(spec, logs, stop)
	load.SleepUntil = wake.SleepUntil
	sources := spec.target.sources(logs.Note)
	load.Origin = time.Now().Add(lead)
	dir.StartedUnixS = unixSeconds(load.Origin)
	var background sync.WaitGroup
	// The exact start is saved beside the load, since a disk may take longer than the lead.
	background.Go(func() { _ = dir.Save() })
	sampler := sample.Start(load.Origin, time.Duration(r.plan.SampleEvery), sources, logs)
	ended := make(chan struct{})
	background.Go(func() { load.showProgress(r.watcher, ended) })
	usage := startUsage()

	err = load.Run(trialCtx)

	client, endedS := usage.finish(spec.target.client.Transport, load.PeakInFlight()), time.Since(load.Origin).Seconds()
	close(ended)
	sampler.Stop()
	background.Wait()
	dir.Client, dir.EndedS, dir.SentN = client, record.Some(endedS), record.Some(load.Sent())
	if err != nil {
		err = &UnmeasuredError{err}
	}
	return dir, finishTrial(dir, cmp.Or(StorageError(logs.Close()), err, context.Cause(trialCtx)))
}

// finishTrial writes down how a trial ended, and returns the same cause.
func finishTrial(dir *record.TrialDir, cause error) error {
	_, failed := errors.AsType[*UnmeasuredError](cause)
	switch {
	case cause == nil:
		dir.Status = record.Complete
	case failed:
		dir.Status, dir.Error = record.Failed, cause.Error()
	default:
		dir.Status = record.Interrupted
	}
	saveErr := dir.Save()
	return cmp.Or(cause, StorageError(saveErr))
}

// load is a trial's driver, with a count of how its requests are ending.
type load struct {
	drive.Trial

	mu                     sync.Mutex
	ended, failed, refused int
}

func newLoad(spec trialSpec, logs *record.TrialLogs, stop context.CancelCauseFunc) *load {
	client, items := spec.target.client, workload.New(spec.workload, spec.key, spec.server.Calibration)
	l := &load{Trial: drive.Trial{Workload: spec.workload, Items: items, ID: items.ID(spec.target.variant.Name), Sender: client}}
	l.Body = func(item workload.Item) []byte {
		return client.Endpoint.Body(wire.Ask{Model: spec.server.Model, Dialect: spec.server.Dialect, Prompt: item.Prompt, OutputTokens: item.OutputTokens})
	}
	l.Record = func(request record.Request) {
		logs.Requests.Add(request)
		if l.count(&request) {
			stop(unmeasuredf("no request succeeded: %s", record.Explain(request.ErrorKind.Value, request.Status.Value, request.Error.Value)))
		}
	}
	return l
}

// count notes how a request ended, and reports whether going on is pointless.
func (l *load) count(r *record.Request) (hopeless bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ended++
	if !r.Success {
		l.failed++
	}
	status := r.Status.Value
	if r.ErrorKind.Value == record.ErrConnect || (status >= 300 && status < 500 && status != http.StatusTooManyRequests && status != http.StatusRequestTimeout) {
		l.refused++
	}
	return l.Workload.Requests == 0 && l.refused >= hopelessAfter && l.refused == l.Sent()
}
