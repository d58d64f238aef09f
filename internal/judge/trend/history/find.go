// Package history finds runs, puts them in the order in which they were made, and reads their figures from their summaries.
package history

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"loadcell/internal/record"
)

// History is the runs under some paths, oldest first.
type History struct {
	Runs    []*Run
	Skipped []Skipped
	// Ahead are those that are dated in the future.
	Ahead []*Run
}

// Skipped is a folder that gave no run.
type Skipped struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
	// MayBeNewest says that it is what is left of a run, which may have been made after all others.
	MayBeNewest bool `json:"may_be_newest"`

	isBroken bool
}

// Read reads the runs at the paths, and in the folders under them. Of their figures it keeps the usual ones, and those named.
func Read(paths, named []string) (*History, error) {
	f := finder{named: named, folders: map[string]bool{}, originals: map[string]string{}}
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil {
			return nil, fmt.Errorf("%w; name runs, or folders of them", err)
		} else if info.IsDir() {
			f.visit(filepath.Clean(path))
		} else if dir := filepath.Dir(path); isRun(dir) {
			f.visit(dir) // such as its summary.json
		}
	}
	if len(f.Runs) == 0 {
		err := fmt.Errorf("there is no run in %s; name the directories that --out wrote, or a folder of them", strings.Join(paths, ", "))
		if len(f.Skipped) > 0 {
			err = fmt.Errorf("%w\n%s", err, f.Skipped[0].Reason)
		}
		return nil, err
	}
	slices.SortFunc(f.Runs, byTime)
	f.placeBroken()
	return &f.History, nil
}

type finder struct {
	History
	named []string
	// folders has those that were visited, with links resolved, and originals the path of each run by what tells it from others.
	folders   map[string]bool
	originals map[string]string
}

func isRun(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, record.RunFile))
	return err == nil
}

func (f *finder) visit(path string) {
	resolved, _ := filepath.EvalSymlinks(path)
	resolved, _ = filepath.Abs(cmp.Or(resolved, path))
	if f.folders[resolved] {
		return
	}
	f.folders[resolved] = true
	entries, err := os.ReadDir(path)
	isOfRun := func(e fs.DirEntry) bool { return e.Name() == record.RunFile || e.Name() == record.TrialsDir }
	switch {
	case err != nil:
		f.Skipped = append(f.Skipped, Skipped{Path: path, Reason: err.Error(), isBroken: true})
	case len(entries) == 0:
		f.Skipped = append(f.Skipped, Skipped{Path: path, Reason: path + " is empty", isBroken: true})
	case slices.ContainsFunc(entries, isOfRun):
		f.add(path)
	default:
		seenN := len(f.Runs) + len(f.Skipped)
		for _, entry := range entries {
			inner := filepath.Join(path, entry.Name())
			if info, err := os.Stat(inner); err == nil && info.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
				f.visit(inner)
			}
		}
		isSummary := func(e fs.DirEntry) bool { return e.Name() == record.SummaryFile }
		if seenN == len(f.Runs)+len(f.Skipped) && slices.ContainsFunc(entries, isSummary) {
			f.Skipped = append(f.Skipped, Skipped{Path: path, Reason: path + " has a summary and no " + record.RunFile, isBroken: true})
		}
	}
}

func (f *finder) add(path string) {
	run, err := open(path, f.named)
	if err != nil {
		_, isWhole := errors.AsType[notInSeries](err)
		f.Skipped = append(f.Skipped, Skipped{Path: path, Reason: err.Error(), isBroken: !isWhole})
		return
	}
	// A copy would make the noise look smaller than it is.
	parts := []string{run.Run.Created, run.Run.Nonce, run.Labels.String()}
	if !run.Run.Measured.IsZero() { // a file may have been imported twice
		parts[0], parts[1] = run.Run.Measured.String(), ""
	}
	for _, cell := range run.Cells {
		parts = append(parts, fmt.Sprint(cell.Figures))
	}
	identity := strings.Join(parts, "\n")
	if original, isCopy := f.originals[identity]; isCopy {
		f.Skipped = append(f.Skipped, Skipped{Path: path, Reason: path + " is a copy of " + original})
		return
	}
	f.originals[identity] = path
	f.Runs = append(f.Runs, run)
}

// placeBroken finds what was skipped and may be of a run after the newest. Its own run.json tells best.
// A folder's time tells least, since copying a history changes it.
func (f *finder) placeBroken() {
	first, newest := f.Runs[0], f.Runs[len(f.Runs)-1]
	namesTell := slices.IsSortedFunc(f.Runs, func(a, b *Run) int { return byName(a.Path, b.Path) })
	for i := range f.Skipped {
		s := &f.Skipped[i]
		if dir, err := record.Open(s.Path); err == nil {
			if made, err := madeAt(&dir.Run); err == nil {
				isUnmerged := dir.Run.Shard.IsPart() && made.After(newest.Created) && dir.Run.Nonce != newest.Run.Nonce
				s.MayBeNewest = isUnmerged || (s.isBroken && !made.Before(newest.Created))
				continue
			}
		}
		isBetween := namesTell && byName(first.Path, s.Path) < 0 && byName(s.Path, newest.Path) < 0
		isNext := namesTell && byName(newest.Path, s.Path) < 0 && digits.ReplaceAllString(s.Path, "0") == digits.ReplaceAllString(newest.Path, "0")
		isOlder := modified(s.Path).Before(modified(filepath.Join(newest.Path, record.RunFile)))
		s.MayBeNewest = s.isBroken && (isNext || (!isBetween && !isOlder))
	}
}

func modified(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// byTime goes by their imports or their first trials where two runs were made in the same second.
func byTime(a, b *Run) int {
	if order := a.Created.Compare(b.Created); order != 0 {
		return order
	}
	return cmp.Or(a.written().Compare(b.written()), cmp.Compare(a.startedUnixS(), b.startedUnixS()), byName(a.Path, b.Path))
}

func (r *Run) startedUnixS() float64 {
	if !r.started.Known {
		r.started.Known = true
		if trials, _, _ := r.ReadableTrials(); len(trials) > 0 {
			r.started.Value = trials[0].StartedUnixS
		}
	}
	return r.started.Value
}

var digits = regexp.MustCompile(`\d+`)

// byName puts night-9 before night-10.
func byName(a, b string) int {
	padded := func(number string) string { return fmt.Sprintf("%020s", number) }
	return strings.Compare(digits.ReplaceAllStringFunc(a, padded), digits.ReplaceAllStringFunc(b, padded))
}

// Since leaves out what came before a date, or before the run with a path, a name or a label.
func (h *History) Since(start string) error {
	date, notADate := time.Parse(time.DateOnly, start)
	i := slices.IndexFunc(h.Runs, func(r *Run) bool {
		isNamed := r.Path == filepath.Clean(start) || filepath.Base(r.Path) == start || slices.Contains(r.Labels.GetSlice(), start)
		return isNamed || (notADate == nil && r.Created.Format(time.DateOnly) >= date.Format(time.DateOnly))
	})
	if i < 0 {
		return errors.New("no run has that name or label, or is from that date on; give one such as runs/night-7, commit=1a2b3c4 or 2026-01-31")
	}
	h.Runs = h.Runs[i:]
	return nil
}
