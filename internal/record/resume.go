package record

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/gofrs/flock"
)

// Lock keeps every other process from recording into the run, until unlock is
// called or this one ends, however it ends.
func (d *Dir) Lock() (unlock func(), err error) {
	lock := flock.New(filepath.Join(d.Path, lockFile))
	switch locked, err := lock.TryLock(); {
	case errors.Is(err, errors.ErrUnsupported):
		return func() {}, nil // some network file systems have no locks
	case err != nil:
		return nil, fmt.Errorf("cannot lock %s: %w", d.Path, err)
	case !locked:
		return nil, fmt.Errorf("%s is locked: another loadcell is recording into it; wait for that one, or stop it", d.Path)
	}
	return func() { _ = lock.Unlock() }, nil
}

// Discard moves a broken trial out of the run's trials. Nothing is deleted.
func (d *Dir) Discard(trial *TrialDir) error {
	aside := filepath.Join(d.Path, DiscardedDir)
	if err := os.MkdirAll(aside, 0o777); err != nil {
		return err
	}
	earlier, err := os.ReadDir(aside)
	if err != nil {
		return err
	}
	return os.Rename(trial.Path, filepath.Join(aside, fmt.Sprintf("%s-%d", path.Base(trial.Name), len(earlier)+1)))
}

// Discarded returns the trials that Discard moved.
func (d *Dir) Discarded() (trials []Trial, err error) {
	entries, err := os.ReadDir(filepath.Join(d.Path, DiscardedDir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if trial, err := ReadJSON[Trial](filepath.Join(d.Path, DiscardedDir, entry.Name(), TrialFile)); err == nil {
			trials = append(trials, trial)
		}
	}
	return trials, err
}
