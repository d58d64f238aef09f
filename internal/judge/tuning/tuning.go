package tuning

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"loadcell/internal/judge/compare"
	"loadcell/internal/judge/compare/paired"
	"loadcell/internal/judge/optimum"
	"loadcell/internal/judge/ranking"
	"loadcell/internal/judge/stats"
	"loadcell/internal/judge/verdict"
	"loadcell/internal/kit/lists"
	"loadcell/internal/record"
	"loadcell/internal/record/bouts"
)

// Tuning is what a tuning came to.
type Tuning struct {
	Metric string `json:"metric"`
	// Goal is "maximize" or "minimize".
	Goal     string `json:"goal"`
	Baseline string `json:"baseline"`
	// BaselineFault says why the baseline cannot be the answer, if it cannot.
	BaselineFault string `json:"baseline_fault,omitempty"`
	// Best is the setting to run, which is the baseline's if nothing beat that. It is null if none can be named.
	Best        map[string]string    `json:"best"`
	BestVariant record.Maybe[string] `json:"best_variant"`
	Command     record.Maybe[string] `json:"command"`
	Confirmed   Confirmed            `json:"confirmed"`
	// Finalists is the order of the heats. Rejected are those that a final ruled out.
	Finalists    *ranking.Ranking `json:"finalists"`
	Rejected     []Rejected       `json:"rejected"`
	Axes         []Axis           `json:"axes"`
	Combinations float64          `json:"combinations"`
	TookS        float64          `json:"took_s"`
	// Ended is false for a run that was stopped, and can be resumed.
	Ended bool     `json:"ended"`
	Tried []*Start `json:"tried"`

	// Shown is the bout that the rest of the summary is about, and Gates are those of the setting that the answer is about.
	Shown *Judged        `json:"-"`
	Gates []verdict.Gate `json:"-"`
	// Leaders has the first sound start of each setting that was always so, the best first.
	Leaders []*Start `json:"-"`

	doubts verdict.Doubts
}

// Confirmed is the last challenger against the baseline, in its final alone.
type Confirmed struct {
	Variant record.Maybe[string] `json:"variant"`
	Setting map[string]string    `json:"setting"`
	compare.MetricRatio
	// Withheld says why a gain that the figures show is not claimed.
	Withheld string `json:"withheld,omitempty"`
}

// Rejected is a finalist that is ruled out.
type Rejected struct {
	Variant string `json:"variant"`
	Because string `json:"because"`
}

// Axis is what the search learned of one.
type Axis struct {
	Name string `json:"name"`
	// Mattered says that going from Best to Worst clearly loses more than counts as the same. Loss is that share of the metric.
	Mattered bool                 `json:"mattered"`
	Best     record.Maybe[string] `json:"best"`
	Worst    record.Maybe[string] `json:"worst"`
	Loss     record.Number        `json:"loss"`
	// NeverSound are its values that failed or were ruled out whenever they were tried, too often for chance.
	NeverSound []string `json:"never_sound"`
}

// Read judges the bouts of a tuned run.
func Read(dir *record.Dir, plan *record.Plan, trials []*record.TrialDir) (*Ledger, error) {
	log, err := bouts.Read(dir)
	if err != nil {
		return nil, err
	}
	l := NewLedger(plan, log)
	for _, bout := range log.Bouts {
		if bout.Done || bout.Stage != bouts.Screen {
			if err := l.Add(bout, trials); err != nil {
				return nil, err
			}
		}
	}
	return l, nil
}

// Of sums a tuned run up.
func Of(dir *record.Dir, plan *record.Plan, trials []*record.TrialDir) (*Tuning, error) {
	l, err := Read(dir, plan, trials)
	if err != nil {
		return nil, err
	}
	return l.Tuning(), nil
}

// Tuning sums the bouts up.
func (l *Ledger) Tuning() *Tuning {
	t := &Tuning{
		Metric: l.Plan.Tune.Metric(), Goal: "maximize", Baseline: l.Plan.Baseline, Combinations: l.Space.Size(), TookS: l.Log.TookS(), Ended: l.Log.Ended,
		Rejected: []Rejected{}, Tried: append([]*Start{}, l.Starts...), Gates: []verdict.Gate{}, Shown: &Judged{Plan: l.Plan}, Axes: l.axes(),
	}
	t.Confirmed.Verdict = paired.Inconclusive
	if l.Space.Minimize {
		t.Goal = "minimize"
	}
	for _, s := range l.Starts {
		if s.Value.Known {
			s.Estimate = record.Some(l.Model().Estimate(s.point))
		}
	}
	for _, name := range l.Leaders() {
		t.Leaders = append(t.Leaders, l.Starts[slices.IndexFunc(l.Starts, func(s *Start) bool { return s.Variant == name && s.Fate == optimum.Sound })])
	}
	if l.Heats != nil {
		t.Finalists = l.Heats.Ranking
	}
	if best := t.decide(l); best != "" && t.Ended {
		t.Best, t.BestVariant = l.valuesOf(best), record.Some(best)
		t.Command = commandOf(l.Log.Setting(best).Variant, l.Plan)
	}
	return t
}

