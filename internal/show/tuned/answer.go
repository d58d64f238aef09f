package tuned

import (
	"fmt"
	"slices"
	"strings"

	"loadcell/internal/judge/compare"
	"loadcell/internal/judge/compare/paired"
	"loadcell/internal/judge/metric"
	"loadcell/internal/judge/summary"
	"loadcell/internal/judge/tuning"
	"loadcell/internal/judge/verdict"
	"loadcell/internal/judge/verdict/tradeoff"
	"loadcell/internal/record"
	"loadcell/internal/show/sheet"
	"loadcell/internal/show/standings"
)

// Answer says which setting to run, and what that gains. The function words a loss.
func Answer(s *summary.Summary, describeChange func(tradeoff.Change) string) string {
	t, noun := s.Tuning, nounOf(s.Plan())
	c := t.Confirmed
	challenger := describeSetting(t, c.Setting)
	kept := "Nothing beat your baseline"
	if s.Verdict.Value == verdict.Inconclusive {
		kept = "No gain over your baseline is confirmed"
	}
	switch best := t.BestVariant.Value; {
	case !t.Ended && len(t.Leaders) > 0:
		return "So far " + describeSetting(t, t.Leaders[0].Setting) + " leads, unconfirmed"
	case best == "":
		return "No setting can be recommended"
	case best == t.Baseline && c.Withheld != "":
		return kept + fmt.Sprintf(": %s had %s, but %s", challenger, describeRatio(c, noun), c.Withheld)
	case best == t.Baseline && len(t.Rejected) > 0 && t.Rejected[len(t.Rejected)-1].Variant == c.Variant.Value:
		return kept + ": every challenger was ruled out"
	case best == t.Baseline && c.Ratio.Known:
		return kept + fmt.Sprintf(": the best challenger, %s, had %s%s", challenger, describeRatio(c, noun), describeRoundsNeeded(c))
	case best == t.Baseline:
		return kept
	case c.Verdict == paired.Better:
		return fmt.Sprintf("%s beats your baseline, with %s: %s against %s%s", challenger, describeRatio(c, noun),
			standings.WithUnit(t.Metric, c.VariantValue), standings.WithUnit(t.Metric, c.BaselineValue), describeLoss(s, describeChange))
	}
	fault, _, _ := strings.Cut(t.BaselineFault, ": ")
	text := fmt.Sprintf("Your baseline %s. The best setting that is sound is %s", fault, describeSetting(t, t.Best))
	switch {
	case t.BestVariant != c.Variant:
		return text
	case c.Ratio.Known:
		return text + ", with " + describeRatio(c, noun) + describeLoss(s, describeChange)
	}
	return text + ", whose " + noun + " is " + standings.WithUnit(t.Metric, c.VariantValue)
}

func describeSetting(t *tuning.Tuning, values map[string]string) string {
	if len(values) == 0 {
		return t.Baseline
	}
	var words []string
	for _, axis := range t.Axes {
		words = append(words, axis.Name+"="+values[axis.Name])
	}
	return strings.Join(words, " ")
}

func describeRatio(c tuning.Confirmed, noun string) string {
	evidence := "in " + sheet.Plural(c.Rounds, "fresh round")
	if c.Low.Known {
		evidence = fmt.Sprintf("%.2f to %.2f, %s", c.Low.Value, c.High.Value, evidence)
	}
	if !c.Ratio.Known {
		return "a change in " + noun
	}
	return fmt.Sprintf("%.2f times its %s (%s)", c.Ratio.Value, noun, evidence)
}

func describeRoundsNeeded(c tuning.Confirmed) string {
	const worthRunning = 30
	if c.RoundsNeeded.Or(worthRunning) >= worthRunning {
		return ""
	}
	return fmt.Sprintf("; about %d rounds may tell them apart", c.RoundsNeeded.Value)
}

// describeLoss states what the winner gives up elsewhere, if anything.
func describeLoss(s *summary.Summary, describeChange func(tradeoff.Change) string) string {
	i := slices.IndexFunc(s.Comparisons, func(c *compare.Comparison) bool {
		return c.Outcome.Loss.Metric != "" && c.Outcome.Loss.Metric != s.Tuning.Metric
	})
	switch {
	case i < 0:
		return ""
	case s.Comparisons[i].Outcome.LossIsProbable:
		return ". It probably has " + describeChange(s.Comparisons[i].Outcome.Loss)
	}
	return ". It has " + describeChange(s.Comparisons[i].Outcome.Loss)
}

// nounOf names what is tuned; an expression, as it was written.
func nounOf(plan *record.Plan) string {
	name := plan.Tune.Metric()
	if f, isDerived := (metric.Catalogue{Derived: plan.Derive}).Formula(name); isDerived && name == tuning.Objective {
		return f.Expr
	}
	return metric.Of(name).Noun()
}
