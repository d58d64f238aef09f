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
	overwhelmed := load.Run(rec.ctx)
	client := usage.finish(spec.target.client.Transport, load.PeakInFlight())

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

// driver returns the trial's driver, still without a clock or a place for its records.
func (s trialSpec) driver() *drive.Trial {
	client, items := s.target.client, workload.New(s.workload, s.key, s.server.Calibration)
	return &drive.Trial{
		Workload: s.workload, Items: items, ID: items.ID(s.target.variant.Name), Sender: client,
		Body: func(item workload.Item) []byte {
			return client.Endpoint.Body(wire.Ask{Model: s.server.Model, Dialect: s.server.Dialect, Prompt: item.Prompt, OutputTokens: item.OutputTokens})
		},
	}
}