// decide returns the variant to run, or "".
func (t *Tuning) decide(l *Ledger) (best string) {
	base := l.Yardstick()
	for _, s := range l.Starts {
		if s.Variant == t.Baseline && (base == nil || s == base) {
			t.BaselineFault = s.Because
			t.Shown = &Judged{Plan: l.PlanOf(s.bout), Dirs: s.timed()}
		}
	}
	if l.LostInHeats(t.Baseline) {
		t.BaselineFault = strings.Join(l.Heats.faults(t.Baseline), ", and ")
	}
	if !t.Ended && (l.Heats != nil || len(l.Finals) > 0) {
		t.raise(verdict.TooFewRounds, "the tuning was stopped in its finalists' rounds, before a setting was confirmed", "finish it with --resume")
	} else if !t.Ended {
		t.raise(verdict.TooFewRounds, "the tuning was stopped after %d of its %d starts, before a setting was confirmed", "finish it with --resume", len(l.Starts), l.Space.Starts)
	}
	for _, f := range l.Finals {
		if faults := f.Faults(f.Challenger); len(faults) > 0 {
			t.Rejected = append(t.Rejected, Rejected{f.Challenger, strings.Join(faults, ", and ")})
		}
	}
	if len(l.Finals) > 0 {
		t.noteGaps(l)
		best = t.decideFinal(l, l.Finals[len(l.Finals)-1])
	} else {
		best = t.decideWithoutFinal(l)
	}
	if t.Ended {
		t.noteUncompared(l, best)
	}
	switch {
	case best != "" || !t.Ended || len(t.doubts) > 0 || slices.ContainsFunc(t.Gates, func(g verdict.Gate) bool { return g.Verdict != verdict.Pass }):
	case slices.ContainsFunc(l.Starts, func(s *Start) bool { return s.Value.Known }):
		t.Gates = append(t.Gates, verdict.Gate{Name: "tune", Verdict: verdict.Fail, Detail: "no setting that was tried is sound; the baseline " + t.BaselineFault})
	default:
		t.raise(verdict.NotMeasured, "no setting gave a figure of %s: the baseline %s", "", t.Metric, t.BaselineFault)
	}
	return best
}

func (t *Tuning) raise(code verdict.Code, format, next string, args ...any) {
	t.doubts = append(t.doubts, verdict.Raise(code, format, args...).Then(next))
}

// noteUncompared leaves the answer open where the baseline stayed, or fell, without a comparison.
func (t *Tuning) noteUncompared(l *Ledger, best string) {
	var drafting []string
	out := slices.Clone(t.Rejected)
	for _, s := range l.Starts {
		out = append(out, Rejected{s.Variant, s.Because})
	}
	for _, r := range out {
		if isOnlyFor(r.Because, verdict.Speculation, verdict.MaybeSpeculation) {
			drafting = lists.Union(drafting, r.Variant)
		}
	}
	code := verdict.NoRecommendation
	if best != "" && best != t.Baseline {
		code = verdict.Remark
	}
	switch {
	case isOnlyFor(t.BaselineFault, verdict.HeldStreams): // that hides its speed, and breaks no constraint
		t.raise(verdict.NoRecommendation, "the baseline's replies came in bursts, so its %s is not known", "tune a figure of whole replies, or look for a proxy or a busy machine", t.Metric)
	case len(drafting) > 0:
		t.raise(code, "%d of the settings, such as %s, could not be compared with the baseline: speculative decoding gains or loses by the text, and this load is not like real traffic",
			"give the workload text or data, and natural_output: true", len(drafting), drafting[0])
	case best == t.Baseline && len(t.doubts) == 0 && !slices.ContainsFunc(l.Starts, func(s *Start) bool { return s.Variant != t.Baseline }):
		t.raise(code, "no setting but the baseline was found to try", "widen the matrix, or its where")
	}
}

