// Package tune conducts a tuning as a series of bouts: the starts of the search, the finalists' heats, and finals.
// Each is a small experiment, and the next follows from those that are done.
package tune

import (
	"cmp"
	"math"
	"slices"
	"time"

	"loadcell/internal/judge/optimum"
	"loadcell/internal/judge/stats"
	"loadcell/internal/judge/tuning"
	"loadcell/internal/kit/quantity"
	"loadcell/internal/record"
	"loadcell/internal/record/bouts"
	"loadcell/internal/record/logprobs"
	"loadcell/internal/study"
)

const (
	// Finalists is how many settings go to the heats, which have heatRounds at most.
	Finalists, heatRounds = 3, 3
	// mostFinals bounds the challengers, of which each after the first replaces one that was ruled out.
	mostFinals = 5
	// searchShare of a budget is the search's, however much the finalists would need.
	searchShare = 0.4
	// screenPrompts make the short logprobs pass of a start, which shows only output that is plainly wrong.
	screenPrompts = 12
)

// step is a bout to begin. A Screen has the point of its setting in place of its variant.
type step struct {
	bouts.Bout
	point optimum.Point
}

// next returns the bout that follows those in the ledger, or false when the tuning is over.
func next(l *tuning.Ledger, left time.Duration) (step, bool) {
	if left <= 0 {
		return step{}, false
	}
	cost := costsOf(l)
	hasChallenger := slices.ContainsFunc(l.Starts, func(s *tuning.Start) bool { return s.Fate == optimum.Sound && s.Variant != l.Plan.Baseline })
	if l.Heats == nil && len(l.Finals) == 0 && (!hasChallenger || left.Seconds() > cost.start+cost.reserve(l.Plan)) {
		if point, more := l.Space.Next(l.Trials()); more {
			return step{bouts.Bout{Stage: bouts.Screen, Rounds: 1}, point}, true
		}
	}
	reference := l.Reference()
	challengers := slices.DeleteFunc(l.Leaders(), func(name string) bool { return name == reference })
	if len(l.Finals) == 0 && l.Heats == nil && len(challengers) > 1 {
		variants := append([]string{reference}, challengers[:min(len(challengers), Finalists)]...)
		spare := (left.Seconds() - cost.final(l.Plan)) / (cost.round * float64(len(variants)))
		if rounds := int(min(float64(roundsOfHeats(l.Plan)), spare)); rounds > 0 {
			return step{Bout: bouts.Bout{Stage: bouts.Heats, Variants: variants, Rounds: rounds}}, true
		}
	}
	final := bouts.Bout{Stage: bouts.Final, Rounds: l.Plan.Rounds}
	isSearch := l.Plan.Workloads[0].Search != nil
	if isSearch {
		final.Rounds = 1
	}
	if n := len(l.Finals); n > 0 && len(l.Finals[n-1].Faults(l.Finals[n-1].Challenger)) == 0 {
		last := l.Finals[n-1]
		final.Variants, final.Repeat = last.Bouts[0].Variants, len(last.Bouts)
		return step{Bout: final}, isSearch && final.Repeat < l.Plan.Rounds && left.Seconds() > 2*cost.round
	}
	challenger := nextChallenger(l, reference, challengers)
	final.Variants = []string{reference, challenger}
	return step{Bout: final}, challenger != "" && len(l.Finals) < mostFinals
}

func roundsOfHeats(plan *record.Plan) int {
	if plan.Workloads[0].Search != nil {
		return 1
	}
	return min(plan.Rounds, heatRounds)
}

// nextChallenger is the best that has had no final and no fault, by the heats and then by the search. It is "" if there is none.
func nextChallenger(l *tuning.Ledger, reference string, leaders []string) string {
	isOut := func(name string) bool {
		return name == reference || slices.ContainsFunc(l.Finals, func(f *tuning.Final) bool { return f.Challenger == name })
	}
	for _, name := range l.HeatsOrder() {
		if !isOut(name) {
			return name
		}
	}
	leaders = slices.DeleteFunc(leaders, func(name string) bool { return isOut(name) || l.LostInHeats(name) })
	// The search's next best are likely to share whatever made the output wrong.
	suspects := suspectsOf(l)
	slices.SortStableFunc(leaders, func(a, b string) int {
		return cmp.Compare(suspects.sharedBy(l.Log.Setting(a).Point), suspects.sharedBy(l.Log.Setting(b).Point))
	})
	return append(leaders, "")[0]
}

