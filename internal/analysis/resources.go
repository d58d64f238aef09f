package analysis

import (
	"errors"
	"io/fs"

	"loadcell/internal/record"
)

// Resources is what the server consumed during a trial's window.
type Resources struct {
	PeakRSSMB  record.Number `json:"peak_rss_mb"`
	MeanCPUPct record.Number `json:"mean_cpu_pct"`
	SamplesN   int           `json:"n_samples"`
}

func (t *Trial) addResources(dir *record.TrialDir) error {
	var first, last record.Sample
	_, err := record.EachJSON(dir.File(record.SamplesFile), func(s *record.Sample) error {
		if s.TimeS < t.CleanStartS-dir.SampleEveryS || s.TimeS > t.CleanEndS+dir.SampleEveryS {
			return nil
		}
		t.Resources.SamplesN++
		if s.ServerRSSMB.Known {
			t.Resources.PeakRSSMB = record.Some(max(t.Resources.PeakRSSMB.Value, s.ServerRSSMB.Value))
		}
		if s.ServerCPUS.Known {
			if last = *s; !first.ServerCPUS.Known {
				first = *s
			}
		}
		return nil
	})
	if span := last.TimeS - first.TimeS; span > 0 {
		t.Resources.MeanCPUPct = record.Some((last.ServerCPUS.Value - first.ServerCPUS.Value) / span * 100)
	}
	if err == nil {
		_, err = record.EachJSON(dir.File(record.NotesFile), func(note *record.Note) error {
			t.warn("%s", note.Text)
			return nil
		})
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
