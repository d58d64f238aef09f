// Package compare combines trials into cells, and sets each cell beside its
// baseline: the ratios of their metrics, and whether their outputs are the same.
package compare

import (
	"errors"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"loadcell/internal/judge/compare/matched"
	"loadcell/internal/judge/compare/paired"
	"loadcell/internal/judge/frontier"
	"loadcell/internal/judge/metric"
	"loadcell/internal/judge/score"
	"loadcell/internal/judge/verdict"
	"loadcell/internal/judge/verdict/formula"
	"loadcell/internal/kit/lists"
	"loadcell/internal/record"
	"loadcell/internal/record/logprobs"
)

// Run is a run's cells and comparisons.
type Run struct {
	Cells       []*Cell
	Comparisons []*Comparison
	// Subjects are what gates are held against.
	Subjects []*verdict.Subject
	Doubts   verdict.Doubts

	plan   *record.Plan
	byCell map[verdict.CellName][]*score.Trial
	// named are the metrics that the plan names.
	named  []string
	places map[*score.Trial]place
	passes map[verdict.CellName][]logprobs.Pass
	// matches has a baseline and a variant of sessions, once their requests have been read.
	matches map[[2]*Cell]*matched.Pairs
}

// place counts the trials of the run before one, and the variants that ran before it in its workload's round.
type place struct{ inRun, inRound int }

type round struct {
	workload string
	role     record.Role
	number   int
}

// Of makes the cells of a run's trials, which are in order, and compares each with its baseline.
// Those of the logprobs pass come apart, since they have no figures.
func Of(plan *record.Plan, trials []*score.Trial, passes ...*record.TrialDir) (*Run, error) {
	run, err := newRun(plan, plan.Workloads, trials, passes, func(w record.Workload) bool {
		return IsSettled(plan, w, trials) || (plan.AsRun != nil && IsSettled(plan.AsRun, w, trials))
	})
	if err == nil && plan.AsRun != nil {
		run.leaveLaterGatesOpen()
	}
	return run, err
}

func newRun(plan *record.Plan, workloads []record.Workload, trials []*score.Trial, passes []*record.TrialDir, isSettled func(record.Workload) bool) (*Run, error) {
	run := &Run{plan: plan, named: score.NamedMetrics(plan), byCell: map[verdict.CellName][]*score.Trial{}, places: map[*score.Trial]place{}, matches: map[[2]*Cell]*matched.Pairs{}}
	if err := run.readPasses(passes); err != nil {
		return nil, err
	}
	begun := map[round]map[string]bool{}
	for i, t := range trials {
		cell := verdict.CellName{Variant: t.Variant, Workload: t.Workload}
		run.byCell[cell] = append(run.byCell[cell], t)
		r := round{t.Workload, t.Role, t.Round}
		if begun[r] == nil {
			begun[r] = map[string]bool{}
		}
		run.places[t] = place{inRun: i, inRound: len(begun[r])}
		begun[r][t.Variant] = true
	}
	for _, w := range workloads {
		cells := run.cellsOf(w, isSettled(w))
		run.Cells = append(run.Cells, cells...)
		compare := run.compareWithBaseline
		if w.Reference != "" {
			compare = run.compareWithReference
		}
		subjects, err := compare(w, cells)
		if err != nil {
			return nil, err
		}
		run.Subjects = append(run.Subjects, subjects...)
	}
	return run, nil
}

// Weigh gives each comparison its outcome, once the gates are judged.
func (run *Run) Weigh(gates []verdict.Gate) {
	compared := run.Comparisons
	for i, outcome := range verdict.Weigh(run.Subjects, gates, run.sameWithin()) {
		if run.Subjects[i].Comparison != nil {
			compared[0].Outcome = outcome
			compared = compared[1:]
		}
	}
}

func (run *Run) raise(doubts ...verdict.Doubt) { run.Doubts = append(run.Doubts, doubts...) }

// CellLabel names a cell as briefly as tells it from the others; "" if it is the only one.
func CellLabel(plan *record.Plan, cell verdict.CellName) string {
	switch {
	case len(plan.Workloads) > 1:
		return cell.Variant + " under " + cell.Workload
	case len(plan.Variants) > 1:
		return cell.Variant
	}
	return ""
}

