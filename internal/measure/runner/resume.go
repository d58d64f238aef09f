package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"loadcell/internal/judge/score"
	"loadcell/internal/kit/quantity"
	"loadcell/internal/measure/unmeasured"
	"loadcell/internal/plan"
	"loadcell/internal/record"
	"loadcell/internal/study"
)

// passTries is how often the identity prompts are sent, for each to be answered once.
const passTries = 4

// resume checks that the servers are those that the run has measured, and then sets its broken trials aside.
func (r *runner) resume(ctx context.Context) error {
	if keys := plan.UncheckedSettings(&r.dir.Run, r.plan); len(keys) > 0 {
		r.say("The run has no seal of what it redacted, so a change there cannot be seen: " + plan.ListChanges(keys))
	}
	for _, w := range r.plan.Workloads {
		for _, variant := range study.Order(&r.plan, 0) {
			if _, measured := r.history.probed(cell{variant.Name, w.Name}); measured && w.Kind == record.KindRequests {
				if err := r.checkServer(ctx, variant, w); err != nil {
					return err
				}
			}
		}
	}
	return r.history.setAside(r.dir)
}

// checkServer refuses a cell's server if it has changed. One that cannot be asked is sent no trial.
func (r *runner) checkServer(ctx context.Context, variant record.Variant, w record.Workload) error {
	at := cell{variant.Name, w.Name}
	known := len(r.history.byCell[at])
	r.say(fmt.Sprintf("Checking that %s under %s is the server of before", variant.Name, w.Name))
	var changes []string
	err := r.visit(ctx, variant, w, 0, func(spec trialSpec) (err error) {
		changes, err = r.changesOfServer(ctx, spec)
		return err
	})
	r.stop(variant.Name)
	// This start is no round's, and may be another build's.
	if started := r.history.byCell[at][known:]; len(started) > 0 && started[0].Status == record.Failed {
		r.dead[at] = true
	} else if len(started) > 0 {
		r.history.byCell[at] = r.history.byCell[at][:known]
		err = cmp.Or(unmeasured.Storage(r.dir.Discard(started[0], "")), err)
	}
	switch {
	case ctx.Err() != nil || unmeasured.IsStorage(err):
		return cmp.Or(ctx.Err(), err)
	case len(changes) > 0:
		return study.RefusalError{Err: fmt.Errorf("%s is not the server that %s has measured, so their trials would not be comparable: %s. Bring that one back, or start a new run without --resume",
			variant.Name, r.dir.Path, plan.ListChanges(changes))}
	case err != nil:
		r.history.unchecked[at] = err
		r.say(fmt.Sprintf("%s cannot be checked, and is sent no more trials under %s: %v", variant.Name, w.Name, err))
	}
	return nil
}

// changesOfServer says how the server that is up differs from that of spec.
func (r *runner) changesOfServer(ctx context.Context, spec trialSpec) ([]string, error) {
	t, before, w := spec.target, spec.server, spec.workload
	// Only its place in a list made loadcell choose it.
	if before.ChosenAmong > 0 {
		t.Variant.Model = before.Model
	}
	if len(before.Replicas) < len(t.Variant.MoreURLs) && !t.Variant.NoProbe {
		r.say("The run kept what only the first URL of " + t.Variant.Name + " said, so a change at another may not be seen")
	}
	w.InputTokens = quantity.Length{} // the run keeps its calibration
	now, err := t.Probe(ctx, r.needsOf(ctx, t, w))
	if changes := t.ChangesOfNames(before, now.Redacted(r.dir.Secrets)); len(changes) > 0 || err != nil {
		return changes, err
	}
	// The identity pass has only hashes, which would take an embedding's rounding for a change.
	if changes := t.ChangesOfReplies(ctx, before, w); len(changes) > 0 || before.Embedding != nil {
		return changes, nil
	}
	if differs, err := r.identityDiffers(ctx, spec); !differs {
		return nil, err
	}
	return []string{"it gives other replies to the prompts of the identity pass"}, nil
}

// replies has the hash of each successful reply, by that of its prompt.
type replies map[string]string

func (all replies) add(r *record.Request) {
	if r.Success {
		all[r.PromptSHA256] = r.OutputSHA256
	}
}

func (all replies) contradict(others replies) bool {
	for prompt, reply := range all {
		if other, answered := others[prompt]; answered && other != reply {
			return true
		}
	}
	return false
}

// recordedPasses returns the replies of a cell's identity passes.
func (h *history) recordedPasses(at cell) (passes []replies, err error) {
	for _, trial := range h.finished(at, record.RoleIdentity) {
		pass := replies{}
		if _, err := score.EachRequest(trial, pass.add); err != nil {
			return nil, err
		}
		passes = append(passes, pass)
	}
	return passes, nil
}

// identityDiffers sends the identity prompts again, and reports whether the replies show another server.
func (r *runner) identityDiffers(ctx context.Context, spec trialSpec) (bool, error) {
	own, err := r.history.recordedPasses(spec.cell())
	if err != nil || len(own) == 0 {
		return false, err
	}
	baseline, err := r.history.recordedPasses(cell{r.plan.Baseline, spec.workload.Name})
	// If the baseline disagrees with itself, a difference proves nothing, and identical() cannot pass.
	if err != nil || (len(baseline) > 1 && baseline[0].contradict(baseline[1])) {
		return false, err
	}
	now, err := r.repeatPass(ctx, spec, own[0])
	if err != nil || !now.contradict(own[0]) {
		return false, err
	}
	if wasSteady := len(baseline) > 1 && !own[0].contradict(baseline[0]); wasSteady {
		return true, nil
	}
	again, err := r.repeatPass(ctx, spec, own[0])
	return err == nil && !again.contradict(now), err
}

// repeatPass sends the identity prompts until all that were answered before have been again.
func (r *runner) repeatPass(ctx context.Context, spec trialSpec, before replies) (replies, error) {
	now := replies{}
	for try := 1; ; try++ {
		requests, err := r.sendUnrecorded(ctx, spec.at(study.IdentityPass(&r.plan, spec.target.Variant, spec.workload, "")))
		if err != nil {
			return nil, err
		}
		for i := range requests {
			now.add(&requests[i])
		}
		i := slices.IndexFunc(requests, func(r record.Request) bool { return before[r.PromptSHA256] != "" && now[r.PromptSHA256] == "" })
		switch {
		case i < 0:
			return now, nil
		case try == passTries:
			return nil, unmeasured.Errorf("a prompt of the identity pass that it once answered now fails: %s", explainFailure(&spec.workload, &requests[i]))
		}
	}
}