// suspects has, by axis, the value that all challengers with wrong output have and the reference has not.
type suspects map[int]int

// suspectsOf keeps to values without order if there are any: a type of cache changes output sooner than a batch size does.
func suspectsOf(l *tuning.Ledger) suspects {
	wrong := slices.DeleteFunc(slices.Clone(l.Finals), func(f *tuning.Final) bool { return !f.HasWrongOutput() })
	all, unordered := suspects{}, suspects{}
	for i := 0; len(wrong) > 0 && i < len(l.Space.Axes); i++ {
		value := l.Log.Setting(wrong[0].Challenger).Point[i]
		isCleared := func(f *tuning.Final) bool {
			return l.Log.Setting(f.Challenger).Point[i] != value || l.Log.Setting(f.Reference).Point[i] == value
		}
		if slices.ContainsFunc(wrong, isCleared) {
			continue
		}
		if all[i] = value; math.IsNaN(l.Space.Axes[i][value]) {
			unordered[i] = value
		}
	}
	if len(unordered) > 0 {
		return unordered
	}
	return all
}

func (s suspects) sharedBy(point []int) (n int) {
	for axis, value := range s {
		if point[axis] == value {
			n++
		}
	}
	return n
}

// costs are in seconds: of a start of the search, of one variant's full round, and of its logprobs pass.
type costs struct{ start, round, pass float64 }

// costsOf goes by the starts that were measured.
func costsOf(l *tuning.Ledger) (c costs) {
	w := l.Plan.Workloads[0]
	stretch := max(study.TrialSeconds(w).Or(float64(w.Requests))/max(study.TrialSeconds(shortened(w)).Or(float64(shortened(w).Requests)), 1e-9), 1)
	var starts, rounds, passes []float64
	for _, s := range l.Starts {
		if s.Value.Known {
			starts = append(starts, s.TookS)
			rounds = append(rounds, s.TookS-s.PassS+s.LoadS*(stretch-1))
		}
		if s.PassS > 0 {
			passes = append(passes, s.TookS-s.LoadS+s.PassS*(float64(logprobs.Sizes[0])/screenPrompts-1))
		}
	}
	return costs{stats.Median(starts).Value, max(stats.Median(rounds).Value, 1e-9), stats.Median(passes).Value}
}

// final allows for a second pass on each side, which is sent if the first leaves the output open.
func (c costs) final(plan *record.Plan) float64 { return 2 * (float64(plan.Rounds)*c.round + 2*c.pass) }

func (c costs) heats(plan *record.Plan) float64 {
	return float64((Finalists+1)*roundsOfHeats(plan)) * c.round
}

// reserve is the part of the budget that the search leaves to the finalists.
func (c costs) reserve(plan *record.Plan) float64 {
	return min(c.heats(plan)+c.final(plan), (1-searchShare)*plan.Tune.Budget.Seconds())
}

// shortened returns the workload of a start: a third as long, unless that would be too little to go by.
// Conversations, sessions and traces are left whole, since their load changes as they go on.
func shortened(w record.Workload) record.Workload {
	const divisor, shortest, fewest, turnovers = 3, quantity.Duration(5 * time.Second), 20, 4
	if w.Kind != record.KindRequests || w.HasConversations() || w.IsTrace() || w.RampTo > 0 {
		return w
	}
	least := shortest
	if w.Rate > 0 {
		least = max(least, quantity.Duration(fewest/w.Rate*float64(time.Second)))
	}
	w.Duration = min(w.Duration, max(w.Duration/divisor, least))
	w.Requests = min(w.Requests, max(w.Requests/divisor, fewest, turnovers*w.Concurrency))
	return w
}
