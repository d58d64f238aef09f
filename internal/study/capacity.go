package study

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"loadcell/internal/judge/frontier"
	"loadcell/internal/judge/score"
	"loadcell/internal/measure/workload"
	"loadcell/internal/record"
)

const (
	capacityVisit = "Capacity"
	// Replies whose length is left to the server take more lone requests: their lengths are what shedding is told by.
	loneRequests, loneNaturalRequests = 5, 20
)

// capacity brackets the highest rate, or the most users, that each variant in turn
// sustains. It times lone requests, guesses a load from bursts, and then tries loads.
type capacity struct {
	plan     *record.Plan
	workload record.Workload
	limits   Limits
}

func (s capacity) Next(done []Outcome) (Spec, bool) {
	all := byVariant(done)
	for _, v := range Order(s.plan, 0) {
		switch own := all[v.Name]; {
		case own.haveEnded():
		case own.count(record.RoleIdentity) < IdentityPasses(s.plan, v.Name, s.workload):
			return IdentityPass(s.plan, v, s.workload, capacityVisit), true
		default:
			if spec, more := s.nextFor(v, own); more {
				return spec, true
			}
		}
	}
	return Spec{}, false
}

func (s capacity) nextFor(v record.Variant, done outcomes) (Spec, bool) {
	spec := Spec{Variant: v, Visit: capacityVisit}
	left := time.Duration(s.workload.Search.Budget)
	var trials frontier.Trials
	var bursts [][]record.Request
	for _, o := range done {
		switch {
		case o.Trial != nil:
			trials = append(trials, o.Trial)
			// Past that of every trial so far, though some among them may have been set aside.
			spec.Step = max(o.Trial.Record.Step+1, len(trials))
			left -= o.Took
		case o.Action == SendBurst:
			bursts = append(bursts, o.Burst)
			left -= o.Took
		}
	}
	lone := trials.Lone()
	if lone == nil || lone.SuccessN == 0 {
		return s.loneTrial(spec), true
	}
	if frontier.LoneMiss(lone) != "" || trials.Spoiled() != nil || trials[len(trials)-1].Record.OutOfBudget {
		return spec, false
	}
	search := Searcher{Search: *s.workload.Search, LoneE2E: max(lone.E2E.P50.Value/1000, 1e-4), ThinkS: s.workload.ThinkS(), FewestUsers: s.limits.Fewest}
	votes := trials.Votes()
	var burst int
	search.EstimateRPS, burst = estimate(search.LoneE2E, bursts, lone.SLO)
	largest := min(s.limits.Most, cmp.Or(search.MaxUsers, int(search.MaxRate*search.LoneE2E)))
	if len(votes) == 0 && !v.NoProbe && burst > 0 && burst <= largest {
		spec.Action = SendBurst
		spec.Workload = AtOnce(s.workload, burst, burst)
		return spec, true
	}
	rate, role, more := search.Next(votes)
	if !more {
		return spec, false
	}
	spec.Role = role
	spec.Progress = describeBracket(frontier.Of(votes))
	spec.Drain = record.Some(time.Duration(2 * lone.E2E.Max.Value * float64(time.Millisecond)))
	if search.Users {
		spec.Workload = crowd{s.workload, lone, trials.Tried()}.trial(rate, role, left)
	} else {
		spec.Workload = search.Trial(s.workload, rate)
	}
	if w := &spec.Workload; w.IsTrace() { // every trial replays the same rows, at its own speed
		w.Duration = workload.TraceSpan(*w)
		w.Warmup = 0
	}
	if left < time.Duration(spec.Workload.Warmup+spec.Workload.Duration) {
		spec.Action = GiveUp
	}
	return spec, true
}

func (s capacity) loneTrial(spec Spec) Spec {
	spec.Role = record.RoleWarmup
	spec.Vital = true
	spec.Workload = AtOnce(s.workload, 1, loneRequests)
	spec.Fit = func(w *record.Workload, server record.Server) {
		if w.NaturalOutput || server.NaturalOutput != "" {
			w.Requests = loneNaturalRequests
		}
	}
	return spec
}

func describeBracket(f *frontier.Frontier) string {
	switch {
	case f.Lower.Known && f.Upper.Known:
		return fmt.Sprintf("the limit is between %g and %g", f.Lower.Value, f.Upper.Value)
	case f.Lower.Known:
		return fmt.Sprintf("the limit is above %g", f.Lower.Value)
	case f.Upper.Known:
		return fmt.Sprintf("the limit is below %g", f.Upper.Value)
	}
	return "a first guess, from the probe"
}

// Vote words a search's trial for the user.
func (o Outcome) Vote() string {
	t := o.Trial
	vote := "sustained"
	switch {
	case !t.HasVote():
		vote = "does not count: " + t.WhyLeftOut()
	case t.WhyNotSustained() != "":
		vote = "not sustained: " + t.WhyNotSustained()
	case t.Status == record.StoppedEarly:
		vote = "not sustained: stopped once too many had missed the SLO"
	case !t.Feasible:
		vote = fmt.Sprintf("not sustained: %d of %d missed the SLO", t.CohortN-t.PassN, t.CohortN)
	}
	return fmt.Sprintf("%8g %v  %s", t.Evidence.Load().Value, frontier.UnitOf(t.Terms.Workload.Search), vote)
}

// estimate returns the rate that the bursts so far imply, and the size of the next.
// They grow until the server works through them no faster, and the size is then 0.
func estimate(loneE2E float64, bursts [][]record.Request, slo record.SLO) (rate float64, next int) {
	const growth, worthwhile = 4, 1.5
	rate = 1 / loneE2E
	next = growth
	for _, burst := range bursts {
		pace := paceOf(burst)
		switch {
		case isTooSlow(burst, slo):
			return math.Sqrt(rate * max(pace, rate)), 0
		case pace <= worthwhile*rate:
			return max(pace, rate), 0
		}
		rate = pace
		next *= growth
	}
	return rate, next
}

// paceOf returns the best rate up to any request in a burst's latter half, so that a few long replies do not set it.
func paceOf(burst []record.Request) (perS float64) {
	var ends []float64
	for i := range burst {
		if burst[i].Success {
			ends = append(ends, burst[i].CompletedS)
		}
	}
	slices.Sort(ends)
	for i := len(ends) / 2; i < len(ends); i++ {
		perS = max(perS, float64(i+1)/max(ends[i], 1e-6))
	}
	return perS
}

// isTooSlow reports whether most of a burst failed, or decoded too slowly for the SLO.
func isTooSlow(burst []record.Request, slo record.SLO) bool {
	// Waiting in the burst's own queue says nothing of a steady load, so only TPOT is judged.
	judge := score.Judge{SLO: record.SLO{TPOT: slo.TPOT}}
	good := 0
	for i := range burst {
		if r := &burst[i]; len(judge.Reasons(nil, r, score.LatencyOf(r))) == 0 {
			good++
		}
	}
	return 2*good < len(burst)
}
