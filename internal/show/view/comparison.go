package view

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"loadcell/internal/judge/compare"
	"loadcell/internal/judge/compare/paired"
	"loadcell/internal/judge/metric"
	"loadcell/internal/judge/score"
	"loadcell/internal/judge/verdict"
	"loadcell/internal/kit/lists"
	"loadcell/internal/record"
	"loadcell/internal/show/sheet"
)

func (r *Report) addComparison(c *compare.Comparison) {
	out := r.sheet("comparison")
	title := c.Variant + " against " + c.Baseline
	if !c.Interleaved {
		title += " (not interleaved: a change in the machine would look the same)"
	}
	if out.Is(sheet.Page) && len(r.plan.Workloads) > 1 {
		title = c.Workload + ": " + title
	}
	if len(r.summary.Rankings) > 0 {
		out = out.Fold(title)
	} else {
		out.Add(sheet.Everywhere, sheet.Block{Heading: title, Minor: true})
	}
	addOutput(out, sheet.Page, "", c)
	table := &sheet.Table{Head: []string{"", "verdict", "ratio", "95% interval"}, TextColumns: 2, Intervals: intervalsOf(c)}
	if slices.ContainsFunc(c.Order, metric.IsCapacity) {
		table.Head[3] = "the brackets allow"
	}
	upright := ", and the upright line is 1: no change"
	if r.leadWithRatios(c, title) {
		table.Intervals = nil
		upright = ""
	}
	var note string
	if out.Is(sheet.Page) {
		table.Head = append(table.Head, c.Baseline, c.Variant)
		note = "A ratio is " + c.Variant + " over " + c.Baseline + upright + ". The last two columns are each side's median."
	}
	for _, name := range c.Order {
		m := c.Metrics[name]
		row := []string{metricLabel(name), describeVerdict(m), sheet.Ratio(m.Ratio), describeInterval(m), sheet.Number(m.BaselineValue, ""), sheet.Number(m.VariantValue, "")}
		table.Row(row[:len(table.Head)]...)
	}
	if len(c.Order) > 0 {
		out.Add(sheet.Everywhere, sheet.Block{Table: table, Note: note})
	}
	addOutput(out, sheet.Terminal|sheet.Markdown, "", c)
	out.Gap()
}

// addOutput says whether a comparison's two sides gave the same, and where they did not.
func addOutput(s *sheet.Sheet, in sheet.Format, prefix string, c *compare.Comparison) {
	words := map[record.Maybe[bool]]string{record.Some(true): "identical", record.Some(false): "DIFFERS", {}: "unknown"}
	text := prefix + words[c.Identical] + ": " + c.Note
	s.Field(in&^sheet.Markdown, "Output", text)
	s.Note(in&sheet.Markdown, "Output: "+text)
	if d := c.Difference; d != nil {
		s.Add(in, sheet.Block{Difference: &sheet.Difference{Before: d.Before, Sides: []sheet.Field{{Label: c.Baseline, Text: d.Baseline}, {Label: c.Variant, Text: d.Variant}}}})
	}
}

func describeInterval(m *compare.MetricRatio) string {
	if !m.Low.Known || !m.High.Known {
		return sheet.Missing
	}
	return sheet.Ratio(m.Low) + " to " + sheet.Ratio(m.High)
}

func describeVerdict(m *compare.MetricRatio) string {
	switch {
	case m.Doubt != "":
		return fmt.Sprintf("%s (%s)", m.Verdict, m.Doubt.Words())
	case m.SetByOfferedRate:
		return m.Verdict + " (set by the rate)"
	case m.Verdict == paired.Inconclusive && m.RoundsNeeded.Known:
		return fmt.Sprintf("%s (~%d rounds)", m.Verdict, m.RoundsNeeded.Value)
	}
	return m.Verdict
}

