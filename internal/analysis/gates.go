package analysis

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"loadcell/internal/formula"
	"loadcell/internal/record"
)

// Gate is the outcome of a condition that decides the exit status.
type Gate struct {
	Name    string  `json:"name"`
	Verdict Verdict `json:"verdict"`
	Expr    string  `json:"expr,omitempty"`
	// Detail gives the figures that decided it.
	Detail string `json:"detail"`
	// Cells has its outcome wherever it was judged.
	Cells []GateCell `json:"cells,omitempty"`
}

// GateCell is a gate's outcome in one cell, or one trial.
type GateCell struct {
	Variant  string  `json:"variant"`
	Workload string  `json:"workload"`
	Trial    string  `json:"trial,omitempty"`
	Verdict  Verdict `json:"verdict"`
	// Binding is false where the gate's `when` does not hold: it is then only shown.
	Binding bool   `json:"binding"`
	Detail  string `json:"detail"`
}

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
	known := formula.Known{Names: slices.AppendSeq([]string{"variant", "workload"}, maps.Keys(plan.Constants)), Metrics: MetricNames()}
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

// cannotApply reports whether a gate is for another kind of workload: a search
// has a ratio only of its capacity, and nothing else has a capacity.
func cannotApply(g record.Gate, w record.Workload) bool {
	uses := formula.Uses(g.Expr)
	ofCapacity := slices.Contains(uses.Metrics, MetricCapacity)
	return (w.Search == nil && ofCapacity) || (w.Search != nil && uses.Ratio && !ofCapacity)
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
		if formula.Uses(f.Expr).Ratio {
			names = append(names, formula.Uses(f.Expr).Metrics...)
		}
	}
	for _, g := range plan.Gates {
		names = slices.Concat(names, formula.Uses(g.Expr).Metrics, formula.Uses(g.When).Metrics)
	}
	return names
}

var gateVerdicts = map[formula.Verdict]Verdict{formula.Pass: Pass, formula.Fail: Fail, formula.Inconclusive: Inconclusive}

// judgeGate holds every subject to a gate. It passes only if it binds somewhere, and passes wherever it does.
func (s *Summary) judgeGate(g record.Gate, subjects []subject) Gate {
	gate := Gate{Name: g.Name, Expr: g.Expr}
	compares := needsBaseline(s.plan, g.Expr) || needsBaseline(s.plan, g.When)
	details := map[Verdict][]string{}
	for _, of := range subjects {
		if (of.isBaseline && compares) || cannotApply(g, s.plan.Workload(of.workload)) {
			continue
		}
		cell := judgeIn(g, s.scope(of))
		cell.Variant, cell.Workload, cell.Trial = of.variant, of.workload, of.trial
		if gate.Cells = append(gate.Cells, cell); cell.Binding {
			details[cell.Verdict] = append(details[cell.Verdict], strings.TrimPrefix(of.label+": "+cell.Detail, ": "))
		}
	}
	for _, verdict := range []Verdict{Fail, Inconclusive, Pass} {
		if all := details[verdict]; len(all) > 0 {
			const shown = 3
			if gate.Verdict, gate.Detail = verdict, strings.Join(all[:min(len(all), shown)], "; "); len(all) > shown {
				gate.Detail += fmt.Sprintf("; and %d more", len(all)-shown)
			}
			return gate
		}
	}
	gate.Verdict, gate.Detail = Inconclusive, "it binds nowhere, so it has checked nothing; see its `when`, and whether any workload has its metrics"
	return gate
}

func judgeIn(g record.Gate, scope formula.Scope) GateCell {
	outcome := formula.Judge(g.Expr, scope)
	cell := GateCell{Verdict: gateVerdicts[outcome.Verdict], Detail: outcome.Detail, Binding: true}
	if outcome.Err != nil {
		cell.Detail = outcome.Err.Error()
	}
	if g.When == "" {
		return cell
	}
	var err error
	if cell.Binding, err = formula.Holds(g.When, scope); err != nil {
		cell.Binding, cell.Verdict, cell.Detail = true, Inconclusive, "whether it binds cannot be told: "+err.Error()
	}
	return cell
}

// sloGate judges a single trial that was given an SLO.
func sloGate(t *Trial) Gate {
	gate := Gate{Name: "slo", Verdict: Fail, Detail: fmt.Sprintf("%d of %d requests met %s", t.PassN, t.CohortN, t.SLO)}
	for _, class := range t.Classes {
		gate.Detail += fmt.Sprintf("; %s, by its own limits if it has them: %d of %d", class.Name, class.PassN, class.CohortN)
	}
	answered := t.SuccessN > 0 || slices.ContainsFunc(t.Failures, func(f Failure) bool { return !record.IsRefusal(record.ErrorKind(f.Kind), f.Status.Value) })
	switch {
	case t.Record.Unstreamed && len(t.SLO.E2E)+len(t.Record.ClassSLOs) == 0:
		gate.Verdict, gate.Detail = Inconclusive, "replies that are not streamed have no TTFT or TPOT, and the SLO has no limit on e2e"
	case !t.Valid || !answered:
		gate.Verdict = Inconclusive
	case t.Feasible && !t.Sustained.Or(true):
		gate.Verdict, gate.Detail = Inconclusive, gate.Detail+", but only because the trial was short: its backlog was growing"
	case t.Feasible:
		gate.Verdict = Pass
	}
	return gate
}
