package analysis

import (
	"math"
	"slices"
	"strconv"
	"time"

	"loadcell/internal/record"
)

const (
	// firstShare of what the probe implies is the first rate tried.
	firstShare = 0.93
	// Until there is a bracket, each step is the square of the last, from
	// firstStep up to these. Overload costs more time than underload.
	firstStep, longestStepUp, longestStepDown = 1.1, 2.0, 4.0
	// Below idleShare of one request at a time, requests hardly ever overlap.
	idleShare = 0.1
	// A trial lasts at least windowE2Es and, unless told, warms up for warmupE2Es of a lone request.
	windowE2Es, warmupE2Es = 5, 3
)

// Searcher decides a capacity search's next trial. It holds no state: the
// answer follows from the votes so far, so a search can be resumed, or
// simulated in virtual time.
type Searcher struct {
	record.Search
	// EstimateRPS is what the probe implied, and LoneE2E how long a lone request took, in seconds.
	EstimateRPS, LoneE2E float64
}

// Next returns the next rate to try, or false when the search is over.
func (s Searcher) Next(votes []Vote) (rate float64, role record.Role, more bool) {
	f := FrontierOf(votes)
	lower, upper := f.At(f.Lower), f.At(f.Upper)
	// A split vote is settled before anything is built on it.
	if i := slices.IndexFunc(f.Rates, func(r Rate) bool { return 2*r.votesFor() == r.Trials }); i >= 0 {
		return f.Rates[i].RateRPS, record.RoleBoundary, true
	}
	switch {
	case len(votes) == 0:
		return s.tidy(firstShare * s.EstimateRPS), record.RoleAnchor, true
	case !f.Upper.Known && lower.RateRPS < s.MaxRate:
		return s.tidy(lower.RateRPS * s.step(f, lower, longestStepUp)), record.RoleAnchor, true
	case !f.Lower.Known && upper.RateRPS*s.LoneE2E > idleShare:
		return s.tidy(upper.RateRPS / s.step(f, upper, longestStepDown)), record.RoleAnchor, true
	case !f.Lower.Known:
		return 0, "", false
	case !f.Upper.Known:
		return lower.RateRPS, record.RoleBoundary, lower.Trials < boundaryTrials
	case upper.RateRPS > lower.RateRPS*(1+float64(s.Precision)):
		return s.tidy(s.between(lower, upper)), record.RoleAnchor, true
	case upper.Trials < lower.Trials && upper.Trials < boundaryTrials, lower.Trials >= boundaryTrials:
		return upper.RateRPS, record.RoleBoundary, upper.Trials < boundaryTrials
	}
	return lower.RateRPS, record.RoleBoundary, true
}

// closest is the least step that leaves a bracket within the precision, after rounding.
func (s Searcher) closest() float64 { return 1 + 0.9*float64(s.Precision) }

func (r *Rate) isSplit() bool { return r.votesFor() > 0 && r.votesFor() < r.Trials }

// step is how far to go from the edge, when all rates so far lie on one side.
func (s Searcher) step(f *Frontier, edge *Rate, longest float64) float64 {
	if edge.isSplit() {
		return s.closest()
	}
	return min(math.Pow(firstStep, math.Exp2(float64(len(f.Rates)-1))), longest)
}

// between halves the bracket, unless a split vote shows which end the limit is near.
func (s Searcher) between(lower, upper *Rate) float64 {
	middle := math.Sqrt(lower.RateRPS * upper.RateRPS)
	switch {
	case upper.isSplit():
		return max(middle, upper.RateRPS/s.closest())
	case lower.isSplit():
		return min(middle, lower.RateRPS*s.closest())
	}
	return middle
}

// tidy rounds a rate to the digits that the precision needs.
func (s Searcher) tidy(rate float64) float64 {
	digits := 3
	if s.Precision < 0.05 {
		digits = 4
	}
	rate, _ = strconv.ParseFloat(strconv.FormatFloat(rate, 'g', digits, 64), 64)
	return min(rate, s.MaxRate)
}

// Trial returns the workload of a trial at that rate, long enough to be judged.
func (s Searcher) Trial(w record.Workload, rate float64) record.Workload {
	atLeast := func(d record.Duration, seconds float64) record.Duration {
		return max(d, record.Duration(math.Ceil(seconds*1000))*record.Duration(time.Millisecond))
	}
	w.Rate = rate
	w.Duration = atLeast(w.Duration, max(float64(s.MinRequests)/rate, windowE2Es*s.LoneE2E))
	if !s.FixedWarmup {
		w.Warmup = atLeast(w.Warmup, warmupE2Es*s.LoneE2E)
	}
	return w
}

// MissesAllowed returns how many requests of a trial at that rate may miss the SLO.
func MissesAllowed(slo record.SLO, rate, windowS float64) int {
	// One more than the schedule holds, since a late warm-up request can join the cohort.
	return int((math.Round(rate*windowS)+1)*(1-float64(slo.Pass)) + 1e-9)
}

// Burst is how a server took a number of requests that were sent at once.
type Burst struct {
	// RatePerS is the rate at which it worked through them.
	RatePerS float64
	// TooSlow says that most failed, or decoded too slowly for the SLO.
	TooSlow bool
}

// BurstOf describes a burst from its requests.
func BurstOf(requests []record.Request, slo record.SLO) Burst {
	// Waiting in the burst's own queue says nothing of a steady load, so only TPOT is judged.
	judge, good := Judge{SLO: record.SLO{TPOT: slo.TPOT}}, 0
	var ends []float64
	for i := range requests {
		r := &requests[i]
		if len(judge.Reasons(nil, r, LatencyOf(r))) == 0 {
			good++
		}
		if r.Success {
			ends = append(ends, r.CompletedS)
		}
	}
	burst := Burst{TooSlow: 2*good < len(requests)}
	// The best pace up to any request in the latter half, so that a few long replies do not set it.
	slices.Sort(ends)
	for i := len(ends) / 2; i < len(ends); i++ {
		burst.RatePerS = max(burst.RatePerS, float64(i+1)/max(ends[i], 1e-6))
	}
	return burst
}

// Estimate sends ever larger bursts, of at most limit requests, until the server
// works through them no faster, and returns the rate that this implies.
func Estimate(loneE2E float64, limit int, send func(n int) (Burst, error)) (float64, error) {
	const growth, worthwhile = 4, 1.5
	best := 1 / loneE2E
	for n := growth; n <= limit; n *= growth {
		burst, err := send(n)
		if err != nil {
			return 0, err
		}
		if burst.TooSlow {
			return math.Sqrt(best * max(burst.RatePerS, best)), nil
		}
		gained := burst.RatePerS > worthwhile*best
		if best = max(best, burst.RatePerS); !gained {
			break
		}
	}
	return best, nil
}
