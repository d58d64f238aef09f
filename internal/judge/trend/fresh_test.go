package trend

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"loadcell/internal/judge/verdict"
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

func TestAgeIsToldAndChangesNoVerdict(t *testing.T) {
	t.Parallel()
	folder := nights(t, 12, sound)
	wantAt(t, day(400), verdict.Pass, "", folder)
	wantAt(t, day(400), verdict.Fail, "", nights(t, 12, from(12, slower)))
	for now, isTold := range map[time.Time]bool{day(12).Add(time.Hour): false, day(13): true} {
		got := read(t, Options{Gates: []string{NoWorse}, Now: now}, folder)
		if strings.Contains(fmt.Sprint(got.Warnings), "night-12, began") != isTold {
			t.Errorf("at %v: %v", now, got.Warnings)
		}
	}
	if got := read(t, Options{Now: day(400)}, folder); got.Verdict.Known || len(got.Warnings) > 0 {
		t.Errorf("without a gate: %v, %v", got.Verdict, got.Warnings)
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
	wantAt(t, day(11), verdict.Inconclusive, "in the future", folder)
}
