package cli

import (
	"github.com/spf13/cobra"

	"loadcell/internal/experiment"
	"loadcell/internal/foreign"
)

func newImportCommand() *cobra.Command {
	var in foreign.Inputs
	var out string
	var how judging
	cmd := &cobra.Command{
		Use:   "import PATH",
		Short: "Turn another tool's results into a run",
		Long: `Turn another tool's results into a run. The format is recognised by content:

  - request records of the touchstone harness (JSON Lines with t_start and
    t_end), joined to the resource samples in --samples;
  - Apache Marvin's benchmark_X.csv, with the marks in poi_X.json beside it.`,
		Args: exactArgs(1, "loadcell import records.jsonl --samples samples.jsonl"),
		RunE: func(cmd *cobra.Command, args []string) error {
			in.Path = args[0]
			imported, err := foreign.Read(in)
			if err != nil {
				return err
			}
			dir, err := experiment.CreateRun(imported.Plan(), experiment.Options{Out: out, Version: version()})
			if err != nil {
				return err
			}
			if err := imported.Write(dir); err != nil {
				return experiment.StorageError(err)
			}
			return judge(cmd, dir, how)
		},
	}
	cmd.Flags().StringVar(&in.Samples, "samples", "", "a JSON Lines file of resource samples to join to the records")
	cmd.Flags().StringVar(&in.Marks, "marks", "", "Marvin's file of marks (default poi_X.json beside benchmark_X.csv)")
	addOutFlag(cmd, &out)
	addJSONFlag(cmd, &how.json)
	return cmd
}
