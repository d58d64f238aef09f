package runner

import (
	"cmp"
	"context"
	"time"

	"loadcell/internal/measure/recheck"
	"loadcell/internal/measure/runner/feed"
	"loadcell/internal/measure/unmeasured"
	"loadcell/internal/measure/workload"
	"loadcell/internal/record"
	"loadcell/internal/record/logprobs"
)

// runLogprobs records a logprobs pass. Its step is the number of its first prompt.
func (r *runner) runLogprobs(ctx context.Context, spec trialSpec) error {
	w := spec.workload
	survey, prompts, err := r.choosePrompts(ctx, spec)
	if err != nil {
		return err
	}
	filling := spec
	if feed.TakesRows(w) {
		filling.firstRow = (spec.key.Step + w.Requests) * w.Batch()
	}
	filling.key.Step = -1 - spec.key.Step
	filler, fillerRows, err := r.driver(ctx, filling)
	if err != nil {
		return err
	}
	defer fillerRows.Close()

	trial := spec.header()
	trial.Round = logprobs.Round
	trial.Server, trial.Concurrency, trial.Requests = spec.server, w.Concurrency, w.Requests
	rec, err := r.beginTrial(ctx, trial)
	if err != nil {
		return err
	}
	keep, closeLog := openLog[logprobs.Reply](rec, logprobs.File)
	pass := &recheck.Pass{Clients: spec.target.Clients, Server: spec.server, Timeout: time.Duration(w.Timeout), Items: prompts, First: spec.key.Step, InFlight: w.Concurrency, Baseline: spec.baseline, Keep: keep}
	rows := 0
	pass.Filler = func() ([]byte, bool) {
		item, more := filler.Items.Next()
		rows++
		return filler.Body(item), more
	}
	if spec.key.Step == 0 && !survey.IsSampled {
		survey.Scope.Timed = recheck.TimedReplies(&r.plan, r.history.byCell[spec.cell()])
	}
	keepScope, closeScope := openLog[logprobs.Scope](rec, logprobs.ScopeFile)
	survey.Scope.URLs = len(spec.target.Clients)
	keepScope(survey.Scope)
	closeScope()
	rec.start(nil, rec)
	rec.fail(pass.Run(rec.ctx))
	closeLog()
	return rec.finish(func(t *record.Trial) { t.Rows = r.rowsTaken(filling, rows) })
}

// choosePrompts reads a workload twice: for what it has, and for the prompts of a pass.
func (r *runner) choosePrompts(ctx context.Context, spec trialSpec) (*recheck.Survey, []recheck.Prompt, error) {
	first, w := spec.key.Step, &spec.workload
	// The seed alone fixes its prompts, so that any variant and any run has the same.
	spec.key, w.BatchCap = workload.Key{Round: logprobs.Round}, logprobs.MostInputs
	if spec.target.Client.Endpoint.Reranks() {
		*w = workload.ToRank(*w)
	}
	all, allRows, err := r.driver(ctx, spec)
	if err != nil {
		return nil, nil, err
	}
	defer allRows.Close()
	survey, err := recheck.SurveyOf(ctx, w, all.Items, func() int { return r.files[w.Data.Path].KnownPrompts() })
	if err != nil {
		return nil, nil, cmp.Or[error](ctx.Err(), &unmeasured.Error{Err: err})
	}
	w.OutputCap = logprobs.MostReplyTokens
	chosen, chosenRows, err := r.driver(ctx, spec)
	if err != nil {
		return nil, nil, err
	}
	defer chosenRows.Close()
	prompts, err := survey.Prompts(chosen.Items, first, w.Requests)
	if err != nil {
		return nil, nil, &unmeasured.Error{Err: err}
	}
	return survey, prompts, nil
}