func (run *Run) cellsOf(w record.Workload, isSettled bool) (cells []*Cell) {
	for _, v := range run.plan.Variants {
		trials := run.byCell[verdict.CellName{Variant: v.Name, Workload: w.Name}]
		if len(trials) == 0 && run.plan.ImportedFrom != "" {
			continue
		}
		c := newCell(run.plan, v, w, trials)
		c.StoppedEarly = isSettled && c.TrialsN < run.plan.Rounds
		c.Evidence.IsSettled = isSettled
		if w.Search != nil {
			c.Frontier = frontier.OfSearch(w, trials)
		}
		for _, t := range trials {
			if t.Role.IsMeasured() {
				t.Derived = run.derive(subjectOf(t, c.Labels), t.Metrics, false)
			}
		}
		run.raise(c.examine()...)
		run.checkOutput(c, w)
		cells = append(cells, c)
	}
	return cells
}

// metricsToCompare lists a cell's own metrics, then the usual ones, then those that the plan names.
func (run *Run) metricsToCompare(w record.Workload, c, base *Cell) (names []string) {
	for _, o := range c.Observed {
		if o.Kind != record.Check {
			names = append(names, o.Name+".p50")
		}
	}
	names = append(names, score.KindOf(w.Kind).Compared...)
	if w.Kind == record.KindRequests && !run.plan.Generates() {
		names = slices.Replace(names, slices.Index(names, metric.Output), slices.Index(names, metric.Output)+1, metric.Inputs, metric.InputTokens)
	}
	if w.Kind == record.KindRequests && c.values[metric.ErrorRate]+base.values[metric.ErrorRate] > 0 {
		names = append(names, metric.ErrorRate)
	}
	return lists.Union(nil, append(names, run.named...)...)
}

// compareWithBaseline compares one workload's cells, and returns them as the subjects of gates.
func (run *Run) compareWithBaseline(w record.Workload, cells []*Cell) (subjects []*verdict.Subject, err error) {
	base := &Cell{}
	if i := slices.IndexFunc(cells, func(c *Cell) bool { return c.Variant == run.plan.Baseline }); i >= 0 {
		base = cells[i]
	}
	for _, c := range cells {
		names := run.metricsToCompare(w, c, base)
		of := &verdict.Subject{Cell: c.Evidence, Label: CellLabel(run.plan, c.Evidence.Name), Baseline: base.Evidence}
		if c.Curve != nil && c.Curve.Standing() != nil {
			of.Label = strings.TrimSpace(of.Label + " at " + c.Curve.Standing().String())
		}
		if base.Variant != "" && c != base {
			comparison, err := run.compareCells(base, c, names)
			if err != nil {
				return nil, err
			}
			run.addComparison(of, comparison)
		}
		run.derive(of, c.values, true)
		c.show(c.Observed.Shown())
		c.show(names)
		if c.values.Number(metric.Ready).Known {
			c.show([]string{"sys_used_delta_mb", metric.Ready, metric.ColdTTFT})
		}
		subjects = append(subjects, of)
	}
	return subjects, nil
}

// MissedSLO reports whether the cell's rounds together missed the SLO that they were given.
func (c *Cell) MissedSLO() bool { return c.Evidence.MissedSLO() }

// Metric returns any of the cell's metrics, over its trials.
func (c *Cell) Metric(name string) record.Number { return c.values.Number(name) }

// ShownMetrics lists what is worth a column for a command's trials.
func ShownMetrics(plan *record.Plan) []string {
	return lists.Union(score.KindOf(record.KindCommand).Compared, score.NamedMetrics(plan)...)
}

// setByOfferedRate reports whether, under a fixed rate that the server keeps up with, a metric is that rate.
func setByOfferedRate(name string) bool {
	return name == metric.Output || name == metric.Inputs || name == metric.InputTokens || name == "request_throughput_rps" || name == "achieved_offered_rps"
}

