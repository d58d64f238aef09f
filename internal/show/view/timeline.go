package view

import (
	"fmt"
	"slices"
	"strconv"

	"loadcell/internal/judge/compare"
	"loadcell/internal/judge/sampled"
	"loadcell/internal/judge/score"
	"loadcell/internal/judge/stats"
	"loadcell/internal/judge/summary"
	"loadcell/internal/kit/escape"
	"loadcell/internal/kit/lists"
	"loadcell/internal/record"
	"loadcell/internal/show/chart"
	"loadcell/internal/show/describe"
	"loadcell/internal/show/sheet"
	"loadcell/internal/show/targets"
)

const (
	mostViews = 8
	// pointsPerLine is shared among the trials that are shown. It bounds the page's size, whatever the run's.
	pointsPerLine = 4800
	mostMarks     = 200
)

// serverReadings are those that matter of a server. A job's disk and network do too.
var serverReadings = []string{"cpu", "memory", "gpu", "gpu_memory", "gpu_power"}

// TrialView is one trial in depth.
type TrialView struct {
	Title    string
	Timeline chart.SharedAxis
	// Unmeasured names the panels that the timeline lacks.
	Unmeasured []string
	sheet.Sheet

	trial   *score.Trial
	samples *sampled.Timeline
	// points is the most that a line may have.
	points int
}

// tellingTrials picks what is most worth seeing of a cell: the two ends of a
// search's bracket, or else the trial that went worst.
func tellingTrials(s *summary.Summary, c *compare.Cell) (telling []*score.Trial) {
	trials := lists.Where(s.Trials, func(t *score.Trial) bool {
		return t.Variant == c.Variant && t.Workload == c.Workload && (t.Role == record.RoleMeasure || t.Role.IsSearch())
	})
	if c.Curve != nil && c.Curve.Standing() != nil {
		trials = c.Curve.Standing().Trials
	}
	if f := frontierOf(s, c); f != nil {
		for end, rate := range []record.Number{f.Lower, f.Upper} {
			held := end == 0
			if i := slices.IndexFunc(trials, func(t *score.Trial) bool {
				return rate.Known && t.Evidence.Load() == rate && t.HasVote() && t.Valid && t.Sustained.Value == held
			}); i >= 0 {
				telling = append(telling, trials[i])
			}
		}
	}
	if len(telling) == 0 && len(trials) > 0 {
		telling = append(telling, slices.MaxFunc(trials, byTrouble))
	}
	return telling
}

// byTrouble orders trials from the smoothest to the worst. One that counts outranks one that does not.
func byTrouble(a, b *score.Trial) int {
	rank := func(t *score.Trial) []float64 {
		// A trial without requests is as slow as it is long.
		return []float64{stats.Indicator(t.LeftOut == ""), float64(t.CohortN - t.PassN), t.E2E.Max.Or(t.Record.EndedS.Value)}
	}
	return slices.Compare(rank(a), rank(b))
}

func (r *Report) addTimeline() error {
	s := r.summary
	out := r.section("timeline")
	var telling []*score.Trial
	for _, c := range s.Cells {
		if len(telling) < mostViews {
			telling = append(telling, tellingTrials(s, c)...)
		}
	}
	telling = telling[:min(len(telling), mostViews)]
	for _, t := range telling {
		samples, err := sampled.LoadTimeline(t.Files)
		if err != nil {
			return err
		}
		samples.KeepOnlyWhole(t.Serving)
		v := &TrialView{Title: viewTitle(r.plan, t), Sheet: sheet.Sheet{Format: sheet.Page}, trial: t, samples: samples, points: pointsPerLine / len(telling)}
		if err := kindOf(t.Record.Kind).addPanels(v); err != nil {
			return err
		}
		if v.Timeline.Panels != nil {
			v.Timeline.Multiples = targets.Charts(samples, v.points)
		}
		v.addMarks()
		v.Timeline.Bands = bandsOf(t)
		v.Timeline.Fit()
		hasFigures := slices.ContainsFunc(v.Blocks, func(b sheet.Block) bool { return b.Heading != "" })
		if hasFigures || v.Timeline.Panels != nil || len(s.Trials) == 1 {
			out.Trials = append(out.Trials, v)
		}
	}
	if len(s.Trials) > 1 && out.Trials != nil {
		which := "a cell's worst"
		if len(s.Frontiers) > 0 {
			which = "the two ends of a bracket, or else " + which
		}
		if len(s.Curves) > 0 {
			which += ", which in a sweep is of its best point"
		}
		out.Note(sheet.Page, fmt.Sprintf("%d of the %s can be seen here: %s.", len(out.Trials), sheet.Plural(len(s.Trials), "trial"), which))
	}
	return nil
}

func viewTitle(plan *record.Plan, t *score.Trial) string {
	var which string
	switch {
	case t.Name != "" && plan.HasReferences():
		return t.Name + " (" + t.Dir + ")"
	case t.Role.IsSearch() && t.Sustained.Value:
		which = describe.AtRate(t) + ", held"
	case t.Role.IsSearch():
		which = describe.AtRate(t) + ", not held"
	case plan.HasRounds():
		which = sheet.JoinKnown(", ", describe.AtRate(t), "round "+strconv.Itoa(t.Round+1))
	}
	return sheet.JoinKnown(" ", sheet.JoinKnown(" · ", describe.CellTitle(plan, t.Variant, t.Workload), which), "("+t.Dir+")")
}

func (v *TrialView) addPanel(panel chart.Chart) {
	if len(panel.Lines) == 0 {
		v.Unmeasured = append(v.Unmeasured, panel.Title)
	} else {
		v.Timeline.Panels = append(v.Timeline.Panels, panel)
	}
}

func (v *TrialView) addReadings(names ...string) {
	for _, name := range names {
		v.addPanel(chart.OfReading(name, v.samples, v.points))
	}
}

// bandsOf shades a trial's warm-up and its stages.
func bandsOf(t *score.Trial) (bands []chart.Band) {
	if t.Record.WarmupS > 0 {
		bands = append(bands, chart.Band{Label: "warm-up", Colour: chart.Neutral, To: t.Record.WarmupS})
	}
	for _, stage := range t.Stages {
		if stage.Kind == score.StageCommand {
			bands = append(bands, chart.Band{Label: escape.Plain(stageLabel(stage, t.Status)), Colour: chart.Colour(len(bands)), From: stage.StartS, To: stage.EndS})
		}
	}
	return bands
}

// addMarks draws the marks that are not a stage's own, and lists them, since their names may not fit the chart.
func (v *TrialView) addMarks() {
	marks := lists.Where(v.samples.Marks, func(m record.Mark) bool { return m.Stage == "" })
	table := &sheet.Table{Head: []string{"mark", "at, s"}, TextColumns: 1}
	for _, mark := range marks[:min(len(marks), mostMarks)] {
		v.Timeline.Marks = append(v.Timeline.Marks, chart.Rule{Label: escape.Plain(mark.Name), At: mark.TimeS})
		table.Row(mark.Name, strconv.FormatFloat(mark.TimeS, 'f', 3, 64))
	}
	var note string
	if len(marks) > mostMarks {
		note = fmt.Sprintf("Only the first %d are shown.", mostMarks)
	}
	if len(marks) > 0 {
		v.Fold(sheet.Plural(len(marks), "mark")).Table(sheet.Page, table, note)
	}
}
