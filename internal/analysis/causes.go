package analysis

import (
	"fmt"
	"math"
	"slices"
	"sort"

	"loadcell/internal/record"
)

// Cause is something that set the requests that missed the SLO apart. It is likely, not proven.
type Cause struct {
	Kind string `json:"kind"`
	Text string `json:"text"`
}

// The kinds of Cause.
const (
	CauseClient      = "client"
	CauseKVCache     = "kv_cache"
	CauseQueueing    = "queueing"
	CauseLongPrompts = "long_prompts"
	CauseSwapping    = "swapping"
	CauseThrottling  = "throttling"
)

const (
	// mostSuspects bounds the requests that are looked at, evenly spread over the trial.
	mostSuspects = 20_000
	fewestMissed = 3
	// A trait stands out when a missed request has more of it than a passed one
	// leastDominance of the time, and that is leastZ standard errors from chance.
	leastDominance, leastZ = 0.8, 2.5
	fullCache              = 0.9
	// A trial is the client's fault when stalls explain mostlyStalled of its misses.
	mostlyStalled = 0.9
	leastStallMS  = 50
)

// The traits of a request that may explain a miss.
const (
	traitTTFT = iota
	traitPrompt
	// traitAhead counts the requests that awaited their first token when it arrived, and traitRunning all in flight.
	traitAhead
	traitRunning
	// traitStall is how late loadcell was with any send while the request was in
	// flight; zero where that is too little to have made it miss.
	traitStall
	traitKVCache
	traitSwapping
	traitThrottled
	traitCount
)

// suspects holds each trait's values, over the requests that missed and over those that passed.
type suspects struct{ missed, passed [traitCount][]float64 }

// excessMS is how much sooner a request would have had to be to meet the SLO.
func (j Judge) excessMS(r *record.Request, l Latency) (excess float64) {
	slo, input := j.sloOf(r.Class), r.InputTokens.Value
	over := func(limit record.Limit, took, times float64) {
		if most, ok := limit.Milliseconds(input); ok {
			excess = max(excess, (took-most)*times)
		}
	}
	over(slo.TTFT, l.TTFT.Value, 1)
	over(slo.TPOT, l.TPOT.Value, float64(r.ActualOutputTokens.Value-1))
	over(slo.E2E, l.E2E, 1)
	return excess
}

// findCauses says why a trial missed its SLO, or nothing if nothing stands out.
func (t *Trial) findCauses() error {
	if t.Record.Kind != record.KindRequests || t.Record.Untimed || (t.RawSLOFeasible && !t.ClientLimited) || t.LikelyCauses != nil {
		return nil
	}
	s, err := t.gatherSuspects()
	if err != nil {
		return err
	}
	add := func(kind, format string, args ...any) {
		t.LikelyCauses = append(t.LikelyCauses, Cause{kind, fmt.Sprintf(format, args...)})
	}
	stall := median(s.missed[traitStall])
	switch {
	case t.ClientLimited:
		add(CauseClient, "the client itself: loadcell sent up to %.0f ms late, using %.0f%% of a core", t.ScheduleLag.Max.Value, t.Client.CPUPct.Value)
	case len(s.missed[traitTTFT]) < fewestMissed:
	case stall > 0:
		// A stall also bunches the sends after it, which would pass for queueing.
		add(CauseClient, "the client itself: while the requests that missed were in flight, loadcell was held up for %.0f ms%s", stall, s.against(traitStall, "%.0f ms"))
		if share(s.missed[traitStall]) >= mostlyStalled && t.SuccessN == t.CohortN {
			t.blameClient("loadcell was itself held up for long enough to explain the misses, so they say nothing of the server; give it a core of its own")
		}
	default:
		s.serverCauses(t, add)
	}
	return nil
}

func (s *suspects) serverCauses(t *Trial, add func(kind, format string, args ...any)) {
	// With hardly any passing, what is left to compare with is the quickest request.
	waited := len(s.passed[traitTTFT]) < fewestMissed && median(s.missed[traitAhead]) >= 2 &&
		(t.Resources.PeakWaiting.Value >= 2 || median(s.missed[traitTTFT]) > 3*slices.Min(slices.Concat(s.missed[traitTTFT], s.passed[traitTTFT])))
	queued := waited || s.standsOut(traitAhead, 1)
	switch cache := median(s.missed[traitKVCache]); {
	case cache >= fullCache && (queued || t.Resources.PeakWaiting.Value > 0):
		add(CauseKVCache, "a full KV cache: it was %.0f%% full while the requests that missed were in flight, with up to %.0f waiting for room", cache*100, t.Resources.PeakWaiting.Value)
	case queued:
		add(CauseQueueing, "queueing: the requests that missed found %.0f others waiting for a first token%s", median(s.missed[traitAhead]), s.against(traitAhead, "%.0f"))
	case s.standsOut(traitRunning, 1):
		add(CauseQueueing, "queueing for the batch: the requests that missed shared the server with %.0f others%s", median(s.missed[traitRunning]), s.against(traitRunning, "%.0f"))
	}
	if s.standsOut(traitPrompt, 0.25*median(s.passed[traitPrompt])) {
		add(CauseLongPrompts, "long prompts: the requests that missed had %.0f uncached tokens%s", median(s.missed[traitPrompt]), s.against(traitPrompt, "%.0f"))
	}
	for _, state := range []struct {
		trait      int
		kind, text string
	}{{traitSwapping, CauseSwapping, "swapping: the host was swapping or short of memory"}, {traitThrottled, CauseThrottling, "throttling: the machine was throttled"}} {
		if missed, passed := share(s.missed[state.trait]), share(s.passed[state.trait]); missed-passed >= 0.5 {
			add(state.kind, "%s during %.0f%% of the requests that missed, and %.0f%% of the %d that passed", state.text, missed*100, passed*100, len(s.passed[state.trait]))
		}
	}
}

