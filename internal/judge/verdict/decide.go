package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"loadcell/internal/judge/metric"
	"loadcell/internal/judge/verdict/formula"
	"loadcell/internal/record"
)

// Verdict is the answer to a claim, or of a whole run.
type Verdict = formula.Verdict

// The verdicts.
const (
	Pass         = formula.Pass
	Fail         = formula.Fail
	Inconclusive = formula.Inconclusive
)

// Claim gives what the figures say of something, with those that some doubts touch set aside.
type Claim func(setAside Doubts) Verdict

// Decide gives every verdict. The figures' own stands unless it rests on
// something doubted. It is then inconclusive, because of the doubts returned.
func Decide(claim Claim, doubts Doubts) (Verdict, Doubts) {
	plain := claim(nil)
	weighty := doubts.Where(func(d Doubt) bool { return d.Effect == NoVote || (d.Effect != Note && plain != Fail) })
	if plain == Inconclusive || len(weighty) == 0 {
		return plain, nil
	}
	if because := weighty.Where(func(d Doubt) bool { return claim(Doubts{d}) != plain }); len(because) > 0 {
		return Inconclusive, because
	}
	if claim(weighty) != plain {
		return Inconclusive, weighty
	}
	return plain, nil
}

// restingOn is the claim that something holds, of which one metric is the evidence.
func restingOn(name string, holds bool) Claim {
	return func(setAside Doubts) Verdict {
		switch {
		case slices.ContainsFunc(setAside, func(d Doubt) bool { return d.Touches(name) }):
			return Inconclusive
		case holds:
			return Pass
		}
		return Fail
	}
}

// Conclusion is the verdict of a run.
type Conclusion struct {
	// Verdict is missing for a sound run that had no gate.
	Verdict record.Maybe[Verdict]
	// Unmeasured are the doubts that say what could not be measured at all, and
	// Inconclusive those that keep the run from passing. Others are the rest.
	Unmeasured, Inconclusive, Others Doubts
}

// Conclude judges a run: it passes if all its gates do, and no doubt is grave.
func Conclude(gates []Gate, doubts Doubts) (c Conclusion) {
	has := func(v Verdict) bool {
		return slices.ContainsFunc(gates, func(g Gate) bool { return g.Verdict == v })
	}
	claim := func(setAside Doubts) Verdict {
		switch {
		case has(Fail):
			return Fail
		case has(Inconclusive) || len(setAside) > 0:
			return Inconclusive
		}
		return Pass
	}
	grave := doubts.Where(func(d Doubt) bool { return d.grave })
	v, _ := Decide(claim, grave)
	if v != Pass || len(gates) > 0 {
		c.Verdict = record.Some(v)
	}
	c.Unmeasured = grave.Where(func(d Doubt) bool { return d.Code == NotMeasured })
	// Beside a failed gate, failures are the finding and no reason to doubt it.
	isReason := func(d Doubt) bool { return d.grave && (d.Code != Failures || v != Fail) }
	c.Inconclusive = doubts.Where(func(d Doubt) bool { return isReason(d) && d.Code != NotMeasured })
	c.Others = doubts.Where(func(d Doubt) bool { return !isReason(d) })
	return c
}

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
	CellName
	Trial   string  `json:"trial,omitempty"`
	Verdict Verdict `json:"verdict"`
	// Binding is false where the gate's `when` does not hold: it is then only shown.
	Binding bool   `json:"binding"`
	Detail  string `json:"detail"`
}

// cannotApply reports whether a gate is for another kind of workload: a search
// has a ratio only of its capacity, a sweep only of throughput and cost, and only a search has a capacity, in its own unit.
func cannotApply(g record.Gate, w record.Workload) bool {
	uses := formula.Uses(g.Expr)
	ofCapacity := slices.Contains(uses.Metrics, metric.CapacityOf(w))
	ofCurves := slices.ContainsFunc(uses.Metrics, func(name string) bool { return metric.Of(name).Group == metric.Throughput })
	return (!ofCapacity && slices.ContainsFunc(uses.Metrics, metric.IsCapacity)) || (w.Search != nil && uses.Ratio && !ofCapacity) || (w.Sweep != nil && uses.Ratio && !ofCurves)
}

// JudgeGate holds every subject to a gate. It passes only if it binds somewhere,
// and passes wherever it does. The doubts are those that changed a verdict.
func JudgeGate(g record.Gate, subjects []*Subject) (gate Gate, decisive Doubts) {
	gate = Gate{Name: g.Name, Expr: g.Expr}
	details := map[Verdict][]string{}
	for _, s := range subjects {
		compares := s.Metrics.NeedsBaseline(g.Expr) || s.Metrics.NeedsBaseline(g.When)
		if (s.Baseline == s.Cell && compares) || cannotApply(g, s.Workload) {
			continue
		}
		cell, because := s.judge(g)
		gate.Cells = append(gate.Cells, cell)
		if cell.Binding {
			decisive = append(decisive, because...)
			details[cell.Verdict] = append(details[cell.Verdict], strings.TrimPrefix(s.Label+": "+cell.Detail, ": "))
		}
	}
	for _, v := range []Verdict{Fail, Inconclusive, Pass} {
		if all := details[v]; len(all) > 0 {
			const shown = 3
			gate.Verdict, gate.Detail = v, strings.Join(all[:min(len(all), shown)], "; ")
			if len(all) > shown {
				gate.Detail += fmt.Sprintf("; and %d more", len(all)-shown)
			}
			return gate, decisive
		}
	}
	gate.Verdict, gate.Detail = Inconclusive, "it binds nowhere, so it has checked nothing; see its `when`, and whether any workload has its metrics"
	return gate, decisive
}

