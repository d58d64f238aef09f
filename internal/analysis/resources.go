package analysis

import (
	"fmt"
	"slices"

	"loadcell/internal/record"
)

// addResources joins a trial's window to its samples, and takes in what the sources had to say.
func (t *Trial) addResources(timeline *Timeline) {
	t.Resources = timeline.Join(t.CleanStartS, t.CleanEndS)
	t.Resources.JoulesPerToken = ratio(t.Resources.EnergyJ, record.Some(t.OutputTokensPerS.Value*t.CleanSeconds))
	t.Resources.OnBattery = t.Resources.OnBattery || t.Record.PowerSource == record.Battery
	for _, note := range timeline.Notes {
		switch note.Kind {
		case record.NoteTargetExited:
			t.TargetExit = &TargetExit{TimeS: note.TimeS, Cause: note.Text}
		case record.NoteWarning:
			t.warn("%s", note.Text)
		default:
			t.unmeasured(note.Text)
		}
	}
	if t.Resources.Throttled {
		t.warn("the machine was throttled, by heat or a power fault, so it ran slower than it can")
	}
	if t.Resources.OnBattery {
		t.warn("the machine was on battery, which often slows it; plug it in")
	}
	if r := t.Resources; r.MemPressureMax != record.PressureNormal {
		t.warn("memory pressure reached %s%s; the model may not fit", r.MemPressureMax, clause(", and swap moved by %.0f MB", r.SwapDeltaMB))
	}
}

func (t *Trial) unmeasured(why string) {
	if !slices.Contains(t.NotMeasured, why) {
		t.NotMeasured = append(t.NotMeasured, why)
	}
}

// TargetExit is the end of the watched process or container.
type TargetExit struct {
	TimeS float64 `json:"t_s"`
	Cause string  `json:"cause"`
}

func (e *TargetExit) String() string { return fmt.Sprintf("at %.2f s, %s", e.TimeS, e.Cause) }
