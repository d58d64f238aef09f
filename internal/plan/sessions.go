package plan

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"loadcell/internal/kit/quantity"
	"loadcell/internal/kit/setting"
	"loadcell/internal/measure/workload"
	"loadcell/internal/measure/workload/session"
	"loadcell/internal/record"
)

// resolveSessions makes a workload a closed loop of recorded sessions.
func (s *WorkloadSettings) resolveSessions(w *record.Workload, all []*session.Session) error {
	const byUsers = "cannot go with agent sessions, whose requests wait for replies; --concurrency says how many are live"
	if w.Sweep != nil && w.Sweep.Rate != nil {
		return setting.Refuse("rate", byUsers)
	}
	err := cmp.Or(
		s.refuse(byUsers, "rate", "arrival", "ramp-to"),
		s.refuse("cannot go with agent sessions, which have their own turns and pauses; --max-think-time shortens those", "turns", "think-time", "speed", "trace-start"),
		s.refuse("is not needed with agent sessions: each replay is new to the cache", "data-nonce"),
	)
	if err != nil {
		return err
	}
	data := w.Data
	data.Sessions = len(all)
	data.MaxThinkS = record.NumberIf(s.Given("max-think-time"), s.MaxThinkTime.Seconds())
	total := session.Total(all, workload.PauseLimit(data))
	data.ThinkS = math.Round(total.IdleS/float64(total.Requests)*1000) / 1000
	data.CutPauses = total.Cut
	data.CutS = math.Round(total.CutS*1000) / 1000
	if total.Cut > 0 {
		data.Notes = append(data.Notes, fmt.Sprintf(
			"--max-think-time %v shortens %d of the sessions' %d pauses, which takes %v from their recorded %v, so a session loads the server more than it did",
			s.MaxThinkTime, total.Cut, total.Pauses, roughly(total.CutS), roughly(total.LengthS+total.CutS)))
	}
	var input, output quantity.Length
	for _, one := range all {
		for _, step := range one.Steps {
			input = input.Widen(quantity.FixedLength(step.Input))
			output = output.Widen(quantity.FixedLength(step.Output))
		}
	}
	if w.InputTokens = input; data.OwnOutput {
		w.OutputTokens = output
	}
	s.sendOnce(w)
	return nil
}

// roughly rounds a long time to seconds, and a short one to milliseconds.
func roughly(seconds float64) time.Duration {
	unit := time.Millisecond
	if seconds >= 10 {
		unit = time.Second
	}
	return time.Duration(min(seconds, 100*maxSpan.Seconds()) * float64(time.Second)).Round(unit)
}
