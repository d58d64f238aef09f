package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"loadcell/internal/judge/compare"
	"loadcell/internal/judge/metric"
	"loadcell/internal/kit/lists"
	"loadcell/internal/record"
	"loadcell/internal/show/describe"
	"loadcell/internal/show/groups"
	"loadcell/internal/show/sheet"
)

// addRounds sets one workload's cells side by side. The page leaves several cells to its matrix.
func (r *Report) addRounds(w record.Workload, cells []*compare.Cell) {
	out := r.sheet("results")
	if len(r.plan.Workloads) > 1 {
		out.Heading(sheet.Markdown, describe.Workload(r.plan, w))
	}
	out.Field(sheet.Terminal, "Workload", describe.Workload(r.plan, w))
	describe.AddAsked(out, r.summary, w.Name)
	out.Field(sheet.Terminal, "Left out", describeLeftOut(cells))
	if i := slices.IndexFunc(cells, func(c *compare.Cell) bool { return c.StoppedEarly && c.Failure == "" }); i >= 0 {
		out.Fieldf(sheet.Everywhere, "Rounds", "settled after %d of %d; the intervals allow for a look after each", cells[i].TrialsN, r.plan.Rounds)
	}
	if !out.Is(sheet.Page) || len(r.summary.Cells) == 1 {
		out.Table(sheet.Everywhere, cellTable(cells), "")
	}
	parts := sheet.Sheet{Format: r.Format}
	for _, c := range cells {
		groups.AddTables(&parts, c.Variant, c.Groups())
	}
	if len(parts.Blocks) > 0 {
		out.Heading(sheet.Page, describe.Workload(r.plan, w))
		out.Blocks = append(out.Blocks, parts.Blocks...)
		out.Note(sheet.Everywhere, "Requests and the share that met the SLO are over all trials that count; the other figures are medians over them.")
		out.Gap()
	}
}

// cellTable has a row for each metric and a column for each cell.
func cellTable(cells []*compare.Cell) *sheet.Table {
	row := func(label string, text func(*compare.Cell) string) []string {
		texts := []string{label}
		for _, c := range cells {
			texts = append(texts, text(c))
		}
		return texts
	}
	table := &sheet.Table{Head: row("median ±CV", func(c *compare.Cell) string { return c.Variant }), TextColumns: 1, Keys: 1}
	table.Row(row("trials that count", describeCount)...)
	for _, name := range metricsOf(cells) {
		table.Row(row(metricLabel(name), func(c *compare.Cell) string { return describeSpread(c, name) })...)
	}
	return table
}

// addMatrix has a row for each cell, with its labels and its metrics.
func (r *Report) addMatrix() {
	metrics := metricsOf(r.matrix)
	if len(r.matrix) < 2 || len(metrics) == 0 {
		return
	}
	labels := map[string]string{}
	for _, c := range r.matrix {
		maps.Copy(labels, c.Labels)
	}
	columns := sheet.NewColumns(r.matrix)
	columns.Add("variant", func(c *compare.Cell) string { return c.Variant })
	if len(r.plan.Workloads) > 1 {
		columns.Add("workload", func(c *compare.Cell) string { return c.Workload })
	}
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		columns.Add(name, func(c *compare.Cell) string { return c.Labels[name] })
	}
	columns.TextColumns = len(columns.Head)
	columns.Add("trials that count", func(c *compare.Cell) string {
		if frontierOf(r.summary, c) != nil {
			return ""
		}
		return describeCount(c)
	})
	for _, name := range metrics {
		columns.Add(metricLabel(name), func(c *compare.Cell) string { return describeSpread(c, name) })
	}
	note := "Each figure is the median over a cell's trials, ± their coefficient of variation."
	if len(r.summary.Frontiers) > 0 {
		note += " A search's are at the highest rate that held."
	}
	r.sheet("matrix").Table(sheet.Page, &columns.Table, note)
}

func metricLabel(name string) string { return metric.Of(name).Title() }

// metricsOf lists the metrics that any of the cells shows, in their order.
func metricsOf(cells []*compare.Cell) (names []string) {
	for _, c := range cells {
		names = lists.Union(names, c.Order...)
	}
	return names
}

func describeSpread(c *compare.Cell, name string) string {
	spread, ok := c.Metrics[name]
	switch {
	case !ok:
		return sheet.Missing
	case !spread.CV.Known || spread.CV.Value > 1: // around zero, a CV says nothing
		return sheet.Figure(spread.Median)
	}
	return fmt.Sprintf("%s ±%.1f%%", sheet.Figure(spread.Median), spread.CV.Value*100)
}

func describeCount(c *compare.Cell) string {
	if c.Failure != "" {
		return fmt.Sprintf("%d, then failed", c.CountedN)
	}
	return fmt.Sprintf("%d of %d", c.CountedN, c.TrialsN)
}

func describeLeftOut(cells []*compare.Cell) string {
	counts := map[string]int{}
	for _, c := range cells {
		for why, n := range c.LeftOut {
			counts[why] += n
		}
	}
	words := map[string]string{"warmup": "warm-up", "cold": "cold-start", "on_battery": "on-battery"}
	var parts []string
	for _, why := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, sheet.Plural(counts[why], cmp.Or(words[why], why)+" trial"))
	}
	return strings.Join(parts, ", ")
}
