package cli

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"

	"loadcell/internal/kit/interrupt"
	"loadcell/internal/kit/setting"
	"loadcell/internal/plan"
	"loadcell/internal/record"
)

func newBenchCommand() *cobra.Command {
	return withVLLMAliases(newCellCommand(plan.NewWorkloadSettings(record.DefaultName), &cobra.Command{
		Use:   "bench URL...",
		Short: "Measure a server's latency and throughput under one load",
		Long: `Measure a server's latency and throughput under one load. Several URLs
take turns, as the replicas of one service.

The common flags of vllm bench serve work too, such as --base-url,
--request-rate, --num-prompts, --max-concurrency and --goodput.`,
		Example: `  loadcell bench localhost:8000
  loadcell bench localhost:8000 --rate 5 --input-tokens 2000 --output-tokens 200
  loadcell bench localhost:8000 --concurrency 16 --slo 'ttft<=500ms,tpot<=30ms'`,
		Args: urlArgs("loadcell bench localhost:8000"),
	}))
}

// cell has the settings of one variant under one workload.
type cell struct {
	workload *plan.WorkloadSettings
	variant  *plan.VariantSettings
	flags    runFlags
	// leftOut names the settings that get no flag.
	leftOut []string
}

func newCell(workload *plan.WorkloadSettings) *cell {
	return &cell{workload: workload, variant: plan.NewVariantSettings(record.DefaultName, plan.ForAll)}
}

// addTo adds the cell's flags, and the plan's of those scopes.
func (c *cell) addTo(cmd *cobra.Command, scopes ...string) {
	own := c.workload.Fixed
	switch {
	case c.workload.Capacity:
		own = c.workload.Search
	case c.workload.Sweep != nil:
		own = c.workload.Sweep
	}
	all := slices.Concat(own, c.workload.Common, c.variant.List)
	addFlags(cmd, slices.DeleteFunc(all, func(s *setting.Setting) bool { return slices.Contains(c.leftOut, s.Name) })...)
	c.flags.addGates(cmd)
	c.flags.addTo(cmd, scopes...)
}

// resolve returns the plan of the cell at those URLs.
func (c *cell) resolve(urls []string) (record.Plan, error) {
	w, workloadErr := c.workload.Resolve()
	v, variantErr := c.variant.Resolve(urls...)
	return record.Plan{Variants: []record.Variant{v}, Workloads: []record.Workload{w}}, cmp.Or(workloadErr, variantErr)
}

// newCellCommand completes a command that puts one URL under one workload.
func newCellCommand(workload *plan.WorkloadSettings, cmd *cobra.Command) *cobra.Command {
	c := newCell(workload)
	cmd.RunE = func(cmd *cobra.Command, urls []string) error {
		experiment, err := interrupt.Read(cmd.Context(), func() (record.Plan, error) { return c.resolve(urls) })
		if err != nil {
			return err
		}
		return measure(cmd, experiment, &c.flags)
	}
	c.addTo(cmd, plan.ForVerdicts)
	c.flags.addDryRun(cmd)
	if !workload.Capacity {
		c.flags.shard.addTo(cmd)
	}
	c.flags.fleet.addTo(cmd)
	return cmd
}
