package score

import (
	"fmt"

	"loadcell/internal/judge/sampled"
	"loadcell/internal/judge/verdict"
	"loadcell/internal/kit/lists"
	"loadcell/internal/record"
)

// addResources joins a trial's window to its samples, and takes in what the sources had to say.
func (t *Trial) addResources(timeline *sampled.Timeline) {
	t.Serving.GPUs = t.Terms.Plan.Variant(t.Variant).GPUCount
	for _, g := range t.Replicas {
		countIf(&t.Serving.Replicas, g.IsReplica())
	}
	for _, why := range timeline.KeepOnlyWhole(t.Serving) {
		t.unmeasured(why)
	}
	t.Resources = timeline.Join(t.CleanStartS, t.CleanEndS)
	t.Resources.Targets = timeline.JoinTargets(t.CleanStartS, t.CleanEndS)
	t.Resources.JoulesPerToken = record.Ratio(t.Resources.EnergyJ, record.Some(t.OutputTokensPerS.Value*t.CleanSeconds))
	t.Resources.OnBattery = t.Resources.OnBattery || t.Record.PowerSource == record.Battery
	for _, note := range timeline.TellingNotes() {
		switch note.Kind {
		case record.NoteTargetExited:
			t.TargetExit = &TargetExit{TimeS: note.TimeS, Cause: note.Text}
		case record.NoteWarning:
			t.remark("%s", note.Text)
		default:
			t.unmeasured(note.Text)
		}
	}
	for _, why := range timeline.Shortfalls(t.CleanStartS, t.CleanEndS) {
		t.unmeasured(why)
	}
	if timeline.HasOnlyHitGauge() {
		t.unmeasured("no prefix hit rate: the server has no counter of hits, and its gauge covers its lifetime or its last batch, not this trial")
	}
	if timeline.HitsPerQuery(t.CleanStartS, t.CleanEndS).Value > sampled.MostHitsPerQuery {
		t.unmeasured("no prefix hit rate: the server counted more hits than prompt tokens, as when a balancer passes scrapes to several replicas; name each of them with --metrics-url")
	}
	if t.Resources.MemPressureMax != record.PressureNormal {
		t.note(describePressure(t.Resources))
	}
}

// describePressure blames the model only where memory was really short.
func describePressure(r sampled.Resources) verdict.Doubt {
	const scarce = 0.1
	swapped := ""
	if r.SwapDeltaMB.Value >= 1 {
		swapped = Clause(", and swap moved by %.0f MB", r.SwapDeltaMB)
	}
	d := verdict.Raise(verdict.MemoryPressure, "memory pressure reached %s%s%s", r.MemPressureMax, Clause(", with at least %.0f MB available", r.SysAvailableMinMB), swapped)
	if available := r.SysAvailableMinMB; available.Known && available.Value >= scarce*(available.Value+r.SysUsedMB.Value) {
		return d.Then("look for a container at its memory limit, or other work on the machine")
	}
	return d.Then("the model may not fit")
}

func (t *Trial) unmeasured(why string) { t.NotMeasured = lists.Union(t.NotMeasured, why) }

// TargetExit is the end of the watched process or container.
type TargetExit struct {
	TimeS float64 `json:"t_s"`
	Cause string  `json:"cause"`
}

func (e *TargetExit) String() string { return fmt.Sprintf("at %.2f s, %s", e.TimeS, e.Cause) }

// Clause words a figure, or is empty if that was not measured.
func Clause(format string, figure record.Number) string {
	if !figure.Known {
		return ""
	}
	return fmt.Sprintf(format, figure.Value)
}
