package trend

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"loadcell/internal/judge/verdict"
	"loadcell/internal/record"
)

func wantAt(t *testing.T, now time.Time, want verdict.Verdict, says string, paths ...string) {
	t.Helper()
	for _, gate := range []string{NoWorse, fivePercent, "tpot_ms.p50 < 11"} {
		got := read(t, Options{Gates: []string{gate}, Now: now}, paths...)
		if got.Verdict.Value != want || !strings.Contains(fmt.Sprint(got.Gates), says) {
			t.Errorf("%s at %v: got %s, want %s with %q: %v", gate, now, got.Verdict.Value, want, says, got.Gates)
		}
	}
}

func TestARunPassesForHalfItsInterval(t *testing.T) {
	t.Parallel()
	for interval, allowed := range map[time.Duration]time.Duration{
		time.Minute: 10 * time.Minute, time.Hour: 30 * time.Minute, 24 * time.Hour: 12 * time.Hour, 7 * 24 * time.Hour: 12 * time.Hour,
	} {
		at := func(number int) time.Time { return day(1).Add(time.Duration(number) * interval) }
		folder := nights(t, 12, func(number int, n *night) { n.run.Created = at(number).Format(time.RFC3339) })
		wantAt(t, at(12).Add(allowed), verdict.Pass, "", folder)
		wantAt(t, at(12).Add(allowed+time.Minute), verdict.Inconclusive, "night-12, ended", folder)
	}
}

func TestAnOldRunIsJudgedOnlyByName(t *testing.T) {
	t.Parallel()
	folder := nights(t, 12, sound)
	all, err := filepath.Glob(filepath.Join(folder, "*"))
	must(t, err)
	wantAt(t, day(400), verdict.Pass, "", folder, filepath.Join(folder, "night-12"))
	wantAt(t, day(400), verdict.Inconclusive, "ended", folder, filepath.Join(folder, "night-1"))
	wantAt(t, day(400), verdict.Inconclusive, "ended", all...)
	wantAt(t, day(400), verdict.Fail, "", nights(t, 12, from(12, slower)))
	if got := read(t, Options{Now: day(400)}, folder); got.Verdict.Known || len(got.Warnings) > 0 {
		t.Errorf("without a gate: %v, %v", got.Verdict, got.Warnings)
	}
}

func TestALongRunIsAsOldAsItsEnd(t *testing.T) {
	t.Parallel()
	folder := nights(t, 12, sound)
	dir, err := record.Open(filepath.Join(folder, "night-12"))
	must(t, err)
	trial, err := dir.NewTrial(record.Trial{Variant: "v", Workload: "w", Role: record.RoleMeasure, Status: record.Complete, StartedUnixS: float64(day(12).Unix() + 3600), EndedS: record.Some(13 * 3600.0)})
	must(t, err)
	err = trial.Save()
	must(t, err)
	for hours, isStale := range map[time.Duration]bool{25: false, 27: true} {
		got := read(t, Options{Gates: []string{NoWorse}, Now: day(12).Add(hours * time.Hour)}, folder)
		if strings.Contains(fmt.Sprint(got.Gates), "up to date") != isStale {
			t.Errorf("%d hours after it began: %v", hours, got.Gates)
		}
	}
}

func TestARunOfTheFutureHidesNoLoss(t *testing.T) {
	t.Parallel()
	for want, change := range map[verdict.Verdict]func(int, *night){verdict.Inconclusive: sound, verdict.Fail: from(12, slower)} {
		folder := nights(t, 12, change)
		write(t, folder, 400, sound)
		wantAt(t, day(12), want, "night-400 is dated", folder)
		wantAt(t, day(12), want, "night-400 is dated", folder, filepath.Join(folder, "night-12"))
		if got := read(t, Options{Now: day(12)}, folder); got.RunsN != 13 || len(got.Warnings) != 1 {
			t.Errorf("without a gate: %d runs, and %v", got.RunsN, got.Warnings)
		}
	}
	folder := nights(t, 12, sound)
	wantAt(t, day(0), verdict.Inconclusive, "in the future", folder)
	wantAt(t, day(12).Add(-time.Minute), verdict.Pass, "", folder)
}

func TestAnImportMayBeAheadByItsZone(t *testing.T) {
	t.Parallel()
	folder := nights(t, 12, func(number int, n *night) { n.run.Measured = day(number).Add(13 * time.Hour) })
	wantAt(t, day(12), verdict.Pass, "", folder)
	wantAt(t, day(13), verdict.Inconclusive, "ended", folder)
}
