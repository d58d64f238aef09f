// Package curves builds what is shown of sweeps: their points, ranking, charts and recommendation.
package curves

import (
	"fmt"
	"math"
	"slices"

	"loadcell/internal/judge/compare"
	"loadcell/internal/judge/curve"
	"loadcell/internal/judge/metric"
	"loadcell/internal/judge/summary"
	"loadcell/internal/judge/verdict"
	"loadcell/internal/kit/lists"
	"loadcell/internal/record"
	"loadcell/internal/show/sheet"
)

// mostListed is how many curves a terminal or Markdown gives point by point.
const mostListed = 2

// Sweep is one workload's curves, and what follows from them.
type Sweep struct {
	*curve.Recommendation
	summary  *summary.Summary
	workload record.Workload
	curves   []*curve.Curve
}

// Of returns a run's sweeps, in the order of their workloads.
func Of(s *summary.Summary) (sweeps []Sweep) {
	for _, r := range s.Recommendations {
		curves := slices.DeleteFunc(slices.Clone(s.Curves), func(c *curve.Curve) bool { return c.Workload != r.Workload })
		sweeps = append(sweeps, Sweep{r, s, s.Plan().Workload(r.Workload), curves})
	}
	return sweeps
}

func (s Sweep) hasSLO() bool { return verdict.Terms{Workload: s.workload}.HasSLO() }

func (s Sweep) hasOtherThanOneGPU() bool {
	return slices.ContainsFunc(s.curves, func(c *curve.Curve) bool { return c.GPUCount.Or(1) != 1 })
}

func (s Sweep) isAlone() bool { return len(s.summary.Plan().Workloads) == 1 }

// limits words what the recommendation keeps to; it is "" without any.
func (s Sweep) limits() string {
	var slo, speed string
	if s.hasSLO() {
		slo = "inside the SLO"
	}
	if least := s.workload.Sweep.MinUserTPS; least > 0 {
		speed = "at " + sheet.Rate(least) + " tokens/s or more for each user"
	}
	return sheet.JoinKnown(" and ", slo, speed)
}

// AddPoints adds a table for each curve. Only the page has room for more than a few.
func (s Sweep) AddPoints(out *sheet.Sheet) {
	if !out.Is(sheet.Page) && len(s.summary.Curves) > mostListed {
		return
	}
	for _, c := range s.curves {
		if len(c.Points) == 0 {
			continue
		}
		title := compare.CellLabel(s.summary.Plan(), verdict.CellName{Variant: c.Variant, Workload: c.Workload})
		into := out
		if len(s.summary.Curves) > mostListed {
			into = out.Fold(title)
		} else if title != "" {
			out.Gap()
			out.Add(sheet.Everywhere, sheet.Block{Heading: title, Minor: true})
		}
		into.Table(sheet.Everywhere, s.pointTable(c, out.Is(sheet.Page)), "")
	}
	perUser := ""
	if s.summary.Plan().Generates() {
		perUser = " Per user is 1000 ÷ the median TPOT."
	}
	out.Note(sheet.Everywhere, "Medians of each point's trials, ± their 95% intervals."+perUser+s.defaultSLONote())
	out.Gap()
}

func (s Sweep) defaultSLONote() string {
	if s.hasSLO() {
		return ""
	}
	return " Passes go by the default SLO, which only informs."
}

