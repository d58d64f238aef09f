package show

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"loadcell/internal/judge/summary"
	"loadcell/internal/judge/trend"
	"loadcell/internal/judge/verdict"
	"loadcell/internal/kit/lists"
	"loadcell/internal/kit/textfile"
	"loadcell/internal/record"
	"loadcell/internal/show/sheet"
	"loadcell/internal/show/trends"
	"loadcell/internal/show/view"
)

// TrendFormats are the ways in which a history can be shown.
var TrendFormats = map[string]func(io.Writer, *trend.Trend) error{
	"text": TrendText, "markdown": TrendMarkdown, "html": TrendHTML, "json": textfile.EncodeJSON[*trend.Trend],
}

// SaveTrend writes the page and the Markdown: in out, or else in the one folder of runs among the paths, or else here.
// It returns their path without its extension, and replaces no file of the user's.
func SaveTrend(t *trend.Trend, out string, paths []string) (stem string, err error) {
	if _, err := os.Stat(filepath.Join(paths[0], record.RunFile)); len(paths) == 1 && err != nil {
		out = cmp.Or(out, paths[0])
	}
	stem = filepath.Join(out, "trend")
	if filepath.Ext(out) == ".html" {
		stem = strings.TrimSuffix(out, ".html")
	}
	if err := cmp.Or(record.CheckOutside(stem+".html"), os.MkdirAll(filepath.Dir(stem), 0o777)); err != nil {
		return stem, err
	}
	return stem, errors.Join(
		record.WriteDerived(stem+".html", "Trend report · loadcell</title>", func(w io.Writer) error { return TrendHTML(w, t) }),
		record.WriteDerived(stem+".md", "## loadcell trend", func(w io.Writer) error { return TrendMarkdown(w, t) }),
	)
}

func simulatedIn(t *trend.Trend) string {
	if !t.Simulated {
		return ""
	}
	return "some or all of these figures describe the built-in engine, not real hardware."
}

func gatesOf(t *trend.Trend) []view.Gate {
	return lists.Mapped(t.Gates, func(g verdict.Gate) view.Gate { return view.Gate{Verdict: g.Verdict, Text: g.Name + ": " + g.Detail} })
}

// TrendText writes a history for a terminal: its runs, its changes, and then the answer.
func TrendText(w io.Writer, t *trend.Trend) error {
	evidence := &sheet.Sheet{Format: sheet.Terminal, Blocks: []sheet.Block{{Fields: trends.Opening(t)}}}
	for i := range t.Series {
		trends.AddSeries(evidence, t, i)
	}
	trends.AddChanges(evidence, t)
	var out text
	out.paragraph("SIMULATED: ", simulatedIn(t))
	out.gap()
	out.blocks(evidence.Blocks)
	out.gap()
	out.paragraph("Warning: ", trends.Warnings(t)...)
	for _, gate := range t.Gates {
		out.paragraph(string(gate.Verdict)+": ", gate.Name+": "+gate.Detail)
	}
	out.gap()
	out.paragraph("", trends.Headline(t))
	return out.writeTo(w)
}

// TrendMarkdown writes a history for a job's summary: the answer, then the evidence.
func TrendMarkdown(w io.Writer, t *trend.Trend) error {
	m := newMarkdown(strings.TrimSuffix("loadcell trend: "+string(t.Verdict.Value), ": "), simulatedIn(t), trends.Opening(t), trends.Headline(t))
	m.gates(gatesOf(t))
	evidence := &sheet.Sheet{Format: sheet.Markdown}
	trends.AddChanges(evidence, t)
	for i := range t.Series {
		trends.AddSeries(evidence, t, i)
	}
	for _, b := range evidence.Blocks {
		m.block(b)
	}
	m.folded("Warnings", trends.Warnings(t))
	return m.writeTo(w)
}

// TrendHTML writes a history as one page that needs no network.
func TrendHTML(w io.Writer, t *trend.Trend) error {
	report := &view.Report{Title: "Trend", Answer: view.Answer{Headline: trends.Headline(t), Simulated: simulatedIn(t)}, Lead: sheet.Sheet{Format: sheet.Page}}
	report.Gates = gatesOf(t)
	if len(t.Series) == 1 {
		trends.AddCharts(&report.Lead, t, 0)
	}
	add := func(id, title string) *sheet.Sheet {
		section := &view.Section{ID: id, Title: title, Sheet: sheet.Sheet{Format: sheet.Page}}
		report.Sections = append(report.Sections, section)
		return &section.Sheet
	}
	if len(t.Changes) > 0 {
		trends.AddChanges(add("changes", "Changes"), t)
	}
	for i := range t.Series {
		title := "Runs"
		if len(t.Series) > 1 {
			title = fmt.Sprint("Series ", i+1)
		}
		trends.AddSeries(add(fmt.Sprint("series", i+1), title), t, i)
	}
	judged := &summary.Summary{Verdict: t.Verdict, OtherWarnings: trends.Warnings(t)}
	return document{Report: report, Summary: judged, Opening: trends.Opening(t), Date: t.Newest.Created.Format(time.RFC3339)}.write(w)
}
