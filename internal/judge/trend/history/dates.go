package history

import (
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	// clockSkew is how far the clock of the machine that measured may be ahead, and widestZone how far a date without a zone.
	clockSkew, widestZone = 5 * time.Minute, 14 * time.Hour
	// longestSetup may pass before a run's first trial. After more, its date and its trials are by different clocks.
	longestSetup = 6 * time.Hour
)

// written is when its directory was made, which for an import is after its results were.
func (r *Run) written() time.Time {
	at, _ := time.Parse(time.RFC3339, r.Run.Created)
	return at
}

// Ended is when its last trial did, or its date where the trials are gone.
func (r *Run) Ended() time.Time {
	if !r.Run.Measured.IsZero() {
		return slices.MinFunc([]time.Time{r.Created, r.written()}, time.Time.Compare)
	}
	trials, _, _ := r.ReadableTrials()
	endS := r.Created.Unix()
	if r.startedUnixS()-float64(endS) < longestSetup.Seconds() {
		for _, t := range trials {
			endS = max(endS, int64(t.StartedUnixS+t.EndedS.Value))
		}
	}
	return time.Unix(endS, 0)
}

// FindAhead fills Ahead.
func (h *History) FindAhead(now time.Time) {
	h.Ahead = slices.DeleteFunc(slices.Clone(h.Runs), func(r *Run) bool {
		if r.Run.Measured.IsZero() {
			return r.Created.Sub(now) <= clockSkew
		}
		return r.Created.Sub(now) <= clockSkew+widestZone
	})
}

// SkipAhead leaves out the runs of the future if there are others, whose losses they would hide.
func (h *History) SkipAhead() {
	if len(h.Ahead) < len(h.Runs) {
		h.Runs = slices.DeleteFunc(h.Runs, func(r *Run) bool { return slices.Contains(h.Ahead, r) })
	}
}

// findNamed fills Named. Of many runs, as a shell's pattern gives, none was singled out.
func (h *History) findNamed(paths []string) {
	var named []os.FileInfo
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			path = filepath.Dir(path)
		}
		if info, err := os.Stat(path); err == nil && isRun(path) {
			named = append(named, info)
		}
	}
	if len(named) != 1 {
		return
	}
	for _, r := range h.Runs {
		if info, err := os.Stat(r.Path); err == nil && os.SameFile(info, named[0]) {
			h.Named = r
		}
	}
}

// MarkFailure leaves an empty folder in the place of a run that could not begin, if that is among other runs.
// A history then shows that its newest is missing, and the folder can still be given as --out.
func MarkFailure(out string) {
	parent := filepath.Dir(filepath.Clean(out))
	others, _ := os.ReadDir(parent)
	if slices.ContainsFunc(others, func(e os.DirEntry) bool { return isRun(filepath.Join(parent, e.Name())) }) {
		_ = os.Mkdir(out, 0o777) // the failure that is being reported matters more
	}
}
