package analysis

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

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

	// Skipped are the directories that an import left out.
	Skipped []record.Skipped `json:"skipped,omitempty"`

	Gates       []Gate                          `json:"gates"`
	Comparisons []*Comparison                   `json:"comparisons"`
	Switching   *Switching                      `json:"switching"`
	Frontiers   map[string]map[string]*Frontier `json:"frontiers"`
	Cells       []*Cell                         `json:"cells"`
	Trials      []*Trial                        `json:"trials"`

	plan *record.Plan
	// isPart says that the run is one shard of several, which has no verdict of its own.
	isPart bool
	byCell map[[2]string][]*Trial
}

// Options change how a run is judged.
type Options struct {
	// SLO, when set, replaces that of every workload, and Gates those of the run.
	SLO           record.SLO
	Gates         []record.Gate
	KeepDisturbed bool
}

// applyTo returns the plan as it is to be judged, and whether that is not as it was run.
func (o Options) applyTo(plan record.Plan) (*record.Plan, bool) {
	changed := !o.SLO.IsZero() || len(o.Gates) > 0 || (o.KeepDisturbed && !plan.KeepDisturbed)
	plan.Workloads, plan.KeepDisturbed = slices.Clone(plan.Workloads), plan.KeepDisturbed || o.KeepDisturbed
	if len(o.Gates) > 0 {
		plan.Gates = o.Gates
	}
	for i := 0; i < len(plan.Workloads) && !o.SLO.IsZero(); i++ {
		plan.Workloads[i].SLO = o.SLO
	}
	return &plan, changed
}

// Summarize derives everything from a run directory.
func Summarize(dir *record.Dir, options Options) (*Summary, error) {
	trials, err := dir.Trials()
	if err != nil {
		return nil, err
	}
	plan, changed := options.applyTo(dir.Run.Experiment)
	s := &Summary{
		Format: record.Format, Simulated: plan.Simulated, JudgedLater: changed,
		Warnings: append([]string{}, plan.Notes...), Inconclusive: []string{}, Unmeasured: []string{},
		Gates: []Gate{}, Comparisons: []*Comparison{}, Frontiers: map[string]map[string]*Frontier{}, Cells: []*Cell{}, Trials: []*Trial{},
		plan: plan, byCell: map[[2]string][]*Trial{},
	}
	if shard := dir.Run.Shard; shard.IsPart() {
		plan.Gates, s.isPart = nil, true
		s.Warnings = append(s.Warnings, fmt.Sprintf("these figures are of shard %v alone; `loadcell merge` joins the shards, and judges the SLO and gates", shard))
	}
	for _, w := range plan.Workloads {
		if w.Data != nil {
			s.Warnings = append(s.Warnings, w.Data.Notes...)
		}
	}
	for _, skipped := range plan.Skipped {
		s.Skipped, s.Warnings = append(s.Skipped, skipped), append(s.Warnings, skipped.Name+" is skipped: "+skipped.Reason)
	}
	if len(trials) == 0 {
		s.Unmeasured = append(s.Unmeasured, "the run has no trial: it was stopped before the load began")
	}
	for i, trialDir := range trials {
		trial, err := ScoreTrial(trialDir, plan.Workload(trialDir.Workload).SLO)
		if err != nil {
			return nil, err
		}
		cell := [2]string{trial.Variant, trial.Workload}
		trial.sequence, s.Trials, s.byCell[cell] = i, append(s.Trials, trial), append(s.byCell[cell], trial)
		s.judgeTrial(trial)
	}
	s.addFrontiers(plan)
	if err := s.judgeExperiment(); err != nil {
		return nil, err
	}
	s.conclude()
	return s, s.explainMisses()
}

// Plan returns the plan by which the run was judged.
func (s *Summary) Plan() *record.Plan { return s.plan }

// warn adds a warning, unless one that differs only in its figures is there.
func (s *Summary) warn(warning string) {
	words := func(text string) string { return figures.ReplaceAllString(text, " ") }
	if !slices.ContainsFunc(s.Warnings, func(other string) bool { return words(other) == words(warning) }) {
		s.Warnings = append(s.Warnings, warning)
	}
}

var figures = regexp.MustCompile(`(^|[ (])[\d.]+%? `)

// cellTrials returns the trials of a variant under a workload.
func (s *Summary) cellTrials(variant, workload string) []*Trial {
	return s.byCell[[2]string{variant, workload}]
}

// cellName names a cell as briefly as tells it from the others; "" if it is the only one.
func (s *Summary) cellName(variant, workload string) string {
	switch {
	case len(s.plan.Workloads) > 1:
		return variant + " under " + workload
	case len(s.plan.Variants) > 1:
		return variant
	}
	return ""
}

// inCell says which cell a message is about.
func (s *Summary) inCell(variant, workload, message string) string {
	if name := s.cellName(variant, workload); name != "" {
		return name + ": " + message
	}
	return message
}

// judgeTrial takes in a trial's warnings and, where it stands alone, its verdict.
func (s *Summary) judgeTrial(t *Trial) {
	if t.Role.IsMeasured() {
		for _, warning := range t.Warnings {
			s.warn(s.inCell(t.Variant, t.Workload, warning))
		}
	}
	if t.Role != record.RoleMeasure || s.plan.HasRounds() {
		return
	}
	hasSLO, failed := !s.plan.Workload(t.Workload).SLO.IsZero() || len(t.Record.ClassSLOs) > 0, t.CohortN-t.SuccessN
	switch {
	case t.Status == record.Failed: // its cell says so
	case s.isPart && t.Status == record.Complete && t.CohortN == 0: // a short schedule may leave it none
	case failed > 0 && t.SuccessN == 0:
		s.Unmeasured = append(s.Unmeasured, "no request succeeded: "+t.Failures[0].String())
		if t.TargetExit != nil {
			s.Unmeasured = append(s.Unmeasured, t.TargetExit.String())
		}
	case !t.Valid:
		s.Inconclusive = append(s.Inconclusive, t.InvalidBecause...)
	case !hasSLO && len(s.plan.Gates) == 0 && float64(failed) > tolerableFailures*float64(t.CohortN):
		s.Inconclusive = append(s.Inconclusive, fmt.Sprintf("%d of %d requests failed, so the figures describe only the lucky ones: %s", failed, t.CohortN, t.Failures[0]))
	}
	s.Gates = append(s.Gates, stageGates(t)...)
	if hasSLO && !s.isPart && t.Record.Kind == record.KindRequests {
		s.Gates = append(s.Gates, sloGate(t))
	}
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
	if !slices.ContainsFunc(s.Unmeasured, func(known string) bool { return strings.HasSuffix(known, reason) }) {
		s.Unmeasured = append(s.Unmeasured, reason)
		s.conclude()
	}
}
