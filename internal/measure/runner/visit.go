package runner

import (
	"context"
	"slices"
	"strconv"
	"time"

	"loadcell/internal/measure/api"
	"loadcell/internal/measure/drive"
	"loadcell/internal/measure/sample"
	"loadcell/internal/measure/sample/host"
	"loadcell/internal/measure/target"
	"loadcell/internal/measure/workload"
	"loadcell/internal/record"
	"loadcell/internal/study"
)

// visit brings a variant up, and does some of a cell's work on it between the workload's setup and teardown.
func (r *runner) visit(ctx context.Context, variant record.Variant, w record.Workload, round int, work func(trialSpec) error) (err error) {
	spec := trialSpec{target: r.running[variant.Name], workload: w, key: r.keyOf(variant, round), startAt: r.options.StartAt, shard: r.options.Shard}
	if err := checkDescriptors(w, variant, spec.shard); err != nil && r.options.Fleet == nil {
		return err
	}
	defer func() {
		// After a failure the next cell gets a fresh start.
		if err != nil || r.startsAfresh(variant) {
			r.stop(variant.Name)
		}
	}()
	if spec.target == nil {
		spec.target = r.workspace.NewTarget(variant)
		r.running[variant.Name] = spec.target
		if err := r.bringUp(ctx, spec); err != nil {
			return err
		}
	}
	teardown, err := spec.target.SetUpWorkload(ctx, w, round)
	defer teardown()
	if err == nil {
		spec.server, err = r.kinds[w.Kind].prepare(ctx, spec)
	}
	if err == nil {
		err = work(spec)
	}
	return spec.target.Explain(err)
}

func (r *runner) startsAfresh(v record.Variant) bool { return v.IsManaged() && !r.plan.KeepRunning }

func (r *runner) stop(variant string) {
	if t := r.running[variant]; t != nil {
		delete(r.running, variant)
		for _, kind := range r.kinds {
			kind.release(t)
		}
		t.Stop()
	}
}

// bringUp finds a variant's server, or starts it in a trial that has the memory baseline, the time to ready, and the first request.
func (r *runner) bringUp(ctx context.Context, spec trialSpec) error {
	t := spec.target
	if !t.Variant.IsManaged() {
		return t.Locate(ctx)
	}
	spec.role = record.RoleCold
	spec.key.Step = study.ColdStep
	header := spec.header()
	header.Concurrency = 1
	header.Requests = 1
	rec, err := r.beginTrial(ctx, header)
	if err != nil {
		return err
	}
	var sources []sample.Source
	if !t.Variant.NoSample {
		sources = append(sources, host.Open())
	}
	rec.start(sources, rec)
	// With several servers up, the host's memory is no one server's cost.
	if !r.plan.KeepRunning || len(r.plan.Variants) == 1 {
		t.BaselineMB, _ = rec.memory()
	}
	start := target.ColdStart{Workload: spec.workload, Round: spec.key.Round, Trial: rec.dir, Sample: func(pid int) func() {
		stopSampling, _ := rec.sampleOwn(pid)
		return stopSampling
	}}
	spec.workload = study.AtOnce(spec.workload, 1, 1)
	spec.firstRow = r.firstRow(spec)
	if spec.workload.Kind == record.KindRequests {
		if server, ok := r.history.probed(spec.cell()); ok {
			start.Probed = &server
		}
		start.Send = func(try target.ColdTry) ([]record.Request, error) { return r.sendFirst(rec, spec, try) }
	}
	readyS, first, err := t.Start(rec.ctx, start)
	if first != nil {
		rec.logs.Requests.Add(*first.Request)
	}
	if rec.ctx.Err() == nil {
		rec.fail(t.Explain(err))
	}
	return rec.finish(func(trial *record.Trial) {
		trial.ReadyS = readyS
		if first != nil {
			trial.Rows = r.rowsTaken(spec, 1)
			trial.Unstreamed = !t.Client.Endpoint.Streams()
			trial.Server = first.Server
			trial.Transport = t.Client.Transport
			trial.SentN = record.Some(1)
		}
	})
}

// sendFirst makes one try at a server's first request, on the clock of its start.
func (r *runner) sendFirst(rec *recording, spec trialSpec, try target.ColdTry) ([]record.Request, error) {
	spec.server = try.Server
	spec.workload.Timeout = try.Timeout
	spec.key.Nonce = r.probeNonce + strconv.Itoa(spec.target.Port)
	spec.key.Attempt = try.Attempt
	return r.collect(rec.ctx, spec, func(driver *drive.Trial) {
		driver.Routes = driver.Routes[try.URLIndex : try.URLIndex+1]
		driver.Origin = rec.origin
		driver.NotBefore = time.Now()
	})
}

// keyOf gives the variants of a round the same prompts, unless they are one
// server under two names: it would find the second's prompts in its cache.
func (r *runner) keyOf(variant record.Variant, round int) workload.Key {
	key := workload.Key{Nonce: r.dir.Run.Nonce, Round: round}
	if first := slices.IndexFunc(r.plan.Variants, func(v record.Variant) bool { return addressOf(v) == addressOf(variant) }); r.plan.Variants[first].Name != variant.Name {
		key.Nonce += " " + variant.Name
	}
	key.Nonce += r.part.Nonce
	return key
}

// addressOf is the same for variants that are one server.
func addressOf(v record.Variant) string {
	url, err := api.ParseURL(v.URL)
	if err != nil || v.IsManaged() {
		return "variant " + v.Name
	}
	if target.IsLocal(url.Hostname()) {
		return ":" + url.Port()
	}
	return url.Host
}
