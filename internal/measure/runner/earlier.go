package runner

import (
	"os"
	"path/filepath"
	"slices"

	"loadcell/internal/plan"
	"loadcell/internal/record"
	"loadcell/internal/study"
)

// mostLookedAt bounds the runs that are held against a plan, since checking each one's seals is slow.
const mostLookedAt = 20

// EarlierRun returns an experiment's latest run, at out or under runs/, whatever its rounds, gates, starts and budget were.
func EarlierRun(experiment record.Plan, out string) study.Earlier {
	paths := []string{out}
	entries, _ := os.ReadDir(defaultRunsDir)
	for _, entry := range slices.Backward(entries[max(len(entries)-mostLookedAt, 0):]) {
		paths = append(paths, filepath.Join(defaultRunsDir, entry.Name()))
	}
	experiment, err := plan.WithChecksums(experiment)
	if err != nil {
		return study.Earlier{}
	}
	for _, path := range paths {
		dir, err := record.Open(path)
		if path == "" || err != nil {
			continue
		}
		was := &dir.Run.Experiment
		experiment.Rounds, experiment.StopEarly, experiment.Gates = was.Rounds, was.StopEarly, was.Gates
		if experiment.Tune != nil && was.Tune != nil {
			experiment.Tune = new(*experiment.Tune)
			experiment.Tune.Starts, experiment.Tune.Budget = was.Tune.Starts, was.Tune.Budget
		}
		if changes, err := plan.ChangesSince(&dir.Run, experiment); err != nil || len(changes) > 0 {
			continue
		}
		if trials, _, _ := dir.ReadableTrials(); len(trials) > 0 {
			return study.Earlier{Dir: dir, Trials: trials}
		}
	}
	return study.Earlier{}
}
