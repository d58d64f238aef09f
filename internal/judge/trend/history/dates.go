package history

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"loadcell/internal/kit/lists"
)

// clockSkew is how far the clock of the machine that measured may be ahead, and widestZone how far a date without a zone.
const clockSkew, widestZone = 5 * time.Minute, 14 * time.Hour

// written is when its directory was made, which for an import is after its results were.
func (r *Run) written() time.Time {
	at, _ := time.Parse(time.RFC3339, r.Run.Created)
	return at
}

// FindAhead fills Ahead.
func (h *History) FindAhead(now time.Time) {
	h.Ahead = lists.Where(h.Runs, func(r *Run) bool {
		if r.Run.Measured.IsZero() {
			return r.Created.Sub(now) > clockSkew
		}
		return r.Created.Sub(now) > clockSkew+widestZone
	})
}

// SkipAhead leaves out the runs of the future if there are others, whose losses they would hide.
func (h *History) SkipAhead() {
	if len(h.Ahead) < len(h.Runs) {
		h.Runs = slices.DeleteFunc(h.Runs, func(r *Run) bool { return slices.Contains(h.Ahead, r) })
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
