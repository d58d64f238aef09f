package analysis

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"loadcell/internal/paired"
	"loadcell/internal/record"
)

// compareWithReference judges each trial of a workload singly against the one
// that it names, and returns them as the subjects of gates.
func (s *Summary) compareWithReference(w record.Workload, cells []*Cell) (subjects []subject, err error) {
	var trials []*Trial
	labels := map[string]map[string]string{}
	for _, c := range cells {
		trials, labels[c.Variant] = append(trials, c.counted...), c.Labels
		c.show(s.metricsToCompare(w, c))
	}
	slices.SortFunc(trials, func(a, b *Trial) int { return a.sequence - b.sequence })
	reference := &Trial{}
	if i := slices.IndexFunc(trials, func(t *Trial) bool { return t.Name == w.Reference }); i >= 0 {
		reference = trials[i]
	} else if len(trials) > 0 {
		s.Inconclusive = append(s.Inconclusive, fmt.Sprintf("the reference of %s, %s, is missing or does not count, so its other trials cannot be judged", w.Name, w.Reference))
	}
	for _, t := range trials {
		of := t.subject(labels[t.Variant])
		of.baseline, of.isBaseline = reference.metrics, t == reference
		if reference.Name != "" && t != reference {
			if of.comparison, err = s.compareSingly(reference, t, s.metricsToCompare(w, cells[0])); err != nil {
				return nil, err
			}
			s.Comparisons = append(s.Comparisons, of.comparison)
		}
		maps.Copy(t.Derived, s.derive(of, true))
		subjects = append(subjects, of)
	}
	return subjects, nil
}

// compareSingly gives bare ratios: with one trial a side, nothing is known of their noise.
func (s *Summary) compareSingly(reference, t *Trial, names []string) (*Comparison, error) {
	c := &Comparison{Workload: t.Workload, Variant: t.Variant, Baseline: reference.Name, Trial: t.Name, BareRatio: true, Metrics: map[string]*MetricRatio{}}
	for _, name := range names {
		m := &MetricRatio{BaselineValue: reference.metrics.Number(name), VariantValue: t.metrics.Number(name)}
		if m.Ratio, m.Rounds = ratio(m.VariantValue, m.BaselineValue), 1; !m.Ratio.Known {
			continue
		}
		switch change := m.Ratio.Value - 1; {
		case math.Abs(change) <= s.sameWithin():
			m.Verdict = paired.Same
		case (change > 0) == s.higherIsBetter(name):
			m.Verdict = paired.Better
		default:
			m.Verdict = paired.Worse
		}
		c.Metrics[name], c.Order = m, append(c.Order, name)
	}
	var err error
	c.Identity, err = compareArtifacts(reference, t)
	return c, err
}
