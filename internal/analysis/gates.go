package analysis

import (
	"fmt"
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

// cannotApply reports whether a gate is for another kind of workload: a search
// has a ratio only of its capacity, and nothing else has a capacity.
func cannotApply(g record.Gate, w record.Workload) bool {
	uses := formula.Uses(g.Expr)
	ofCapacity := slices.Contains(uses.Metrics, MetricCapacity)
	return (w.Search == nil && ofCapacity) || (w.Search != nil && uses.Ratio && !ofCapacity)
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
		if cell.Verdict == Inconclusive && of.uncounted {
			cell.Detail = "no trial counts, so " + cell.Detail
		}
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

// stageGates fails a run for each stage that failed.
func stageGates(t *Trial) (gates []Gate) {
	for _, stage := range t.Stages {
		if stage.Failure != "" && t.Status != record.Interrupted {
			gates = append(gates, Gate{
				Name: "stage " + stage.Name, Verdict: Fail,
				Detail: fmt.Sprintf("at %.2f s, %s", stage.EndS, stage.Failure),
			})
		}
	}
	return gates
}

// artifactGate fails a run in which any artifact differs from its reference's.
func (s *Summary) artifactGate() (gate Gate, applies bool) {
	var differing []string
	compared := 0
	for _, c := range s.Comparisons {
		if c.BareRatio && c.Identical.Known {
			if compared++; !c.Identical.Value {
				differing = append(differing, c.Trial+": "+c.Note)
			}
		}
	}
	if len(differing) > 0 {
		return Gate{Name: "artifacts", Verdict: Fail, Detail: strings.Join(differing, "; ")}, true
	}
	return Gate{Name: "artifacts", Verdict: Pass, Detail: fmt.Sprintf("those of all %d other trials match their reference's", compared)}, compared > 0
}
