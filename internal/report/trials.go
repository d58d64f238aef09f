package report

import (
	"maps"
	"math"
	"slices"
	"strconv"

	"loadcell/internal/analysis"
	"loadcell/internal/record"
)

// exact writes a program's own figure in full, up to eight digits or its whole part.
func exact(value record.Number) string {
	if !value.Known {
		return missing
	}
	decimals := 6
	if value.Value != 0 {
		decimals = min(max(7-int(math.Floor(math.Log10(math.Abs(value.Value)))), 0), 6)
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value.Value, 'f', decimals, 64), 64)
	if rounded == 0 && value.Value != 0 {
		return strconv.FormatFloat(value.Value, 'g', 4, 64)
	}
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// singleRows has a row for each trial that was judged against a reference: its
// artifacts, its figures and what was derived from them, and its bare ratios.
func singleRows(s *analysis.Summary) [][]string {
	trials := slices.DeleteFunc(slices.Clone(s.Trials), func(t *analysis.Trial) bool { return t.Name == "" || t.LeftOut != "" })
	comparisons, artifacts := map[string]*analysis.Comparison{}, map[string]analysis.Artifact{}
	for _, c := range s.Comparisons {
		comparisons[c.Trial] = c
	}
	for _, t := range trials {
		maps.Copy(artifacts, t.Artifacts)
	}
	rows := make([][]string, len(trials)+1)
	column := func(title string, cell func(*analysis.Trial, *analysis.Comparison) string) {
		cells := []string{title}
		for _, t := range trials {
			cells = append(cells, cell(t, comparisons[t.Name]))
		}
		if len(rows[0]) == 0 || slices.ContainsFunc(cells[1:], func(cell string) bool { return cell != missing }) {
			for i, cell := range cells {
				rows[i] = append(rows[i], cell)
			}
		}
	}
	column("trial", func(t *analysis.Trial, _ *analysis.Comparison) string { return t.Name })
	column("workload", func(t *analysis.Trial, _ *analysis.Comparison) string { return t.Workload })
	for _, name := range slices.Sorted(maps.Keys(artifacts)) {
		column(name, func(t *analysis.Trial, c *analysis.Comparison) string {
			switch {
			case t.Name == s.Plan().Workload(t.Workload).Reference:
				return "reference"
			case c == nil:
				return missing
			}
			same, compared := c.Artifacts[name]
			return map[[2]bool]string{{true, true}: "MATCH", {false, true}: "DIFFERS", {}: missing}[[2]bool{same, compared}]
		})
	}
	for _, name := range analysis.ShownMetrics(s.Plan()) {
		column(name, func(t *analysis.Trial, _ *analysis.Comparison) string { return exact(t.Metric(name)) })
	}
	for _, name := range []string{"wall_s", "peak_rss_mb"} {
		column(name+" ratio", func(_ *analysis.Trial, c *analysis.Comparison) string {
			if c == nil || c.Metrics[name] == nil {
				return missing
			}
			return ratioText(c.Metrics[name].Ratio)
		})
	}
	return rows
}

// singles shows a run whose trials are each judged against a reference.
func (p *page) singles(s *analysis.Summary) {
	for _, t := range s.Trials {
		if t.Name != "" && t.Name == s.Plan().Workload(t.Workload).Reference {
			p.field("Reference", "%s, for %s", t.Name, t.Workload)
			var hashes [][]string
			for _, name := range slices.Sorted(maps.Keys(t.Artifacts)) {
				hashes = append(hashes, []string{"  " + name, t.Artifacts[name].SHA256})
			}
			p.table(2, hashes)
		}
	}
	p.blank()
	p.wideTable(singleRows(s))
	p.paragraph("", "Each ratio is a bare ratio, of one trial to its reference: it has no interval.")
	for _, c := range s.Comparisons {
		if c.Identical == record.Some(false) {
			p.field("Output", "%s %s", c.Trial, describeIdentity(c.Identity))
			p.difference(c)
		}
	}
	p.blank()
}

// scenarioRows shows a case's timers, gauges and checks: the baseline's beside another variant's, if there is one.
func scenarioRows(cells []*analysis.Cell, c *analysis.Comparison) [][]string {
	rows := [][]string{{""}, {""}}
	var observed []*analysis.Observed
	for _, cell := range cells {
		rows[0], rows[1] = append(rows[0], cell.Variant, ""), append(rows[1], "median", "p95")
		// What only a later variant has goes after whatever came before it there.
		place := -1
		for _, o := range cell.Observed {
			if i := slices.IndexFunc(observed, func(seen *analysis.Observed) bool { return seen.Name == o.Name }); i >= 0 {
				place = i
			} else {
				place++
				observed = slices.Insert(observed, place, o)
			}
		}
	}
	add := func(label, compared string, figures func(*analysis.Cell) []string) {
		row := []string{label}
		for _, cell := range cells {
			row = append(row, figures(cell)...)
		}
		if c != nil && c.Metrics[compared] != nil {
			row = append(row, ratioText(c.Metrics[compared].Ratio), c.Metrics[compared].Verdict)
		}
		rows = append(rows, row)
	}
	if c != nil {
		rows[1] = append(rows[1], "ratio", "verdict")
	}
	for _, o := range observed {
		add(o.Name+map[record.ObservationKind]string{record.Timer: ", ms", record.Check: ", passed"}[o.Kind], o.Name+".p50", func(cell *analysis.Cell) []string {
			if rate := cell.Metric(o.Name); o.Kind == record.Check && rate.Known {
				return []string{percent(rate.Value), ""}
			}
			return []string{number(cell.Metric(o.Name+".p50"), ""), number(cell.Metric(o.Name+".p95"), "")}
		})
	}
	add(metricLabel("peak_rss_mb"), "peak_rss_mb", func(cell *analysis.Cell) []string { return []string{number(cell.Metric("peak_rss_mb"), ""), ""} })
	return rows
}

// scenarioTables returns a table for each comparison of a case, or one of its only variant.
func scenarioTables(s *analysis.Summary, w record.Workload) (tables [][][]string) {
	cells := cellsOf(s, w.Name)
	named := func(variant string) *analysis.Cell {
		return cells[slices.IndexFunc(cells, func(c *analysis.Cell) bool { return c.Variant == variant })]
	}
	for _, c := range s.Comparisons {
		if c.Workload == w.Name {
			tables = append(tables, scenarioRows([]*analysis.Cell{named(c.Baseline), named(c.Variant)}, c))
		}
	}
	if tables == nil {
		tables = append(tables, scenarioRows(cells, nil))
	}
	return tables
}

func (p *page) scenario(s *analysis.Summary, w record.Workload) {
	p.field("Case", "%s, %s of %s", w.Name, plural(s.Plan().Rounds, "round"), plural(w.Scenario.Samples, "sample"))
	for _, rows := range scenarioTables(s, w) {
		p.table(1, rows)
		p.blank()
	}
}
