// Package tuned shows a tuning: the search, the heats, what mattered, and the answer.
package tuned

import (
	"fmt"
	"slices"
	"strings"

	"loadcell/internal/judge/optimum"
	"loadcell/internal/judge/summary"
	"loadcell/internal/judge/tuning"
	"loadcell/internal/kit/lists"
	"loadcell/internal/record"
	"loadcell/internal/show/forecasts"
	"loadcell/internal/show/sheet"
	"loadcell/internal/show/standings"
)

// mostShown is how many settings a terminal and Markdown list. The page has all.
const mostShown = 8

// Add adds the tables of a tuned run.
func Add(out *sheet.Sheet, s *summary.Summary) {
	t := s.Tuning
	if t == nil || len(t.Tried) == 0 {
		return
	}
	out.Field(sheet.Page, "Command", t.Command.Value)
	addSearch(out, t)
	addAxes(out, t)
	if t.Finalists != nil {
		standings.AddRanking(out, "The finalists in their heats", t.Finalists)
	}
	for _, r := range t.Rejected {
		out.Field(sheet.Everywhere, "Ruled out", r.Variant+" "+r.Because+", in its final")
	}
	out.Gap()
}

func addSearch(out *sheet.Sheet, t *tuning.Tuning) {
	settings := map[string]bool{}
	for _, s := range t.Tried {
		settings[s.Variant] = true
	}
	out.Heading(sheet.Everywhere, fmt.Sprintf("The search: %s on %d of %s", sheet.Plural(len(t.Tried), "start"), len(settings), combinations(t.Combinations)))
	leaders := t.Leaders
	if !out.Is(sheet.Page) {
		leaders = slices.Clone(leaders[:min(len(leaders), mostShown)])
		if i := slices.IndexFunc(t.Leaders, func(s *tuning.Start) bool { return s.Variant == t.Baseline }); i >= mostShown {
			leaders = append(leaders, t.Leaders[i])
		}
	}
	if len(leaders) > 0 {
		table := settingsTable(t, leaders)
		table.Add("estimate", func(s *tuning.Start) string { return standings.WithUnit(t.Metric, s.Estimate) })
		table.Add("", func(s *tuning.Start) string { return map[bool]string{true: "baseline"}[s.Variant == t.Baseline] })
		out.Table(sheet.Everywhere, &table.Table, "These are from short trials, and flatter the first: only the final confirms a gain.")
	}
	addUnsound(out, t)
	out.Gap()
}

// settingsTable has a column for each axis.
func settingsTable(t *tuning.Tuning, starts []*tuning.Start) *sheet.Columns[*tuning.Start] {
	table := sheet.NewColumns(starts)
	for _, axis := range t.Axes {
		table.Add(axis.Name, func(s *tuning.Start) string { return s.Setting[axis.Name] })
	}
	table.TextColumns = len(table.Head)
	return table
}

// addUnsound counts the settings that failed or were ruled out, by cause. The page lists them.
func addUnsound(out *sheet.Sheet, t *tuning.Tuning) {
	unsound := lists.Where(t.Tried, func(s *tuning.Start) bool { return s.Fate != optimum.Sound })
	var causes []string
	names := map[string][]string{}
	for _, s := range unsound {
		cause, _, _ := strings.Cut(s.Because, ": ")
		if names[cause] == nil {
			causes = append(causes, cause)
		}
		names[cause] = lists.Union(names[cause], s.Variant)
	}
	for _, cause := range causes[:min(len(causes), mostShown)] {
		out.Note(sheet.Terminal|sheet.Markdown, sheet.Unsound+" "+cause+": "+sheet.List(names[cause]))
	}
	if len(unsound) > 0 {
		table := settingsTable(t, unsound)
		table.Add("why it is out", func(s *tuning.Start) string { return s.Because })
		table.TextColumns++
		out.Table(sheet.Page, &table.Table, "")
	}
}

func addAxes(out *sheet.Sheet, t *tuning.Tuning) {
	axes := slices.Clone(t.Axes)
	slices.SortStableFunc(axes, func(a, b tuning.Axis) int { return int(1e6 * (b.Loss.Value - a.Loss.Value)) })
	var mattered, others, unsound []string
	for _, a := range axes {
		if a.Mattered {
			mattered = append(mattered, fmt.Sprintf("%s: %s is about %.0f%% behind %s", a.Name, a.Worst.Value, 100*a.Loss.Value, a.Best.Value))
		} else if a.Loss.Known {
			others = append(others, a.Name)
		}
		if len(a.NeverSound) > 0 && len(t.Leaders) > 0 {
			unsound = append(unsound, a.Name+"="+strings.Join(a.NeverSound, " or "))
		}
	}
	out.Field(sheet.Everywhere, "Mattered", mattered...)
	if others != nil {
		out.Field(sheet.Everywhere, "Not clearly", strings.Join(others, ", "))
	}
	out.Field(sheet.Everywhere, "Never sound", strings.Join(unsound, "; "))
	out.Gap()
}

func combinations(n float64) string {
	if n >= 1e15 {
		return fmt.Sprintf("%.2g combinations", n)
	}
	return sheet.Plural(int(n), "combination")
}

// Forecast tells a terminal what a tuning would do.
func Forecast(plan *record.Plan, f tuning.Forecast) *sheet.Sheet {
	out := &sheet.Sheet{Format: sheet.Terminal}
	goal := "the highest "
	if plan.Tune.Minimize != "" {
		goal = "the lowest "
	}
	out.Field(sheet.Terminal, "Looking for", goal+nounOf(plan))
	out.Field(sheet.Terminal, "Among", sheet.JoinKnown(", where ", combinations(f.Combinations), plan.Tune.Where))
	out.Field(sheet.Terminal, "Baseline", f.Baseline)
	out.Field(sheet.Terminal, "Note", plan.Notes...)
	out.Gap()
	table := &sheet.Table{Head: []string{"stage", "starts", "time"}, TextColumns: 1}
	for _, stage := range f.Stages {
		table.Row(stage.Stage, sheet.Whole(stage.Starts), forecasts.Time(stage.Time))
	}
	out.Table(sheet.Terminal, table, "")
	out.Gap()
	if f.BudgetS.Known {
		out.Field(sheet.Terminal, "Budget", forecasts.Seconds(f.BudgetS.Value)+", which shortens the stages if it must")
	}
	forecasts.AddOutlook(out, f.Outlook, "a few starts (Ctrl-C stops them, and --resume goes on)")
	return out
}
