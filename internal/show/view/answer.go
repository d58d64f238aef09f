package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"loadcell/internal/judge/compare"
	"loadcell/internal/judge/compare/paired"
	"loadcell/internal/judge/score"
	"loadcell/internal/judge/summary"
	"loadcell/internal/judge/verdict"
	"loadcell/internal/kit/lists"
	"loadcell/internal/record"
	"loadcell/internal/show/curves"
	"loadcell/internal/show/describe"
	"loadcell/internal/show/groups"
	"loadcell/internal/show/sheet"
)

// Answer is what a run comes to. The summary's warnings and reasons for doubt are in words already.
type Answer struct {
	Headline string
	// Recommendation is the end of the headline, in a run with a sweep.
	Recommendation string
	// Command starts the setting that a tuning found.
	Command string
	// HeadlineIsNews says that the headline tells something that no gate or warning does.
	HeadlineIsNews bool
	Gates          []Gate
	Causes         []string
	// Remark is "" unless the run was judged by other rules than its own.
	Remark string
	// Simulated is "" unless some figures are of the built-in engine.
	Simulated string
}

// AnswerOf puts a run's answer into words.
func AnswerOf(s *summary.Summary) Answer {
	a := Answer{Recommendation: curves.Recommendation(s), Gates: gatesOf(s.Gates), Causes: likelyCauses(s)}
	outliers := groups.Outliers(s)
	a.Headline = sheet.JoinKnown(" ", headline(s), outliers, a.Recommendation)
	a.HeadlineIsNews = len(s.Rankings) > 0 || (s.Plan().Compares() && len(s.Unmeasured)+len(s.Inconclusive) == 0) || describeMissedSLO(s) != "" || describe.Choice(s) != "" || outliers != ""
	if s.Tuning != nil {
		a.Command, a.HeadlineIsNews = s.Tuning.Command.Value, true
	}
	if s.Simulated {
		a.Simulated = "these figures describe the built-in engine, not real hardware."
	}
	if s.Simulated && slices.ContainsFunc(s.Trials, func(t *score.Trial) bool { return t.Engine != "" && !t.IsSimulated() }) {
		a.Simulated = "some of " + a.Simulated
	}
	if s.JudgedLater {
		a.Remark = "judged later, by other rules than the run was started with"
	}
	return a
}

// Gate is a gate's verdict in words.
type Gate struct {
	Name, Text string
	Verdict    verdict.Verdict
	// NotBinding tells in a line how it would have gone where it does not bind, and Details does so cell by cell.
	NotBinding string
	Details    []string
}

func gatesOf(judged []verdict.Gate) (gates []Gate) {
	for _, gate := range judged {
		shown := Gate{Name: gate.Name, Text: "gate " + gate.Name + ": " + gate.Detail, Verdict: gate.Verdict}
		if gate.Expr != "" && gate.Expr != gate.Name {
			shown.Text = fmt.Sprintf("gate %s, %s: %s", gate.Name, gate.Expr, gate.Detail)
		}
		names := map[verdict.Verdict][]string{}
		for _, c := range lists.Where(gate.Cells, func(c verdict.GateCell) bool { return !c.Binding }) {
			name := cmp.Or(c.Trial, c.Variant+" under "+c.Workload)
			names[c.Verdict] = append(names[c.Verdict], name)
			shown.Details = append(shown.Details, sheet.JoinKnown("; ", fmt.Sprintf("not binding on %s: %s", name, c.Verdict), c.Detail))
		}
		shown.NotBinding = describeNotBinding(names)
		gates = append(gates, shown)
	}
	return gates
}

func describeNotBinding(cells map[verdict.Verdict][]string) string {
	words := map[verdict.Verdict]string{verdict.Pass: "it holds", verdict.Fail: "it does not hold", verdict.Inconclusive: "it cannot be told"}
	var outcomes []string
	for _, outcome := range []verdict.Verdict{verdict.Pass, verdict.Fail, verdict.Inconclusive} {
		if names := cells[outcome]; names != nil {
			outcomes = append(outcomes, "on "+strings.Join(names, ", ")+", where "+words[outcome])
		}
	}
	if outcomes == nil {
		return ""
	}
	return "not binding " + strings.Join(outcomes, "; nor ")
}

