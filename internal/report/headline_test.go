package report

import (
	"strings"
	"testing"

	"loadcell/internal/analysis"
	"loadcell/internal/paired"
	"loadcell/internal/record"
)

func TestManyComparisonsAreCountedAndTheLargestLossIsNamed(t *testing.T) {
	compared := func(variant string, identical bool, ratios ...float64) *analysis.Comparison {
		c := &analysis.Comparison{Variant: variant, Baseline: "base", Metrics: map[string]*analysis.MetricRatio{}}
		c.Identical, c.Order = record.Some(identical), []string{"wall_s", "cpu_s"}
		for i, name := range c.Order {
			verdict := paired.Same
			if ratios[i] < 1 {
				verdict = paired.Better
			} else if ratios[i] > 1 {
				verdict = paired.Worse
			}
			c.Metrics[name] = &analysis.MetricRatio{Result: paired.Result{Ratio: record.Some(ratios[i]), Verdict: verdict}}
		}
		return c
	}
	a, b, same := compared("a", true, 0.5, 1), compared("b", true, 0.9, 0.1), compared("c", true, 1, 1)
	for want, comparisons := range map[string][]*analysis.Comparison{
		"Of 3 comparisons with base: 2 better, 1 same; b is better than base, most on CPU time (-90%); the output is the same in all": {a, b, same},
		"Of 4 comparisons with base: 2 better, 1 worse, 1 mixed; d is worse than base, most on wall time (+50%); the output differs in 1": {
			a, b, compared("d", true, 1.5, 1.2), compared("e", false, 0.5, 1.1),
		},
	} {
		if got := strings.Join(sumUpComparisons(&record.Plan{}, comparisons), "; "); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
