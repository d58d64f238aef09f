package record

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"

	"loadcell/internal/kit/textfile"
	"loadcell/internal/secret"
)

// ErrOccupied means that a directory already holds a run, or a part of one.
var ErrOccupied = errors.New("already holds a run")

// Dir is a run directory.
type Dir struct {
	Path string
	Run  Run
	// Secrets are kept out of what its trials write. Only the process that measures knows them.
	Secrets secret.Set
	// made says that Create made the directory itself, and hadLock that it found a file of the lock's name.
	made, hadLock bool
}

// Create starts a run directory. It overwrites nothing, even when two
// processes ask for the same one at once.
func Create(dir string, run Run) (*Dir, error) {
	for _, name := range []string{RunFile, SummaryFile, ReportFile, TeardownsFile} {
		if exists(filepath.Join(dir, name)) {
			return nil, fmt.Errorf("%s %w (it has %s)", dir, ErrOccupied, name)
		}
	}
	if err := checkSignature(filepath.Join(dir, HooksLog), hooksLogHeading); errors.Is(err, ErrNotOurs) && run.Experiment.IsFromFile() {
		return nil, err
	}
	d := &Dir{Path: dir, Run: run, made: !exists(dir), hadLock: exists(filepath.Join(dir, lockFile))}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	if err := os.Mkdir(filepath.Join(dir, TrialsDir), 0o777); errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%s %w (it has %s)", dir, ErrOccupied, TrialsDir)
	} else if err != nil {
		return nil, err
	}
	if err := textfile.WriteJSON(filepath.Join(dir, RunFile), run); err != nil {
		d.RemoveIfEmpty()
		return nil, err
	}
	return d, nil
}

// RemoveIfEmpty undoes Create when no trial began, so that the same directory
// can be named again. It reports whether it did.
func (d *Dir) RemoveIfEmpty() bool {
	if os.Remove(filepath.Join(d.Path, TrialsDir)) != nil {
		return false
	}
	_ = os.Remove(filepath.Join(d.Path, RunFile))
	_ = os.Remove(filepath.Join(d.Path, TeardownsFile))
	if !d.hadLock {
		_ = os.Remove(filepath.Join(d.Path, lockFile))
	}
	if d.made {
		_ = os.Remove(d.Path)
	}
	return true
}

// Open reads a run directory's run.json.
func Open(dir string) (*Dir, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s is not a directory; name a run, such as one under runs/", dir)
	}
	run, err := textfile.ReadJSON[Run](filepath.Join(dir, RunFile))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s is not a run: it has no %s; name the directory that --out wrote", dir, RunFile)
	case run.Format > Format:
		return nil, fmt.Errorf("%s has format %d, and this loadcell reads up to %d; use a newer one", dir, run.Format, Format)
	case err != nil:
		return nil, err
	case run.Format < 1:
		return nil, fmt.Errorf("%s is not a loadcell run: its %s has no format", dir, RunFile)
	}
	run.completePlan()
	return &Dir{Path: dir, Run: run}, nil
}

// TrialDir is one trial's directory and its trial.json.
type TrialDir struct {
	// Name is the path inside the run, such as "trials/0001".
	Name    string
	Path    string
	Secrets secret.Set
	Trial
	run *Dir
}

// File returns the path of a file of the trial.
func (t *TrialDir) File(name string) string { return filepath.Join(t.Path, name) }

// CreateLog creates a file for a program's output.
func (t *TrialDir) CreateLog(name string) (*os.File, error) {
	if err := t.run.CheckInPlace(); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(t.File(LogsDir), 0o777); err != nil {
		return nil, err
	}
	return os.Create(t.File(filepath.Join(LogsDir, name)))
}

// Reserve holds a little disk space until release is called, so that the end
// of a trial can be written down even when the disk has filled.
func (t *TrialDir) Reserve() (release func(), err error) {
	path := t.File(".reserve")
	return func() {
		if t.run.CheckInPlace() == nil {
			_ = os.Remove(path)
		}
	}, os.WriteFile(path, make([]byte, 16<<10), 0o666)
}

// Save writes trial.json.
func (t *TrialDir) Save() error {
	if err := t.run.CheckInPlace(); err != nil {
		return err
	}
	return textfile.WriteJSON(t.File(TrialFile), t.Redacted(t.Secrets))
}

// Trials returns the run's trials in order, or an error if any cannot be read.
func (d *Dir) Trials() ([]*TrialDir, error) {
	trials, unreadable, err := d.ReadableTrials()
	if len(unreadable) > 0 {
		return nil, unreadable[0].Err
	}
	return trials, err
}

// UnreadableTrial is the directory of a trial whose trial.json is damaged or lost.
type UnreadableTrial struct {
	*TrialDir
	Err error
}

// ReadableTrials returns the run's trials in order, apart from those that cannot be read.
// One that crashed before it had a trial.json measured nothing, and is passed over.
func (d *Dir) ReadableTrials() (trials []*TrialDir, unreadable []UnreadableTrial, err error) {
	numbers, err := d.trialNumbers()
	if err != nil {
		return nil, nil, err
	}
	for _, number := range numbers {
		trial := d.trialDir(number)
		trial.Trial, err = textfile.ReadJSON[Trial](trial.File(TrialFile))
		_, cannotOpen := errors.AsType[*fs.PathError](err)
		switch {
		case err == nil:
			trials = append(trials, trial)
		case errors.Is(err, fs.ErrNotExist) && !trial.hasRequests():
		case cannotOpen && !errors.Is(err, fs.ErrNotExist):
			return nil, nil, err
		default:
			unreadable = append(unreadable, UnreadableTrial{d.trialDir(number), err})
		}
	}
	return trials, unreadable, nil
}

func (t *TrialDir) hasRequests() bool {
	info, err := os.Stat(t.File(RequestsFile))
	return err == nil && info.Size() > 0
}

// NewTrial makes the next trial's directory. Save writes its trial.json.
func (d *Dir) NewTrial(trial Trial) (*TrialDir, error) {
	numbers, err := d.trialNumbers()
	if err = cmp.Or(d.CheckInPlace(), err); err != nil {
		return nil, err
	}
	next := d.trialDir(slices.Max(append(numbers, 0)) + 1)
	next.Trial = trial
	return next, os.Mkdir(next.Path, 0o777)
}

func (d *Dir) trialDir(number int) *TrialDir {
	name := path.Join(TrialsDir, fmt.Sprintf("%04d", number))
	return &TrialDir{Name: name, Path: filepath.Join(d.Path, name), Secrets: d.Secrets, run: d}
}

func (d *Dir) trialNumbers() ([]int, error) {
	entries, err := os.ReadDir(filepath.Join(d.Path, TrialsDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var numbers []int
	for _, entry := range entries {
		if number, err := strconv.Atoi(entry.Name()); err == nil && entry.IsDir() {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers, nil
}
