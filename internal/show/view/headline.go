package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"loadcell/internal/judge/compare"
	"loadcell/internal/judge/compare/paired"
	"loadcell/internal/judge/metric"
	"loadcell/internal/judge/score"
	"loadcell/internal/judge/summary"
	"loadcell/internal/judge/verdict"
	"loadcell/internal/judge/verdict/tradeoff"
	"loadcell/internal/kit/lists"
	"loadcell/internal/record"
	"loadcell/internal/show/describe"
	"loadcell/internal/show/outputs"
	"loadcell/internal/show/searches"
	"loadcell/internal/show/sheet"
	"loadcell/internal/show/standings"
	"loadcell/internal/show/tuned"
)

// mostInHeadline is how many answers of a kind a headline gives one by one. More are summed up.
const mostInHeadline = 2

// headline gives a run's answer in a sentence or two.
func headline(s *summary.Summary) string {
	var parts []string
	findings := [][]string{{describeMissedSLO(s)}, capacityAnswers(s), comparisonAnswers(s), trialAnswers(s)}
	if len(s.Rankings) > 0 {
		findings = [][]string{{standings.Answer(s, describeChange)}}
	}
	if s.Tuning != nil {
		findings = [][]string{{tuned.Answer(s, describeChange)}}
	}
	for _, answers := range append([][]string{{describeProblem(s)}}, findings...) {
		if part := strings.Join(answers, "; "); part != "" {
			parts = append(parts, part)
		}
	}
	if s.Switching != nil && s.Switching.Worst != nil {
		parts = append(parts, fmt.Sprintf("Switching configuration by workload gains at most %.1f%%", s.Switching.Worst.Gap*100))
	}
	if len(parts) == 0 && len(s.Curves) > 0 {
		return ""
	}
	if len(parts) == 0 {
		parts = append(parts, sheet.Plural(len(s.Trials), "trial")+" ran, in "+sheet.Plural(len(s.Cells), "cell"))
	}
	return sheet.JoinKnown(". ", append(parts, describe.Choice(s))...) + "."
}

// describeProblem says first what makes the rest less than an answer.
func describeProblem(s *summary.Summary) string {
	brief := func(reason string) string {
		reason, _, _ = strings.Cut(reason, "\n")
		reason, _, _ = strings.Cut(reason, "; ")
		return strings.TrimRight(reason, ".")
	}
	gate := func(outcome verdict.Verdict) int {
		return slices.IndexFunc(s.Gates, func(g verdict.Gate) bool { return g.Verdict == outcome })
	}
	switch {
	case gate(verdict.Fail) >= 0:
		return "The gate " + s.Gates[gate(verdict.Fail)].Name + " failed"
	case len(s.Rankings) > 0 && slices.ContainsFunc(s.Cells, func(c *compare.Cell) bool { return c.Failure != "" }):
		return "Could not measure every cell"
	case len(s.Unmeasured) > 0:
		return "Could not measure: " + brief(s.Unmeasured[0])
	case len(s.Inconclusive) > 0:
		return "Inconclusive: " + brief(s.Inconclusive[0])
	case gate(verdict.Inconclusive) >= 0:
		return "The gate " + s.Gates[gate(verdict.Inconclusive)].Name + " is inconclusive"
	}
	return ""
}

// describeMissedSLO names the cells of an experiment that missed their SLO, which only a gate would make a failure.
func describeMissedSLO(s *summary.Summary) string {
	missed := lists.Where(s.Cells, (*compare.Cell).MissedSLO)
	if len(missed) > mostInHeadline {
		return fmt.Sprintf("The SLO was missed in %d of %s", len(missed), sheet.Plural(len(s.Cells), "cell"))
	}
	var answers []string
	for _, c := range missed {
		subject, under := describe.Subject(s.Plan(), c.Variant, s.Plan().Workload(c.Workload))
		answers = append(answers, fmt.Sprintf("%s missed the SLO%s (%s of all requests met it)", subject, under, sheet.Percent(c.Metric(metric.PassRate).Value)))
	}
	return strings.Join(answers, "; ")
}