// addFigures adds the columns that a table of points and a ranking share.
func addFigures[T any](s Sweep, table *sheet.Columns[T], pointOf func(T) *curve.Point, isWide bool) {
	add := func(over, title string, hasSpread bool, figure func(*curve.Figures) record.Number) {
		before := len(table.Head)
		table.Add(title, func(item T) string {
			p := pointOf(item)
			switch {
			case p == nil:
				return sheet.Missing
			case hasSpread || isWide:
				return withSpread(figure(&p.Figures), figure(&p.Low), figure(&p.High))
			}
			return sheet.Number(figure(&p.Figures), "")
		})
		if len(table.Head) > before {
			table.Over = append(append(table.Over, make([]string, before-len(table.Over))...), over)
		}
	}
	add("output", "tokens/s", true, func(f *curve.Figures) record.Number {
		return record.NumberIf(f.OutputTokensPerS.Value > 0, f.OutputTokensPerS.Value)
	})
	add("", "requests/s", true, func(f *curve.Figures) record.Number {
		return record.NumberIf(f.RequestsPerS.Known && (isWide || f.OutputTokensPerS.Value == 0), f.RequestsPerS.Value)
	})
	add("", "inputs/s", false, func(f *curve.Figures) record.Number { return f.InputsPerS })
	add("input", "tokens/s", false, func(f *curve.Figures) record.Number {
		return record.NumberIf(f.InputsPerS.Known && f.InputTokensPerS.Known, f.InputTokensPerS.Value)
	})
	add("E2E", "p50, ms", false, func(f *curve.Figures) record.Number {
		return record.NumberIf(f.InputsPerS.Known && f.E2EP50.Known, f.E2EP50.Value)
	})
	add("per", "GPU", false, func(f *curve.Figures) record.Number {
		return record.NumberIf(f.OutputPerGPU.Known && s.hasOtherThanOneGPU(), f.OutputPerGPU.Value)
	})
	add("per", "user", true, func(f *curve.Figures) record.Number { return f.UserSpeed })
	add("TTFT", "p90, ms", false, func(f *curve.Figures) record.Number { return f.TTFTP90 })
	add("cost of", "a million", false, func(f *curve.Figures) record.Number { return f.CostOfMillion })
	if isWide {
		add("per user", "at p90", false, func(f *curve.Figures) record.Number { return f.UserSpeedP90 })
		add("with prompts,", "per GPU", false, func(f *curve.Figures) record.Number { return f.TotalPerGPU })
		add("joules for", "a million", false, func(f *curve.Figures) record.Number { return f.JoulesOfMillion })
	}
}

// withSpread writes a figure, and how far its interval reaches.
func withSpread(value, low, high record.Number) string {
	if !value.Known || !low.Known || value.Value == 0 {
		return sheet.Number(value, "")
	}
	spread := 100 * max(high.Value/value.Value-1, 1-low.Value/value.Value)
	if spread >= 100 {
		return sheet.Figure(value.Value) + " ±?"
	}
	return fmt.Sprintf("%s ±%.0f%%", sheet.Figure(value.Value), math.Ceil(spread))
}

func (s Sweep) pointTable(c *curve.Curve, isWide bool) *sheet.Table {
	table := sheet.NewColumns(c.Points)
	title, text := loadColumn(c.Points)
	table.Add(title, text)
	table.Add("", func(p *curve.Point) string { return s.remarkOn(c, p) })
	table.TextColumns, table.Keys = len(table.Head), 1
	addFigures(s, table, func(p *curve.Point) *curve.Point { return p }, isWide)
	table.Add("pass", func(p *curve.Point) string {
		if !p.PassRate.Known {
			return sheet.Missing
		}
		return sheet.Percent(p.PassRate.Value)
	})
	if isWide {
		table.Add("trials", func(p *curve.Point) string { return sheet.Whole(p.TrialsN) })
	}
	return &table.Table
}

// loadColumn gives bare numbers where the loads are all of one kind.
func loadColumn(points []*curve.Point) (title string, text func(*curve.Point) string) {
	switch {
	case !slices.ContainsFunc(points, func(p *curve.Point) bool { return p.Concurrency == 0 || p.RateRPS > 0 }):
		return "at once", func(p *curve.Point) string { return sheet.Whole(p.Concurrency) }
	case !slices.ContainsFunc(points, func(p *curve.Point) bool { return p.RateRPS == 0 }):
		return "rate", func(p *curve.Point) string { return fmt.Sprintf("%.4g/s", p.RateRPS) }
	}
	return "load", func(p *curve.Point) string { return p.String() }
}

// remarkOn marks a point in a word or two.
func (s Sweep) remarkOn(c *curve.Curve, p *curve.Point) string {
	var best, fault string
	if p == c.Best {
		best = "best"
	}
	switch {
	case !p.IsSound():
		fault = sheet.Unsound + " left out"
	case p.MissesTTFT:
		fault = sheet.Unsound + " TTFT"
	case s.hasSLO() && p.SLO == verdict.Fail:
		fault = sheet.Unsound + " SLO"
	}
	return sheet.JoinKnown(", ", fault, best)
}

