package trend

import (
	"time"

	"loadcell/internal/judge/trend/history"
	"loadcell/internal/judge/verdict"
)

// oldAfter is the age at which a run may be last night's, and not tonight's.
const oldAfter = 12 * time.Hour

// judgeDate keeps a history from passing if the order of its runs is unknown. Age changes no verdict, which the same runs must always give.
func (t *Trend) judgeDate(h *history.History, now time.Time) {
	if len(h.Ahead) > 0 {
		t.add(nil, "dated in order", undecided, "", verdict.Doubts{
			raise(futureRun, verdict.NoPass, "%s is dated %s, which is in the future, so the order of the runs is unknown", h.Ahead[0].Path, h.Ahead[0].Created.UTC().Format(time.RFC3339)).
				Then("set the clocks right, and remove that run"),
		})
	}
	if newest := h.Runs[len(h.Runs)-1]; now.Sub(newest.Created) > oldAfter {
		t.warn("the run that is judged, %s, began %.0f hours ago", newest.Path, now.Sub(newest.Created).Hours())
	}
}
