package experiment

import (
	"time"

	"loadcell/internal/record"
)

const progressEvery = 250 * time.Millisecond

// Progress is the state of a trial in progress.
type Progress struct {
	Workload record.Workload
	Elapsed  time.Duration
	// Ended includes Failed.
	Sent, InFlight, Ended, Failed int
	// Done is set on a trial's last Progress.
	Done bool
}

func (l *load) showProgress(watcher Watcher, ended <-chan struct{}) {
	ticker := time.NewTicker(progressEvery)
	defer ticker.Stop()
	for done := false; !done; {
		select {
		case <-ticker.C:
		case <-ended:
			done = true
		}
		l.mu.Lock()
		progress := Progress{
			Workload: l.Workload, Elapsed: time.Since(l.Origin),
			Sent: l.Sent(), InFlight: l.InFlight(), Ended: l.ended, Failed: l.failed, Done: done,
		}
		l.mu.Unlock()
		watcher.Show(progress)
	}
}
