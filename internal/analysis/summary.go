package analysis

import (
	"fmt"
	"regexp"
	"slices"

	"loadcell/internal/record"
)

// Verdict is the answer of a gate, or of a whole run.
type Verdict string

// The verdicts.
const (
	Pass         Verdict = "PASS"
	Fail         Verdict = "FAIL"
	Inconclusive Verdict = "INCONCLUSIVE"
)

// tolerableFailures is the share of requests that may fail in a run with no gate.
const tolerableFailures = 0.05

// Summary is summary.json. It has one shape for every command.
type Summary struct {
	Format int `json:"format"`
	// Verdict is null for a sound run that had no gate.
	Verdict  record.Maybe[Verdict] `json:"verdict"`
	Warnings []string              `json:"warnings"`
	// Inconclusive says why the evidence is not enough, and Unmeasured what could not be measured at all.
	Inconclusive []string `json:"inconclusive_because"`
	Unmeasured   []string `json:"could_not_measure"`
	Simulated    bool     `json:"simulated"`
	// JudgedLater says that the run is judged by other rules than it was started with.
	JudgedLater bool `json:"judged_later"`

	Trials      []*Trial                        `json:"trials"`
	Frontiers   map[string]map[string]*Frontier `json:"frontiers"`
	Switching   *Switching                      `json:"switching"`
	Comparisons []struct{}                      `json:"comparisons"`
	Gates       []Gate                          `json:"gates"`

	plan  *record.Plan
	cells map[[2]string][]*Trial
}

// Gate is the outcome of a condition that decides the exit status.
type Gate struct {
	Name    string  `json:"name"`
	Verdict Verdict `json:"verdict"`
	Detail  string  `json:"detail"`
}

// Options change how a run is judged.
type Options struct {
	// SLO, when set, replaces that of every workload.
	SLO record.SLO
}

// Summarize derives everything from a run directory.
func Summarize(dir *record.Dir, options Options) (*Summary, error) {
	trials, err := dir.Trials()
	if err != nil {
		return nil, err
	}
	plan := &dir.Run.Experiment
	s := &Summary{
		plan: plan, cells: map[[2]string][]*Trial{},
		Format: record.Format, Simulated: plan.Simulated, JudgedLater: !options.SLO.IsZero(),
		Warnings: []string{}, Inconclusive: []string{}, Unmeasured: []string{},
		Trials: []*Trial{}, Frontiers: map[string]map[string]*Frontier{}, Comparisons: []struct{}{}, Gates: []Gate{},
	}
	if len(trials) == 0 {
		s.Unmeasured = append(s.Unmeasured, "the run has no trial: it was stopped before the load began")
	}
	for _, trialDir := range trials {
		slo := options.SLO
		if slo.IsZero() {
			slo = plan.Workload(trialDir.Workload).SLO
		}
		trial, err := ScoreTrial(trialDir, slo)
		if err != nil {
			return nil, err
		}
		s.Trials = append(s.Trials, trial)
		cell := [2]string{trial.Variant, trial.Workload}
		s.cells[cell] = append(s.cells[cell], trial)
		s.judgeTrial(trial, !slo.IsZero())
	}
	s.addFrontiers(plan)
	s.conclude()
	return s, nil
}

// warn adds a warning, unless one that differs only in its figures is there.
func (s *Summary) warn(warning string) {
	words := func(text string) string { return digits.ReplaceAllString(text, "") }
	if !slices.ContainsFunc(s.Warnings, func(other string) bool { return words(other) == words(warning) }) {
		s.Warnings = append(s.Warnings, warning)
	}
}

var digits = regexp.MustCompile(`\b[\d.]+\b`)

// cellTrials returns the trials of a variant under a workload.
func (s *Summary) cellTrials(variant, workload string) []*Trial {
	return s.cells[[2]string{variant, workload}]
}

// inCell says which cell a message is about, where there are several.
func (s *Summary) inCell(variant, workload, message string) string {
	switch {
	case len(s.plan.Workloads) > 1:
		return fmt.Sprintf("%s under %s: %s", variant, workload, message)
	case len(s.plan.Variants) > 1:
		return variant + ": " + message
	}
	return message
}

func (s *Summary) judgeTrial(t *Trial, gated bool) {
	for _, warning := range t.Warnings {
		s.warn(warning)
	}
	if t.Role != record.RoleMeasure && t.Status != record.Failed {
		return
	}
	failed := t.CohortN - t.SuccessN
	switch {
	case t.Status == record.Failed:
		s.Unmeasured = append(s.Unmeasured, t.Record.Error)
	case failed > 0 && t.SuccessN == 0:
		s.Unmeasured = append(s.Unmeasured, "no request succeeded: "+t.Failures[0].String())
		if t.TargetExit != nil {
			s.Unmeasured = append(s.Unmeasured, t.TargetExit.String())
		}
	case !t.Valid:
		s.Inconclusive = append(s.Inconclusive, t.InvalidBecause...)
	case !gated && float64(failed) > tolerableFailures*float64(t.CohortN):
		s.Inconclusive = append(s.Inconclusive, fmt.Sprintf("%d of %d requests failed, so the figures describe only the lucky ones: %s", failed, t.CohortN, t.Failures[0]))
	}
	s.Gates = append(s.Gates, stageGates(t)...)
	if gated && t.Role == record.RoleMeasure && t.Record.Kind == record.KindRequests {
		s.Gates = append(s.Gates, sloGate(t))
	}
}

func sloGate(t *Trial) Gate {
	gate := Gate{Name: "slo", Verdict: Fail, Detail: fmt.Sprintf("%d of %d requests met %s", t.PassN, t.CohortN, t.SLO)}
	answered := t.SuccessN > 0 || slices.ContainsFunc(t.Failures, func(f Failure) bool { return !record.IsRefusal(record.ErrorKind(f.Kind), f.Status.Value) })
	switch {
	case !t.Valid || !answered:
		gate.Verdict = Inconclusive
	case t.Feasible && !t.Sustained.Or(true):
		gate.Verdict, gate.Detail = Inconclusive, gate.Detail+", but only because the trial was short: its backlog was growing"
	case t.Feasible:
		gate.Verdict = Pass
	}
	return gate
}

func (s *Summary) conclude() {
	has := func(verdict Verdict) bool {
		return slices.ContainsFunc(s.Gates, func(g Gate) bool { return g.Verdict == verdict })
	}
	switch {
	case has(Fail):
		s.Verdict = record.Some(Fail)
	case has(Inconclusive) || len(s.Inconclusive)+len(s.Unmeasured) > 0:
		s.Verdict = record.Some(Inconclusive)
	case has(Pass):
		s.Verdict = record.Some(Pass)
	}
}

// String gives the failure's message and the next step.
func (f Failure) String() string {
	return record.Explain(record.ErrorKind(f.Kind), f.Status.Value, f.Example)
}

// CouldNotMeasure adds a reason that the run's files could not hold, such as a full disk.
func (s *Summary) CouldNotMeasure(reason string) {
	if !slices.Contains(s.Unmeasured, reason) {
		s.Unmeasured = append(s.Unmeasured, reason)
		s.conclude()
	}
}
