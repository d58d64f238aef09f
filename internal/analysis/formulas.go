package analysis

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"loadcell/internal/formula"
	"loadcell/internal/record"
)

// subject is what formulas are evaluated on: a cell, or a single trial.
type subject struct {
	variant, workload, trial string
	// label names it in messages, where there are several.
	label             string
	labels            map[string]string
	metrics, baseline Metrics
	// comparison is nil for the baseline itself, which isBaseline tells from a failed comparison.
	comparison *Comparison
	isBaseline bool
	// uncounted says that it has trials, of which none counts.
	uncounted bool
}

// subject returns a trial as formulas see it.
func (t *Trial) subject(cellLabels map[string]string) subject {
	labels := maps.Clone(cellLabels)
	if t.counters != nil {
		maps.Copy(labels, t.counters.Texts)
	}
	maps.Copy(labels, t.Labels)
	return subject{variant: t.Variant, workload: t.Workload, trial: t.Name, label: t.Name, labels: labels, metrics: t.metrics}
}

func (s *Summary) scope(of subject) formula.Scope {
	scope := formula.Scope{Names: map[string]formula.Value{}, Metric: of.metrics.get, BaselineMetric: of.baseline.get}
	for _, values := range []map[string]string{s.plan.Constants, s.plan.Variant(of.variant).Constants, of.labels} {
		for name, text := range values {
			scope.Names[name] = formula.Label(text)
		}
	}
	scope.Names["variant"], scope.Names["workload"] = formula.Text(of.variant), formula.Text(of.workload)
	if c := of.comparison; c != nil {
		scope.Identical = func() (same, known bool) { return c.Identical.Value, c.Identical.Known }
		scope.Ratio = func(name string) (formula.Interval, bool) {
			m := c.Metrics[name]
			if m == nil || !m.Ratio.Known {
				return formula.Interval{}, false
			}
			if c.BareRatio {
				return formula.Interval{Ratio: m.Ratio.Value, Low: m.Ratio.Value, High: m.Ratio.Value, Bounded: true}, true
			}
			return formula.Interval{Ratio: m.Ratio.Value, Low: m.Low.Value, High: m.High.Value, Bounded: m.Low.Known && m.High.Known}, true
		}
	}
	return scope
}

// CheckExpression finds, before anything runs, a name that a gate or formula of the plan cannot have.
func CheckExpression(plan *record.Plan, expr string) error {
	known := formula.Known{Names: slices.AppendSeq([]string{"variant", "workload"}, maps.Keys(plan.Constants)), Metrics: metricNames()}
	for _, v := range plan.Variants {
		known.Names = slices.AppendSeq(known.Names, maps.Keys(v.Labels))
		known.Names = slices.AppendSeq(known.Names, maps.Keys(v.Constants))
	}
	if plan.Import != nil {
		if names, err := regexp.Compile(plan.Import.Names); err == nil {
			known.Names = append(known.Names, names.SubexpNames()...)
		}
	}
	for _, w := range plan.Workloads {
		known.Names = slices.AppendSeq(known.Names, maps.Keys(w.Labels))
		known.OpenMetrics = known.OpenMetrics || w.Kind == record.KindScenario || len(w.Counters) > 0
	}
	for _, derived := range plan.Derive {
		known.Metrics = append(known.Metrics, derived.Name)
	}
	if err := formula.Check(expr, known); err != nil {
		return err
	}
	if needsBaseline(plan, expr) && !plan.Compares() {
		return errors.New("ratio, baseline and identical need a second variant to compare; with one, name the metric itself, as in ttft_ms.p95 <= 500")
	}
	return nil
}

// needsBaseline reports whether an expression compares, by itself or through the formulas that it names.
func needsBaseline(plan *record.Plan, expr string) bool {
	compares := map[string]bool{}
	needs := func(expr string) bool {
		uses := formula.Uses(expr)
		return uses.Ratio || uses.Identical || uses.Baseline || slices.ContainsFunc(uses.Metrics, func(name string) bool { return compares[name] })
	}
	for _, f := range plan.Derive {
		compares[f.Name] = needs(f.Expr)
	}
	return needs(expr)
}

// derive adds the formulas to a subject's metrics: first those that need no
// baseline, trial by trial, and later the others. It returns what it added.
func (s *Summary) derive(of subject, withBaseline bool) Metrics {
	added := Metrics{}
	for _, f := range s.plan.Derive {
		if _, done := of.metrics[f.Name]; done && withBaseline || needsBaseline(s.plan, f.Expr) && !withBaseline {
			continue
		}
		value, err := formula.Number(f.Expr, s.scope(of))
		if err == nil {
			of.metrics[f.Name], added[f.Name] = value, value
		} else if !errors.Is(err, formula.ErrMissing) {
			s.warn(fmt.Sprintf("%s could not be derived: %v", f.Name, err))
		}
	}
	return added
}

// namedMetrics lists the metrics that the plan's formulas define and its gates name.
func namedMetrics(plan *record.Plan) (names []string) {
	for _, f := range plan.Derive {
		names = append(names, f.Name)
		if uses := formula.Uses(f.Expr); uses.Ratio {
			names = append(names, uses.Metrics...)
		}
	}
	for _, g := range plan.Gates {
		names = slices.Concat(names, formula.Uses(g.Expr).Metrics, formula.Uses(g.When).Metrics)
	}
	return names
}
