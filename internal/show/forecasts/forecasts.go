// Package forecasts tells a terminal what a plan would do, and how long that would take.
package forecasts

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"loadcell/internal/record"
	"loadcell/internal/show/sheet"
)

// Of lists a plan's cells.
func Of(plan *record.Plan, f record.Forecast) *sheet.Sheet {
	table := &sheet.Table{Head: []string{"variant", "workload", "trials", "time"}, TextColumns: 2}
	var fewest, most int
	for _, c := range f.Cells {
		trials := sheet.Whole(c.Trials)
		if c.MostTrials > c.Trials {
			trials += " to " + sheet.Whole(c.MostTrials)
		}
		table.Row(c.Variant, c.Workload, trials, Time(c.Time))
		fewest, most = fewest+c.FewestLogprobsN, most+c.MostLogprobsN
	}
	out := &sheet.Sheet{Format: sheet.Terminal}
	out.Table(sheet.Terminal, table, "")
	out.Gap()
	out.Field(sheet.Terminal, "Cells", sheet.Whole(len(f.Cells)))
	if most > 0 {
		out.Fieldf(sheet.Terminal, "Output", "its check takes %s to %s requests, most of them short, and load beside some of them", sheet.Whole(fewest), sheet.Whole(most))
	}
	hint := ""
	if plan.Rounds > 1 && slices.ContainsFunc(plan.Workloads, func(w record.Workload) bool { return !w.ChoosesLoad() }) {
		hint = "a run with --rounds 1"
	}
	if plan.StopEarly {
		out.Field(sheet.Terminal, "Rounds", "all are counted, though they may stop early")
	}
	AddOutlook(out, f.Outlook, hint)
	return out
}

// AddOutlook gives one time where that is sure enough, and otherwise says what it depends on. A short run that would tell is the hint.
func AddOutlook(out *sheet.Sheet, o record.Outlook, hint string) {
	var speeds []string
	for _, at := range o.BySpeed {
		speeds = append(speeds, fmt.Sprintf("%s at %g ms a token", span(at.Span), 1000*at.TPOTS))
	}
	out.Field(sheet.Terminal, "By speed", speeds...)
	answer := "Expected time: " + Time(o.Time)
	switch {
	case o.ExpectedS.Known && len(speeds) > 0:
		answer += fmt.Sprintf(" (within 25%% at %g to %g ms a token)", 1000*o.BySpeed[0].TPOTS, 1000*o.BySpeed[len(speeds)-1].TPOTS)
	case !o.ExpectedS.Known:
		answer = "The time cannot be told within 25%: " + Time(o.Time)
		if len(speeds) > 0 {
			o.DependsOn = slices.Concat([]string{"the servers' speed"}, o.DependsOn)
		}
		out.Field(sheet.Terminal, "Depends on", o.DependsOn...)
	}
	out.Gap()
	out.Note(sheet.Terminal, sheet.JoinKnown(", plus ", answer, strings.Join(o.Plus, ", and "))+". Nothing was run.")
	if o.From != "" {
		out.Note(sheet.Terminal, "It goes by the times of "+o.From+".")
	} else if hint != "" && (!o.ExpectedS.Known || len(o.Plus) > 0) {
		out.Note(sheet.Terminal, "After "+hint+", it goes by that run's times.")
	}
}

// Time words one, or its span.
func Time(t record.Time) string {
	if t.ExpectedS.Known {
		return Seconds(t.ExpectedS.Value)
	}
	return span(t.Span)
}

func span(s record.Span) string {
	switch least, most := Seconds(s.LeastS), Seconds(s.MostS.Value); {
	case !s.MostS.Known:
		return least + " or more"
	case least == most:
		return least
	default:
		return least + " to " + most
	}
}

// Seconds words them as in 2m5s.
func Seconds(seconds float64) string {
	const century = 100 * 365 * 24 * 3600 // a Duration holds no more than three
	return (time.Duration(min(seconds, century)+0.5) * time.Second).String()
}