// likelyCauses gives a line for each thing that set a trial's misses apart.
func likelyCauses(s *summary.Summary) (lines []string) {
	for _, t := range s.Trials {
		place := ""
		if len(s.Cells) > 1 {
			place = t.Variant + " under " + t.Workload + ": "
		}
		if describe.AtRate(t) != "" {
			place += describe.AtRate(t) + ", "
		}
		for _, cause := range t.LikelyCauses {
			lines = append(lines, place+cause.Text)
		}
	}
	return lines
}

// tilesOf picks the figures that carry the answer. A ranking or a large matrix has none, since any few would mislead.
func tilesOf(s *summary.Summary) []sheet.Tile {
	const most = 5
	if len(s.Rankings)+len(s.Curves) > 0 || (s.Tuning != nil && s.Tuning.Confirmed.Verdict != paired.Better) {
		return nil
	}
	var list sheet.Tiles
	for _, c := range lists.Where(s.Cells, func(c *compare.Cell) bool { return frontierOf(s, c) != nil }) {
		addCapacity(&list, s, c)
	}
	rounds := lists.Where(s.Comparisons, func(c *compare.Comparison) bool { return !c.BareRatio && s.Plan().Workload(c.Workload).Search == nil })
	switch {
	case len(list) > most:
		return nil
	case len(list) == 0 && len(s.Trials) == 1:
		return kindOf(s.Trials[0].Record.Kind).tiles(s.Trials[0])
	case len(rounds) == 1:
		addRatios(&list, rounds[0], paired.Worse)
		addRatios(&list, rounds[0], paired.Better)
	}
	return list[:min(len(list), most)]
}

func addCapacity(list *sheet.Tiles, s *summary.Summary, c *compare.Cell) {
	label := "Capacity"
	if c.Variant != record.DefaultName {
		label += " of " + c.Variant
	}
	if len(s.Frontiers) > 1 {
		label += " under " + c.Workload
	}
	f := frontierOf(s, c)
	tile := sheet.Tile{Label: label, Value: sheet.Missing, Unit: "", Note: "no " + f.Unit.Noun() + " held"}
	switch {
	case f.Bracketed:
		tile = sheet.Tile{Label: label, Value: sheet.Rate(f.Lower.Value), Unit: f.Unit.String(), Note: "held; " + sheet.Rate(f.Upper.Value) + " did not"}
	case f.Lower.Known:
		tile = sheet.Tile{Label: label, Value: sheet.Rate(f.Lower.Value), Unit: f.Unit.String(), Note: "held, but not bracketed"}
	case len(f.Rates) == 0:
		tile.Note = notMeasured
	}
	*list = append(*list, tile)
	if len(s.Cells) == 1 {
		if f.InputsPerS.Known {
			list.Add("Throughput", f.InputsPerS, "inputs/s", sheet.Number(f.InputTokensPerS, " input tokens/s"))
			return
		}
		list.Add("Goodput", f.GoodTokensPerS, "tokens/s", "of output, inside the SLO")
		list.Add("Cost", f.CostPerMillion, "", "per million output tokens")
	}
}

// addRatios adds the metrics of a comparison that came out one way.
func addRatios(list *sheet.Tiles, c *compare.Comparison, way string) {
	for _, name := range c.Order {
		if m := c.Metrics[name]; m.Verdict == way {
			label, unit, _ := strings.Cut(metricLabel(name), ", ")
			list.Add(label, m.Ratio, "×", way+": "+sheet.JoinKnown(" ", sheet.Number(m.BaselineValue, ""), "→", sheet.Number(m.VariantValue, ""), unit))
		}
	}
}
