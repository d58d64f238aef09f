package report

import (
	"fmt"
	"slices"
	"strings"

	"loadcell/internal/analysis"
	"loadcell/internal/record"
)

// trial shows one trial of requests in full.
func (p *page) trial(plan *record.Plan, t *analysis.Trial) {
	variant, workload := plan.Variant(t.Variant), plan.Workload(t.Workload)
	if variant.URL == "" {
		names := slices.DeleteFunc([]string{t.Variant, t.Workload}, func(name string) bool { return name == record.DefaultName })
		p.field("Imported", "%s", strings.Join(append([]string{"from " + plan.ImportedFrom}, names...), ", "))
	} else {
		p.field("Server", "%s", describeServer(variant, t))
		p.field("Load", "%s", describeLoad(workload))
	}
	p.requests(t)
	if t.SuccessN > 0 {
		p.blank()
		p.latency(t)
		p.blank()
		for _, groups := range groupsOf(t) {
			p.table(1, groupRows(groups))
			p.blank()
		}
		p.field("Throughput", "%s, %s", number(t.RequestThroughputRPS, " requests/s"), number(t.OutputTokensPerS, " output tokens/s"))
		p.field("Lengths", "%s", describeLengths(t))
		p.slo(t)
	}
	p.resources(t)
	if t.Transport != "" {
		p.field("Client", "%s", describeClient(t))
	}
}

func describeServer(variant record.Variant, t *analysis.Trial) string {
	text := fmt.Sprintf("%s, %s API", variant.URL, variant.API)
	if t.Model != "" {
		text += ", model " + t.Model
	}
	return text
}

func describeLoad(w record.Workload) string {
	noun := "request"
	if w.HasConversations() {
		noun = "conversation"
	}
	var text string
	switch {
	case w.IsTrace():
		text = fmt.Sprintf("%s of %s at %s times their speed", plural(w.Data.TraceRows, "row"), w.Data.Path, exact(record.Some(w.Rate/w.Data.TraceRateRPS)))
	case w.RampTo > 0:
		text = fmt.Sprintf("%g to %g %ss/s (%s)", w.Rate, w.RampTo, noun, w.Arrival)
	case w.Rate > 0:
		text = fmt.Sprintf("%g %ss/s (%s)", w.Rate, noun, w.Arrival)
	default:
		text = plural(w.Concurrency, noun) + " at a time"
	}
	if w.Rate > 0 && w.Concurrency > 0 {
		text += ", at most " + whole(w.Concurrency) + " at a time"
	}
	if w.Requests > 0 {
		text += ", " + whole(w.Requests) + " in all"
	} else if w.IsTimed() {
		text += " for " + w.Duration.String()
	}
	if w.Data != nil && !w.IsTrace() {
		text += ", from " + w.Data.Path
	}
	if w.Warmup > 0 {
		text += ", after a warm-up of " + w.Warmup.String()
	}
	return text
}

func groupsOf(t *analysis.Trial) [][]*analysis.Group {
	return slices.DeleteFunc([][]*analysis.Group{t.Classes, t.Turns, t.Ramp}, func(groups []*analysis.Group) bool { return len(groups) == 0 })
}

// groupRows shows a trial by class, turn or step of a ramp.
func groupRows(groups []*analysis.Group) [][]string {
	rows := [][]string{{"", "", "met the", "TTFT", "TTFT", "TPOT", "E2E", "tokens in"}, {"", "requests", "SLO", "median", "p95", "median", "median", "(cached)"}}
	for _, g := range groups {
		tokens := number(g.InputTokens.P50, "")
		if g.CachedTokens.N > 0 {
			tokens += " (" + whole(int(g.CachedTokens.P50.Value)) + ")"
		}
		rows = append(rows, []string{g.Name, whole(g.CohortN), percent(g.PassRate.Value),
			milliseconds(g.TTFT.P50), milliseconds(g.TTFT.P95), milliseconds(g.TPOT.P50), milliseconds(g.E2E.P50), tokens})
	}
	return rows
}

