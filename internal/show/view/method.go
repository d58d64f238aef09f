package view

import (
	"cmp"
	"strconv"
	"strings"

	"loadcell/internal/judge/score"
	"loadcell/internal/judge/summary"
	"loadcell/internal/kit/escape"
	"loadcell/internal/kit/lists"
	"loadcell/internal/record"
	"loadcell/internal/show/describe"
	"loadcell/internal/show/sheet"
)

func describeRole(t *score.Trial) string {
	if t.Role == record.RolePoint {
		return describe.AtRate(t)
	}
	return string(t.Role)
}

// addTrialList lists the trials of a run that has several.
func (r *Report) addTrialList() {
	const most = 1000
	trials := r.summary.Trials
	if len(trials) < 2 {
		return
	}
	table := &sheet.Table{
		Head:        []string{"trial", "cell", "role", "status", "left out", "round", "offered, requests/s", "users", "requests", "met the SLO", "TTFT p95", "TPOT p95", "time, s"},
		TextColumns: 5,
	}
	for _, t := range trials[:min(len(trials), most)] {
		sent, met := sheet.Missing, sheet.Missing
		users := record.NumberIf(t.Role.IsSearch() && t.Record.Concurrency > 0, float64(t.Record.Concurrency))
		if t.PassRate.Known {
			sent = sheet.Whole(t.CohortN)
			met = sheet.Percent(t.PassRate.Value)
		}
		table.Row(t.Dir, describe.CellTitle(r.plan, t.Variant, t.Workload), describeRole(t), strings.ReplaceAll(string(t.Status), "_", " "), t.LeftOut,
			strconv.Itoa(t.Round+1), sheet.Exact(t.Record.TargetRateRPS), sheet.Exact(users), sent, met, sheet.Milliseconds(t.Successful.TTFT.P95), sheet.Milliseconds(t.Successful.TPOT.P95), sheet.Amount(t.Record.EndedS))
	}
	var note string
	if len(trials) > most {
		note = "Only the first " + sheet.Whole(most) + " are listed. All are in " + record.SummaryFile + "."
	}
	r.sheet("trials").Fold("All "+sheet.Plural(len(trials), "trial")+", in the order they ran").Table(sheet.Page, table.WithoutEmptyColumns(), note)
}

// addMethod says how the figures came about, and what is not in them.
func (r *Report) addMethod(run *record.Run) {
	out := r.sheet("method")
	out.Field(sheet.Page, "Command", cmp.Or(run.CommandLine, "loadcell "+r.plan.Command))
	out.Field(sheet.Page, "Imported from", r.plan.ImportedFrom)
	for _, v := range r.plan.Variants {
		out.Field(sheet.Page, "Under test", variantMethod(r.summary, v))
	}
	for _, w := range r.plan.Workloads {
		kindOf(w.Kind).addMethod(out, r.summary, w)
	}
	if r.plan.Rounds > 0 {
		out.Field(sheet.Page, "Rounds", sheet.Whole(r.plan.Rounds))
	}
	if len(r.summary.Trials) == 1 {
		addClient(out, sheet.Page, r.summary.Trials[0])
	}
	addOmissions(out, r.summary)
	if describe.IsPutTogether(r.plan) {
		out.Field(sheet.Page, "Put together on", describeHost(run))
	} else {
		out.Field(sheet.Page, "Host", describeHost(run))
	}
	out.Field(sheet.Page, "Version", "loadcell "+run.Version)
	out.Field(sheet.Page, "Experiment", "SHA-256 "+run.ExperimentHash)
}

func variantMethod(s *summary.Summary, v record.Variant) string {
	parts := []string{describe.Variant(v), escape.Command(v.Serve), escape.Command(v.Args)}
	if v.API != "" {
		parts = append(parts, v.API+" API")
	}
	if t := describe.ProbedTrial(s, v.Name, ""); t != nil {
		parts = append(parts, describe.Model(&t.Record.Server), t.Record.Server.Fingerprint)
	}
	return describe.Named(v.Name, sheet.JoinKnown(", ", parts...))
}

// addOmissions lists what was left out or not measured, and why.
func addOmissions(s *sheet.Sheet, run *summary.Summary) {
	leftOut := []string{describeLeftOut(run.Cells)}
	if trials := run.Trials; len(trials) == 1 && trials[0].RecordedN > trials[0].CohortN {
		leftOut = append(leftOut, sheet.Plural(trials[0].RecordedN-trials[0].CohortN, "request")+" sent outside the measured window, as in the warm-up")
	}
	for _, skipped := range run.Skipped {
		leftOut = append(leftOut, skipped.Name+": "+skipped.Reason)
	}
	var unmeasured []string
	for _, t := range run.Trials {
		unmeasured = lists.Union(unmeasured, t.NotMeasured...)
	}
	s.Field(sheet.Page, "Left out", leftOut...)
	s.Field(sheet.Page, "Not measured", unmeasured...)
}

func describeHost(run *record.Run) string {
	host := run.Host
	parts := sheet.Phrases{host.Name, sheet.JoinKnown(" ", host.OS, host.Kernel, host.Arch), host.CPU}
	if host.Cores > 0 {
		parts = append(parts, sheet.Plural(host.Cores, "core"))
	}
	parts.Add("", host.MemoryMB, " MB of memory")
	if run.PowerSource.Value == record.Battery {
		parts = append(parts, "on battery")
	}
	return sheet.JoinKnown(", ", parts...)
}
