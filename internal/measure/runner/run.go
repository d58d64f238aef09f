// Package runner carries out a plan's studies, one trial at a time, into a run directory.
// Every command that measures goes through Run.
package runner

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"time"

	"loadcell/internal/judge/score"
	"loadcell/internal/kit/interrupt"
	"loadcell/internal/measure/fleet"
	"loadcell/internal/measure/runner/feed"
	"loadcell/internal/measure/target"
	"loadcell/internal/measure/unmeasured"
	"loadcell/internal/plan"
	"loadcell/internal/record"
	"loadcell/internal/record/labels"
	"loadcell/internal/study"
)

// Options are the parts of a run that are not its plan.
type Options struct {
	// Out is the run directory; by default a new one under runs/.
	Out string
	// Resume goes on with the run in Out, or with the plan's latest under runs/. EndAtFailure ends it once any cell fails.
	Resume, EndAtFailure bool
	// Conductor is study.InTurn unless it is given.
	Conductor study.Conductor
	// Nonce is random unless it, or StartAt, is given.
	Nonce  string
	Labels labels.Set
	// Measured is when results that are imported were.
	Measured time.Time
	// StartAt and Shard are for a plan of one trial.
	StartAt time.Time
	Shard   record.Shard
	// Fleet, when set, sends the load in place of this process.
	Fleet   *fleet.Fleet
	Version string
	// CommandLine is written down as it is, so it must hold no credential.
	CommandLine string
	Watcher     Watcher
	// Stdout and Stderr get the output of watched commands.
	Stdout, Stderr io.Writer
}

// Watcher is told how a run is going, never on a path that is being timed.
type Watcher interface {
	// Say gives a line to keep.
	Say(line string)
	// Show gives the state of the current trial, a few times a second.
	Show(score.Progress)
}

type runner struct {
	plan      record.Plan
	dir       *record.Dir
	options   Options
	history   *history
	kinds     map[record.Kind]kind
	workspace *target.Workspace
	// probeNonce begins the prompts that belong to no trial. It is not repeated on resuming.
	probeNonce string
	// running has the variants that are up, and dead the cells that have failed.
	running map[string]*target.Target
	dead    map[cell]bool
	// bursts counts each cell's, whose prompts must differ.
	bursts map[cell]int
	files  feed.Files
	texts  *feed.Texts
	// part is the one that is being played.
	part study.Part
}

func newRunner(experiment record.Plan, dir *record.Dir, options Options) *runner {
	dir.Secrets = plan.Secrets(experiment, os.Environ())
	r := &runner{
		plan: experiment, dir: dir, options: options, history: newHistory(), probeNonce: rand.Text(),
		running: map[string]*target.Target{}, dead: map[cell]bool{}, bursts: map[cell]int{}, files: feed.Files{},
	}
	r.texts = feed.NewTexts(dir.Path)
	r.workspace = target.NewWorkspace(dir, experiment.Env, r.say)
	r.kinds = kindsOf(r)
	return r
}

// cell is a variant under a workload.
type cell struct{ variant, workload string }

// Run carries out a plan. It returns the run directory whenever a trial began,
// with or without an error, unless it has been moved.
func Run(ctx context.Context, experiment record.Plan, options Options) (*record.Dir, error) {
	if err := plan.CheckCells(&experiment); err != nil {
		return nil, err
	}
	if options.Fleet != nil {
		if err := checkForFleet(&experiment, options.Fleet.Shards); err != nil {
			return nil, err
		}
	}
	given := experiment
	experiment, err := interrupt.Read(ctx, func() (record.Plan, error) { return plan.WithChecksums(given) })
	if err != nil {
		return nil, err
	}
	dir, err := OpenRun(experiment, options)
	if err != nil {
		return nil, err
	}
	experiment = plan.AsBegun(experiment, &dir.Run.Experiment)
	unlock, err := dir.Lock()
	if err != nil {
		return nil, err
	}
	r := newRunner(experiment, dir, options)
	// The same probes give every shard the same calibration, and so the same prompts.
	if !options.StartAt.IsZero() {
		r.probeNonce = dir.Run.Nonce
	}
	if r.history, err = loadHistory(dir); err == nil {
		err = dir.Secrets.Error(r.run(ctx))
	}
	unlock()
	if moved := dir.CheckInPlace(); moved != nil {
		return nil, unmeasured.Errorf("%w; `loadcell report` reads what it holds, wherever it is", moved)
	}
	if _, refused := errors.AsType[study.RefusalError](err); refused || (!options.Resume && dir.RemoveIfEmpty()) {
		return nil, err
	}
	return dir, err
}

func (r *runner) run(ctx context.Context) error {
	if r.plan.IsFromFile() || r.plan.Command == "demo" {
		remove, err := r.workspace.Provide()
		if err != nil {
			return err
		}
		defer remove()
	}
	teardown, err := r.workspace.SetUpExperiment(ctx, r.plan.Hooks)
	defer teardown()
	defer func() {
		for _, variant := range r.plan.Variants {
			r.stop(variant.Name)
		}
	}()
	if err == nil && r.options.Resume {
		err = r.resume(ctx)
	}
	if err != nil {
		return err
	}
	conduct := r.options.Conductor
	if conduct == nil {
		conduct = study.InTurn
	}
	return conduct(ctx, r.plan, study.Lab{Dir: r.dir, Limits: r.limits(), Play: r.play, Say: r.say})
}

// say keeps credentials out of the lines that a run prints.
func (r *runner) say(line string) { r.options.Watcher.Say(r.dir.Secrets.Remove(line)) }
