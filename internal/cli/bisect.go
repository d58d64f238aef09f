package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"loadcell/internal/judge/summary"
	"loadcell/internal/kit/interrupt"
	"loadcell/internal/plan"
	"loadcell/internal/plan/planfile"
	"loadcell/internal/record"
	"loadcell/internal/study/bisect"
)

func newBisectCommand() *cobra.Command {
	var flags runFlags
	var ends bisect.Ends
	cmd := &cobra.Command{
		Use:   "bisect FILE",
		Short: "Find the commit that made an experiment's gates fail",
		Example: `  loadcell bisect experiment.yaml --repo ../engine --good v1.2.0 --bad HEAD --out runs/slow
  loadcell bisect experiment.yaml --out runs/slow --resume`,
		Args: exactArgs(1, "loadcell bisect experiment.yaml --repo . --good v1.2.0 --bad HEAD"),
		RunE: func(cmd *cobra.Command, args []string) error {
			experiment, err := interrupt.Read(cmd.Context(), func() (record.Plan, error) {
				return planfile.LoadFor(record.BisectCommand, args[0], bisect.Placeholders...)
			})
			if err != nil {
				return err
			}
			if err := flags.applyTo(cmd, &experiment); err != nil {
				return err
			}
			if err := bisect.Check(&experiment); err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			return runAndJudge(cmd, &experiment, flags.json, func(ctx context.Context, progress io.Writer) (*record.Dir, error) {
				saveStep := func(step *record.Dir, s *summary.Summary) error { return save(ctx, cmd, step, ofRun(step, s)) }
				return bisect.Run(ctx, experiment, bisect.Options{Options: flags.options(cmd, progress), Ends: ends, Save: saveStep})
			})
		},
	}
	cmd.Flags().StringVar(&ends.Repo, "repo", "", "the git repository whose commits become {checkout}; it is only read (default the current one)")
	cmd.Flags().StringVar(&ends.Good, "good", "", "a commit that passes the gates")
	cmd.Flags().StringVar(&ends.Bad, "bad", "", "a later commit that fails one")
	cmd.Flags().BoolVar(&flags.resume, "resume", false, "go on with the bisection in --out (default: this experiment's latest under runs/)")
	endGroup(cmd, "Run")
	flags.addGates(cmd)
	flags.addTo(cmd, plan.ForRounds, plan.ForVerdicts)
	return cmd
}
