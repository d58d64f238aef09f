// Package standings shows many cells at once: as one ranked table, as bars, and as a grid of their labels.
package standings

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"loadcell/internal/judge/metric"
	"loadcell/internal/judge/ranking"
	"loadcell/internal/judge/summary"
	"loadcell/internal/kit/lists"
	"loadcell/internal/record"
	"loadcell/internal/show/sheet"
)

// The marks of a place.
const tied, reserved = "=", "*"

// AddRanked adds the one table of a run that has rankings.
func AddRanked(out *sheet.Sheet, s *summary.Summary) {
	var nouns []string
	for _, r := range s.Rankings {
		nouns = lists.Union(nouns, metric.Of(r.Metric).Noun())
	}
	table := byWorkload(s, len(nouns) > 1)
	title := "Ranked under each workload by " + strings.Join(nouns, " or ")
	if len(s.Rankings) == 1 {
		table = underOne(s.Rankings[0])
		title = "Ranked by " + nouns[0]
	}
	if !s.Plan().NotInterleaved || len(s.Frontiers) > 0 {
		out.Heading(sheet.Everywhere, title)
	} else {
		out.Heading(sheet.Everywhere, title+" (not interleaved: a change in the machine would look the same)")
	}
	var note string
	if slices.ContainsFunc(s.Rankings, func(r *ranking.Ranking) bool {
		return slices.ContainsFunc(r.Places, func(p *ranking.Place) bool { return p.Tied })
	}) {
		note = tied + " tied: the evidence does not part them"
	}
	out.Add(sheet.Everywhere, sheet.Block{Table: table, Note: note})
	addLegend(out, s, reserved, func(p *ranking.Place) []string {
		if !p.Rank.Known {
			return nil
		}
		return p.Reservations
	})
	addFaults(out, s)
	out.Gap()
}

func rankOf(p *ranking.Place) string {
	if !p.Rank.Known {
		return sheet.Unsound
	}
	text := strconv.Itoa(p.Rank.Value)
	if p.Tied {
		text += tied
	}
	if len(p.Reservations) > 0 {
		text += reserved
	}
	return text
}

// withUnit writes a value with its metric's unit.
func withUnit(name string, value record.Number) string {
	switch unit := metric.Of(name).Unit; {
	case unit == "ms":
		return sheet.Milliseconds(value)
	case metric.IsCapacity(name) && value.Known:
		return sheet.Rate(value.Value) + " " + unit
	case unit != "":
		return sheet.Number(value, " "+unit)
	}
	return sheet.Number(value, "")
}

// besides are the metrics that stand beside the ranked one, as many as there is room for.
var besides = []string{metric.CostOfMillion, "ttft_ms.p50", "tpot_ms.p50", "cpu_s", "peak_rss_mb"}

func underOne(r *ranking.Ranking) *sheet.Table {
	const mostBeside = 3
	columns := sheet.NewColumns(r.Places)
	add := func(over, title string, text func(*ranking.Place) string) {
		if columns.Add(title, text); len(columns.Head) > len(columns.Over) {
			columns.Over = append(columns.Over, over)
		}
	}
	addMetric := func(name string, value func(*ranking.Place) record.Number) {
		m := metric.Of(name)
		words := strings.Fields(m.Noun())
		suffix := ""
		// A long unit goes in the title.
		if strings.Contains(m.Unit, "/") {
			suffix = " " + m.Unit
			words = lists.Union(words, m.Unit)
		}
		if name == metric.CostOfMillion {
			words = []string{"cost per", "M tokens"}
		}
		add(strings.Join(words[:len(words)-1], " "), words[len(words)-1], func(p *ranking.Place) string { return strings.TrimSuffix(withUnit(name, value(p)), suffix) })
	}
	add("", "rank", rankOf)
	add("", "variant", func(p *ranking.Place) string { return p.Variant })
	addMetric(r.Metric, func(p *ranking.Place) record.Number { return p.Value })
	over, title := "ratio to the", "first (95%)"
	if metric.IsCapacity(r.Metric) {
		title = "first (range)"
	}
	add(over, title, describeRatio)
	room := len(columns.Head) + mostBeside
	for _, name := range besides {
		isRepeat := name == r.Metric || (name == "cpu_s" && r.Places[0].Cell.Evidence.Workload.Kind == record.KindRequests)
		if !isRepeat && len(columns.Head) < room {
			addMetric(name, func(p *ranking.Place) record.Number { return p.Cell.Metric(name) })
		}
	}
	columns.TextColumns = 2
	columns.Keys = 2
	return &columns.Table
}