// isOnlyFor reports whether every fault of a setting is a doubt with one of the codes.
func isOnlyFor(faults string, codes ...verdict.Code) bool {
	for fault := range strings.SplitSeq(faults, ", and ") {
		if !slices.ContainsFunc(codes, func(code verdict.Code) bool { return strings.HasSuffix(fault, "("+code.Words()+")") }) {
			return false
		}
	}
	return true
}

// noteGaps says what the search or the finals could not get to.
func (t *Tuning) noteGaps(l *Ledger) {
	spoiled := slices.DeleteFunc(slices.Clone(l.Starts), func(s *Start) bool { return s.Fate != optimum.Spoiled })
	if len(spoiled) > 0 {
		t.raise(verdict.Remark, "%d of %d starts told nothing, so a better setting may have been missed: %s %s", "", len(spoiled), len(l.Starts), spoiled[0].Variant, spoiled[0].Because)
	}
	if l.Log.OutOfBudget && len(t.Rejected) == len(l.Finals) {
		t.raise(verdict.TooFewRounds, "the budget ended before another finalist could take the place of %s", "raise the budget", t.Rejected[len(t.Rejected)-1].Variant)
	}
}

// decideWithoutFinal is for a search that found no challenger, or left no time for one.
func (t *Tuning) decideWithoutFinal(l *Ledger) string {
	reference := l.Reference()
	spoiled := slices.IndexFunc(l.Starts, func(s *Start) bool { return s.Fate == optimum.Spoiled })
	switch hasChallenger := slices.ContainsFunc(t.Leaders, func(s *Start) bool { return s.Variant != reference && !l.LostInHeats(s.Variant) }); {
	case !t.Ended:
	case hasChallenger || l.Log.OutOfBudget:
		t.raise(verdict.TooFewRounds, "the budget ended before a setting could be confirmed", "raise the budget, or shorten the workload's duration")
	case spoiled >= 0:
		t.raise(verdict.TooFewRounds, "no challenger was measured: %s %s", "", l.Starts[spoiled].Variant, l.Starts[spoiled].Because)
	}
	i := slices.IndexFunc(l.Starts, func(s *Start) bool { return s.Variant == cmp.Or(reference, t.Baseline) && s.Value.Known })
	if i < 0 {
		return ""
	}
	if shown, err := l.judge(l.Starts[i].bout, l.PlanOf(l.Starts[i].bout), l.Starts[i].timed()); err == nil {
		t.Shown, t.Gates = shown, gatesOf(reference, shown)
	}
	if l.Starts[i].Fate != optimum.Sound || l.LostInHeats(l.Starts[i].Variant) {
		return ""
	}
	if t.Ended && reference != t.Baseline && len(t.doubts) == 0 {
		t.raise(verdict.TooFewRounds, "%s is the only sound setting, so it had one short trial, and its output was compared with none", "name it as the baseline, or check it with `loadcell compare`", reference)
	}
	return reference
}

func (t *Tuning) decideFinal(l *Ledger, f *Final) (best string) {
	t.Shown = f.Bouts[0]
	m := f.ratio()
	faults, referenceFaults := f.Faults(f.Challenger), f.Faults(f.Reference)
	gates := gatesOf(f.Challenger, f.whole()...)
	if i := slices.IndexFunc(gates, func(g verdict.Gate) bool { return g.Verdict != verdict.Pass }); i >= 0 && len(faults) == 0 {
		t.Confirmed.Withheld = "is inconclusive at the gate " + gates[i].Name
	}
	isOpen := t.Confirmed.Withheld != ""
	isAhead := m.Verdict == paired.Better
	if f.Reference == t.Baseline {
		t.BaselineFault = strings.Join(referenceFaults, ", and ")
	} else { // a stand-in has no title to defend
		isAhead = m.Ratio.Known && (m.Ratio.Value > 1) != l.Space.Minimize
		if !m.Ratio.Known { // as of figures that are not positive
			isAhead = m.BaselineValue.Known && (m.VariantValue.Value > m.BaselineValue.Value) != l.Space.Minimize
		}
		t.raise(verdict.Remark, "the baseline %s, so the finalists and their output were compared with %s, the setting most like it that ran", "", t.BaselineFault, f.Reference)
	}
	wins := len(faults) == 0 && m.VariantValue.Known && !f.LostReference() && (isAhead || len(referenceFaults) > 0)
	if len(referenceFaults) == 0 {
		best = f.Reference
	}
	t.Gates = gatesOf(f.Reference, f.whole()...)
	if wins {
		t.Gates = gates
	}
	if wins && !isOpen {
		best = f.Challenger
	}
	switch {
	case !t.Ended || len(faults) > 0 || wins || m.Verdict != paired.Inconclusive:
	case m.Doubt != "":
		t.raise(verdict.TooFewRounds, "the figures of %s prove nothing (%s)", "see the warnings", f.Challenger, m.Doubt.Words())
	case !m.Low.Known:
		t.raise(verdict.TooFewRounds, "only %d of the final's rounds gave a figure for both %s and the baseline", "see the warnings, or raise the budget or the rounds", m.Rounds, f.Challenger)
	}
	t.Confirmed.Variant, t.Confirmed.Setting = record.Some(f.Challenger), l.valuesOf(f.Challenger)
	t.Confirmed.Withheld = cmp.Or(strings.Join(faults, ", and "), t.Confirmed.Withheld)
	if t.Confirmed.VariantValue = m.VariantValue; f.Reference == t.Baseline {
		t.Confirmed.MetricRatio = m
	}
	if t.Confirmed.Verdict != paired.Better {
		t.Confirmed.Withheld = ""
	} else if best != f.Challenger || !t.Ended {
		t.Confirmed.Verdict = paired.Inconclusive
	}
	return best
}

