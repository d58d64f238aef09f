package view

import (
	"slices"

	"loadcell/internal/judge/ranking"
	"loadcell/internal/kit/lists"
	"loadcell/internal/record"
	"loadcell/internal/show/describe"
	"loadcell/internal/show/sheet"
	"loadcell/internal/show/standings"
)

// isBrief reports whether the ranked table stands in for a workload's own, which are left to the page.
func (r *Report) isBrief(w record.Workload) bool {
	return !r.Is(sheet.Page) && slices.ContainsFunc(r.summary.Rankings, func(of *ranking.Ranking) bool { return of.Workload == w.Name })
}

// addStandings shows a matrix as a grid, and more than two variants in order.
func (r *Report) addStandings() {
	if r.summary.Tuning != nil {
		return
	}
	standings.AddGrid(&r.Lead, r.summary)
	switch {
	case len(r.summary.Rankings) == 0:
	case r.Is(sheet.Page):
		r.leadWithBars()
		standings.AddRanked(r.sheet("ranking"), r.summary)
	default:
		r.addBrief()
		standings.AddRanked(&r.Lead, r.summary)
	}
}

// addBrief says what a ranked run measured.
func (r *Report) addBrief() {
	var loads, sampling []string
	for _, w := range lists.Where(r.plan.Workloads, r.isBrief) {
		loads = append(loads, describe.AnyLoad(r.summary, w))
		sampling = lists.Union(sampling, describe.SamplingLines(r.summary, w.Name)...)
	}
	r.Field(sheet.Terminal, "Workload", loads...)
	r.Field(sheet.Terminal, "Server", describe.ServerLines(r.summary, "")...)
	r.Field(sheet.Terminal|sheet.Markdown, "Sampling", sampling...)
	r.Field(sheet.Terminal, "Left out", describeLeftOut(r.summary.Cells))
	r.Gap()
}
