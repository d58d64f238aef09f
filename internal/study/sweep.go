package study

import (
	"fmt"
	"math"
	"slices"
	"time"

	"loadcell/internal/judge/curve"
	"loadcell/internal/judge/score"
	"loadcell/internal/judge/verdict"
	"loadcell/internal/kit/quantity"
	"loadcell/internal/record"
)

const (
	// A load has up to triesInRound trials in a round, if they are too short or the lab spoils them.
	triesInRound = 3
	// sweepLone requests, one at a time, tell how long the first point must be.
	sweepLone = 3
	// A point's window lasts at least pointE2Es of its requests and, unless told, its warm-up pointWarmupE2Es.
	pointE2Es, pointWarmupE2Es = 4, 1.5
	// leastOpenRequests is the fewest in a window at a rate.
	leastOpenRequests = 10
	// usualPoints is about how many a sweep finds for itself.
	usualPoints = 9
)

// sweep measures each variant's curve. In a round the variants take turns, and each has
// a trial at every load that still needs one, from the lowest up, on one start of its server.
type sweep struct {
	plan     *record.Plan
	workload record.Workload
	limits   Limits
}

// sweepSoFar is how far one variant has got.
type sweepSoFar struct {
	*curve.Curve
	done outcomes
	// lone is nil until requests sent one at a time have succeeded.
	lone   *score.Trial
	points []*score.Trial
	round  int
	left   time.Duration
	// wantsTime says that a trial was passed over for the budget's sake.
	wantsTime bool
}

func (s sweep) Next(done []Outcome) (Spec, bool) {
	all := byVariant(done)
	soFar := map[string]*sweepSoFar{}
	for round := range s.plan.Rounds {
		for _, v := range Order(s.plan, round) {
			if soFar[v.Name] == nil {
				soFar[v.Name] = s.read(v, all[v.Name])
			}
			if own := soFar[v.Name]; own.round <= round && !own.done.haveEnded() {
				if spec, more := s.nextFor(v, own, round); more {
					return spec, true
				}
			}
		}
	}
	for _, v := range s.plan.Variants {
		if soFar[v.Name].wantsTime {
			return Spec{Action: GiveUp, Variant: v}, true
		}
	}
	return Spec{}, false
}

func (s sweep) read(v record.Variant, done outcomes) *sweepSoFar {
	own := &sweepSoFar{done: done, left: s.share()}
	for _, o := range done {
		own.left -= o.Took
		switch {
		case o.Trial == nil:
		case o.Role == record.RolePoint:
			own.points = append(own.points, o.Trial)
			own.round = max(own.round, o.Round)
		case o.Trial.SuccessN > 0:
			own.lone = o.Trial
		}
	}
	own.Curve = curve.Of(verdict.Terms{Plan: s.plan, Workload: s.workload}, v.Name, own.points)
	return own
}

// share is each variant's part of the budget, so that the last is measured as well as the first.
func (s sweep) share() time.Duration {
	return time.Duration(s.workload.Sweep.Budget) / time.Duration(len(s.plan.Variants))
}

func (s sweep) nextFor(v record.Variant, own *sweepSoFar, round int) (Spec, bool) {
	spec := Spec{Variant: v, Visit: fmt.Sprintf("Round %d", round+1), Round: round}
	switch {
	case own.done.count(record.RoleIdentity) < IdentityPasses(s.plan, v.Name, s.workload):
		return IdentityPass(s.plan, v, s.workload, spec.Visit), true
	case own.lone == nil:
		spec.Role, spec.Vital, spec.Step = record.RoleWarmup, true, warmupStep
		spec.Workload = AtOnce(s.workload, 1, sweepLone)
		return spec, true
	}
	for _, load := range s.loads(own, round) {
		tries := slices.DeleteFunc(slices.Clone(own.points), func(t *score.Trial) bool { return t.Round != round || curve.LoadOf(t) != load })
		if !s.needsTrial(own.At(load), tries) {
			continue
		}
		spec.Role = record.RolePoint
		// The same for every variant, so that they get the same prompts.
		spec.Step = s.stepOf(load)*triesInRound + len(tries)
		spec.Progress = fmt.Sprintf("round %d, %s at %v", round+1, v.Name, load)
		spec.Drain = record.Some(time.Duration(2 * own.lone.E2E.Max.Value * float64(time.Millisecond)))
		e2eS := own.expectedE2E(load)
		spec.Workload = s.trial(load, e2eS)
		if own.left.Seconds() >= TrialSeconds(spec.Workload).Value+e2eS {
			return spec, true
		}
		own.wantsTime = true
	}
	return spec, false
}

func (s sweep) stepOf(load curve.Load) int {
	if load.RateRPS > 0 {
		return slices.Index(s.workload.Sweep.Rate, load.RateRPS)
	}
	return load.Concurrency
}

