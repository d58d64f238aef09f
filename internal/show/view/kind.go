package view

import (
	"cmp"
	"strings"

	"loadcell/internal/judge/compare"
	"loadcell/internal/judge/sampled"
	"loadcell/internal/judge/score"
	"loadcell/internal/judge/summary"
	"loadcell/internal/kit/escape"
	"loadcell/internal/kit/lists"
	"loadcell/internal/record"
	"loadcell/internal/show/describe"
	"loadcell/internal/show/sheet"
	"loadcell/internal/show/targets"
)

// kind shows one kind of trial. It embeds command, and replaces what differs.
type kind interface {
	// title names a report, unless it is "".
	title() string
	// answer is the headline of a trial that stands alone, and tiles the figures under it.
	answer(*record.Plan, *score.Trial) string
	tiles(*score.Trial) []sheet.Tile
	addCells(*Report, record.Workload, []*compare.Cell)
	// addTrial shows a trial of a run that has no rounds.
	addTrial(*sheet.Sheet, *record.Plan, *score.Trial)
	addPanels(*TrialView) error
	// addMethod says what a workload was given.
	addMethod(*sheet.Sheet, *summary.Summary, record.Workload)
}

func kindOf(k record.Kind) kind {
	switch k {
	case record.KindRequests:
		return requests{}
	case record.KindWatch:
		return watch{}
	case record.KindScenario:
		return scenario{}
	}
	return command{}
}

// command shows a program that runs to its end.
type command struct{}

func (command) title() string { return "" }

func (command) answer(*record.Plan, *score.Trial) string { return "" }

func (command) tiles(t *score.Trial) []sheet.Tile {
	var list sheet.Tiles
	list.Add("Time", record.Number{Value: t.CleanSeconds, Known: t.CleanSeconds > 0}, "s", "from start to end")
	list.Add("CPU", t.Resources.MeanCPUPct, "%", "mean; 100% is one core")
	list.Add("Memory", t.Resources.PeakRSSMB, "MB", sheet.JoinKnown(", of ", "peak resident", t.Resources.Process))
	list.Add("GPU", t.Resources.GPUUtilPct, "%", "busy, mean")
	return list
}

// addCells shows a workload by its searches, its rounds or else each of its trials, and then its comparisons.
func (command) addCells(r *Report, w record.Workload, cells []*compare.Cell) {
	r.matrix = append(r.matrix, cells...)
	switch {
	case w.Search != nil:
		r.addSearches(w, cells)
	case r.plan.HasRounds():
		r.addRounds(w, cells)
	default:
		for _, t := range lists.Where(r.summary.Trials, func(t *score.Trial) bool { return t.Workload == w.Name }) {
			out := r.sheet("results")
			out.Heading(sheet.Page, describe.CellTitle(r.plan, t.Variant, t.Workload))
			kindOf(w.Kind).addTrial(out, r.plan, t)
			out.Gap()
		}
	}
	for _, c := range r.comparisonsUnder(w) {
		r.addComparison(c)
	}
}

func (command) addTrial(out *sheet.Sheet, _ *record.Plan, t *score.Trial) {
	out.Heading(sheet.Page, "Resources")
	addSource(out, sheet.Page, "Process", processPhrases(t.Resources))
	addMachine(out, t)
}

func (command) addPanels(v *TrialView) error {
	v.addReadings(serverReadings...)
	v.addReadings("disk_read", "disk_write", "net_in", "net_out")
	return nil
}

func (command) addMethod(out *sheet.Sheet, _ *summary.Summary, w record.Workload) {
	out.Field(sheet.Page, "Workload", describe.Named(w.Name, escape.Command(w.Command)))
}

const notMeasured = "not measured"

// addSource shows what one source measured. The page has a line even for one that was absent.
func addSource(s *sheet.Sheet, in sheet.Format, label string, list sheet.Phrases) {
	s.Field(in&sheet.Terminal, label, strings.Join(list, ", "))
	s.Field(in&sheet.Page, label, cmp.Or(strings.Join(list, ", "), notMeasured))
}

// addMachine shows the GPUs and the host, and what could not be measured.
func addMachine(s *sheet.Sheet, t *score.Trial) {
	r := t.Resources
	host := hostPhrases(r)
	throttling := notMeasured
	switch {
	case r.Throttled:
		throttling = "seen"
	case r.ThrottleMeasured && s.Is(sheet.Page):
		throttling = "none"
	case r.ThrottleMeasured:
		host = append(host, "not throttled")
	}
	addSource(s, sheet.Terminal|sheet.Page, "GPU", gpuPhrases(r))
	addSource(s, sheet.Terminal|sheet.Page, "Host", host)
	s.Field(sheet.Page, "Throttling", throttling)
	targets.AddTable(s, r.Targets)
	s.Field(sheet.Terminal, "Unmeasured", t.NotMeasured...)
}

func processPhrases(r sampled.Resources) (list sheet.Phrases) {
	list.Add("", r.MeanCPUPct, "% of a core")
	list.Add("at most ", r.PeakRSSMB, " MB resident")
	list.Add("", r.PeakRSSAnonMB, " MB anonymous")
	list.Add("", r.PeakRSSFileMB, " MB file-backed")
	if r.DiskReadMB.Value >= 1 {
		list.Add("", r.DiskReadMB, " MB read from disk")
	}
	if len(list) > 0 {
		list[0] = sheet.JoinKnown(": ", r.Process, list[0])
	}
	return list
}

func enginePhrases(r sampled.Resources) (list sheet.Phrases) {
	if r.PeakRunning.Known && r.PeakWaiting.Known {
		list = append(list, "at most "+sheet.Whole(int(r.PeakRunning.Value))+" running and "+sheet.Whole(int(r.PeakWaiting.Value))+" waiting")
	}
	list.Add("KV cache up to ", sheet.InPercent(r.PeakKVCache), "% full")
	list.Add("", sheet.InPercent(r.PrefixHitRate), "% prefix hits")
	list.Add("", sheet.InPercent(r.AcceptanceRate), "% of drafted tokens accepted")
	list.Add("", r.AcceptanceLength, " tokens a step")
	if r.Preemptions.Value >= 0.5 {
		list = append(list, sheet.Plural(int(r.Preemptions.Value+0.5), "preemption"))
	}
	return list
}

func gpuPhrases(r sampled.Resources) (list sheet.Phrases) {
	list.Add("", r.GPUUtilPct, "% busy")
	list.Add("at most ", r.PeakGPUMemMB, " MB")
	list.Add("", r.GPUPowerW, " W")
	list.Add("about ", r.EnergyJ, " J")
	list.Add("", r.JoulesPerToken, " J per output token")
	if r.GPUPowerCapped {
		list = append(list, "at its power cap")
	}
	return list
}

func hostPhrases(r sampled.Resources) (list sheet.Phrases) {
	list.Add("at most ", r.SysUsedMB, " MB used")
	list.Add("", r.SysUsedDeltaMB, " MB over the baseline")
	list.Add("", r.SysAvailableMinMB, " MB still available")
	if r.PressureMeasured {
		list = append(list, "memory pressure "+string(r.MemPressureMax))
	}
	return list
}
