package runner

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"loadcell/internal/judge/score/counters"
	"loadcell/internal/measure/runner/links"
	"loadcell/internal/measure/sample"
	"loadcell/internal/measure/sample/host"
	"loadcell/internal/measure/target"
	"loadcell/internal/measure/target/launch"
	"loadcell/internal/measure/unmeasured"
	"loadcell/internal/record"
)

// commandKind runs a program to its end, in the directory of the trial's artifacts.
type commandKind struct{ plainKind }

func (k commandKind) run(ctx context.Context, spec trialSpec) error {
	w, variant := spec.workload, spec.target.Variant
	trial := spec.header()
	trial.Artifacts = w.Artifacts
	trial.Counters = w.Counters
	if spec.role == record.RoleMeasure {
		trial.Name = record.TrialName(variant.Name, w.Name, spec.key.Round)
	}
	rec, err := k.beginTrial(ctx, trial)
	if err != nil {
		return err
	}
	var sources []sample.Source
	if !variant.NoSample {
		sources = host.Sensors(variant.GPUs)
	}
	rec.start(sources, rec.logs)
	commands := spec.target.Commands(w, spec.key.Round)
	stage, err := runToEnd(rec, commands.Spec(withArgs(w.Command, variant.Args), nil), w)
	rec.fail(err)
	// Copying is no part of what the command cost.
	endedS := rec.since(time.Now())
	rec.stopSampling()
	if rec.ctx.Err() == nil {
		if err := links.Replace(rec.dir.File(record.ArtifactsDir), slices.Concat(w.Artifacts, w.Counters)); err != nil {
			rec.stop(unmeasured.Errorf("cannot keep the files of %s: %w", w.Name, err))
		}
	}
	secretsIn := artifactsWithSecrets(rec.dir)
	return rec.finish(func(t *record.Trial) {
		t.SecretsIn = secretsIn
		t.EndedS = record.Some(endedS)
		if stage.EndS.Known {
			t.Stages = []record.Stage{stage}
		}
	})
}

// withArgs puts a variant's words where the command has {args}, or else at its end.
func withArgs(command, args []string) []string {
	if i := slices.Index(command, "{args}"); i >= 0 {
		return slices.Concat(command[:i], args, command[i+1:])
	}
	return slices.Concat(command, args)
}

func runToEnd(rec *recording, spec launch.Spec, w record.Workload) (stage record.Stage, err error) {
	if len(spec.Command) == 0 {
		return stage, fmt.Errorf("the command of %s is empty for this variant; give the variant args", w.Name)
	}
	spec.Command = anchored(spec.Command)
	spec.Dir = rec.dir.File(record.ArtifactsDir)
	if err := os.Mkdir(spec.Dir, 0o777); err != nil {
		return stage, unmeasured.Storage(err)
	}
	var errs [2]error
	spec.Stdout, errs[0] = os.Create(filepath.Join(spec.Dir, "stdout"))
	spec.Stderr, errs[1] = os.Create(filepath.Join(spec.Dir, "stderr"))
	defer spec.Stdout.Close()
	defer spec.Stderr.Close()
	if err := cmp.Or(errs[:]...); err != nil {
		return stage, unmeasured.Storage(err)
	}
	tree, err := launch.Start(spec)
	if err != nil {
		return stage, fmt.Errorf("%w (each trial runs in a directory of its own; {here} is the experiment's)", err)
	}
	defer tree.Stop()
	stopSampling, own := rec.sampleOwn(tree.PID)
	var overdue <-chan time.Time
	if w.Timeout > 0 {
		overdue = time.After(time.Duration(w.Timeout))
	}
	left := func() int { return 0 }
	select {
	case <-tree.Done():
		left = tree.LeftRunning
	case <-rec.ctx.Done():
	case <-overdue:
		err = fmt.Errorf("it %s of %v", record.SaysTimedOut, w.Timeout)
	}
	stopSampling()
	leftN := left()
	tree.Stop()
	exit := tree.Wait()
	stage = record.Stage{Name: w.Name, StartS: rec.since(tree.Started), EndS: record.Some(rec.since(exit.At)), ExitStatus: record.Some(exit.Status), Usage: exit.Usage, LeftRunningN: leftN}
	if err == nil && exit.Status != 0 {
		err = fmt.Errorf("it %s%s", exit, own.causeOf(exit))
	}
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", filepath.Base(spec.Command[0]), err, target.EndOfLog(spec.Stderr.Name(), rec.dir.Secrets))
	}
	return stage, err
}

// artifactsWithSecrets names the files that a report must not quote. It is written later, when the secrets are unknown.
func artifactsWithSecrets(trial *record.TrialDir) []string {
	dir := trial.File(record.ArtifactsDir)
	names, _ := counters.FindFiles(dir, trial.Artifacts) // judging says what is missing
	return slices.DeleteFunc(names, func(name string) bool {
		file, err := os.Open(filepath.Join(dir, name))
		if err != nil {
			return false
		}
		defer file.Close()
		return !trial.Secrets.IsIn(file)
	})
}
