package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"loadcell/internal/record"
)

// spoiledLimit is how many invalid trials in a row end a search.
const spoiledLimit = 2

// Capacity is what a live search adds to a frontier. Its figures are at the lower end.
type Capacity struct {
	GoodputRPS     record.Number `json:"goodput_rps"`
	GoodTokensPerS record.Number `json:"slo_output_tokens_per_s"`
	// Binding is what failed at the upper end: a reason such as "ttft_slo", or "backlog".
	Binding record.Maybe[string] `json:"binding_limit"`
	// LowerSpeed and UpperSpeed are the bracket of a trace, as multiples of its own pace.
	LowerSpeed record.Number `json:"lower_speed,omitzero"`
	UpperSpeed record.Number `json:"upper_speed,omitzero"`
	// CostPerMillion is the cost of a million output tokens that met the SLO.
	CostPerMillion record.Number `json:"cost_per_million_tokens"`
	Replicas       record.Count  `json:"replicas"`
	// Unbracketed says why there is no bracket, and what to do.
	Unbracketed   string  `json:"not_bracketed_because,omitempty"`
	ClientLimited bool    `json:"client_limited"`
	TrialsN       int     `json:"trials_n"`
	ServerTimeS   float64 `json:"server_time_s"`
}

// BindingBacklog is the limit that binds when the SLO is met, but only for as long as the trial lasts.
const BindingBacklog = "backlog"

// RateLatency is the median, over a rate's trials, of each one's figure.
type RateLatency struct {
	TTFTP50       record.Number `json:"ttft_p50_ms"`
	TTFTP95       record.Number `json:"ttft_p95_ms"`
	TPOTP50       record.Number `json:"tpot_p50_ms"`
	TPOTP95       record.Number `json:"tpot_p95_ms"`
	E2EP50        record.Number `json:"e2e_p50_ms"`
	E2EP95        record.Number `json:"e2e_p95_ms"`
	BacklogGrowth record.Number `json:"backlog_growth"`
}

// SearchTrials is the trials of one cell's search, in order.
type SearchTrials []*Trial

// Lone returns the trial of one request at a time with which the search began, or nil.
// A resumed search repeats one in which nothing succeeded, so it is the latest.
func (trials SearchTrials) Lone() *Trial {
	for _, t := range slices.Backward(trials) {
		if t.Role == record.RoleWarmup && t.Status == record.Complete {
			return t
		}
	}
	return nil
}

// Tried returns the trials at a rate that ran to their end.
func (trials SearchTrials) Tried() SearchTrials {
	return slices.DeleteFunc(slices.Clone(trials), func(t *Trial) bool { return !t.Role.IsSearch() || !t.Status.Finished() })
}

func (trials SearchTrials) voters() SearchTrials {
	return slices.DeleteFunc(trials.Tried(), func(t *Trial) bool { return !t.Valid })
}

// Votes returns the say of each valid trial.
func (trials SearchTrials) Votes() (votes []Vote) {
	for i, t := range trials.voters() {
		votes = append(votes, Vote{
			RateRPS: t.TargetRateRPS.Value, Repetition: i, For: t.Sustained.Value,
			CohortN: t.CohortN, PassN: t.PassN, GoodputRPS: t.GoodputRPS.Value,
		})
	}
	return votes
}

// Spoiled returns the last trial if it and its repeat were both invalid.
func (trials SearchTrials) Spoiled() *Trial {
	tried := trials.Tried()
	if len(tried) < spoiledLimit || slices.ContainsFunc(tried[len(tried)-spoiledLimit:], func(t *Trial) bool { return t.Valid }) {
		return nil
	}
	return tried[len(tried)-1]
}

// LoneMiss says how most requests miss the SLO even one at a time, or "" if they do not.
func (t *Trial) LoneMiss() string {
	if 2*t.PassN >= t.CohortN {
		return ""
	}
	var misses []string
	for _, m := range []struct {
		name, reason string
		series       Series
		limit        record.Limit
	}{{"TTFT", ReasonTTFT, t.TTFT, t.SLO.TTFT}, {"TPOT", ReasonTPOT, t.TPOT, t.SLO.TPOT}, {"E2E", ReasonE2E, t.E2E, t.SLO.E2E}} {
		if t.FailureReasons[m.reason] == 0 {
			continue
		}
		limit, _ := m.limit.Milliseconds(int(t.InputTokens.P50.Value))
		took := m.series.P50.Value
		if took <= limit {
			took = m.series.Max.Value
		}
		misses = append(misses, fmt.Sprintf("%s is %.4g ms, %.4g ms (%.0f%%) over its limit of %g ms", m.name, took, took-limit, (took/limit-1)*100, limit))
	}
	if len(t.Failures) > 0 {
		misses = append(misses, t.Failures[0].String())
	} else if len(misses) == 0 {
		misses = slices.Sorted(maps.Keys(t.FailureReasons))
	}
	return "even a lone request misses the SLO: " + strings.Join(misses, ", and ")
}

