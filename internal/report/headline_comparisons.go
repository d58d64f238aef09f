package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"loadcell/internal/analysis"
	"loadcell/internal/paired"
	"loadcell/internal/record"
)

// mixed is the outcome of a comparison with metrics that are better and others that are worse.
const mixed = "mixed"

func comparisonAnswers(s *analysis.Summary) (answers []string) {
	plan := s.Plan()
	if plan.HasReferences() && len(s.Comparisons) > 0 {
		return []string{fmt.Sprintf("%d of %s gave the same bytes as the reference", countIdentical(s.Comparisons, true), plural(len(s.Comparisons), "trial"))}
	}
	comparisons := slices.DeleteFunc(slices.Clone(s.Comparisons), func(c *analysis.Comparison) bool {
		return plan.Workload(c.Workload).Search != nil || len(c.Order) == 0
	})
	if len(comparisons) > mostInHeadline {
		return sumUpComparisons(plan, comparisons)
	}
	for _, c := range comparisons {
		answer := describeOutcome(plan, c)
		switch c.Identical {
		case record.Some(true):
			answer += ", with the same output"
		case record.Some(false):
			answer += ", and its output differs"
		}
		answers = append(answers, answer)
	}
	return answers
}

// sumUpComparisons counts the outcomes, and tells of the largest loss, or else the largest gain.
func sumUpComparisons(plan *record.Plan, comparisons []*analysis.Comparison) []string {
	counts := map[string]int{}
	for _, c := range comparisons {
		counts[outcomeOf(c)]++
	}
	var tally []string
	for _, outcome := range []string{paired.Better, paired.Worse, mixed, paired.Same, paired.Inconclusive} {
		if n := counts[outcome]; n > 0 {
			tally = append(tally, whole(n)+" "+outcome)
		}
	}
	answers := []string{fmt.Sprintf("Of %s with %s: %s", plural(len(comparisons), "comparison"), comparisons[0].Baseline, strings.Join(tally, ", "))}
	for _, verdict := range []string{paired.Worse, paired.Better} {
		size := func(c *analysis.Comparison) float64 {
			_, size := largestChange(c, verdict)
			return size
		}
		if c := slices.MaxFunc(comparisons, func(a, b *analysis.Comparison) int { return cmp.Compare(size(a), size(b)) }); size(c) > 0 {
			answers = append(answers, describeOutcome(plan, c))
			break
		}
	}
	if differing := countIdentical(comparisons, false); differing > 0 {
		answers = append(answers, "the output differs in "+whole(differing))
	} else if countIdentical(comparisons, true) == len(comparisons) {
		answers = append(answers, "the output is the same in all")
	}
	return answers
}

func countIdentical(comparisons []*analysis.Comparison, identical bool) (n int) {
	for _, c := range comparisons {
		if c.Identical == record.Some(identical) {
			n++
		}
	}
	return n
}

// largestChange returns the metric with that verdict that changed by the largest factor, or "" and 0 if none has it.
func largestChange(c *analysis.Comparison, verdict string) (metric string, factor float64) {
	for _, name := range c.Order {
		m := c.Metrics[name]
		// A ratio that is missing, or below zero, still counts as a change.
		if change := max(m.Ratio.Value, 1/m.Ratio.Or(1), 1); m.Verdict == verdict && change > factor {
			metric, factor = name, change
		}
	}
	return metric, factor
}

// outcomeOf gives one verdict for all of a comparison's metrics.
func outcomeOf(c *analysis.Comparison) string {
	has := func(verdict string) bool {
		return slices.ContainsFunc(c.Order, func(name string) bool { return c.Metrics[name].Verdict == verdict })
	}
	switch {
	case has(paired.Better) && has(paired.Worse):
		return mixed
	case has(paired.Better):
		return paired.Better
	case has(paired.Worse):
		return paired.Worse
	case has(paired.Inconclusive):
		return paired.Inconclusive
	}
	return paired.Same
}

// describeOutcome names the largest change in each direction.
func describeOutcome(plan *record.Plan, c *analysis.Comparison) string {
	on := func(verdict string) string {
		name, _ := largestChange(c, verdict)
		label, _, _ := strings.Cut(metricLabel(name), ",")
		if m := c.Metrics[name]; m.Ratio.Known {
			return fmt.Sprintf("on %s (%+.0f%%)", label, (m.Ratio.Value-1)*100)
		}
		return "on " + label
	}
	text := "cannot be told from " + c.Baseline
	switch outcome := outcomeOf(c); outcome {
	case mixed:
		text = "is better than " + c.Baseline + " " + on(paired.Better) + " but worse " + on(paired.Worse)
	case paired.Better, paired.Worse:
		text = "is " + outcome + " than " + c.Baseline + ", most " + on(outcome)
	case paired.Same:
		text = "is the same as " + c.Baseline
	}
	_, under := subjectOf(plan, c.Variant, plan.Workload(c.Workload))
	return c.Variant + " " + text + under
}