func (p *page) requests(t *analysis.Trial) {
	switch failed := t.CohortN - t.SuccessN; {
	case t.CohortN == 0:
		p.field("Requests", "none measured")
	case failed == 0:
		p.field("Requests", "%s measured, none failed", whole(t.CohortN))
	default:
		p.field("Requests", "%s measured, %s failed", whole(t.CohortN), whole(failed))
	}
	for _, failure := range t.Failures[:min(len(t.Failures), 5)] {
		p.field("", "%s × %s: %s", whole(failure.N), failure.Kind, failure.Example)
	}
}

// latencyRows also reports whether any percentile is marked as having too few requests behind it.
func latencyRows(t *analysis.Trial) (rows [][]string, thin bool) {
	rows = [][]string{{"", "median ", "p95 ", "p99 ", "max"}}
	add := func(label string, s analysis.Series) {
		cell := func(name string, value record.Number) string {
			if slices.Contains(s.TooFewFor, name) {
				thin = true
				return milliseconds(value) + "*"
			}
			return milliseconds(value) + " "
		}
		rows = append(rows, []string{label, cell("p50", s.P50), cell("p95", s.P95), cell("p99", s.P99), milliseconds(s.Max)})
	}
	add("Time to first token (TTFT)", t.Successful.TTFT)
	if t.FirstAnswer.N > 0 && t.FirstAnswer.Mean != t.Successful.TTFT.Mean {
		add("  to first token after reasoning", t.FirstAnswer)
	}
	add("Time per output token (TPOT)", t.Successful.TPOT)
	add("Gap between chunks (ITL)", t.ITL)
	add("Whole request (E2E)", t.E2E)
	if t.Queued.N > 0 {
		add("  of which at the cap", t.Queued)
	}
	return rows, thin
}

func (p *page) latency(t *analysis.Trial) {
	rows, thin := latencyRows(t)
	p.table(1, rows)
	if thin {
		p.paragraph("* ", "too few requests to pin this percentile down")
	}
}

func describeLengths(t *analysis.Trial) string {
	text := tokenRange(t.InputTokens) + " tokens in"
	if t.CachedTokens.N > 0 {
		text += " (" + tokenRange(t.CachedTokens) + " cached)"
	}
	text += ", " + tokenRange(t.OutputTokens) + " out"
	switch {
	case t.Doubts.EstimatedN > 0:
		text += ", estimated"
	case t.ExactOutputN == t.SuccessN:
		text += ", exactly as asked"
	}
	return text
}

func tokenRange(s analysis.Series) string {
	switch {
	case s.N == 0:
		return missing
	case s.Min == s.Max:
		return whole(int(s.Min.Value))
	}
	return fmt.Sprintf("%s to %s, median %s", whole(int(s.Min.Value)), whole(int(s.Max.Value)), whole(int(s.P50.Value)))
}

func (p *page) slo(t *analysis.Trial) {
	p.field("SLO", "%s of requests met it (%s to %s, with 95%% confidence): a goodput of %s",
		percent(t.PassRate.Value), percent(t.PassRateLow.Value), percent(t.PassRateHigh.Value), number(t.GoodputRPS, " requests/s"))
	var misses []string
	for _, limit := range []struct{ reason, name string }{{analysis.ReasonTTFT, "TTFT"}, {analysis.ReasonTPOT, "TPOT"}, {analysis.ReasonE2E, "E2E"}} {
		if n := t.FailureReasons[limit.reason]; n > 0 {
			misses = append(misses, whole(n)+" missed on "+limit.name)
		}
	}
	if len(misses) > 0 {
		p.field("", "%s", strings.Join(misses, ", "))
	}
	p.field("", "%s", describeSLO(t.SLO))
}

// describeTransport takes the reason for which the kernel's times were not used, if there is one.
func describeTransport(reason string) string {
	if reason != "" {
		return "tokens timed when read (the portable transport: " + reason + ")"
	}
	return "tokens timed by the kernel"
}

func describeClient(t *analysis.Trial) string {
	text := describeTransport(t.Record.TransportReason)
	if t.ScheduleLag.N > 0 {
		text += "; sends " + milliseconds(t.ScheduleLag.P99) + " late at p99"
	}
	if t.Client.CPUPct.Known {
		text += "; " + number(t.Client.CPUPct, "%") + " of a core"
	}
	return text
}