func (s *Subject) claim(expr string) Claim {
	return func(setAside Doubts) Verdict { return formula.Judge(expr, s.Scope(setAside)).Verdict }
}

func (s *Subject) judge(g record.Gate) (GateCell, Doubts) {
	plain := &view{Subject: s}
	outcome := formula.Judge(g.Expr, plain.scope())
	claim := s.claim(g.Expr)
	doubts := s.doubtsAbout(append(plain.read, formula.Uses(g.Expr).Metrics...))
	if s.IsOpen != nil && s.IsOpen(g.Expr) {
		doubts = append(doubts, Raise(TooFewRounds, "the rounds stopped early, before this gate was settled").In(s.Name).Then("run it again with the gate"))
	}
	v, because := Decide(claim, doubts.Where(func(d Doubt) bool { return !s.asksForAll(claim, d) }))
	cell := GateCell{CellName: s.Name, Trial: s.Trial, Verdict: v, Binding: true, Detail: despite(outcome.Detail, because)}
	switch {
	case outcome.Err != nil:
		cell.Detail = outcome.Err.Error()
	case v == Inconclusive && s.Workload.Search == nil && len(s.Trials) > 0 && len(s.voters()) == 0:
		cell.Detail = "no trial counts, so " + cell.Detail
	}
	if g.When != "" {
		var err error
		if cell.Binding, err = formula.Holds(g.When, s.Scope(nil)); err != nil {
			cell.Binding, cell.Verdict, cell.Detail = true, Inconclusive, "whether it binds cannot be told: "+err.Error()
		}
	}
	return cell, because
}

// asksForAll reports whether a doubt about a thin pass rate or error rate is beside the point: the claim is that none missed, and there were enough for that.
func (s *Subject) asksForAll(claim Claim, d Doubt) bool {
	if d.Code != TooFewRequests || !d.instead.Known || d.source != ofSubject {
		return false
	}
	d.instead = record.Some(1 - slack)
	if d.Metrics[0] == metric.ErrorRate {
		d.instead = record.Some(slack)
	}
	needsMany := d.Metrics[0] == metric.PassRate || d.Metrics[0] == metric.ValidCalls
	return (!needsMany || s.Figure(d.Metrics[0]).Behind.Value >= requestsFor(1)) && claim(Doubts{d}) != Pass
}

// gateAllowsFailures reports whether a gate states an allowance: it binds here and holds, but would not if every request had failed.
func (c *Cell) gateAllowsFailures() bool {
	allFailed := Doubts{{Metrics: []string{metric.ErrorRate}, instead: record.Some(1.0)}, {Metrics: []string{metric.PassRate}, instead: record.Some(0.0)}}
	s := &Subject{Cell: c}
	return c.Requests.Failed() > 0 && slices.ContainsFunc(c.Plan.Gates, func(g record.Gate) bool {
		binds, err := formula.Holds(cmp.Or(g.When, "True"), s.Scope(nil))
		// What needs a baseline is not known yet, so the gate need only be not failing.
		return binds && err == nil && s.claim(g.Expr)(nil) != Fail && s.claim(g.Expr)(allFailed) == Fail
	})
}

// StageGates fails a run for each stage that failed.
func StageGates(t *record.Trial) (gates []Gate) {
	for _, stage := range t.Stages {
		if stage.Failure != "" && t.Status != record.Interrupted {
			gates = append(gates, Gate{Name: "stage " + stage.Name, Verdict: Fail, Detail: fmt.Sprintf("at %.2f s, %s", stage.EndS.Value, stage.Failure)})
		}
	}
	return gates
}

// ArtifactGate holds every trial that has a reference to the same bytes. It does not apply where no workload names artifacts.
func ArtifactGate(subjects []*Subject) (gate Gate, applies bool) {
	notes := map[Verdict][]string{}
	for _, s := range subjects {
		if c := s.Comparison; c != nil && s.Trial != "" && len(s.Workload.Artifacts) > 0 {
			v, _ := Decide(s.claim("identical()"), nil)
			notes[v] = append(notes[v], s.Trial+": "+c.IdentityNote)
		}
	}
	for _, v := range []Verdict{Fail, Inconclusive} {
		if len(notes[v]) > 0 {
			return Gate{Name: "artifacts", Verdict: v, Detail: strings.Join(notes[v], "; ")}, true
		}
	}
	return Gate{Name: "artifacts", Verdict: Pass, Detail: fmt.Sprintf("those of all %d other trials match their reference's", len(notes[Pass]))}, len(notes) > 0
}
