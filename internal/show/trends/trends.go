// Package trends says what people are shown of a history of runs.
package trends

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"loadcell/internal/judge/compare/paired"
	"loadcell/internal/judge/trend"
	"loadcell/internal/judge/verdict"
	"loadcell/internal/kit/lists"
	"loadcell/internal/record"
	"loadcell/internal/show/describe"
	"loadcell/internal/show/sheet"
)

// latestRuns is how many runs of a series a terminal and Markdown list, besides those at which something changed.
const latestRuns = 30

// Opening says which runs these are, and what each series is of.
func Opening(t *trend.Trend) []sheet.Field {
	fields := []sheet.Field{{Label: "Runs", Text: fmt.Sprintf("%s; the newest is %s, of %s", sheet.Whole(t.RunsN), name(t.Newest), date(t.Newest))}}
	if len(t.Series) == 1 {
		fields = append(fields, sheet.Field{Label: "Series", Text: subject(t.Series[0])})
	}
	return fields
}

func subject(s *trend.Series) string {
	newest := s.Cells[len(s.Cells)-1]
	variant := ""
	if s.Variant != record.DefaultName {
		variant = s.Variant
	}
	return sheet.JoinKnown("; ", variant, s.Model, newest.Engine, describe.PlannedLoad(&newest.Run.Run.Experiment, newest.Workload))
}

func name(r trend.Run) string {
	if len(r.Labels) == 0 {
		return filepath.Base(r.Path)
	}
	return filepath.Base(r.Path) + " (" + r.Labels.String() + ")"
}

func date(r trend.Run) string { return r.Created.UTC().Format("2006-01-02 15:04") }

func size(c *trend.Change) string {
	if !c.Ratio.Known {
		return sheet.Figure(c.Before) + " → " + sheet.Figure(c.After)
	}
	return fmt.Sprintf("%+.1f%%", 100*(c.Ratio.Value-1))
}

// Headline gives the gate's verdict, and the latest change: for the worse, if there is one.
func Headline(t *trend.Trend) string {
	gate := map[verdict.Verdict]string{
		verdict.Pass: "The newest run passes.", verdict.Fail: "The newest run fails.", verdict.Inconclusive: "The newest run cannot be judged.",
	}[t.Verdict.Value]
	if len(t.Changes) == 0 {
		return sheet.JoinKnown(" ", gate, noChange(t))
	}
	told := lists.Where(t.Changes, func(c *trend.Change) bool { return c.Verdict == paired.Worse })
	if len(told) == 0 {
		told = t.Changes
	}
	latest := told[len(told)-1]
	var moves []string
	for _, c := range told {
		if c.Path == latest.Path && c.Kind == latest.Kind && c.Series == latest.Series && c.Verdict == latest.Verdict {
			moves = append(moves, c.Of.Noun()+" "+size(c))
		}
	}
	how := map[string]string{paired.Worse: "got worse", paired.Better: "got better", paired.Inconclusive: "changed, with other work,"}[latest.Verdict]
	when := "at " + name(latest.Run)
	if latest.Kind == trend.Drift {
		when = "slowly, over " + sheet.Plural(latest.RunsN, "run") + " from about " + name(latest.Run)
	}
	who, more := "It", ""
	if len(t.Series) > 1 {
		who = fmt.Sprintf("Series %d", latest.Series+1)
	}
	if others := len(t.Changes) - len(moves); others > 0 {
		more = "See also " + sheet.Plural(others, "other change") + "."
	}
	return sheet.JoinKnown(" ", gate, fmt.Sprintf("%s %s %s: %s.", who, how, when, sheet.List(moves)), more)
}

func noChange(t *trend.Trend) string {
	longest, isOff := 0, false
	for _, s := range t.Series {
		for _, m := range s.Metrics {
			longest = max(longest, len(m.Places))
			isOff = isOff || (m.Newest != nil && m.Newest.IsLoss())
		}
	}
	switch {
	case isOff:
		return "The latest figures are worse than the noise explains; it takes three runs to tell a step from an outlier."
	case longest < trend.FewestToChange:
		return fmt.Sprintf("There are too few runs to find a change: it takes %d of one load that count.", trend.FewestToChange)
	}
	return "No lasting change was found in " + sheet.Plural(t.RunsN, "run") + "."
}

// Warnings has the history's own, and the folders that gave no run.
func Warnings(t *trend.Trend) []string {
	const mostSkipped = 10
	warnings := slices.Clone(t.Warnings)
	for _, s := range t.Skipped[:min(len(t.Skipped), mostSkipped)] {
		warnings = append(warnings, "left out: "+s.Reason)
	}
	if more := len(t.Skipped) - mostSkipped; more > 0 {
		warnings = append(warnings, "left out: "+sheet.Plural(more, "more folder")+", which --json lists")
	}
	return warnings
}

