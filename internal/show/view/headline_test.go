package view

import (
	"strings"
	"testing"

	"loadcell/internal/judge/compare"
	"loadcell/internal/judge/compare/paired"
	"loadcell/internal/judge/verdict"
	"loadcell/internal/judge/verdict/tradeoff"
	"loadcell/internal/record"
)

func TestAHeadlineStatesWhatEachOutcomeIs(t *testing.T) {
	change := func(name string, ratio float64) tradeoff.Change {
		return tradeoff.Change{Metric: name, Ratio: record.Some(ratio), Factor: max(ratio, 1/ratio)}
	}
	memory, slow := change("peak_rss_mb", 0.75), change("wall_s", 2.1)
	for want, outcome := range map[string]verdict.Outcome{
		"B is better than A, most on peak memory (-25%)":                                  {Balance: tradeoff.Balance{Kind: paired.Better, Gain: memory}},
		"B is worse than A, most on wall time (+110%)":                                    {Balance: tradeoff.Balance{Kind: paired.Worse, Loss: slow}},
		"B has, against A, 25% less peak memory":                                          {Balance: tradeoff.Balance{Kind: tradeoff.Qualified, Gain: memory}},
		"B trades, against A: 25% less peak memory, but 30% more TTFT p95":                {Balance: tradeoff.Balance{Kind: tradeoff.Trade, Gain: memory, Loss: change("ttft_ms.p95", 1.3)}},
		"B trades, against A: 25% less peak memory, but probably 2.1 times the wall time": {Balance: tradeoff.Balance{Kind: tradeoff.Trade, Gain: memory, Loss: slow, LossIsProbable: true}},
		"B has no clear gain over A, and more failed requests":                            {Balance: tradeoff.Balance{Kind: paired.Inconclusive, Loss: tradeoff.Change{Metric: "error_rate"}}},
		"B differs from A in ways that prove nothing (other reply lengths)":               {Balance: tradeoff.Balance{Kind: paired.Inconclusive}, Withheld: verdict.OtherReplies},
		"B has no clear gain over A, and 9.0 times the TTFT median for turn 3":            {Balance: tradeoff.Balance{Kind: paired.Inconclusive, Loss: tradeoff.Change{Metric: "ttft_ms.p50", Of: "turn 3", Ratio: record.Some(9.0)}}},
		"B cannot be told from A":                                                         {Balance: tradeoff.Balance{Kind: paired.Inconclusive}},
	} {
		if got := describeOutcome(&record.Plan{}, &compare.Comparison{Variant: "B", Baseline: "A", Outcome: outcome}); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestManyComparisonsAreCountedAndTheLargestLossIsNamed(t *testing.T) {
	compared := func(variant, kind string, identical bool, gain, loss float64) *compare.Comparison {
		c := &compare.Comparison{Variant: variant, Baseline: "base", Outcome: verdict.Outcome{Balance: tradeoff.Balance{Kind: kind}}}
		c.Identical = record.Some(identical)
		if gain < 1 {
			c.Outcome.Gain = tradeoff.Change{Metric: "cpu_s", Ratio: record.Some(gain), Factor: 1 / gain}
		}
		if loss > 1 {
			c.Outcome.Loss = tradeoff.Change{Metric: "wall_s", Ratio: record.Some(loss), Factor: loss}
		}
		return c
	}
	a, b, same := compared("a", paired.Better, true, 0.5, 1), compared("b", paired.Better, true, 0.1, 1), compared("c", paired.Same, true, 1, 1)
	for want, comparisons := range map[string][]*compare.Comparison{
		"Of 3 comparisons with base: 2 better, 1 same; b is better than base, most on CPU time (-90%); the output is the same in all": {a, b, same},
		"Of 4 comparisons with base: 1 worse, 1 with a gain and a loss, 2 better; d is worse than base, most on wall time (+50%); the output differs in 1": {
			a, b, compared("d", paired.Worse, true, 1, 1.5), compared("e", tradeoff.Trade, false, 0.5, 1.1),
		},
	} {
		if got := strings.Join(sumUpComparisons(&record.Plan{}, comparisons), "; "); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
