package study

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"loadcell/internal/judge/compare"
	"loadcell/internal/judge/score"
	"loadcell/internal/kit/quantity"
	"loadcell/internal/record"
)

const (
	// WarmupVisit comes before a variant's rounds.
	WarmupVisit = "Warm-up"
	// The discarded warm-up trial is no longer than these.
	longestWarmup  = quantity.Duration(5 * time.Second)
	warmupRequests = 10
	// futileMakeUps in a row that are disturbed too show that more would be.
	futileMakeUps = 2
)

// Steps that keep the prompts of a round's other trials apart from those that are measured.
const (
	warmupStep = -1 - iota
	// ColdStep is that of a server's first request.
	ColdStep
	identityStep
)

// rounds gives every variant the same workload, round after round, and makes up
// for rounds that the lab disturbed. A plan without rounds has one bare trial.
type rounds struct {
	plan     *record.Plan
	workload record.Workload
}

func (s rounds) Next(done []Outcome) (Spec, bool) {
	if spec, more := s.nextWarmup(done); more {
		return spec, true
	}
	type turn struct {
		variant string
		round   int
	}
	taken := map[turn]bool{}
	disturbed := map[int]bool{}
	ended := map[string]bool{}
	for _, o := range done {
		ended[o.Variant] = ended[o.Variant] || o.Last
		if o.Role == record.RoleMeasure {
			taken[turn{o.Variant, o.Round}] = true
			disturbed[o.Round] = disturbed[o.Round] || o.Disturbed
		}
	}
	wanted := max(s.plan.Rounds, 1)
	var good, futile, begun int
	for turn := range taken {
		begun = max(begun, turn.round+1)
	}
	for round := 0; good < wanted && round < 2*wanted && futile < futileMakeUps; round++ {
		if round == begun && s.plan.StopEarly && isLook(good) && compare.IsSettled(s.plan, s.workload, trialsInOrder(done)) {
			break
		}
		for _, v := range Order(s.plan, round) {
			if !taken[turn{v.Name, round}] && !ended[v.Name] {
				return Spec{Variant: v, Visit: s.nameOf(round), Workload: s.workload, Role: record.RoleMeasure, Round: round}, true
			}
		}
		switch {
		case !disturbed[round]:
			good++
			futile = 0
		case round >= wanted:
			futile++
		}
	}
	return Spec{}, false
}

// isLook thins out the looks at a long run, each of which judges all of it.
func isLook(rounds int) bool { return rounds%(1+rounds/32) == 0 }

// trialsInOrder puts them as they were run, which a resumed run's outcomes are not.
func trialsInOrder(done []Outcome) (trials []*score.Trial) {
	for _, o := range done {
		if o.Trial != nil {
			trials = append(trials, o.Trial)
		}
	}
	slices.SortStableFunc(trials, func(a, b *score.Trial) int {
		return cmp.Or(cmp.Compare(len(a.Dir), len(b.Dir)), cmp.Compare(a.Dir, b.Dir))
	})
	return trials
}

// nextWarmup gives each variant in turn its identity passes and a trial that is discarded.
func (s rounds) nextWarmup(done []Outcome) (Spec, bool) {
	all := byVariant(done)
	for _, v := range Order(s.plan, 0) {
		switch own := all[v.Name]; {
		case s.plan.Rounds == 0 || own.haveEnded():
		case own.count(record.RoleIdentity) < IdentityPasses(s.plan, v.Name, s.workload):
			return IdentityPass(s.plan, v, s.workload, WarmupVisit), true
		case own.count(record.RoleWarmup) == 0:
			return Spec{Variant: v, Visit: WarmupVisit, Workload: warmupOf(s.workload), Role: record.RoleWarmup, Step: warmupStep}, true
		}
	}
	return Spec{}, false
}

func (s rounds) nameOf(round int) string {
	if round >= s.plan.Rounds {
		return fmt.Sprintf("Make-up round %d", round+1-s.plan.Rounds)
	}
	return fmt.Sprintf("Round %d of %d", round+1, s.plan.Rounds)
}

func warmupOf(w record.Workload) record.Workload {
	if w.HasSessions() { // a whole one may take hours
		return AtOnce(w, min(w.Concurrency, warmupRequests), min(w.Concurrency, warmupRequests))
	}
	w.Warmup = 0
	w.Duration = min(w.Duration, longestWarmup)
	w.RampTo = 0
	if !w.IsTimed() {
		w.Requests = min(cmp.Or(w.Requests, math.MaxInt), max(warmupRequests, 2*w.Concurrency))
	}
	return w
}