func capacityAnswers(s *summary.Summary) (answers []string) {
	plan := s.Plan()
	held := func(c *compare.Cell) float64 { return frontierOf(s, c).Lower.Value }
	cells := lists.Where(s.Cells, func(c *compare.Cell) bool { return frontierOf(s, c) != nil && frontierOf(s, c).Bracketed })
	if len(cells) > mostInHeadline {
		slices.SortStableFunc(cells, func(a, b *compare.Cell) int {
			return cmp.Or(cmp.Compare(a.Frontier.Unit, b.Frontier.Unit), cmp.Compare(held(a), held(b)))
		})
		end := func(c *compare.Cell) string {
			return searches.Load(c.Frontier.Unit, held(c)) + " (" + describe.CellTitle(plan, c.Variant, c.Workload) + ")"
		}
		return []string{fmt.Sprintf("Inside the SLO, %s sustain from %s to %s", sheet.Plural(len(cells), "cell"), end(cells[0]), end(cells[len(cells)-1]))}
	}
	for _, c := range cells {
		subject, under := describe.Subject(plan, c.Variant, plan.Workload(c.Workload))
		if c.Frontier.Users != nil {
			answers = append(answers, subject+" "+searches.Holds(c, under))
			continue
		}
		answers = append(answers, fmt.Sprintf("%s sustains %s requests/s inside the SLO%s%s", subject, sheet.Rate(held(c)), under, sheet.AtCost(c.Metric(metric.CostOfMillion))))
	}
	return answers
}

func trialAnswers(s *summary.Summary) (answers []string) {
	plan := s.Plan()
	if plan.HasRounds() {
		return nil
	}
	var sent, passed int
	for _, t := range lists.Where(s.Trials, func(t *score.Trial) bool { return t.Role == record.RoleMeasure }) {
		if answer := kindOf(t.Record.Kind).answer(plan, t); answer != "" {
			answers = append(answers, answer)
		}
		sent += t.CohortN
		passed += t.PassN
	}
	if len(answers) > mostInHeadline && slices.ContainsFunc(s.Trials, func(t *score.Trial) bool { return t.OwnFiguresOf != "" }) {
		return []string{sheet.Plural(len(s.Trials), "result") + " were imported, with figures that are the tool's own"}
	}
	if len(answers) > mostInHeadline && sent > 0 {
		return []string{fmt.Sprintf("%s of %s met the SLO, over all measured trials", sheet.Percent(float64(passed)/float64(sent)), sheet.Plural(sent, "request"))}
	}
	return answers
}

func comparisonAnswers(s *summary.Summary) (answers []string) {
	plan := s.Plan()
	if plan.HasReferences() && len(s.Comparisons) > 0 {
		return []string{fmt.Sprintf("%d of %s gave the same bytes as the reference", countIdentical(s.Comparisons, true), sheet.Plural(len(s.Comparisons), "trial"))}
	}
	comparisons := lists.Where(s.Comparisons, func(c *compare.Comparison) bool {
		return !new(plan.Workload(c.Workload)).ChoosesLoad() && len(c.Order) > 0
	})
	if len(comparisons) > mostInHeadline {
		return sumUpComparisons(plan, comparisons)
	}
	for _, c := range comparisons {
		answer := describeOutcome(plan, c) + outputs.Clause(c)
		if own, base := costOf(s, c.Variant, c.Workload), costOf(s, c.Baseline, c.Workload); own.Known && base.Known {
			answer += sheet.AtCost(own) + " against " + sheet.Figure(base.Value)
		}
		answers = append(answers, answer)
	}
	return answers
}

func costOf(s *summary.Summary, variant, workload string) record.Number {
	if i := slices.IndexFunc(s.Cells, func(c *compare.Cell) bool { return c.Variant == variant && c.Workload == workload }); i >= 0 {
		return s.Cells[i].Metric(metric.CostOfMillion)
	}
	return record.Number{}
}

// tallied are the outcomes as a headline counts them, losses first.
var tallied = []struct{ kind, words string }{
	{paired.Worse, "worse"}, {tradeoff.Trade, "with a gain and a loss"}, {tradeoff.Qualified, "with a gain here but not everywhere"},
	{paired.Better, "better"}, {paired.Same, "same"}, {paired.Inconclusive, "inconclusive"},
}

