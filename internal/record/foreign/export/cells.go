package export

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"

	"loadcell/internal/judge/compare"
	"loadcell/internal/judge/curve"
	"loadcell/internal/judge/score"
	"loadcell/internal/judge/summary"
	"loadcell/internal/kit/lists"
	"loadcell/internal/record"
)

// heading is a column's name in its group. Users name labels and metrics, so that a name may be in several.
type heading struct{ group, name string }

// The groups. Of two columns with one name, that of the later group has the group before it.
const (
	own    = ""
	figure = "metric."
	label  = "label."
)

type entry struct {
	text   string
	number record.Number
}

type cellRow map[heading]entry

// cellTable gains its columns as its rows do.
type cellTable struct {
	headings []heading
	rows     []cellRow
}

// WriteCells writes a CSV with a row for each cell of a run, or for each point of a cell's curve.
func WriteCells(w io.Writer, dir *record.Dir) error {
	s, err := summary.Of(dir, summary.Options{})
	if err != nil {
		return err
	}
	if len(s.Cells) == 0 {
		return fmt.Errorf("%s has no cell; `loadcell report` says what it has", dir.Path)
	}
	t := &cellTable{headings: []heading{{own, "variant"}, {own, "workload"}}}
	labels := map[string]string{}
	for _, c := range s.Cells {
		maps.Copy(labels, c.Labels)
	}
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		t.headings = append(t.headings, heading{label, name})
	}
	for _, c := range s.Cells {
		if c.Curve == nil || len(c.Curve.Points) == 0 {
			t.addCell(s, c)
			continue
		}
		for _, p := range c.Curve.Points {
			t.addPoint(s, c, p)
		}
	}
	return writeCSV(w, dir, t.columns(), func(_ *record.Dir, visit func(*cellRow)) error {
		for i := range t.rows {
			visit(&t.rows[i])
		}
		return nil
	})
}

// set fills a column of the last row.
func (t *cellTable) set(h heading, e entry) {
	t.headings = lists.Union(t.headings, h)
	t.rows[len(t.rows)-1][h] = e
}

func (t *cellTable) text(name, text string) { t.set(heading{own, name}, entry{text: text}) }

func (t *cellTable) number(group, name string, n record.Number) {
	t.set(heading{group, name}, entry{number: n})
}

func ifSet(n float64) record.Number { return record.NumberIf(n > 0, n) }

func (t *cellTable) addRow(s *summary.Summary, c *compare.Cell, trialsN int) {
	t.rows = append(t.rows, cellRow{})
	t.text("variant", c.Variant)
	t.text("workload", c.Workload)
	for name, value := range c.Labels {
		t.set(heading{label, name}, entry{text: value})
	}
	plan := s.Plan()
	t.number(own, "gpu_count", ifSet(plan.Variant(c.Variant).GPUCount))
	t.number(own, "cost_per_hour", ifSet(plan.PriceOf(c.Variant, plan.Workload(c.Workload))))
	t.number(own, "trials_n", record.Some(float64(trialsN)))
	t.text("failure", c.Failure)
}

func (t *cellTable) addCell(s *summary.Summary, c *compare.Cell) {
	counted := c.CountedN
	for _, trial := range c.Trials {
		if trial.Role.IsSearch() && trial.HasVote() {
			counted++
		}
	}
	t.addRow(s, c, counted)
	var ratios map[string]*compare.MetricRatio
	for _, comparison := range s.Comparisons {
		if comparison.Variant == c.Variant && comparison.Workload == c.Workload && comparison.Trial == "" {
			t.text("baseline", comparison.Baseline)
			ratios = comparison.Metrics
		}
	}
	if f := c.Frontier; f != nil && f.Users != nil {
		t.number(own, "lower_users", f.Lower)
		t.number(own, "upper_users", f.Upper)
	} else if f != nil {
		t.number(own, "lower_feasible_rps", f.Lower)
		t.number(own, "upper_infeasible_rps", f.Upper)
	}
	for _, name := range c.Order {
		t.number(figure, name, record.Some(c.Metrics[name].Median))
		t.number(figure, name+"_cv", c.Metrics[name].CV)
		if len(s.Comparisons) > 0 {
			ratio := cmp.Or(ratios[name], &compare.MetricRatio{})
			t.number(figure, name+"_ratio", ratio.Ratio)
			t.number(figure, name+"_ratio_low", ratio.Low)
			t.number(figure, name+"_ratio_high", ratio.High)
			t.set(heading{figure, name + "_verdict"}, entry{text: ratio.Verdict})
		}
	}
}

func (t *cellTable) addPoint(s *summary.Summary, c *compare.Cell, p *curve.Point) {
	t.addRow(s, c, p.TrialsN)
	t.number(own, "concurrency", ifSet(float64(p.Concurrency)))
	t.number(own, "rate_rps", ifSet(p.RateRPS))
	t.number(own, "requests_n", record.Some(float64(p.RequestsN)))
	t.text("slo", string(p.SLO))
	t.text("misses_ttft", fmt.Sprint(p.MissesTTFT))
	t.text("best", fmt.Sprint(p == c.Curve.Best))
	t.text("left_out", p.LeftOut)
	t.text("own_figures_of", "")
	for _, trial := range p.Trials {
		if trial.IsReported() {
			t.text("own_figures_of", trial.OwnFiguresOf)
		}
	}
	t.number(figure, "error_rate", p.ErrorRate)
	ends := map[string]record.Number{}
	score.EachFigure(p.Low, func(name string, n record.Number) { ends[name+"_low"] = n })
	score.EachFigure(p.High, func(name string, n record.Number) { ends[name+"_high"] = n })
	score.EachFigure(p.Figures, func(name string, n record.Number) {
		t.number(figure, name, n)
		t.number(figure, name+"_low", ends[name+"_low"])
		t.number(figure, name+"_high", ends[name+"_high"])
	})
}

func (t *cellTable) columns() (columns []column[cellRow]) {
	for _, h := range t.headings {
		c := column[cellRow]{name: h.name}
		if slices.Contains(t.headings, heading{own, h.name}) || (h.group == label && slices.Contains(t.headings, heading{figure, h.name})) {
			c.name = h.group + h.name
		}
		c.name = textCell(c.name)
		if slices.ContainsFunc(t.rows, func(r cellRow) bool { return r[h].number.Known }) {
			c.number = func(r *cellRow) record.Number { return (*r)[h].number }
		} else {
			c.text = func(r *cellRow) string { return (*r)[h].text }
		}
		columns = append(columns, c)
	}
	return columns
}
