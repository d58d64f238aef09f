// Package view says what people are shown of a run: it builds blocks from a summary, which package show renders.
package view

import (
	"slices"

	"loadcell/internal/judge/compare"
	"loadcell/internal/judge/summary"
	"loadcell/internal/kit/lists"
	"loadcell/internal/record"
	"loadcell/internal/show/describe"
	"loadcell/internal/show/outputs"
	"loadcell/internal/show/sheet"
	"loadcell/internal/show/tuned"
)

// Report is a run's answer, and the evidence for it.
type Report struct {
	Answer
	// Sheet has the evidence in the order of the workloads, except on the page, which has the rest.
	sheet.Sheet
	// Lead is what tells most. It follows the answer, except in a terminal, where it comes just before.
	Lead     sheet.Sheet
	Title    string
	Tiles    []sheet.Tile
	Sections []*Section

	summary *summary.Summary
	plan    *record.Plan
	// matrix has the cells whose metrics can stand side by side.
	matrix []*compare.Cell
}

// Section is one kind of evidence on the page. It shows one of its Trials at a time.
type Section struct {
	ID, Title string
	sheet.Sheet
	Trials []*TrialView
}

// Of builds a run's report for the terminal or Markdown.
func Of(s *summary.Summary, format sheet.Format) *Report {
	r := &Report{Answer: AnswerOf(s), Sheet: sheet.Sheet{Format: format}, Lead: sheet.Sheet{Format: format}, summary: s, plan: s.Plan()}
	for _, section := range []*Section{
		{ID: "curves", Title: "Curves"},
		{ID: "ranking", Title: "Ranking"},
		{ID: "capacity", Title: "Capacity"},
		{ID: "switching", Title: "Is one configuration enough?"},
		{ID: "comparison", Title: "Comparison"},
		{ID: "output", Title: "Output"},
		{ID: "results", Title: "Results"},
		{ID: "matrix", Title: "Matrix"},
		{ID: "timeline", Title: "Timeline"},
		{ID: "trials", Title: "Trials"},
		{ID: "method", Title: "Method"},
	} {
		section.Format = sheet.Page
		r.Sections = append(r.Sections, section)
	}
	for _, v := range r.plan.Variants {
		if r.plan.Command == "compare" {
			r.Field(sheet.Terminal, v.Name, describe.Variant(v))
		}
	}
	r.addSweeps()
	r.addStandings()
	tuned.Add(&r.Lead, s)
	for _, w := range r.plan.Workloads {
		if r.isBrief(w) || w.Sweep != nil {
			continue
		}
		if w.Reference == "" {
			kindOf(w.Kind).addCells(r, w, lists.Where(s.Cells, func(c *compare.Cell) bool { return c.Workload == w.Name }))
		}
		r.Fields(sheet.Markdown, "Sampling", describe.SamplingLines(s, w.Name))
	}
	outputs.Add(r.sheet("output"), s)
	r.addScenarioNote()
	r.addReferences()
	r.addSwitching()
	return r
}

// PageOf builds a run's report for the page, with all that only the page has room for.
func PageOf(run *record.Run, s *summary.Summary) (*Report, error) {
	r := Of(s, sheet.Page)
	r.Title = titleOf(r.plan)
	r.Tiles = tilesOf(s)
	r.addMatrix()
	r.addTrialList()
	r.addMethod(run)
	err := r.addTimeline()
	r.leadWithTimeline()
	r.Sections = lists.Where(r.Sections, func(s *Section) bool { return len(s.Blocks)+len(s.Trials) > 0 })
	return r, err
}

func (r *Report) section(id string) *Section {
	return r.Sections[slices.IndexFunc(r.Sections, func(s *Section) bool { return s.ID == id })]
}

// sheet returns the sheet for what the page has in a section.
func (r *Report) sheet(section string) *sheet.Sheet {
	if r.Is(sheet.Page) {
		return &r.section(section).Sheet
	}
	return &r.Sheet
}

func (r *Report) comparisonsUnder(w record.Workload) []*compare.Comparison {
	return lists.Where(r.summary.Comparisons, func(c *compare.Comparison) bool { return c.Workload == w.Name })
}

func titleOf(plan *record.Plan) string {
	switch {
	case plan.Tune != nil:
		return "Tuning"
	case slices.ContainsFunc(plan.Workloads, func(w record.Workload) bool { return w.Sweep != nil }):
		return "Sweep"
	case slices.ContainsFunc(plan.Workloads, func(w record.Workload) bool { return w.Search != nil }):
		return "Capacity"
	case plan.Compares():
		return "Comparison"
	}
	for _, w := range plan.Workloads {
		if title := kindOf(w.Kind).title(); title != "" {
			return title
		}
	}
	return "Benchmark"
}