// frontier judges a search, however far it got.
func (trials SearchTrials) frontier(search record.Search) *Frontier {
	f := FrontierOf(trials.Votes())
	f.Capacity = &Capacity{}
	for _, t := range trials {
		f.ServerTimeS += t.Record.EndedS.Value
	}
	f.TrialsN = len(trials.Tried())
	for i := range f.Rates {
		at := trials.at(record.Some(f.Rates[i].RateRPS))
		f.Rates[i].RateLatency = &RateLatency{
			TTFTP50: at.median(func(t *Trial) record.Number { return t.Successful.TTFT.P50 }),
			TTFTP95: at.median(func(t *Trial) record.Number { return t.Successful.TTFT.P95 }),
			TPOTP50: at.median(func(t *Trial) record.Number { return t.Successful.TPOT.P50 }),
			TPOTP95: at.median(func(t *Trial) record.Number { return t.Successful.TPOT.P95 }),
			E2EP50:  at.median(func(t *Trial) record.Number { return t.E2E.P50 }),
			E2EP95:  at.median(func(t *Trial) record.Number { return t.E2E.P95 }),

			BacklogGrowth: at.median(func(t *Trial) record.Number { return t.BacklogGrowth }),
		}
	}
	f.Binding = trials.at(f.Upper).binding()
	if f.Lower.Known {
		f.GoodputRPS = record.Some(f.At(f.Lower).MedianGoodputRPS)
		f.GoodTokensPerS = trials.at(f.Lower).median(func(t *Trial) record.Number { return t.GoodTokensPerS })
		f.CostPerMillion = ratio(record.Number{Value: search.CostPerHour * 1e6 / 3600, Known: search.CostPerHour > 0}, f.GoodTokensPerS)
		f.Replicas = record.Count{Value: int(math.Ceil(search.PlanFor/f.Lower.Value - 1e-9)), Known: search.PlanFor > 0}
	}
	if !f.Bracketed {
		f.Unbracketed = trials.whyNotBracketed(f, search)
		f.ClientLimited = trials.Spoiled() != nil && trials.Spoiled().ClientLimited
	}
	return f
}

func (trials SearchTrials) at(rate record.Number) SearchTrials {
	return slices.DeleteFunc(trials.voters(), func(t *Trial) bool { return t.TargetRateRPS != rate })
}

func (trials SearchTrials) median(figure func(*Trial) record.Number) record.Number {
	var values []float64
	for _, t := range trials {
		values = appendKnown(values, figure(t))
	}
	return upperMedian(values)
}

// binding returns the commonest cause of failure among a rate's trials.
func (trials SearchTrials) binding() record.Maybe[string] {
	causes := map[string]int{}
	for _, t := range trials {
		if t.Feasible && !t.Sustained.Value {
			causes[BindingBacklog]++
		} else if !t.Feasible {
			reasons := maps.Clone(t.FailureReasons)
			// A failed request lacks these because it failed.
			if len(t.Failures) > 0 {
				delete(reasons, ReasonTTFTMissing)
				delete(reasons, ReasonTPOTMissing)
			}
			causes[commonest(reasons).Value]++
		}
	}
	return commonest(causes)
}

func commonest(counts map[string]int) record.Maybe[string] {
	if len(counts) == 0 {
		return record.Maybe[string]{}
	}
	return record.Some(slices.MaxFunc(slices.Sorted(maps.Keys(counts)), func(a, b string) int { return cmp.Compare(counts[a], counts[b]) }))
}

