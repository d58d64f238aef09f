package cli

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/spf13/cobra"

	"loadcell/internal/kit/interrupt"
	"loadcell/internal/kit/setting"
	"loadcell/internal/plan"
	"loadcell/internal/record"
)

func newSweepCommand() *cobra.Command {
	c := newCell(plan.NewSweepSettings(record.DefaultName))
	var prices priceFlags
	cmd := &cobra.Command{
		Use:   "sweep URL...",
		Short: "Draw throughput against each user's speed over many loads, and say which server to run",
		Long: `Draw throughput against each user's speed over many loads, and say which
server to run. Each URL is a variant, called A, B and so on, or as in NAME=URL.
The replicas of one variant are joined by commas.`,
		Example: `  loadcell sweep localhost:8000
  loadcell sweep localhost:8000 --rate 2,5,10 --slo 'ttft<=500ms' --gpu-count 2 --cost-per-hour 5
  loadcell sweep old=localhost:8000 new=localhost:8001 --concurrency 1,4,16 --min-user-tps 40`,
		Args: urlArgs("loadcell sweep localhost:8000"),
		RunE: func(cmd *cobra.Command, args []string) error {
			w, err := interrupt.Read(cmd.Context(), c.workload.Resolve)
			if err != nil {
				return err
			}
			variants, err := c.variantsAt(args)
			if err != nil {
				return err
			}
			if err := prices.applyTo(variants); err != nil {
				return err
			}
			return measure(cmd, record.Plan{Baseline: variants[0].Name, Variants: variants, Workloads: []record.Workload{w}}, &c.flags)
		},
	}
	c.leftOut = []string{"gpu-count", "cost-per-hour"}
	prices.addTo(cmd)
	c.addTo(cmd, plan.ForRounds, plan.ForVerdicts)
	cmd.Flags().BoolVar(&c.flags.resume, "resume", false, "go on with the sweep in --out (default: this sweep's latest under runs/)")
	c.flags.addDryRun(cmd)
	c.flags.fleet.addTo(cmd)
	return cmd
}

// leastSpeedSetting is a sweep's --min-user-tps, for curves that have been measured already.
func leastSpeedSetting(into *float64) setting.List {
	s := plan.NewSweepSettings("").Sweep.Find("min-user-tps")
	s.Value = setting.New(s.Name, into, "").Value
	return setting.List{s}
}

var namedURL = regexp.MustCompile(`^([\pL\pN_][\pL\pN_.+-]*)=(.*)$`)

// variantsAt makes a variant of each argument.
func (c *cell) variantsAt(args []string) (variants []record.Variant, err error) {
	for _, flag := range ofOneServer {
		if len(args) > 1 && c.variant.Given(flag) {
			return nil, fmt.Errorf("--%s names one server, and there are %d; give each its own in an experiment file", flag, len(args))
		}
	}
	for i, url := range args {
		name := fmt.Sprint(i + 1)
		switch parts := namedURL.FindStringSubmatch(url); {
		case parts != nil:
			name, url = parts[1], parts[2]
		case len(args) == 1:
			name = record.DefaultName
		case i <= 'Z'-'A':
			name = string(rune('A' + i))
		}
		if slices.ContainsFunc(variants, func(v record.Variant) bool { return v.Name == name }) {
			return nil, fmt.Errorf("two variants are called %s; name each, as in NAME=URL", name)
		}
		v, err := c.variant.Resolve(url)
		if err != nil {
			return nil, err
		}
		v.Name = name
		variants = append(variants, v)
	}
	return variants, nil
}