// AddChanges adds their table, with what else changed beside each.
func AddChanges(out *sheet.Sheet, t *trend.Trend) {
	if len(t.Changes) == 0 {
		return
	}
	table := sheet.NewColumns(t.Changes)
	table.Add("first run", func(c *trend.Change) string { return filepath.Base(c.Path) })
	if len(t.Series) > 1 {
		table.Add("series", func(c *trend.Change) string { return sheet.Whole(c.Series + 1) })
	}
	table.Add("metric", func(c *trend.Change) string { return c.Of.Title() })
	table.Add("change", func(c *trend.Change) string {
		if c.Kind == trend.Drift {
			return fmt.Sprintf("drift, %d runs", c.RunsN)
		}
		return c.Kind
	})
	table.Add("verdict", func(c *trend.Change) string { return c.Verdict })
	table.TextColumns = len(table.Head)
	table.Add("from", func(c *trend.Change) string { return sheet.Figure(c.Before) })
	table.Add("to", func(c *trend.Change) string { return sheet.Figure(c.After) })
	table.Add("ratio", func(c *trend.Change) string { return sheet.Ratio(c.Ratio) })
	out.Table(sheet.Everywhere, &table.Table, "")
	var notes []string
	for _, c := range t.Changes {
		if c.Previous != nil && c.Kind == trend.Step && len(c.Labels) > 0 {
			notes = lists.Union(notes, name(c.Run)+" came after "+name(*c.Previous))
		}
		also := lists.Mapped(c.Beside, trend.Difference.String)
		if also = append(also, c.Because...); len(also) > 0 {
			notes = lists.Union(notes, "with the "+c.Kind+" at "+filepath.Base(c.Path)+": "+strings.Join(also, "; "))
		}
	}
	out.Field(sheet.Everywhere, "Beside", notes...)
}

// AddSeries adds a series' table of runs, and on the page its charts if they do not lead.
func AddSeries(out *sheet.Sheet, t *trend.Trend, index int) {
	s := t.Series[index]
	if len(t.Series) > 1 {
		out.Gap()
		out.Heading(sheet.Terminal|sheet.Markdown, fmt.Sprintf("Series %d: %s", index+1, subject(s)))
		out.Note(sheet.Page, subject(s))
		AddCharts(out, t, index)
	}
	var places []int
	for i := range s.Runs {
		changesHere := func(c *trend.Change) bool { return c.Series == index && (c.Place == i || c.Place == i+1) }
		if out.Is(sheet.Page) || i >= len(s.Runs)-latestRuns || slices.ContainsFunc(t.Changes, changesHere) {
			places = append(places, i)
		}
	}
	out.Table(sheet.Everywhere, tableOf(t, index, places), noteOf(s, len(places)))
	var leftOut []string
	for _, i := range places {
		for _, m := range s.Metrics {
			if why := s.Runs[i].LeftOut[m.Name]; why != "" {
				leftOut = lists.Union(leftOut, filepath.Base(s.Runs[i].Path)+": "+why)
			}
		}
	}
	out.Field(sheet.Everywhere, sheet.Unsound+" Left out", leftOut...)
}

func tableOf(t *trend.Trend, index int, places []int) *sheet.Table {
	s := t.Series[index]
	table := sheet.NewColumns(places)
	table.Add("#", func(i int) string { return sheet.Whole(i + 1) })
	table.Add("run", func(i int) string { return filepath.Base(s.Runs[i].Path) })
	table.Add("made, UTC", func(i int) string { return date(s.Runs[i].Run) })
	table.Add("labels", func(i int) string { return s.Runs[i].Labels.String() })
	table.TextColumns = len(table.Head)
	table.Keys = 2
	for _, m := range s.Metrics {
		table.Add(m.Title(), func(i int) string {
			figure := s.Runs[i].Figures[m.Name]
			text := sheet.Number(figure, "")
			if c := slices.IndexFunc(t.Changes, func(c *trend.Change) bool { return c.Of == m && c.Place == i }); c >= 0 {
				text += " (" + t.Changes[c].Kind + ")"
			}
			if s.Runs[i].LeftOut[m.Name] != "" && figure.Known {
				text = sheet.Unsound + " " + text
			}
			return text
		})
	}
	return &table.Table
}

func noteOf(s *trend.Series, shown int) string {
	var noises []string
	for _, m := range s.Metrics {
		if m.Noise.Known {
			noises = append(noises, fmt.Sprintf("%s %.1f%%", m.Noun(), 100*math.Expm1(m.Noise.Value)))
		}
	}
	note := ""
	if noises != nil {
		note = "Noise between runs: " + strings.Join(noises, ", ") + "."
	}
	if shown < len(s.Runs) {
		note += fmt.Sprintf(" The page has all %s.", sheet.Plural(len(s.Runs), "run"))
	}
	return cmp.Or(strings.TrimSpace(note), "There are too few runs to tell their noise.")
}
