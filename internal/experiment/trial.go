package experiment

import (
	"context"
	"sync"

	"loadcell/internal/alarm"
	"loadcell/internal/drive"
	"loadcell/internal/record"
	"loadcell/internal/wire"
	"loadcell/internal/workload"
)

// hopelessAfter is how many refusals, with nothing else, end a timed trial.
const hopelessAfter = 20

// trialSpec is what tells one trial from another.
type trialSpec struct {
	target   *target
	server   record.Server
	workload record.Workload
	key      workload.Key
	role     record.Role
}

func (s trialSpec) record() record.Trial {
	w, client := s.workload, s.target.client
	return record.Trial{
		Variant: s.target.variant.Name, Workload: w.Name, Round: s.key.Round, Role: s.role,
		TargetRateRPS: record.Number{Value: w.Rate, Known: w.Rate > 0}, Concurrency: w.Concurrency,
		WarmupS: w.Warmup.Seconds(), WindowS: record.Number{Value: w.Duration.Seconds(), Known: w.Requests == 0}, Requests: w.Requests,
		ExactOutput: !w.NaturalOutput && s.server.NaturalOutput == "",
		Transport:   client.Transport, TransportReason: client.Reason, Server: s.server,
	}
}

// runTrial measures one trial of requests into a directory of its own.
func (r *runner) runTrial(ctx context.Context, spec trialSpec) (*record.TrialDir, error) {
	wake, err := alarm.New()
	if err != nil {
		return nil, &UnmeasuredError{err}
	}
	defer wake.Close()
	rec, err := r.beginTrial(ctx, spec.record())
	if err != nil {
		return nil, err
	}
	load := newLoad(spec, rec.logs, rec.stop)
	rec.start(spec.target.sources(ctx, rec.logs.Note), rec.logs)
	load.Origin, load.SleepUntil = rec.origin, wake.SleepUntil
	var progress sync.WaitGroup
	ended := make(chan struct{})
	progress.Go(func() { load.showProgress(r.watcher, ended) })

	usage := startUsage()
	if err := load.Run(rec.ctx); err != nil {
		rec.stop(&UnmeasuredError{err})
	}
	client := usage.finish(spec.target.client.Transport, load.PeakInFlight())

	close(ended)
	progress.Wait()
	return rec.dir, rec.finish(func(t *record.Trial) { t.Client, t.SentN = client, record.Some(load.Sent()) })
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
	if record.IsRefusal(r.ErrorKind.Value, r.Status.Value) {
		l.refused++
	}
	return l.Workload.Requests == 0 && l.refused >= hopelessAfter && l.refused == l.Sent()
}