// Weigh turns the doubts of the bout that is shown into those of the tuning. What went wrong
// with a setting that is ruled out is a finding, and no reason to doubt the answer.
func (t *Tuning) Weigh(doubts verdict.Doubts) verdict.Doubts {
	isRuledOut := func(cell verdict.CellName) bool {
		return (cell.Variant == t.Baseline && t.BaselineFault != "" && t.Best != nil) || slices.ContainsFunc(t.Rejected, func(r Rejected) bool { return r.Variant == cell.Variant })
	}
	return append(slices.Clone(t.doubts), doubts.Where(func(d verdict.Doubt) bool {
		return !slices.ContainsFunc(d.Cells, isRuledOut) && (t.Ended || d.Code != verdict.TooFewRounds)
	})...)
}

func (l *Ledger) axes() (axes []Axis) {
	for i, axis := range l.Plan.Tune.Axes {
		a := Axis{Name: axis.Name, NeverSound: []string{}}
		if e, known := l.Model().Effect(i, func(value int) bool { return l.stands(i, value) }); known {
			a.Best, a.Worst, a.Loss = record.Some(axis.Values[e.Best]), record.Some(axis.Values[e.Worst]), stats.Finite(e.Loss)
			a.Mattered = e.IsClear && e.Loss > sameWithin(l.Plan)
		}
		for _, value := range axis.Values {
			if l.isNeverSound(axis.Name, value) {
				a.NeverSound = append(a.NeverSound, value)
			}
		}
		axes = append(axes, a)
	}
	return axes
}

// stands reports whether a sound setting has that value of an axis, by the hardest test that any with it has met:
// a final, the check of output in the search, or a start alone.
func (l *Ledger) stands(axis, value int) bool {
	var finals, checks, starts []bool
	has := func(variant string) bool { return l.Log.Setting(variant).Point[axis] == value }
	for _, f := range l.Finals {
		for _, variant := range []string{f.Reference, f.Challenger} {
			if has(variant) {
				finals = append(finals, len(f.Faults(variant)) == 0)
			}
		}
	}
	leaders := l.Leaders()
	for _, s := range l.Starts {
		if !has(s.Variant) {
			continue
		}
		isSound := slices.Contains(leaders, s.Variant) && !l.LostInHeats(s.Variant)
		if starts = append(starts, isSound); s.HasWrongOutput || (isSound && s.PassS > 0) {
			checks = append(checks, isSound)
		}
	}
	for _, passed := range [][]bool{finals, checks, starts} {
		if len(passed) > 0 {
			return slices.Contains(passed, true)
		}
	}
	return false
}

// isNeverSound reports whether every start with a value went wrong, and so many would hardly do so by chance.
func (l *Ledger) isNeverSound(axis, value string) bool {
	const risk = 0.01
	var with, others, othersUnsound float64
	for _, s := range l.Starts {
		switch has := s.Setting[axis] == value; {
		case s.Fate == optimum.Spoiled:
		case has && s.Fate == optimum.Sound:
			return false
		case has:
			with++
		default:
			others++
			othersUnsound += float64(stats.Indicator(s.Fate != optimum.Sound))
		}
	}
	return math.Pow((othersUnsound+1)/(others+2), with) < risk
}
