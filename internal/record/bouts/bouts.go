// Package bouts is the record of a tuning: the settings that it has tried, and the small experiments that it is made of.
package bouts

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"loadcell/internal/kit/lists"
	"loadcell/internal/kit/textfile"
	"loadcell/internal/record"
)

// File is the Log's name in a run directory.
const File = "trials/tuning.json"

// Stage is what a bout is for.
type Stage string

const (
	// Screen is one start of the search.
	Screen Stage = "screen"
	// Heats put the finalists in order.
	Heats Stage = "heats"
	// Final sets one of them against the baseline. Of capacities, each round is a bout.
	Final Stage = "final"
)

// Bout is one experiment. Its trials have its Number, which counts from 1.
type Bout struct {
	Number int   `json:"number"`
	Stage  Stage `json:"stage"`
	// Variants begin with the one that the others are compared with.
	Variants []string `json:"variants"`
	Rounds   int      `json:"rounds"`
	// Repeat counts the earlier bouts of the same final.
	Repeat int     `json:"repeat,omitempty"`
	TookS  float64 `json:"took_s"`
	// Done says that its trials stand, those that failed too. Cut says that the budget ended it.
	Done bool `json:"done"`
	Cut  bool `json:"cut,omitempty"`
}

// Setting is a combination that was tried. Its variant has no credential.
type Setting struct {
	Point   []int          `json:"point"`
	Variant record.Variant `json:"variant"`
}

// Log is written before each bout and after it.
type Log struct {
	Settings []Setting `json:"settings"`
	Bouts    []Bout    `json:"bouts"`
	// BetweenS is the time outside the bouts: that of setups, of judging each, and of choosing the next.
	BetweenS float64 `json:"between_s,omitempty"`
	// Ended says that nothing is left to run, and OutOfBudget that no time is.
	Ended       bool `json:"ended"`
	OutOfBudget bool `json:"out_of_budget,omitempty"`
}

// Read returns a run's log, which is empty before its first bout and in a run that is not tuned.
func Read(dir *record.Dir) (*Log, error) {
	tune, path := dir.Run.Experiment.Tune, filepath.Join(dir.Path, File)
	log, err := textfile.ReadJSON[Log](path)
	switch {
	case tune == nil || errors.Is(err, fs.ErrNotExist):
		return &Log{}, nil
	case err == nil && !log.fits(tune):
		err = fmt.Errorf("%s is damaged: it does not fit the run's matrix", path)
	}
	return &log, err
}

func (l *Log) fits(tune *record.Tune) bool {
	for _, s := range l.Settings {
		isOnAxis := func(value int, axis record.Axis) bool { return value >= -1 && value < len(axis.Values) }
		if !slices.EqualFunc(s.Point, tune.Axes, isOnAxis) {
			return false
		}
	}
	for i, b := range l.Bouts {
		if b.Number != i+1 || len(b.Variants) == 0 || slices.ContainsFunc(b.Variants, func(name string) bool { return l.Setting(name).Point == nil }) {
			return false
		}
	}
	return true
}

// Save replaces the run's log.
func (l *Log) Save(dir *record.Dir) error {
	if err := dir.CheckInPlace(); err != nil {
		return err
	}
	return textfile.WriteJSON(filepath.Join(dir.Path, File), l)
}

// TookS is the time of the tuning so far.
func (l *Log) TookS() float64 {
	seconds := l.BetweenS
	for _, bout := range l.Bouts {
		seconds += bout.TookS
	}
	return seconds
}

// IsSettled reports whether a trial is of a bout that is done.
func (l *Log) IsSettled(t *record.Trial) bool {
	return t.Bout > 0 && t.Bout <= len(l.Bouts) && l.Bouts[t.Bout-1].Done
}

// Setting returns that of a variant, or a zero one.
func (l *Log) Setting(variant string) Setting {
	return lists.Find(l.Settings, func(s Setting) bool { return s.Variant.Name == variant })
}

// At returns the setting at a point, or a zero one.
func (l *Log) At(point []int) Setting {
	return lists.Find(l.Settings, func(s Setting) bool { return slices.Equal(s.Point, point) })
}
