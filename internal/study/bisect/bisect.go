// Package bisect carries out a bisection. Each step is an ordinary run of two commits, in a folder of its own.
package bisect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"

	"loadcell/internal/judge/bisection"
	"loadcell/internal/judge/summary"
	"loadcell/internal/kit/interrupt"
	"loadcell/internal/measure/checkouts"
	"loadcell/internal/measure/runner"
	"loadcell/internal/measure/unmeasured"
	"loadcell/internal/plan"
	"loadcell/internal/record"
	"loadcell/internal/record/commits"
	"loadcell/internal/show/bisected"
)

// Options are those of a run, with the ends.
type Options struct {
	runner.Options
	Ends
	// Save writes the derived files of a step's run.
	Save func(*record.Dir, *summary.Summary) error
}

type bisector struct {
	plan    record.Plan
	options Options
	dir     *record.Dir
	log     *bisection.Log
	repo    *checkouts.Repo
}

// Run bisects until there is an answer. Once it has begun it returns the directory, whose log says if it could not go on.
func Run(ctx context.Context, given record.Plan, options Options) (*record.Dir, error) {
	b := &bisector{options: options}
	err := cmp.Or(plan.CheckSecrets(given), plan.CheckCells(&given))
	if err == nil {
		b.plan, err = interrupt.Read(ctx, func() (record.Plan, error) { return plan.WithChecksums(given) })
	}
	if err == nil && !options.Resume {
		b.log, b.repo, err = options.newLog(ctx)
		err = cmp.Or(err, checkVacant(options.Out))
	}
	if err == nil {
		b.dir, err = runner.OpenRun(b.plan, options.Options)
	}
	if err != nil {
		return nil, err
	}
	unlock, err := b.dir.Lock()
	if err != nil {
		return nil, err
	}
	defer unlock()
	if options.Resume {
		if b.log, b.repo, err = options.resumedLog(ctx, b.dir.Path); err != nil {
			return nil, err
		}
	}
	b.dir.Secrets = plan.Secrets(b.plan, os.Environ())
	if err := b.log.Begin(b.dir.Path); err != nil {
		return nil, unmeasured.Storage(err)
	}
	if err := b.search(ctx); err != nil && ctx.Err() == nil {
		b.log.Error = b.dir.Secrets.Remove(err.Error())
		if b.save() != nil {
			return nil, &unmeasured.Error{Err: errors.New(b.log.Error)}
		}
	}
	return b.dir, nil
}

func (b *bisector) say(line string) { b.options.Watcher.Say(b.dir.Secrets.Remove(line)) }

func (b *bisector) save() error {
	if err := b.dir.CheckInPlace(); err != nil {
		return err
	}
	return unmeasured.Storage(b.log.Save(b.dir.Path))
}

func (b *bisector) search(ctx context.Context) error {
	folders, err := b.repo.In(filepath.Join(b.dir.Path, bisection.CheckoutsDir))
	if err != nil {
		return err
	}
	defer func() {
		if b.dir.CheckInPlace() != nil {
			return
		}
		if err := folders.Remove(); err != nil {
			b.say(fmt.Sprintf("Warning: a checkout is left behind: %v", err))
		}
	}()
	choose := func(bad string, good []string) ([]string, error) { return b.repo.Halving(ctx, bad, good) }
	for {
		trial, more, err := b.log.Next(choose)
		if err != nil || !more {
			return err
		}
		b.say(bisected.Announcement(b.log, trial))
		step, err := b.take(ctx, folders, trial, true)
		// A hang ends a step before the baseline has had all the load, and may be chance. What the answer rests on is done again in full.
		if err == nil && bisection.IsHang(step.Failed) && trial.Purpose != bisection.Search {
			b.say(bisected.Result(step) + "; checking that it does so again, and the baseline does not")
			step, err = b.take(ctx, folders, trial, false)
		}
		if err != nil {
			return err
		}
		b.log.Steps = append(b.log.Steps, step)
		if err := b.save(); err != nil {
			return err
		}
		b.say(bisected.Result(step))
	}
}

// take measures a step. One that is cut short is not logged, so it is begun afresh on resuming, and its rounds stay paired.
func (b *bisector) take(ctx context.Context, folders *checkouts.Checkouts, trial bisection.Trial, endAtFailure bool) (step bisection.Step, err error) {
	paths, err := folders.Only(ctx, trial.Baseline, trial.Commit)
	if err != nil {
		return step, err
	}
	step = bisection.Step{Trial: trial, Dir: b.freeDir(trial)}
	options := b.options.Options
	options.Out, options.Resume, options.EndAtFailure = filepath.Join(b.dir.Path, step.Dir), false, endAtFailure
	if options.Nonce != "" { // a server that outlives its checkout would know the prompts
		options.Nonce += " " + path.Base(step.Dir)
	}
	dir, runErr := runner.Run(ctx, b.planOf(trial, paths[0], paths[1]), options)
	if dir == nil || ctx.Err() != nil || unmeasured.IsStorage(runErr) {
		return step, cmp.Or(runErr, ctx.Err())
	}
	s, err := summary.Of(dir, summary.Options{})
	if err == nil {
		err = unmeasured.Storage(b.options.Save(dir, s))
	}
	if err != nil {
		return step, err
	}
	step.Reading = bisection.Read(s, b.log.Sought())
	// Without both ends there is nothing to search by. What is not logged is tried again on resuming.
	switch {
	case step.Result == bisection.BaselineBroken && trial.Baseline == b.log.History.Good.Hash:
		return step, fmt.Errorf("the good commit, %s, could not be measured: %s", commits.Short(trial.Baseline), step.Detail)
	case step.Result == bisection.Skipped && trial.Purpose == bisection.Ends:
		return step, fmt.Errorf("the bad commit, %s, could not be measured: %s", commits.Short(trial.Commit), step.Detail)
	case step.Result == bisection.Skipped || step.Result == bisection.BaselineBroken || step.Result == bisection.Bad:
		return step, nil
	}
	return step, runErr
}

// freeDir numbers a step after all that were begun.
func (b *bisector) freeDir(trial bisection.Trial) string {
	earlier, _ := os.ReadDir(filepath.Join(b.dir.Path, bisection.StepsDir)) // absent at first
	number := len(b.log.Steps)
	for _, entry := range earlier {
		var own int
		_, _ = fmt.Sscanf(entry.Name(), "%d-", &own)
		number = max(number, own)
	}
	return path.Join(bisection.StepsDir, fmt.Sprintf("%02d-%s-%s", number+1, trial.Purpose, commits.Short(trial.Commit)))
}

func (b *bisector) planOf(trial bisection.Trial, baselinePath, commitPath string) record.Plan {
	at := func(hash, checkout string) record.Variant {
		v := b.plan.Variants[0]
		v.Name = commits.Short(hash)
		v.Labels = map[string]string{checkoutName: checkout, commitName: hash}
		maps.Copy(v.Labels, b.plan.Variants[0].Labels)
		return v
	}
	p := b.plan
	p.Command = "run"
	p.Variants = []record.Variant{at(trial.Baseline, baselinePath), at(trial.Commit, commitPath)}
	p.Baseline = p.Variants[0].Name
	b.log.Fit(&p, trial)
	return p
}
