package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"loadcell/internal/judge/compare"
	"loadcell/internal/judge/trend"
	"loadcell/internal/judge/verdict"
	"loadcell/internal/kit/escape"
	"loadcell/internal/kit/interrupt"
	"loadcell/internal/kit/setting"
	"loadcell/internal/measure/unmeasured"
	"loadcell/internal/plan"
	"loadcell/internal/show"
)

func newTrendCommand() *cobra.Command {
	options := trend.Options{SameWithin: compare.DefaultSameWithin, Now: time.Now(), Loads: plan.Loads, CheckSameLoad: plan.CheckSameLoad}
	var out, format string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "trend PATH...",
		Short: "Find when a history of runs got slower, and judge the newest",
		Example: `  loadcell trend runs/nightly
  loadcell trend runs/nightly --gate
  loadcell trend runs/nightly --gate 'ratio("tpot_ms.p50") <= 1.10'`,
		Args: leastArgs(1, "loadcell trend runs/nightly"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if format = strings.ToLower(format); asJSON {
				format = "json"
			}
			paths := takeGates(args, options.Gates)
			switch {
			case show.TrendFormats[format] == nil:
				return errors.New("--format must be text, markdown, html or json")
			case options.SameWithin <= 0:
				return errors.New("--same-within must be above 0%")
			case len(paths) == 0:
				return cmd.Args(cmd, paths)
			}
			t, err := interrupt.Read(cmd.Context(), func() (*trend.Trend, error) { return trend.Read(paths, options) })
			if err != nil {
				return err
			}
			stem, saveErr := show.SaveTrend(t, out, paths)
			if err := show.TrendFormats[format](cmd.OutOrStdout(), t); err != nil {
				return unmeasured.Storage(err)
			}
			if saveErr != nil {
				complain(cmd.ErrOrStderr(), saveErr.Error()+"; choose another folder with --out")
			} else {
				fmt.Fprintln(cmd.ErrOrStderr(), escape.Plain("Wrote "+stem+".html and "+stem+".md"))
			}
			return statusOf(cmd.Context(), t.Gates, saveErr != nil && out != "", t.Verdict.Value == verdict.Inconclusive)
		},
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringSliceVar(&options.Metrics, "metric", nil, "follow this metric, such as ttft_ms.p95; may be repeated (default: median TTFT and TPOT, and throughput)")
	cmd.Flags().StringArrayVar(&options.Gates, "gate", nil, "judge the newest run against the stable stretch before it: by the noise between runs, or by a `CONDITION`; may be repeated")
	cmd.Flags().Lookup("gate").NoOptDefVal = trend.NoWorse
	cmd.Flags().StringVar(&options.Since, "since", "", "start at this run, label or date, as in commit=1a2b3c4, to accept what changed before it")
	addFlags(cmd, setting.New("same-within", &options.SameWithin, "the least change that counts"))
	cmd.Flags().StringVar(&format, "format", "text", "what to print: text, markdown (for CI), html or json")
	cmd.Flags().StringVar(&out, "out", "", "the folder for trend.html and trend.md (default the folder of runs, if one is named, or else this one)")
	addJSONFlag(cmd, &asJSON)
	return cmd
}

// takeGates returns the paths. Since --gate may stand alone, a condition after it arrives among them, and is given back to it.
func takeGates(args, gates []string) (paths []string) {
	for _, arg := range args {
		_, err := os.Stat(arg)
		if alone := slices.Index(gates, trend.NoWorse); err != nil && alone >= 0 && strings.ContainsAny(arg, "<>=(") {
			gates[alone] = arg
		} else {
			paths = append(paths, arg)
		}
	}
	return paths
}
