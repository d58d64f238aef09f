// Package experiment turns settings into a plan, and runs the plan into a run
// directory. Every command that measures goes through Run.
package experiment

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"loadcell/internal/record"
	"loadcell/internal/sample"
	"loadcell/internal/workload"
)

// Options are the parts of a run that are not its plan.
type Options struct {
	// Out is the run directory; by default a new one under runs/.
	Out string
	// Nonce is random unless given.
	Nonce   string
	Version string
	Watcher Watcher
	// Stdout and Stderr get the output of watched commands.
	Stdout, Stderr io.Writer
}

// Watcher is told how a run is going, never on a path that is being timed.
type Watcher interface {
	// Say gives a line to keep.
	Say(line string)
	// Show gives the state of the current trial, a few times a second.
	Show(Progress)
}

// UnmeasuredError says that the settings were sound, but measuring was not possible.
type UnmeasuredError struct{ Err error }

func (e *UnmeasuredError) Error() string { return e.Err.Error() }
func (e *UnmeasuredError) Unwrap() error { return e.Err }

func unmeasuredf(format string, args ...any) error {
	return &UnmeasuredError{fmt.Errorf(format, args...)}
}

// StorageError words a failure to write results, with the next step.
func StorageError(err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG) {
		return unmeasuredf("the disk is full (%w); free some space, or put --out on another disk", err)
	}
	return unmeasuredf("cannot write the results (%w); choose another --out", err)
}

type runner struct {
	plan    record.Plan
	dir     *record.Dir
	options Options
	watcher Watcher
	// probeNonce begins the prompts that belong to no trial. It is never repeated, even on resuming.
	probeNonce string
}

// Run carries out a plan. It returns the run directory whenever a trial began,
// with or without an error.
func Run(ctx context.Context, plan record.Plan, options Options) (*record.Dir, error) {
	if err := checkSampleEvery(plan.SampleEvery); err != nil {
		return nil, err
	}
	dir, err := CreateRun(plan, options)
	if err != nil {
		return nil, err
	}
	r := &runner{plan: plan, dir: dir, options: options, probeNonce: rand.Text(), watcher: options.Watcher}
	err = r.run(ctx)
	if dir.RemoveIfEmpty() {
		return nil, err
	}
	return dir, err
}

func (r *runner) run(ctx context.Context) error {
	for _, variant := range r.plan.Variants {
		for _, w := range r.plan.Workloads {
			if err := r.runCell(ctx, variant, w); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *runner) runCell(ctx context.Context, variant record.Variant, w record.Workload) error {
	if w.Kind == record.KindWatch {
		return r.runWatch(ctx, variant, w)
	}
	if err := checkDescriptors(w); err != nil {
		return err
	}
	t, err := r.locate(ctx, variant)
	if err != nil {
		return err
	}
	defer t.client.Close()
	server, err := r.probe(ctx, t, w)
	if err != nil {
		return err
	}
	spec := trialSpec{target: t, server: server, workload: w, role: record.RoleMeasure, key: workload.Key{Nonce: r.dir.Run.Nonce}}
	if w.Search != nil {
		return r.runSearch(ctx, spec, nil)
	}
	_, err = r.runTrial(ctx, spec)
	return err
}

// CreateRun makes the run directory of a plan.
func CreateRun(plan record.Plan, options Options) (*record.Dir, error) {
	plan = redact(plan)
	hash, err := plan.Hash()
	if err != nil {
		return nil, err
	}
	now := time.Now()
	run := record.Run{
		Format: record.Format, Version: options.Version, Created: now.Format(time.RFC3339),
		Experiment: plan, ExperimentHash: hash, Host: describeHost(),
		Nonce: cmp.Or(options.Nonce, strings.ToLower(rand.Text()[:12])),
	}
	if source := sample.PowerSource(); source != "" {
		run.PowerSource = record.Some(source)
	}
	stamped := filepath.Join("runs", now.Format("20060102-150405"))
	dir, err := record.Create(cmp.Or(options.Out, stamped), run)
	for n := 2; options.Out == "" && errors.Is(err, record.ErrOccupied); n++ {
		dir, err = record.Create(fmt.Sprintf("%s-%d", stamped, n), run)
	}
	switch {
	case errors.Is(err, record.ErrOccupied):
		return nil, fmt.Errorf("%w, and nothing is overwritten; choose another --out, or read that one with `loadcell report`", err)
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.ENOTDIR):
		return nil, fmt.Errorf("cannot create the run directory (%w); choose another --out", err)
	}
	return dir, StorageError(err)
}
