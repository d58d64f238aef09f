package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"loadcell/internal/kit/interrupt"
	"loadcell/internal/measure/runner"
	"loadcell/internal/plan"
	"loadcell/internal/record"
)

// sideNames are the variants of a comparison: the baseline, then the candidate.
var sideNames = [2]string{"A", "B"}

// ofOneServer are the flags that cannot serve two variants.
var ofOneServer = []string{"pid", "process", "container", "metrics-url", "metrics-from"}

func newCompareCommand() *cobra.Command {
	c := newCell(plan.NewWorkloadSettings(record.DefaultName))
	cmd := &cobra.Command{
		Use:   "compare A B",
		Short: "Find whether B beats A with the same output: two URLs, or two finished runs",
		Example: `  loadcell compare localhost:8000 localhost:8001 --duration 10s
  loadcell compare localhost:8000 localhost:8001 --gate 'identical()' --gate 'ratio("tpot_ms.p50") <= 1.05'
  loadcell compare runs/before runs/after`,
		Args: exactArgs(2, "loadcell compare localhost:8000 localhost:8001"),
		RunE: func(cmd *cobra.Command, args []string) error {
			experiment := record.Plan{Baseline: sideNames[0], Variants: []record.Variant{{Name: sideNames[0]}, {Name: sideNames[1]}}}
			if slices.ContainsFunc(args, isPath) {
				return c.compareRuns(cmd, experiment, args)
			}
			return c.compareURLs(cmd, experiment, args)
		},
	}
	c.leftOut = slices.Concat(ofOneServer, []string{"gpu-count", "cost-per-hour"})
	c.addTo(cmd, plan.ForRounds, plan.ForEarly, plan.ForVerdicts)
	c.flags.addDryRun(cmd)
	c.flags.fleet.addTo(cmd)
	return cmd
}

// isPath tells a run from a URL. A mistyped run in a folder that exists must not be taken for a host.
func isPath(arg string) bool {
	_, err := os.Stat(arg)
	folder := filepath.Dir(arg)
	_, folderErr := os.Stat(folder)
	return err == nil || (folder != "." && folderErr == nil)
}

func (c *cell) compareURLs(cmd *cobra.Command, experiment record.Plan, urls []string) error {
	w, err := interrupt.Read(cmd.Context(), c.workload.Resolve)
	if err != nil {
		return err
	}
	experiment.Workloads = []record.Workload{w}
	for i, url := range urls {
		if experiment.Variants[i], err = c.variant.Resolve(url); err != nil {
			return fmt.Errorf("%s: %w", sideNames[i], err)
		}
		experiment.Variants[i].Name = sideNames[i]
	}
	return measure(cmd, experiment, &c.flags)
}

func (c *cell) compareRuns(cmd *cobra.Command, experiment record.Plan, paths []string) error {
	baseline, baselineErr := record.Open(paths[0])
	candidate, candidateErr := record.Open(paths[1])
	var misplaced error
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if !slices.Contains([]string{"out", "json", "label", "gate", "slo", "same-within", "keep-disturbed"}, flag.Name) {
			misplaced = errors.New("--" + flag.Name + " is for comparing two URLs; finished runs have had their load")
		}
	})
	if err := cmp.Or(baselineErr, candidateErr, misplaced); err != nil {
		return err
	}
	w, err := c.workload.Resolve()
	if err != nil {
		return err
	}
	experiment.Workloads = baseline.Run.Experiment.Workloads
	if err := c.flags.applyTo(cmd, &experiment); err != nil {
		return err
	}
	experiment.Rounds = 0
	dir, err := runner.Combine(experiment, [2]*record.Dir{baseline, candidate}, w.SLO, runner.Options{Out: c.flags.out, Version: version(), Labels: c.flags.labels})
	if err != nil {
		return err
	}
	return judge(cmd, dir, judging{json: c.flags.json})
}
