package experiment

import (
	"context"
	"fmt"
	"sync"

	"loadcell/internal/alarm"
	"loadcell/internal/drive"
	"loadcell/internal/record"
	"loadcell/internal/wire"
	"loadcell/internal/workload"
)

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
		Variant: s.target.variant.Name, Workload: w.Name, Round: s.key.Round, Step: s.key.Step, Role: s.role, BaselineUsedMB: s.target.baselineMB,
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
	trial := spec.record()
	// The identity pass must have the same prompts every time.
	if spec.role != record.RoleIdentity {
		trial.Attempt = r.history.attempt(trial)
		spec.key.Attempt = trial.Attempt
	}
	rec, err := r.beginTrial(ctx, trial)
	if err != nil {
		return nil, err
	}
	load := newLoad(spec, rec.logs, rec.stop)
	closeOutputs := keepOutputs(spec, rec, load.Trial)
	rec.start(spec.target.sources(ctx, rec.logs.Note), rec.logs)
	load.Origin, load.SleepUntil = rec.origin, wake.SleepUntil
	var progress sync.WaitGroup
	ended := make(chan struct{})
	progress.Go(func() { load.showProgress(r.watcher, ended) })
	progress.Go(func() { spec.target.failOnExit(rec, ended) })

	usage := startUsage()
	overwhelmed := load.Run(rec.ctx)
	client := usage.finish(spec.target.client.Transport, load.PeakInFlight())

	closeOutputs()
	close(ended)
	progress.Wait()
	return rec.dir, rec.finish(func(t *record.Trial) {
		t.Client, t.SentN = client, record.Some(load.Sent())
		switch stoppedS := rec.since(load.haltedAt); {
		case t.Status != record.Complete:
		case overwhelmed != nil:
			t.Status, t.Error = record.Overwhelmed, overwhelmed.Error()
		case !load.haltedAt.IsZero() && stoppedS < t.WarmupS+t.WindowS.Value:
			t.Status, t.StoppedS = record.StoppedEarly, record.Some(stoppedS)
		}
	})
}

// keepOutputs makes an identity pass write its texts, and returns the function that ends that.
func keepOutputs(spec trialSpec, rec *recording, driver *drive.Trial) (end func()) {
	if spec.role != record.RoleIdentity {
		return func() {}
	}
	fail := func(err error) { rec.stop(StorageError(err)) }
	outputs, err := record.OpenLog[record.Output](rec.dir.File(record.OutputsFile), fail)
	if err != nil {
		fail(err)
		return func() {}
	}
	driver.KeepOutput = outputs.Add
	return func() {
		if err := outputs.Close(); err != nil {
			fail(err)
		}
	}
}

// failOnExit fails a trial if a server that loadcell started ends before the trial has.
func (t *target) failOnExit(rec *recording, trialEnded <-chan struct{}) {
	select {
	case <-t.ended():
	case <-trialEnded:
	}
	select {
	case <-t.ended():
		rec.stop(t.explain(fmt.Errorf("it died %.1f s into a trial", rec.since(t.tree.Wait().At))))
	default:
	}
}

// driver returns the trial's driver, still without a clock or a place for its records.
func (s trialSpec) driver() *drive.Trial {
	client, items := s.target.client, workload.New(s.workload, s.key, s.server.PromptCalibration())
	if s.server.SharedCalibration != nil {
		items.CountedBy(s.server.Calibration)
	}
	return &drive.Trial{
		Workload: s.workload, Items: items, ID: items.ID(s.target.variant.Name), Sender: client,
		Body: func(item workload.Item) []byte {
			return client.Endpoint.Body(wire.Ask{Model: s.server.Model, Dialect: s.server.Dialect, Prompt: item.Prompt, OutputTokens: item.OutputTokens})
		},
	}
}