// needsTrial reports whether a point, which may not exist yet, needs another after those of this round.
func (s sweep) needsTrial(p *curve.Point, tries []*score.Trial) bool {
	switch {
	case p == nil:
		return true
	case len(tries) > 0:
		last := tries[len(tries)-1]
		return len(tries) < triesInRound && (curve.IsPilot(last) || (len(tries) == 1 && last.CanBeMadeUp()))
	case p.TrialsN == 0: // the lab cannot offer this load
		return false
	}
	return p.TrialsN < curve.LeastRounds(s.plan) || (p.IsSound() && !p.IsWithin(s.workload.Sweep.Precision))
}

// listed returns the loads that the sweep was given.
func (s sweep) listed() (loads []curve.Load) {
	for _, rate := range s.workload.Sweep.Rate {
		loads = append(loads, curve.Load{RateRPS: rate})
	}
	for _, concurrency := range s.workload.Sweep.Concurrency {
		loads = append(loads, curve.Load{Concurrency: int(concurrency)})
	}
	return loads
}

// loads returns those that are listed, or else those measured so far and the next that the curve calls for.
func (s sweep) loads(own *sweepSoFar, round int) (loads []curve.Load) {
	if loads = s.listed(); loads != nil {
		return loads
	}
	for _, p := range own.Points {
		loads = append(loads, p.Load)
	}
	// A point must still have room for its rounds.
	if next := nextConcurrency(own.Curve, s.limits); next > 0 && round+curve.LeastRounds(s.plan) <= s.plan.Rounds {
		loads = append(loads, curve.Load{Concurrency: next})
	}
	return loads
}

// expectedE2E guesses, in seconds, how long a request takes at a load. A trial that proves too short is followed by a longer one.
func (own *sweepSoFar) expectedE2E(load curve.Load) float64 {
	known, at := own.lone, 1.0
	for _, p := range own.Points {
		last := p.Trials[len(p.Trials)-1]
		switch {
		case p.Size() > load.Size():
		case p.Load == load && last.CohortN == 0:
			return last.Record.EndedS.Value
		// Past its capacity, a server's latency is only as high as the trial is long.
		case last.SuccessN > 0 && (load.RateRPS == 0 || p.IsSound() || p.IsBehind):
			known, at = last, p.Size()
		}
	}
	e2eS := max(known.E2E.Mean.Value/1000, 1e-3)
	if load.RateRPS > 0 {
		return e2eS
	}
	// Halfway between a server with room, whose latency stays, and a full one, whose latency grows with the load.
	return e2eS * math.Sqrt(load.Size()/at)
}

// trial returns the workload at a load, long enough to settle and to be judged.
func (s sweep) trial(load curve.Load, e2eS float64) record.Workload {
	w := s.workload
	w.Concurrency, w.Rate = load.Concurrency, load.RateRPS
	rounds := float64(curve.LeastRounds(s.plan))
	windowS := w.Duration.Seconds()
	if w.Sweep.Requests > 0 {
		windowS = 0
	} else if !w.Sweep.FixedDuration {
		// Half of a small budget is left for warm-ups and last replies.
		windowS = min(windowS, s.share().Seconds()/2/rounds/float64(pointsOf(w.Sweep)))
	}
	windowS = max(windowS, pointE2Es*e2eS)
	requests := float64(w.Sweep.Requests)
	if terms := (verdict.Terms{Workload: w}); terms.HasSLO() || len(w.Mix) > 0 {
		requests = max(requests, terms.RequestsNeeded()/rounds+2)
	}
	if w.Rate > 0 {
		if w.Arrival != quantity.Constant {
			// Random arrivals leave more or fewer requests part-done at the window's edges, which should cost half the precision.
			requests = max(requests, math.Sqrt(w.Rate*e2eS*2/3)/(float64(w.Sweep.Precision)/2))
		}
		windowS = math.Ceil(max(requests, leastOpenRequests, w.Rate*windowS)) / w.Rate
	} else {
		// Users who keep in step prefill together, so part of a cycle would count too many tokens or too few.
		cycleS := e2eS + w.ThinkS()
		windowS = math.Ceil(max(windowS/cycleS, requests/load.Size())) * cycleS
	}
	w.Duration = durationOf(windowS)
	if !w.Sweep.FixedWarmup {
		w.Warmup = w.Settling + durationOf(max(min(w.Warmup-w.Settling, w.Duration/6).Seconds(), pointWarmupE2Es*e2eS))
	}
	return w
}

// pointsOf is how many points a sweep has, or about how many it will find.
func pointsOf(s *record.Sweep) int {
	if n := len(s.Concurrency) + len(s.Rate); n > 0 {
		return n
	}
	return usualPoints
}

// durationOf rounds seconds up to a millisecond.
func durationOf(seconds float64) quantity.Duration {
	return quantity.Duration(math.Ceil(min(seconds, longestS)*1000)) * quantity.Duration(time.Millisecond)
}