func (trials SearchTrials) whyNotBracketed(f *Frontier, search record.Search) string {
	lone, spoiled := trials.Lone(), trials.Spoiled()
	switch {
	case lone != nil && lone.LoneMiss() != "":
		return lone.LoneMiss() + "; loosen --slo, or use a faster server or shorter requests"
	case spoiled != nil && spoiled.ClientLimited:
		return fmt.Sprintf("client-limited at %g requests/s, which says nothing of the server: %s. To go higher, shard the load over more machines: --on kubernetes or --on slurm with --shards N, or `loadcell bench --shard I/N` on each and `loadcell merge`",
			spoiled.TargetRateRPS.Value, spoiled.InvalidBecause[0])
	case spoiled != nil:
		return fmt.Sprintf("two trials in a row were invalid, the last at %g requests/s: %s", spoiled.TargetRateRPS.Value, spoiled.InvalidBecause[0])
	case f.Lower.Value >= search.MaxRate:
		return fmt.Sprintf("it sustains --max-rate, %g requests/s, so its limit was not found; raise --max-rate", search.MaxRate)
	case len(trials) > 0 && trials[len(trials)-1].Record.OutOfBudget:
		return fmt.Sprintf("the time budget of %v ran out, and %s; raise --budget, or shorten the trials with --duration and --min-requests", search.Budget, f.whyNotBracketed())
	case !f.Lower.Known && lone != nil && f.Upper.Known && f.Upper.Value*lone.E2E.Mean.Value/1000 <= idleShare:
		return fmt.Sprintf("no rate was sustained, down to %g requests/s, where requests hardly overlap; too many miss the SLO by themselves (%s)", f.Upper.Value, f.Binding.Value)
	}
	return "the search was stopped before its end: " + f.whyNotBracketed()
}

// driftRatio is how far apart two rates are, at least, that chance alone hardly ever puts in the wrong order.
const driftRatio = 1.15

// drift says so if one trial sustained a rate far above one at which another failed.
func (f *Frontier) drift() string {
	held, missed := 0.0, math.Inf(1)
	for _, rate := range f.Rates {
		if rate.votesFor() > 0 {
			held = rate.RateRPS
		}
		if rate.votesFor() < rate.Trials {
			missed = min(missed, rate.RateRPS)
		}
	}
	if held < missed*driftRatio {
		return ""
	}
	return fmt.Sprintf("one trial sustained %g requests/s and another failed at %g, so the server's speed probably changed during the search; look for other work on its machine, and search with a longer --duration", held, missed)
}

// brokenInvariant names an invariant that one of the search's whole trials broke, or is "".
func (trials SearchTrials) brokenInvariant() string {
	for _, t := range trials.Tried() {
		if broken := t.Invariants.Broken(); len(broken) > 0 && t.Status == record.Complete {
			return broken[0]
		}
	}
	return ""
}

// addFrontiers judges every cell that is a search, and whether switching between them would pay.
func (s *Summary) addFrontiers(plan *record.Plan) {
	grid := Grid{Frontiers: s.Frontiers}
	var doubts []string
	for _, v := range plan.Variants {
		grid.Variants = append(grid.Variants, v.Name)
	}
	for _, w := range plan.Workloads {
		if w.Search == nil {
			continue
		}
		grid.Workloads, s.Frontiers[w.Name] = append(grid.Workloads, w.Name), map[string]*Frontier{}
		for _, variant := range grid.Variants {
			trials := SearchTrials(s.cellTrials(variant, w.Name))
			f := trials.frontier(*w.Search)
			if s.Frontiers[w.Name][variant] = f; w.IsTrace() {
				f.LowerSpeed, f.UpperSpeed = ratio(f.Lower, record.Some(w.Data.TraceRateRPS)), ratio(f.Upper, record.Some(w.Data.TraceRateRPS))
			}
			if !f.Bracketed {
				s.Inconclusive = append(s.Inconclusive, s.inCell(variant, w.Name, f.Unbracketed))
			} else if !(ladder{precision: float64(w.Search.Precision)}).areAdjacent(f.Lower.Value, f.Upper.Value) {
				s.warn(s.inCell(variant, w.Name, "the bracket is wider than --precision"))
			}
			if lower := f.At(f.Lower); f.Bracketed && lower.isSplit() {
				s.warn(s.inCell(variant, w.Name, fmt.Sprintf("%g requests/s held in only %d of %d trials, so a longer one may well miss the SLO there; plan below it, or search with a longer --duration", lower.RateRPS, lower.votesFor(), lower.Trials)))
			}
			if drift := f.drift(); drift != "" {
				s.warn(s.inCell(variant, w.Name, drift))
			}
			if distinctGoodputs(trials.Votes()) == 1 {
				doubts = append(doubts, identicalGoodputs(variant, w.Name))
			}
			if broken := trials.brokenInvariant(); broken != "" {
				doubts = append(doubts, fmt.Sprintf("a trial of %s under %s broke the invariant %s", variant, w.Name, broken))
			}
		}
	}
	if len(grid.Workloads) >= 2 && len(grid.Variants) >= 2 {
		s.Switching = SwitchingOf(grid, cmp.Or(plan.Threshold, DefaultThreshold), doubts)
		s.Inconclusive = append(s.Inconclusive, doubts...)
	}
}
