package bisection

import (
	"fmt"
	"strings"

	"loadcell/internal/judge/summary"
	"loadcell/internal/record"
)

// The faults that are sought in place of a gate, where the bad commit leaves no figures to fail one.
const (
	Hangs      = "(hangs)"
	NeverReady = "(never ready)"
)

// mostTimeouts is the share of its requests that a commit may leave unanswered, and not be said to hang.
const mostTimeouts = 0.05

// IsHang reports whether such a fault is all that was failed.
func IsHang(failed []string) bool {
	return len(failed) == 1 && (failed[0] == Hangs || failed[0] == NeverReady)
}

// hangOf says how the commit hung, if it did. failure is why it could not be measured to its end.
func hangOf(s *summary.Summary, failure string) (fault, detail string) {
	// A probe leaves no record but its message, after which comes the server's own log.
	switch message, _, _ := strings.Cut(failure, "\n"); {
	case strings.Contains(message, record.SaysTimedOut):
		return Hangs, "it hangs: " + failure
	case strings.Contains(message, record.SaysNotReady):
		return NeverReady, failure
	}
	sent, timeouts := 0, 0
	for _, t := range s.Trials {
		isBaseline := t.Variant == s.Plan().Baseline
		if !t.Role.IsMeasured() || t.Detail == nil {
			continue
		}
		for _, f := range t.Failures {
			if f.Kind != string(record.ErrTimeout) {
				continue
			}
			if isBaseline {
				return "", ""
			}
			timeouts += f.N
		}
		if !isBaseline {
			sent += t.CohortN
		}
	}
	if float64(timeouts) > mostTimeouts*float64(sent) {
		return Hangs, fmt.Sprintf("it hangs: %d of %d requests timed out, and none of the baseline's", timeouts, sent)
	}
	return "", ""
}
