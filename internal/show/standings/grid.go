package standings

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"loadcell/internal/judge/compare"
	"loadcell/internal/judge/metric"
	"loadcell/internal/judge/ranking"
	"loadcell/internal/judge/summary"
	"loadcell/internal/judge/verdict/formula"
	"loadcell/internal/kit/lists"
	"loadcell/internal/record"
	"loadcell/internal/show/sheet"
)

// axis is a label, with its value for each variant or workload.
type axis struct {
	name    string
	valueOf map[string]string
	// changes counts how often the value changes in the plan's order.
	changes          int
	isLabel, ofLoads bool
}

func (a axis) at(c *compare.Cell) string {
	if a.ofLoads {
		return a.valueOf[c.Workload]
	}
	return a.valueOf[c.Variant]
}

// axesOf returns the labels that vary among some variants or workloads, the slowest first.
// Where those do not tell them all apart, their names are the one axis.
func axesOf(noun string, names []string, labelsOf func(name string) map[string]string) (axes []axis) {
	keys := map[string]string{}
	for _, name := range names {
		maps.Copy(keys, labelsOf(name))
	}
	places := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		a := axis{name: key, valueOf: map[string]string{}, isLabel: true, ofLoads: noun == "workload"}
		for i, name := range names {
			a.valueOf[name] = cmp.Or(labelsOf(name)[key], sheet.Missing)
			places[name] += a.valueOf[name] + "\x00"
			if i > 0 && a.valueOf[name] != a.valueOf[names[i-1]] {
				a.changes++
			}
		}
		if a.changes > 0 {
			axes = append(axes, a)
		}
	}
	if len(names) > 1 && len(slices.Compact(slices.Sorted(maps.Values(places)))) < len(names) {
		byName := axis{name: noun, valueOf: map[string]string{}, ofLoads: noun == "workload"}
		for _, name := range names {
			byName.valueOf[name] = name
		}
		return []axis{byName}
	}
	slices.SortStableFunc(axes, func(a, b axis) int { return a.changes - b.changes })
	return axes
}

// layoutOf puts the workloads' axes across, and the variants' down. With only one of the two, its last axis goes across.
// A plan is no matrix unless it has two axes, and a label among them.
func layoutOf(s *summary.Summary) (down, across []axis) {
	plan := s.Plan()
	var variants, workloads []string
	for _, v := range plan.Variants {
		variants = append(variants, v.Name)
	}
	for _, r := range s.Standings {
		workloads = append(workloads, r.Workload)
	}
	down = axesOf("variant", variants, func(name string) map[string]string { return plan.Variant(name).Labels })
	across = axesOf("workload", workloads, func(name string) map[string]string { return plan.Workload(name).Labels })
	switch all := slices.Concat(down, across); {
	case len(all) < 2 || len(workloads) == 0 || !slices.ContainsFunc(all, func(a axis) bool { return a.isLabel }):
		return nil, nil
	case len(down) == 0 || len(across) == 0:
		return all[:len(all)-1], all[len(all)-1:]
	}
	return down, across
}

// AddGrid shows a matrix by its labels: how fast each cell is, and what it takes.
func AddGrid(out *sheet.Sheet, s *summary.Summary) {
	down, across := layoutOf(s)
	if down == nil {
		return
	}
	var rows, columns [][]string
	var nouns []string
	texts := map[[2]int]string{}
	for _, r := range s.Standings {
		names := gridMetrics(s.Plan(), r)
		for _, name := range names {
			nouns = lists.Union(nouns, metric.Of(name).Noun())
		}
		for _, v := range s.Plan().Variants {
			p := r.Place(v.Name)
			if p == nil {
				continue
			}
			var figures []string
			for _, name := range names {
				figures = append(figures, withUnit(name, p.Cell.Metric(name)))
			}
			texts[[2]int{placeOn(&rows, down, p.Cell), placeOn(&columns, across, p.Cell)}] = marked(p, strings.Join(figures, ", "))
		}
	}
	table := headOf(down, across, columns)
	for i, row := range rows {
		for j := range columns {
			row = append(row, texts[[2]int{i, j}])
		}
		table.Row(row...)
	}
	title := sheet.List(nouns)
	out.Heading(sheet.Everywhere, "Each cell's "+title)
	out.Add(sheet.Everywhere, sheet.Block{Table: table})
	// In text, the ranked table follows with the same legend.
	if out.Is(sheet.Page) || len(s.Rankings) == 0 {
		addFaults(out, s)
	}
	out.Gap()
}

// placeOn returns which row or column a cell is in, and adds that if it is new.
func placeOn(lines *[][]string, axes []axis, c *compare.Cell) int {
	var values []string
	for _, a := range axes {
		values = append(values, a.at(c))
	}
	i := slices.IndexFunc(*lines, func(line []string) bool { return slices.Equal(line, values) })
	if i < 0 {
		i = len(*lines)
		*lines = append(*lines, values)
	}
	return i
}

// headOf titles each column by its last label, under its others.
func headOf(down, across []axis, columns [][]string) *sheet.Table {
	table := &sheet.Table{TextColumns: len(down), Keys: len(down)}
	for _, a := range down {
		table.Over = append(table.Over, "")
		table.Head = append(table.Head, a.name)
	}
	for _, values := range columns {
		titles := slices.Clone(values)
		for i, a := range across {
			if a.isLabel {
				titles[i] = a.name + "=" + values[i]
			}
		}
		table.Over = append(table.Over, strings.Join(titles[:len(titles)-1], " "))
		table.Head = append(table.Head, titles[len(titles)-1])
	}
	if len(across) == 1 {
		table.Over = nil
	}
	return table
}

// gridMetrics are the first speed and the first resource that the gates name, or else the ranked metric and peak memory.
func gridMetrics(plan *record.Plan, r *ranking.Ranking) (names []string) {
	var gated []string
	for _, g := range plan.Gates {
		gated = append(gated, formula.Uses(g.Expr).Metrics...)
	}
	addFirst := func(usual string, groups ...metric.Group) {
		candidates := slices.DeleteFunc(slices.Clone(gated), func(name string) bool { return !slices.Contains(groups, metric.Of(name).Group) })
		for _, name := range append(candidates, usual) {
			if slices.ContainsFunc(r.Places, func(p *ranking.Place) bool { return p.Cell.Metric(name).Known }) {
				names = lists.Union(names, name)
				return
			}
		}
	}
	addFirst(r.Metric, metric.FirstToken, metric.Decode, metric.Whole, metric.Throughput, metric.Goodput)
	addFirst("peak_rss_mb", metric.Resources)
	if names == nil {
		return []string{r.Metric}
	}
	return names
}
