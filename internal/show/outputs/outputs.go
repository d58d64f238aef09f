// Package outputs shows whether a server's output is still right.
package outputs

import (
	"cmp"
	"fmt"

	"loadcell/internal/judge/compare"
	"loadcell/internal/judge/equivalence"
	"loadcell/internal/judge/summary"
	"loadcell/internal/record"
	"loadcell/internal/show/sheet"
)

// row is one check: a variant in some condition, set against a reference.
type row struct {
	*equivalence.Check
	workload, label, reference, other string
}

func (r row) distance() *equivalence.Distance { return cmp.Or(r.Distance, &equivalence.Distance{}) }

// Add gives a table of every check, the reasons for those that did not pass, and their worst places.
func Add(out *sheet.Sheet, s *summary.Summary) {
	rows := rowsOf(s)
	if len(rows) == 0 {
		return
	}
	out.Heading(sheet.Terminal|sheet.Markdown, "Output, by "+cmp.Or(string(rows[0].distance().By), "logprobs"))
	table := sheet.NewColumns(rows)
	table.Add("", func(r row) string { return r.label })
	table.Add("verdict", func(r row) string { return string(r.Verdict) })
	table.Add("mean KL", func(r row) string { return figure(r.KL) })
	table.Add("mean distance", func(r row) string { return figure(r.distance().Mean) })
	table.Add("99% interval", func(r row) string {
		if high := cmp.Or(r.High, r.distance().High); high.Known {
			return figure(cmp.Or(r.Low, r.distance().Low)) + " to " + figure(high)
		}
		return sheet.Missing
	})
	table.Add("floor", func(r row) string { return figure(cmp.Or(r.Floor, r.distance().Floor)) })
	table.Add("same token", func(r row) string {
		if !r.SameTop.Known {
			return sheet.Missing
		}
		return sheet.Percent(r.SameTop.Value)
	})
	table.Add("prompts", func(r row) string { return sheet.Whole(r.PromptsN) })
	table.Add("to token", func(r row) string {
		if !r.Coverage.Depth.Known {
			return sheet.Missing
		}
		return sheet.Whole(r.Coverage.Depth.Value)
	})
	table.TextColumns = 2
	out.Table(sheet.Everywhere, &table.Table, "")
	for _, note := range coverageNotes(s.Plan().Workloads, rows) {
		out.Note(sheet.Everywhere, note)
	}
	for _, r := range rows {
		if r.Verdict != equivalence.Equivalent || (!r.KL.Known && r.Distance == nil) || r.LostN > 0 {
			out.Note(sheet.Everywhere, r.label+": "+r.Note+".")
		}
		addWorst(out, r)
	}
	out.Gap()
}

func rowsOf(s *summary.Summary) (rows []row) {
	for _, c := range s.Cells {
		self := c.OutputCheck
		// Where no pass was sent, the gate says so.
		if self == nil || self.InFlight == 0 {
			continue
		}
		name := compare.CellLabel(s.Plan(), c.Evidence.Name)
		for _, comparison := range s.Comparisons {
			if e := comparison.Equivalence; e != nil && comparison.Variant == c.Variant && comparison.Workload == c.Workload {
				idle := e.Check
				idle.Verdict, idle.Note, self = e.Idle, e.IdleNote, e.Self
				rows = append(rows, row{&idle, c.Workload, name + " against " + comparison.Baseline, comparison.Baseline, c.Variant})
			}
		}
		rows = append(rows,
			row{self.UnderLoad, c.Workload, sheet.JoinKnown(" ", name, self.LoadWords()), "idle", "under load"},
			row{self.Cached, c.Workload, sheet.JoinKnown(" ", name, equivalence.CachedWords), "cold", "cached"})
	}
	return rows
}

// addWorst quotes places of a check that has failed: a terminal the worst, and the page all that were kept.
func addWorst(out *sheet.Sheet, r row) {
	in := sheet.Everywhere
	for _, place := range r.Worst {
		if r.Verdict != equivalence.Different && !place.Corrupt {
			return
		}
		fault := "has a KL of " + equivalence.Figure(place.KL)
		if place.Corrupt && place.KL < 1 {
			fault = "goes on as no rounding explains"
		}
		out.Note(in, fmt.Sprintf("Prompt %d%s, token %d, %s:", place.Prompt, origin(place), place.Token, fault))
		out.Add(in, sheet.Block{Difference: &sheet.Difference{Before: place.Before, Sides: []sheet.Field{{Label: r.reference, Text: place.Reference}, {Label: r.other, Text: place.Other}}}})
		in = sheet.Page
	}
}

func figure(kl record.Number) string {
	if !kl.Known {
		return sheet.Missing
	}
	return equivalence.Figure(kl.Value)
}

// Clause goes on from a headline's answer about a comparison.
func Clause(c *compare.Comparison) string {
	switch {
	case c.SameOutput() == record.Some(false):
		return ", and its output differs"
	case c.Equivalence != nil && c.Equivalence.Verdict == equivalence.Equivalent:
		return ", with equivalent output"
	case c.SameOutput().Value:
		return ", with the same output"
	}
	return ""
}