// against gives the median of the passed requests, to follow that of the missed ones.
func (s *suspects) against(trait int, format string) string {
	if len(s.passed[trait]) == 0 {
		return " (the median; none passed)"
	}
	return ", against " + fmt.Sprintf(format, median(s.passed[trait])) + " for those that passed (medians)"
}

// standsOut is a Mann-Whitney test, for a difference of medians of at least margin.
func (s *suspects) standsOut(trait int, margin float64) bool {
	missed, passed := s.missed[trait], s.passed[trait]
	if len(missed) == 0 || len(passed) == 0 || median(missed)-median(passed) < margin {
		return false
	}
	wins := 0.0
	for _, value := range missed {
		below, _ := slices.BinarySearch(passed, value)
		wins += float64(below+countUpTo(passed, value)) / 2
	}
	m, p := float64(len(missed)), float64(len(passed))
	dominance := wins / (m * p)
	return dominance >= leastDominance && (dominance-0.5)/math.Sqrt((m+p+1)/(12*m*p)) >= leastZ
}

func countUpTo(sorted []float64, value float64) int {
	return sort.Search(len(sorted), func(i int) bool { return sorted[i] > value })
}

// median is that of sorted values; 0 for none.
func median(sorted []float64) float64 {
	if len(sorted) == 0 {
		return 0
	}
	return sorted[len(sorted)/2]
}

// share is that of sorted values that are above zero.
func share(sorted []float64) float64 {
	return float64(len(sorted)-countUpTo(sorted, 0)) / float64(max(len(sorted), 1))
}

// gatherSuspects describes the successful requests. Those of the warm-up that
// passed are among them: in a trial that overloads its server, they may be all that did.
func (t *Trial) gatherSuspects() (*suspects, error) {
	var sent, firsts, ends []float64
	var stalls Column
	if _, err := EachRequest(t.dir, func(r *record.Request) {
		sent, firsts, ends = append(sent, arrivalOf(r)), append(firsts, r.FirstTokenS.Or(r.CompletedS)), append(ends, r.CompletedS)
		if lag := LatencyOf(r).Lag.Value; lag >= leastStallMS {
			stalls = append(stalls, Point{r.AdmittedS, lag})
		}
	}); err != nil {
		return nil, err
	}
	timeline, err := LoadTimeline(t.dir)
	if err != nil {
		return nil, err
	}
	sortFinite(sent)
	sortFinite(firsts)
	sortFinite(ends)
	sort.Slice(stalls, func(i, j int) bool { return stalls[i].TimeS < stalls[j].TimeS })
	s, judge, seen := &suspects{}, JudgeOf(&t.Record, t.SLO), 0
	_, err = EachRequest(t.dir, func(r *record.Request) {
		l, at := LatencyOf(r), arrivalOf(r)
		missed := len(judge.Reasons(nil, r, l)) > 0
		if seen++; !r.Success || seen%(len(sent)/mostSuspects+1) != 0 || (missed && at < t.Record.WarmupS) {
			return
		}
		before, _ := slices.BinarySearch(sent, at)
		around := timeline.Join(r.AdmittedS, r.CompletedS)
		traits := [traitCount]float64{
			traitTTFT: l.TTFT.Or(l.E2E), traitPrompt: float64(r.InputTokens.Value - r.CachedTokens.Value),
			traitAhead: float64(before - countUpTo(firsts, at)), traitRunning: float64(before - countUpTo(ends, at)),
			traitKVCache: around.PeakKVCache.Value, traitThrottled: indicator(around.Throttled),
			traitSwapping: indicator(around.SwapDeltaMB.Value >= 1 || around.MemPressureMax != record.PressureNormal),
		}
		// A stall ends with a late send, which for a reply that ended in the stall comes after its end.
		for _, stall := range stalls.between(r.AdmittedS, r.CompletedS+maxLagMS/1000).Thin(100) {
			if stall.TimeS-stall.Value/1000 <= r.CompletedS && stall.Value >= judge.excessMS(r, l) {
				traits[traitStall] = max(traits[traitStall], stall.Value)
			}
		}
		into := map[bool]*[traitCount][]float64{true: &s.missed, false: &s.passed}[missed]
		for trait, value := range traits {
			into[trait] = append(into[trait], value)
		}
	})
	for trait := range traitCount {
		slices.Sort(s.missed[trait])
		slices.Sort(s.passed[trait])
	}
	return s, err
}

func indicator(on bool) float64 {
	if on {
		return 1
	}
	return 0
}

// explainMisses looks for causes in one trial of each cell: the last that missed
// its SLO, which in a search is at the rate that failed.
func (s *Summary) explainMisses() error {
	for _, c := range s.Cells {
		trials := c.all
		if c.frontier != nil {
			trials = SearchTrials(c.all).at(c.frontier.Upper)
		}
		for _, t := range slices.Backward(trials) {
			if (t.Role == record.RoleMeasure || t.Role.IsSearch()) && t.CohortN > 0 && (!t.RawSLOFeasible || t.ClientLimited) {
				if err := t.findCauses(); err != nil {
					return err
				}
				break
			}
		}
	}
	return nil
}