// AddRanking adds the variants in order, each at its best point, if there are several.
func (s Sweep) AddRanking(out *sheet.Sheet) {
	if len(s.Ranking) < 2 {
		return
	}
	table := sheet.NewColumns(s.Ranking)
	table.Add("", s.rankOf)
	table.Add("variant", func(st *curve.Standing) string { return st.Variant })
	table.TextColumns, table.Keys = 2, 2
	var best []*curve.Point
	for _, st := range s.Ranking {
		if st.Curve.Best != nil {
			best = append(best, st.Curve.Best)
		}
	}
	title, text := loadColumn(best)
	table.Add(title, func(st *curve.Standing) string {
		if st.Curve.Best == nil {
			return sheet.Missing
		}
		return text(st.Curve.Best)
	})
	addFigures(s, table, func(st *curve.Standing) *curve.Point { return st.Curve.Best }, false)
	heading := sheet.JoinKnown(" ", "By "+metric.Of(s.By).Noun(), s.limits())
	if !s.isAlone() {
		heading = s.Workload + ": b" + heading[1:]
	}
	if slices.ContainsFunc(s.Ranking, s.isTied) {
		heading += " (= is a tie)"
	}
	out.Gap()
	out.Add(sheet.Everywhere, sheet.Block{Heading: heading, Minor: true})
	out.Add(sheet.Everywhere, sheet.Block{Table: &table.Table})
	s.addNotes(out)
	out.Gap()
}

func (s Sweep) isTied(st *curve.Standing) bool {
	return st.Rank.Known && slices.ContainsFunc(s.Ranking, func(other *curve.Standing) bool { return other != st && other.Rank == st.Rank })
}

func (s Sweep) rankOf(st *curve.Standing) string {
	switch {
	case !st.Rank.Known:
		return sheet.Unsound
	case s.isTied(st):
		return sheet.Whole(st.Rank.Value) + "="
	}
	return sheet.Whole(st.Rank.Value)
}

// addNotes says what a ranking's figures do not: who is out, and how the curves compare along their length.
func (s Sweep) addNotes(out *sheet.Sheet) {
	const mostInTerminal = 4
	var left, ratios []string
	for _, st := range s.Ranking {
		if st.Out != "" {
			left = append(left, st.Variant+": "+st.Out)
		}
		if st.Withheld != "" {
			out.Field(sheet.Everywhere, "Unproven", "the lead over "+st.Variant+": "+st.Withheld)
		}
		if c := s.comparisonOf(st.Variant); c != nil && len(st.Curve.Points) > 0 {
			ratios = append(ratios, s.describeRatio(c))
		}
	}
	few := func(texts []string) []string {
		if more := len(texts) - mostInTerminal; more > 0 && !out.Is(sheet.Page) {
			return append(texts[:mostInTerminal], "and "+sheet.Whole(more)+" more, on the page")
		}
		return texts
	}
	out.Field(sheet.Everywhere, "Not ranked", few(left)...)
	out.Field(sheet.Everywhere, "Same speed", few(ratios)...)
	for _, c := range s.Crossovers {
		out.Fieldf(sheet.Everywhere, "Lead", "passes from %s to %s at about %s tokens/s for each user (%s to %s)", c.Below, c.Above, sheet.Figure(c.Speed), sheet.Figure(c.Low), sheet.Figure(c.High))
	}
}

func (s Sweep) comparisonOf(variant string) *compare.Comparison {
	return lists.Find(s.summary.Comparisons, func(c *compare.Comparison) bool { return c.Workload == s.Workload && c.Variant == variant })
}

// describeRatio reads as "b ÷ a is 1.21 (1.10 to 1.33) at 50.0 per user: better".
func (s Sweep) describeRatio(c *compare.Comparison) string {
	m := c.Metrics[s.By]
	if m == nil {
		return c.Variant + " and " + c.Baseline + " were measured at no common speed"
	}
	text := c.Variant + " ÷ " + c.Baseline + " is " + sheet.Figure(m.Ratio.Value)
	if m.Low.Known {
		text += " (" + sheet.Figure(m.Low.Value) + " to " + sheet.Figure(m.High.Value) + ")"
	}
	at := " at their peaks"
	if c.AtUserSpeed.Known {
		at = " at " + sheet.Figure(c.AtUserSpeed.Value) + " per user"
	}
	text += at + ": " + m.Verdict
	if m.Doubt != "" {
		text += " (" + m.Doubt.Words() + ")"
	}
	if c.SameOutput() == record.Some(false) {
		text += "; other output"
	}
	return text
}
