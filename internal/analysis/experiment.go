package analysis

import (
	"slices"

	"loadcell/internal/record"
)

// judgeExperiment adds the cells, compares each with its baseline, and judges the gates.
func (s *Summary) judgeExperiment() error {
	var subjects []subject
	for _, w := range s.plan.Workloads {
		cells := s.cellsOf(w)
		s.Cells = append(s.Cells, cells...)
		compare := s.compareWithBaseline
		if w.Reference != "" {
			compare = s.compareWithReference
		}
		more, err := compare(w, cells)
		if err != nil {
			return err
		}
		subjects = append(subjects, more...)
	}
	if gate, applies := s.artifactGate(); applies {
		s.Gates = append(s.Gates, gate)
	}
	for _, g := range s.plan.Gates {
		s.Gates = append(s.Gates, s.judgeGate(g, subjects))
	}
	return nil
}

func (s *Summary) cellsOf(w record.Workload) (cells []*Cell) {
	for _, v := range s.plan.Variants {
		trials := s.cellTrials(v.Name, w.Name)
		if len(trials) == 0 && s.plan.ImportedFrom != "" {
			continue
		}
		c := newCell(s.plan, v, w, trials)
		for _, t := range trials {
			t.collectMetrics()
			if t.Role.IsMeasured() {
				t.Derived = s.derive(t.subject(c.Labels), false)
			}
		}
		c.frontier = s.Frontiers[w.Name][v.Name]
		c.describe()
		if c.frontier == nil && s.plan.HasRounds() {
			s.judgeCell(c)
		} else if c.Failure != "" {
			s.Unmeasured = append(s.Unmeasured, s.inCell(v.Name, w.Name, c.Failure))
		}
		cells = append(cells, c)
	}
	return cells
}

// metricsToCompare lists the usual metrics, then a cell's own, then those that the plan names.
func (s *Summary) metricsToCompare(w record.Workload, c *Cell) []string {
	usual, named := append([]string{MetricCapacity}, comparedMetrics...), namedMetrics(s.plan)
	switch w.Kind {
	case record.KindCommand:
		usual = commandMetrics
	case record.KindScenario:
		usual = nil
		for _, o := range c.Observed {
			if o.Kind != record.Check {
				usual = append(usual, o.Name+".p50")
			}
		}
		usual = append(usual, "peak_rss_mb")
	default:
	}
	return unique(usual, named)
}

// compareWithBaseline compares one workload's cells, and returns them as the subjects of gates.
func (s *Summary) compareWithBaseline(w record.Workload, cells []*Cell) (subjects []subject, err error) {
	base := &Cell{}
	if i := slices.IndexFunc(cells, func(c *Cell) bool { return c.Variant == s.plan.Baseline }); i >= 0 {
		base = cells[i]
	}
	for _, c := range cells {
		names := s.metricsToCompare(w, c)
		of := subject{
			variant: c.Variant, workload: c.Workload, label: s.cellName(c.Variant, c.Workload),
			labels: c.Labels, metrics: c.medians, baseline: base.medians, isBaseline: c == base,
			uncounted: c.frontier == nil && c.TrialsN > 0 && c.CountedN == 0,
		}
		if base.Variant != "" && c != base {
			if of.comparison, err = s.compareCells(base, c, names); err != nil {
				return nil, err
			}
			s.Comparisons = append(s.Comparisons, of.comparison)
		}
		for name, value := range s.derive(of, true) {
			c.spreads[name] = Spread{Median: value, N: c.CountedN}
		}
		c.show(c.Observed.shown())
		c.show(names)
		if c.medians.Number(MetricReady).Known {
			c.show([]string{"sys_used_delta_mb", MetricReady, MetricColdTTFT})
		}
		subjects = append(subjects, of)
	}
	return subjects, nil
}