// intervalsOf draws a comparison's ratios on one logarithmic scale, so that half and double are equally far from 1.
func intervalsOf(c *compare.Comparison) (intervals []sheet.Interval) {
	// The widest ratio sets the scale. An interval that is far wider runs off the edge.
	const narrowest, room, margin = 0.1, 1.3, 3
	reach := narrowest
	for _, name := range c.Order {
		if ratio := c.Metrics[name].Ratio; ratio.Value > 0 {
			reach = max(reach, math.Abs(math.Log(ratio.Value))*room)
		}
	}
	place := func(ratio record.Number) record.Number {
		offset := min(max(math.Log(max(ratio.Value, 0))/reach, -1), 1)
		return record.Number{Value: math.Round((50+offset*(50-margin))*10) / 10, Known: ratio.Known}
	}
	for _, name := range c.Order {
		m := c.Metrics[name]
		intervals = append(intervals, sheet.Interval{Ratio: place(m.Ratio), Low: place(m.Low), High: place(m.High), Tone: ToneOf(m.Verdict)})
	}
	return intervals
}

// ToneOf names the colour of a verdict, and is empty for any other text.
func ToneOf(text string) string {
	word, _, _ := strings.Cut(text, " (")
	if strings.HasPrefix(text, sheet.Unsound) {
		return "bad"
	}
	switch word {
	case string(verdict.Pass), paired.Better, "MATCH":
		return "good"
	case string(verdict.Fail), paired.Worse, "DIFFERS", "ERROR":
		return "bad"
	case string(verdict.Inconclusive), "WARNING", "SIMULATED":
		return "doubt"
	}
	return ""
}

// addReferences shows a run whose trials are each judged against a reference.
func (r *Report) addReferences() {
	if !r.plan.HasReferences() {
		return
	}
	out := r.sheet("comparison")
	for _, t := range lists.Where(r.summary.Trials, r.isReference) {
		out.Field(sheet.Terminal|sheet.Page, "Reference", t.Name+", for "+t.Workload)
		hashes := &sheet.Table{TextColumns: 2}
		for _, name := range slices.Sorted(maps.Keys(t.Artifacts)) {
			hashes.Rows = append(hashes.Rows, []string{"  " + name, t.Artifacts[name].SHA256})
			out.Field(sheet.Page, "", name+" has the SHA-256 "+t.Artifacts[name].SHA256)
		}
		out.Add(sheet.Terminal, sheet.Block{Table: hashes})
	}
	out.Table(sheet.Everywhere, r.referenceTable(), "")
	out.Note(sheet.Terminal|sheet.Page, "Each ratio is a bare ratio, of one trial to its reference: it has no interval.")
	for _, c := range r.summary.Comparisons {
		if c.Trial != "" && c.Identical == record.Some(false) {
			addOutput(out, sheet.Terminal|sheet.Page, c.Trial+" ", c)
		}
	}
	out.Gap()
}

func (r *Report) isReference(t *score.Trial) bool {
	return t.Name != "" && t.Name == r.plan.Workload(t.Workload).Reference
}

// referenceTable has a row for each trial that was judged against a reference: its
// artifacts, its figures and what was derived from them, and its bare ratios.
func (r *Report) referenceTable() *sheet.Table {
	trials := lists.Where(r.summary.Trials, func(t *score.Trial) bool { return t.Name != "" && t.LeftOut == "" })
	comparisons := map[string]compare.Comparison{}
	for _, c := range r.summary.Comparisons {
		comparisons[c.Trial] = *c
	}
	artifacts := map[string]score.Artifact{}
	for _, t := range trials {
		maps.Copy(artifacts, t.Artifacts)
	}
	columns := sheet.NewColumns(trials)
	columns.TextColumns = 2
	columns.Keys = 1
	columns.Add("trial", func(t *score.Trial) string { return t.Name })
	columns.Add("workload", func(t *score.Trial) string { return t.Workload })
	for _, name := range slices.Sorted(maps.Keys(artifacts)) {
		columns.Add(name, func(t *score.Trial) string {
			switch same, compared := comparisons[t.Name].Artifacts[name]; {
			case r.isReference(t):
				return "reference"
			case same:
				return "MATCH"
			case compared:
				return "DIFFERS"
			}
			return sheet.Missing
		})
	}
	for _, name := range compare.ShownMetrics(r.plan) {
		columns.Add(name, func(t *score.Trial) string { return sheet.Exact(t.Metric(name)) })
	}
	for _, name := range []string{"wall_s", "peak_rss_mb"} {
		columns.Add(name+" ratio", func(t *score.Trial) string {
			if m := comparisons[t.Name].Metrics[name]; m != nil {
				return sheet.Ratio(m.Ratio)
			}
			return sheet.Missing
		})
	}
	return &columns.Table
}
