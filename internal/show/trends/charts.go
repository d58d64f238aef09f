package trends

import (
	"path/filepath"

	"loadcell/internal/judge/compare/paired"
	"loadcell/internal/judge/sampled"
	"loadcell/internal/judge/trend"
	"loadcell/internal/kit/escape"
	"loadcell/internal/kit/lists"
	"loadcell/internal/show/chart"
	"loadcell/internal/show/sheet"
)

// AddCharts draws each metric of a series: its runs, their level inside its noise, and the changes.
func AddCharts(out *sheet.Sheet, t *trend.Trend, index int) {
	var charts []chart.Chart
	for _, m := range t.Series[index].Metrics {
		if len(m.Places) > 1 {
			charts = append(charts, chartOf(t, t.Series[index], m))
		}
	}
	if charts != nil {
		out.Add(sheet.Page, sheet.Block{Charts: charts, Note: "The band around the level holds 95% of runs. A line marks a step, and a shaded stretch a drift."})
	}
}

func chartOf(t *trend.Trend, s *trend.Series, m *trend.Metric) chart.Chart {
	c := chart.Chart{Title: escape.Plain(m.Noun()), Unit: m.Unit, XUnit: "runs", Ribbon: &chart.Ribbon{}}
	var runs, levels sampled.Column
	for i, place := range m.Places {
		x := float64(place + 1)
		runs = append(runs, sampled.Point{TimeS: x, Value: s.Runs[place].Figures[m.Name].Value})
		level, low, high := m.Band(i)
		levels = append(levels, sampled.Point{TimeS: x, Value: level})
		c.Ribbon.Add(x, low, high)
	}
	c.Add("level", chart.Plain, chart.Neutral, levels)
	c.Add("run", chart.Dots, chart.Colour(0), runs)
	for _, change := range lists.Where(t.Changes, func(change *trend.Change) bool { return change.Of == m }) {
		from := float64(change.Place) + 0.5
		if change.Kind == trend.Step {
			c.Marks = append(c.Marks, chart.Rule{Label: size(change) + " at " + escape.Plain(filepath.Base(change.Path)), At: from})
			continue
		}
		colour := map[string]string{paired.Worse: chart.Missed, paired.Better: "good", paired.Inconclusive: "doubt"}[change.Verdict]
		c.Bands = append(c.Bands, chart.Band{Label: "drift " + size(change), Colour: colour, From: from, To: float64(change.LastPlace) + 1.5})
	}
	return c
}
