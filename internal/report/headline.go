package report

import (
	"fmt"
	"slices"
	"strings"

	"loadcell/internal/analysis"
	"loadcell/internal/paired"
	"loadcell/internal/record"
)

// mostInHeadline is how many cells a headline tells of.
const mostInHeadline = 4

// Headline gives a run's answer in a sentence or two.
func Headline(s *analysis.Summary) string {
	var parts []string
	if problem := describeProblem(s); problem != "" {
		parts = append(parts, problem)
	}
	for _, answers := range [][]string{capacityAnswers(s), comparisonAnswers(s), trialAnswers(s)} {
		if len(answers) > mostInHeadline {
			answers = append(answers[:mostInHeadline], fmt.Sprintf("and %d more below", len(answers)-mostInHeadline))
		}
		if len(answers) > 0 {
			parts = append(parts, strings.Join(answers, "; "))
		}
	}
	if s.Switching != nil && s.Switching.Worst != nil {
		parts = append(parts, fmt.Sprintf("Switching configuration by workload gains at most %.1f%%", s.Switching.Worst.Gap*100))
	}
	if len(parts) == 0 {
		parts = append(parts, plural(len(s.Trials), "trial")+" ran, in "+plural(len(s.Cells), "cell"))
	}
	return strings.Join(parts, ". ") + "."
}

// describeProblem says first what makes the rest less than an answer.
func describeProblem(s *analysis.Summary) string {
	brief := func(reason string) string {
		reason, _, _ = strings.Cut(reason, "\n")
		reason, _, _ = strings.Cut(reason, "; ")
		return strings.TrimRight(reason, ".")
	}
	gate := func(verdict analysis.Verdict) int {
		return slices.IndexFunc(s.Gates, func(g analysis.Gate) bool { return g.Verdict == verdict })
	}
	switch {
	case gate(analysis.Fail) >= 0:
		return "The gate " + s.Gates[gate(analysis.Fail)].Name + " failed"
	case len(s.Unmeasured) > 0:
		return "Could not measure: " + brief(s.Unmeasured[0])
	case len(s.Inconclusive) > 0:
		return "Inconclusive: " + brief(s.Inconclusive[0])
	case gate(analysis.Inconclusive) >= 0:
		return "The gate " + s.Gates[gate(analysis.Inconclusive)].Name + " is inconclusive"
	}
	return ""
}

// subjectOf names a variant, and its workload where the run has several of that kind.
func subjectOf(plan *record.Plan, variant string, w record.Workload) (subject, under string) {
	if subject = variant; variant == record.DefaultName {
		subject = "The server"
	}
	if slices.ContainsFunc(plan.Workloads, func(other record.Workload) bool {
		return other.Name != w.Name && (other.Search == nil) == (w.Search == nil)
	}) {
		under = " under " + w.Name
	}
	return subject, under
}

func capacityAnswers(s *analysis.Summary) (answers []string) {
	for _, c := range s.Cells {
		if f := s.Frontiers[c.Workload][c.Variant]; f != nil && f.Bracketed {
			subject, under := subjectOf(s.Plan(), c.Variant, s.Plan().Workload(c.Workload))
			answers = append(answers, fmt.Sprintf("%s sustains %s requests/s inside the SLO%s", subject, rate(f.Lower.Value), under))
		}
	}
	return answers
}

func comparisonAnswers(s *analysis.Summary) (answers []string) {
	if s.Plan().HasReferences() && len(s.Comparisons) > 0 {
		same := len(slices.DeleteFunc(slices.Clone(s.Comparisons), func(c *analysis.Comparison) bool { return !c.Identical.Value }))
		return []string{fmt.Sprintf("%d of %s gave the same bytes as the reference", same, plural(len(s.Comparisons), "trial"))}
	}
	for _, c := range s.Comparisons {
		if w := s.Plan().Workload(c.Workload); w.Search == nil && len(c.Order) > 0 {
			_, under := subjectOf(s.Plan(), c.Variant, w)
			output := map[record.Maybe[bool]]string{record.Some(true): ", with the same output", record.Some(false): ", and its output differs"}[c.Identical]
			answers = append(answers, c.Variant+" "+describeOutcome(c)+under+output)
		}
	}
	return answers
}

// describeOutcome names the largest change in each direction.
func describeOutcome(c *analysis.Comparison) string {
	change := func(m *analysis.MetricRatio) float64 { return max(m.Ratio.Or(1), 1/m.Ratio.Or(1)) }
	largest := map[string]string{}
	for _, name := range c.Order {
		m := c.Metrics[name]
		if held, ok := largest[m.Verdict]; !ok || change(m) > change(c.Metrics[held]) {
			largest[m.Verdict] = name
		}
	}
	on := func(verdict string) string {
		name := largest[verdict]
		label, _, _ := strings.Cut(metricLabel(name), ",")
		if m := c.Metrics[name]; m.Ratio.Known {
			return fmt.Sprintf("on %s (%+.0f%%)", label, (m.Ratio.Value-1)*100)
		}
		return "on " + label
	}
	switch better, worse := largest[paired.Better] != "", largest[paired.Worse] != ""; {
	case better && worse:
		return "is better than " + c.Baseline + " " + on(paired.Better) + " but worse " + on(paired.Worse)
	case better:
		return "is better than " + c.Baseline + ", most " + on(paired.Better)
	case worse:
		return "is worse than " + c.Baseline + ", most " + on(paired.Worse)
	case largest[paired.Inconclusive] == "":
		return "is the same as " + c.Baseline
	}
	return "cannot be told from " + c.Baseline
}

func trialAnswers(s *analysis.Summary) (answers []string) {
	for _, t := range s.Trials {
		switch plan := s.Plan(); {
		case hasRounds(plan) || t.Role != record.RoleMeasure:
		case t.Record.Kind == record.KindWatch:
			var used phrases
			used.add("", t.Resources.CPUS, " s of CPU")
			used.add("at most ", t.Resources.PeakRSSMB, " MB")
			answers = append(answers, strings.TrimSuffix("It took "+figure(t.CleanSeconds)+" s, with "+strings.Join(used, " and "), ", with "))
		case t.SuccessN > 0:
			var figures phrases
			figures.add("a median of ", t.Successful.TTFT.P50, " ms to the first token")
			figures.add("", t.Successful.TPOT.P50, " ms for each further one")
			if len(figures) == 0 {
				figures.add("a median of ", t.E2E.P50, " ms")
			}
			answers = append(answers, fmt.Sprintf("%s of %s met the SLO, with %s", percent(t.PassRate.Value), plural(t.CohortN, "request"), strings.Join(figures, " and ")))
		}
	}
	return answers
}

// likelyCauses gives a line for each thing that set a trial's misses apart.
func likelyCauses(s *analysis.Summary) (lines []string) {
	for _, t := range s.Trials {
		where := ""
		if len(s.Cells) > 1 {
			where = t.Variant + " under " + t.Workload + ": "
		}
		if t.Role.IsSearch() {
			where += "at " + rate(t.TargetRateRPS.Value) + " requests/s, "
		}
		for _, cause := range t.LikelyCauses {
			lines = append(lines, where+cause.Text)
		}
	}
	return lines
}
