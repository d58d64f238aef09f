package runner

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"time"

	"loadcell/internal/judge/compare"
	"loadcell/internal/judge/score"
	"loadcell/internal/judge/verdict"
	"loadcell/internal/measure/runner/self"
	"loadcell/internal/measure/unmeasured"
	"loadcell/internal/plan"
	"loadcell/internal/record"
	"loadcell/internal/record/logprobs"
	"loadcell/internal/study"
)

// largestBurst bounds the requests that a study sends at once.
const largestBurst = 4096

func (r *runner) limits() study.Limits {
	limits := study.Limits{Most: min(largestBurst, (self.DescriptorLimit().Or(math.MaxInt32)-SpareDescriptors)/2), IsShard: r.options.Shard.IsPart()}
	if r.options.Fleet != nil {
		limits.Fewest = r.options.Fleet.Shards
	}
	return limits
}

// play carries out the steps of a part's study, from where the run has got to.
func (r *runner) play(ctx context.Context, part study.Part) error {
	if part.Bout != r.part.Bout {
		clear(r.dead)
		r.plan.Variants = part.Variants
		r.dir.Secrets = plan.Secrets(r.plan, os.Environ())
	}
	r.part = part
	w, s := part.Workload, part.Study
	defer func() {
		for _, t := range r.running {
			r.kinds[w.Kind].release(t)
		}
	}()
	done, err := r.outcomesSoFar(w)
	if err != nil {
		return err
	}
	announced := ""
	for first, more := s.Next(done); more; first, more = s.Next(done) {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if first.Action == study.GiveUp {
			done = append(done, study.Outcome{Action: study.GiveUp, Variant: first.Variant.Name, Last: true})
			if err := r.history.amend(cell{first.Variant.Name, w.Name}, func(t *record.Trial) { t.OutOfBudget = true }); err != nil {
				return err
			}
			continue
		}
		if line := r.announcement(first); line != "" && line != announced {
			announced = line
			r.say(line)
		}
		began := time.Now()
		err := r.visit(ctx, first.Variant, w, first.Round, func(spec trialSpec) error {
			done = append(done, study.Outcome{Variant: first.Variant.Name, Role: record.RoleCold, Round: first.Round, Trial: r.startOf(spec), Took: time.Since(began)})
			for step := first; more && step.Action != study.GiveUp && step.Visit == first.Visit && step.Variant.Name == first.Variant.Name; step, more = s.Next(done) {
				outcome, err := r.take(ctx, spec, step)
				done = append(done, outcome)
				if err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			if ended := r.endCell(ctx, first, err); ended != nil || r.options.EndAtFailure {
				return cmp.Or(ended, err)
			}
			r.say(fmt.Sprintf("%s under %s failed; going on without it", first.Variant.Name, w.Name))
			done = append(done, study.Outcome{Variant: first.Variant.Name, Last: true})
		}
	}
	return nil
}

// startOf is the trial that has just started a server, for a study that goes by such trials.
func (r *runner) startOf(spec trialSpec) *score.Trial {
	latest := r.history.latest(spec.cell())
	if latest == nil || latest.Role != record.RoleCold {
		return nil
	}
	outcome, _ := study.OutcomeOf(latest, &r.plan) // the report names one that cannot be read
	return outcome.Trial
}

func (r *runner) outcomesSoFar(w record.Workload) (done []study.Outcome, err error) {
	for _, v := range r.plan.Variants {
		at := cell{v.Name, w.Name}
		for _, trial := range r.history.byCell[at] {
			if !trial.Status.Finished() || trial.Bout != r.part.Bout {
				continue
			}
			outcome, err := study.OutcomeOf(trial, &r.plan)
			if err != nil {
				return nil, &unmeasured.Error{Err: err}
			}
			done = append(done, outcome)
		}
		if r.dead[at] {
			done = append(done, study.Outcome{Variant: v.Name, Last: true})
		}
	}
	return done, nil
}

// announcement is the line that begins a visit, if it has one.
func (r *runner) announcement(step study.Spec) string {
	switch w := step.Workload; {
	case w.Scenario != nil && r.plan.KeepRunning && step.Role == record.RoleMeasure:
		// Single samples come too fast to be worth a line each.
	case step.Role == logprobs.Role && len(r.plan.Workloads)+len(r.plan.Variants) == 2:
		return step.Visit
	case step.Role == logprobs.Role:
		return fmt.Sprintf("%s: %s", step.Visit, compare.CellLabel(&r.plan, verdict.CellName{Variant: step.Variant.Name, Workload: w.Name}))
	case w.Sweep != nil && len(r.plan.Workloads) > 1:
		return "Sweeping " + w.Name
	case w.Sweep != nil:
		return "Sweeping"
	case len(r.plan.Workloads) > 1:
		return fmt.Sprintf("%s: %s under %s", step.Visit, step.Variant.Name, w.Name)
	case r.plan.Rounds > 0:
		return step.Visit + ": " + step.Variant.Name
	}
	return ""
}

// take carries out one step on a target that is up.
func (r *runner) take(ctx context.Context, spec trialSpec, step study.Spec) (outcome study.Outcome, err error) {
	began := time.Now()
	spec = spec.at(step)
	spec.baseline = step.Baseline
	if step.Action == study.SendBurst {
		outcome = study.Outcome{Action: step.Action, Variant: step.Variant.Name}
		outcome.Burst, err = r.burst(ctx, spec)
	} else {
		outcome, err = r.runTrial(ctx, spec, step)
	}
	outcome.Took = time.Since(began)
	return outcome, err
}

func (r *runner) runTrial(ctx context.Context, spec trialSpec, step study.Spec) (study.Outcome, error) {
	kind := r.kinds[spec.workload.Kind]
	if err := kind.run(ctx, spec); err != nil {
		return study.Outcome{}, err
	}
	outcome, err := study.OutcomeOf(r.history.latest(spec.cell()), &r.plan)
	if err != nil {
		return outcome, &unmeasured.Error{Err: err}
	}
	return outcome, kind.settle(ctx, spec, step, outcome)
}

// endCell writes down that a cell has failed. It returns the cause, which ends the run, if nothing else could then be learned.
func (r *runner) endCell(ctx context.Context, step study.Spec, cause error) error {
	if ctx.Err() != nil || unmeasured.IsStorage(cause) || !r.plan.Resumes() {
		return cause
	}
	at := cell{step.Variant.Name, step.Workload.Name}
	r.dead[at] = true
	if latest := r.history.latest(at); latest != nil && latest.Status == record.Failed {
		return nil
	}
	_, err := addTrial(r.dir, record.Trial{
		Variant: at.variant, Workload: at.workload, Round: step.Round, Role: record.RoleWarmup, Kind: step.Workload.Kind, Status: record.Failed, Error: cause.Error(),
		Bout: r.part.Bout,
	})
	return err
}
