package cli

import (
	"time"

	"github.com/spf13/cobra"

	"loadcell/internal/experiment"
	"loadcell/internal/record"
	"loadcell/internal/sim"
)

func newDemoCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Try loadcell on a built-in simulated engine",
		Args:  exactArgs(0, "loadcell demo"),
		RunE: func(cmd *cobra.Command, _ []string) error {
			engine, err := sim.Start(sim.DefaultConfig(), "127.0.0.1:0")
			if err != nil {
				return &experiment.UnmeasuredError{Err: err}
			}
			defer engine.Close()
			return measure(cmd, demoPlan(engine.URL), &flags)
		},
	}
	flags.addTo(cmd)
	return cmd
}

func demoPlan(url string) record.Plan {
	return record.Plan{
		Simulated: true,
		Variants:  []record.Variant{{Name: record.DefaultName, URL: url, API: "chat"}},
		Workloads: []record.Workload{{
			Name: record.DefaultName, Rate: 15, Arrival: record.Poisson, Seed: 1,
			Warmup: record.Duration(2 * time.Second), Duration: record.Duration(8 * time.Second), Timeout: record.Duration(time.Minute),
			Shape: record.Shape{InputTokens: record.FixedLength(512), OutputTokens: record.FixedLength(128)},
		}},
	}
}