// sumUpComparisons counts the outcomes, and tells of the largest loss, or else the largest gain.
func sumUpComparisons(plan *record.Plan, comparisons []*compare.Comparison) []string {
	counts := map[string]int{}
	for _, c := range comparisons {
		counts[c.Outcome.Kind]++
	}
	var tally []string
	for _, outcome := range tallied {
		if n := counts[outcome.kind]; n > 0 {
			tally = append(tally, sheet.Whole(n)+" "+outcome.words)
		}
	}
	answers := []string{fmt.Sprintf("Of %s with %s: %s", sheet.Plural(len(comparisons), "comparison"), comparisons[0].Baseline, strings.Join(tally, ", "))}
	telling := slices.MaxFunc(comparisons, func(a, b *compare.Comparison) int {
		return cmp.Or(cmp.Compare(a.Outcome.Loss.Factor, b.Outcome.Loss.Factor), cmp.Compare(a.Outcome.Gain.Factor, b.Outcome.Gain.Factor))
	})
	if o := telling.Outcome; o.Loss.Factor+o.Gain.Factor > 0 {
		answers = append(answers, describeOutcome(plan, telling))
	}
	if differing := countIdentical(comparisons, false); differing > 0 {
		answers = append(answers, "the output differs in "+sheet.Whole(differing))
	} else if countIdentical(comparisons, true) == len(comparisons) {
		answers = append(answers, "the output is the same in all")
	}
	return answers
}

func countIdentical(comparisons []*compare.Comparison, identical bool) int {
	return len(lists.Where(comparisons, func(c *compare.Comparison) bool { return c.SameOutput() == record.Some(identical) }))
}

// describeOutcome names the largest change in each direction. Only a plain gain is called better.
func describeOutcome(plan *record.Plan, c *compare.Comparison) string {
	o := c.Outcome
	loss := describeChange(o.Loss)
	if o.LossIsProbable {
		loss = "probably " + loss
	}
	var text string
	switch o.Kind {
	case paired.Better:
		text = "is better than " + c.Baseline + ", most " + describeWhere(o.Gain)
	case paired.Worse:
		text = "is worse than " + c.Baseline + ", most " + describeWhere(o.Loss)
	case paired.Same:
		text = "is the same as " + c.Baseline
	case tradeoff.Qualified:
		text = "has, against " + c.Baseline + ", " + describeChange(o.Gain)
	case tradeoff.Trade:
		text = "trades, against " + c.Baseline + ": " + describeChange(o.Gain) + ", but " + loss
	case paired.Inconclusive:
		text = "cannot be told from " + c.Baseline
		if o.Loss.Metric != "" {
			text = "has no clear gain over " + c.Baseline + ", and " + loss
		} else if o.Withheld != "" {
			text = "differs from " + c.Baseline + " in ways that prove nothing (" + o.Withheld.Words() + ")"
		}
	}
	_, under := describe.Subject(plan, c.Variant, plan.Workload(c.Workload))
	return c.Variant + under + " " + text
}

func nounOf(change tradeoff.Change) string {
	return sheet.JoinKnown(" for ", metric.Of(change.Metric).Noun(), change.Of)
}

// describeWhere reads as "on TPOT median (-19%)".
func describeWhere(change tradeoff.Change) string {
	text := "on " + nounOf(change)
	if change.Ratio.Known {
		text += fmt.Sprintf(" (%+.0f%%)", (change.Ratio.Value-1)*100)
	}
	return text
}

// describeChange reads as "25% less peak memory", or "2.1 times the wall time".
func describeChange(change tradeoff.Change) string {
	noun := nounOf(change)
	ratio := change.Ratio.Value
	switch {
	case change.Metric == metric.ErrorRate && !change.Ratio.Known:
		return "more failed requests"
	case !change.Ratio.Known:
		return "a change in " + noun
	case ratio >= 1.95:
		return fmt.Sprintf("%.1f times the %s", ratio, noun)
	case ratio > 1:
		return fmt.Sprintf("%.0f%% more %s", (ratio-1)*100, noun)
	}
	return fmt.Sprintf("%.0f%% less %s", (1-ratio)*100, noun)
}
