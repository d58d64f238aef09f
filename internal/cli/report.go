package cli

import (
	"github.com/spf13/cobra"

	"loadcell/internal/experiment"
	"loadcell/internal/record"
)

func newReportCommand() *cobra.Command {
	var how judging
	cmd := &cobra.Command{
		Use:   "report RUN",
		Short: "Derive a run's figures again from its records",
		Example: `  loadcell report runs/20260101-120000
  loadcell report runs/20260101-120000 --slo 'ttft<=300ms'`,
		Args: exactArgs(1, "loadcell report runs/20260101-120000"),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := record.Open(args[0])
			if err != nil {
				return err
			}
			return judge(cmd, dir, how)
		},
	}
	experiment.TextVar(cmd.Flags(), &how.options.SLO, "slo", "limits", "judge by these latency targets in place of the run's own")
	addJSONFlag(cmd, &how.json)
	return cmd
}
