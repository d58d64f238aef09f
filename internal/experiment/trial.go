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

// header is the start of trial.json for a trial of any kind.
func (s trialSpec) header() record.Trial {
	return record.Trial{
		Kind: s.workload.Kind, Variant: s.target.variant.Name, Workload: s.workload.Name,
		Round: s.key.Round, Step: s.key.Step, Role: s.role, BaselineUsedMB: s.target.baselineMB,
	}
}

func (s trialSpec) record() record.Trial {
	t, w, client := s.header(), s.workload, s.target.client
	t.TargetRateRPS, t.Concurrency, t.Requests = record.Number{Value: w.Rate, Known: w.Rate > 0}, w.Concurrency, w.Requests
	t.WarmupS, t.WindowS = w.Warmup.Seconds(), record.Number{Value: w.Duration.Seconds(), Known: w.Requests == 0}
	t.ExactOutput = !w.NaturalOutput && s.server.NaturalOutput == ""
	t.Transport, t.TransportReason, t.Server = client.Transport, client.Reason, s.server
	return t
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
	closeOutputs := func() {}
	if spec.role == record.RoleIdentity {
		load.KeepOutput, closeOutputs = openLog[record.Output](rec, record.OutputsFile)
	}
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