func describeRatio(p *ranking.Place) string {
	switch ratio := p.ToFirst; {
	case ratio == nil || !ratio.Ratio.Known:
		return ""
	case !ratio.Low.Known || !ratio.High.Known:
		return fmt.Sprintf("%.2f", ratio.Ratio.Value)
	default:
		return fmt.Sprintf("%.2f (%.2f–%.2f)", ratio.Ratio.Value, ratio.Low.Value, ratio.High.Value)
	}
}

// byWorkload has a row for each variant, those with the best ranks first, and a column for each workload.
func byWorkload(s *summary.Summary, nameMetrics bool) *sheet.Table {
	variants := slices.Clone(s.Plan().Variants)
	ranks := map[string]int{}
	table := &sheet.Table{Head: []string{"variant (rank)"}, TextColumns: 1, Keys: 1}
	if nameMetrics {
		table.Over = []string{""}
	}
	for _, r := range s.Rankings {
		for _, v := range variants {
			ranks[v.Name] += cmp.Or(r.Place(v.Name), &ranking.Place{}).Rank.Or(len(variants) + 1)
		}
		if nameMetrics {
			table.Over = append(table.Over, r.Workload+":")
			table.Head = append(table.Head, metric.Of(r.Metric).Noun())
		} else {
			table.Head = append(table.Head, r.Workload)
		}
	}
	slices.SortStableFunc(variants, func(a, b record.Variant) int { return ranks[a.Name] - ranks[b.Name] })
	for _, v := range variants {
		row := []string{v.Name}
		for _, r := range s.Rankings {
			row = append(row, describePlace(r, r.Place(v.Name)))
		}
		table.Row(row...)
	}
	return table
}

func describeValue(r *ranking.Ranking, p *ranking.Place) string {
	m, text := metric.Of(r.Metric), withUnit(r.Metric, p.Value)
	if strings.Contains(m.Noun(), m.Unit) {
		text = strings.TrimSuffix(text, " "+m.Unit)
	}
	return marked(p, text)
}

func describePlace(r *ranking.Ranking, p *ranking.Place) string {
	switch {
	case p == nil:
		return ""
	case p.Rank.Known:
		return describeValue(r, p) + " (" + rankOf(p) + ")"
	}
	return describeValue(r, p)
}

// marked marks the figures of a place that has a fault. One without a figure says why in their place.
func marked(p *ranking.Place, figures string) string {
	switch {
	case !p.Value.Known:
		return sheet.Unsound + " " + p.Faults[0]
	case len(p.Faults) > 0:
		return sheet.Unsound + " " + figures
	}
	return figures
}

func addFaults(out *sheet.Sheet, s *summary.Summary) {
	addLegend(out, s, sheet.Unsound, func(p *ranking.Place) []string { return p.Faults })
}

// addLegend gives a line for each reason for a mark, with the cells that have it.
func addLegend(out *sheet.Sheet, s *summary.Summary, mark string, reasonsOf func(*ranking.Place) []string) {
	var reasons []string
	workloads := map[[2]string][]string{}
	for _, r := range s.Standings {
		for _, p := range r.Places {
			for _, reason := range reasonsOf(p) {
				reasons = lists.Union(reasons, reason)
				key := [2]string{reason, p.Variant}
				workloads[key] = append(workloads[key], r.Workload)
			}
		}
	}
	for _, reason := range reasons {
		var names []string
		for _, v := range s.Plan().Variants {
			switch under := workloads[[2]string{reason, v.Name}]; len(under) {
			case 0:
			case len(s.Standings):
				names = append(names, v.Name)
			default:
				names = append(names, v.Name+" under "+sheet.List(under))
			}
		}
		out.Note(sheet.Everywhere, mark+" "+reason+": "+strings.Join(names, "; "))
	}
}

// Bars draws the first few rankings.
func Bars(s *summary.Summary) (all []sheet.Bars) {
	const most = 4
	for _, r := range s.Rankings[:min(len(s.Rankings), most)] {
		bars := sheet.Bars{Title: metric.Of(r.Metric).Noun(), Note: "less is better"}
		if len(s.Rankings) > 1 {
			bars.Title = r.Workload + ": " + bars.Title
		}
		if r.Places[0].Cell.Evidence.Metrics.Of(r.Metric).Direction == metric.Gain {
			bars.Note = "more is better"
		}
		longest := 0.0
		for _, p := range r.Places {
			longest = max(longest, p.Value.Value)
		}
		for _, p := range r.Places {
			bar := sheet.Bar{Label: p.Variant, Text: describeValue(r, p), IsFirst: p.Rank.Value == 1}
			if longest > 0 {
				bar.Percent = int(max(p.Value.Value, 0)/longest*100 + 0.5)
			}
			bars.Rows = append(bars.Rows, bar)
		}
		if longest > 0 {
			all = append(all, bars)
		}
	}
	return all
}