// compareWithReference judges each trial of a workload singly against the one
// that it names, and returns them as the subjects of gates.
func (run *Run) compareWithReference(w record.Workload, cells []*Cell) (subjects []*verdict.Subject, err error) {
	var trials []*score.Trial
	labels := map[string]map[string]string{}
	for _, c := range cells {
		trials, labels[c.Variant] = append(trials, c.counted...), c.Labels
		c.show(run.metricsToCompare(w, c, c))
	}
	slices.SortFunc(trials, func(a, b *score.Trial) int { return run.places[a].inRun - run.places[b].inRun })
	for _, t := range trials {
		subjects = append(subjects, subjectOf(t, labels[t.Variant]))
	}
	reference := slices.IndexFunc(trials, func(t *score.Trial) bool { return t.Name == w.Reference && t.Valid })
	if reference < 0 && len(trials) > 0 {
		run.raise(verdict.Raise(verdict.NoReference, "the reference of %s, %s, is missing or not valid, so its other trials cannot be judged", w.Name, w.Reference))
	}
	for i, t := range trials {
		of := subjects[i]
		if reference >= 0 {
			of.Baseline = subjects[reference].Cell
		}
		if reference >= 0 && i != reference && t.Valid {
			c, err := run.compareSingly(trials[reference], t, run.metricsToCompare(w, cells[0], cells[0]), of.Metrics)
			if err != nil {
				return nil, err
			}
			run.addComparison(of, c)
		}
		maps.Copy(t.Derived, run.derive(of, t.Metrics, true))
	}
	return subjects, nil
}

// compareSingly gives bare ratios: with one trial a side, nothing is known of their noise.
func (run *Run) compareSingly(reference, t *score.Trial, names []string, metrics metric.Catalogue) (*Comparison, error) {
	c := &Comparison{Workload: t.Workload, Variant: t.Variant, Baseline: reference.Name, Trial: t.Name, BareRatio: true, Metrics: map[string]*MetricRatio{}}
	for _, name := range names {
		m := &MetricRatio{BaselineValue: reference.Metrics.Number(name), VariantValue: t.Metrics.Number(name)}
		if m.Ratio, m.Rounds = record.Ratio(m.VariantValue, m.BaselineValue), 1; !m.Ratio.Known {
			continue
		}
		switch change := m.Ratio.Value - 1; {
		case math.Abs(change) <= run.sameWithin():
			m.Verdict = paired.Same
		case (change > 0) == (metrics.Of(name).Direction == metric.Gain):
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
		known.OpenMetrics = known.OpenMetrics || score.KindOf(w.Kind).OwnMetrics || len(w.Counters) > 0
	}
	for _, derived := range plan.Derive {
		known.Metrics = append(known.Metrics, derived.Name)
	}
	if err := formula.Check(expr, known); err != nil {
		return err
	}
	compares := plan.Compares() || plan.Tune != nil
	if len(formula.Uses(expr).KLs) > 0 && !compares {
		return errors.New("equivalent needs a second variant to compare; --check-output checks one server against itself")
	}
	if (metric.Catalogue{Derived: plan.Derive}).NeedsBaseline(expr) && !compares {
		return errors.New("ratio, baseline and identical need a second variant to compare; with one, name the metric itself, as in ttft_ms.p95 <= 500")
	}
	return nil
}

// derive adds the formulas to a subject's metrics: first those that need no
// baseline, trial by trial, and later the others. It returns what it added.
func (run *Run) derive(of *verdict.Subject, into score.Metrics, withBaseline bool) score.Metrics {
	added := score.Metrics{}
	for _, f := range run.plan.Derive {
		if _, done := into[f.Name]; done && withBaseline || !withBaseline && of.Metrics.NeedsBaseline(f.Expr) {
			continue
		}
		value, err := formula.Number(f.Expr, of.Scope(nil))
		if err == nil {
			into[f.Name], added[f.Name] = value, value
		} else if !errors.Is(err, formula.ErrMissing) {
			run.raise(verdict.Raise(verdict.Remark, "%s could not be derived: %v", f.Name, err))
		}
	}
	return added
}

// metricNames lists the metrics that loadcell measures.
func metricNames() []string {
	names := append(score.MetricNames(), metric.Capacity, metric.CapacityUsers)
	add := func(name string, _ record.Number) { names = append(names, name) }
	score.EachFigure(frontier.Capacity{Users: &frontier.Users{}}, add)
	score.EachFigure(&frontier.Frontier{}, add)
	slices.Sort(names)
	// These are null while they are empty, but never a number.
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		return slices.Contains([]string{"binding_limit", "failure_reasons", "failures", "invariants", "rates"}, name)
	})
}
