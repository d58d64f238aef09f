package trend

import (
	"strings"
	"time"

	"loadcell/internal/judge/stats"
	"loadcell/internal/judge/trend/history"
	"loadcell/internal/judge/verdict"
)

// A run is the present one for half of its load's usual interval, within these bounds.
const leastAge, mostAge = 10 * time.Minute, 12 * time.Hour

// latestIntervals make the usual one, so that it follows a new schedule.
const latestIntervals = 9

// judgeDate keeps a history from passing if its newest run may not be the one that was meant.
func (t *Trend) judgeDate(h *history.History, now time.Time) {
	var doubts verdict.Doubts
	if len(h.Ahead) > 0 {
		doubts = append(doubts, raise(futureRun, verdict.NoPass, "%s is dated %s, which is in the future, so the order of the runs is unknown", h.Ahead[0].Path, h.Ahead[0].Created.UTC().Format(time.RFC3339)).
			Then("set the clocks right, and remove that run"))
	}
	newest := h.Runs[len(h.Runs)-1]
	if age, allowed := now.Sub(newest.Ended()), t.allowedAge(newest); age > allowed && newest != h.Named {
		doubts = append(doubts, raise(staleRun, verdict.NoPass, "the newest run, %s, ended %s ago, and after %s a later one may have failed to start", newest.Path, inMinutes(age), inMinutes(allowed)).
			Then("measure again, or to judge that run, name it after the folder"))
	}
	if doubts != nil {
		t.add(nil, "up to date", undecided, "", doubts)
	}
}

func (t *Trend) allowedAge(newest *history.Run) time.Duration {
	var intervals []float64
	for _, s := range t.Series {
		if s.newest().Run == newest {
			for i := max(len(s.Cells)-latestIntervals, 1); i < len(s.Cells); i++ {
				intervals = append(intervals, float64(s.Cells[i].Created.Sub(s.Cells[i-1].Created)))
			}
		}
	}
	return min(max(time.Duration(stats.Median(intervals).Value/2), leastAge), mostAge)
}

func inMinutes(d time.Duration) string {
	return strings.TrimSuffix(d.Round(time.Minute).String(), "0s")
}
