package summary

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"loadcell/internal/judge/compare/paired"
	"loadcell/internal/judge/frontier"
	"loadcell/internal/judge/score"
	"loadcell/internal/judge/stats"
	"loadcell/internal/judge/verdict"
	"loadcell/internal/kit/quantity"
	"loadcell/internal/record"
	"loadcell/internal/study"
)

var spoiledCases = flag.Int("spoiled", 1050, "how many spoiled servers TestNoSpoiledServerPasses tries")

// clearly is the share of requests that must be bad for a gate that allows 5% to be clearly failed.
const clearly = 0.12

// The studies.
const (
	oneTrial = iota
	inRounds
	inSearch
	studyCount
)

// trialCase is a server under a study of the default size.
type trialCase struct {
	seed   uint64
	study  int
	server spoiledServer
	w      record.Workload
}

func drawCase(tb testing.TB, seed uint64, spoil fault) trialCase {
	random := rand.New(rand.NewPCG(seed, 14))
	between := func(low, high float64) float64 { return low * math.Pow(high/low, random.Float64()) }
	s := spoiledServer{
		slots: 2 + random.IntN(5), tokens: 16 + random.IntN(16), ttftS: between(0.05, 0.2), tpotS: between(0.015, 0.04), natural: random.IntN(2) == 0,
		fault: spoil, share: between(0.01, 0.9),
	}
	c := trialCase{seed: seed, study: int(seed % studyCount)}
	if spoil == stall || random.IntN(2) == 0 {
		// A search cannot see what comes less often than its trials do.
		s.periodS = between(5, map[int]float64{oneTrial: 60, inRounds: 700, inSearch: 20}[c.study])
		s.phaseS = s.periodS * random.Float64()
	}
	c.server = s
	c.w = record.Workload{
		Name: "w", Duration: quantity.Duration(30 * time.Second), Warmup: quantity.Duration(5 * time.Second), NaturalOutput: s.natural,
		SLO: sloOf(tb, fmt.Sprintf("ttft<=%fs,tpot<=%fs", c.ttftLimitS(), c.tpotLimitS())),
	}
	switch {
	case c.study == inSearch:
		c.w.Search = &record.Search{Precision: 0.05, MaxRate: 200, MinRequests: 60}
	case random.IntN(2) == 0:
		c.w.Rate = s.capacity() * between(0.3, 0.5)
	case spoil == busyIfFull:
		c.w.Concurrency = s.slots * 2
	default:
		c.w.Concurrency = 1 + random.IntN(s.slots)
	}
	return c
}

func (c *trialCase) ttftLimitS() float64 { return 2 * c.server.loneE2E() }
func (c *trialCase) tpotLimitS() float64 { return 1.5 * c.server.tpotS }

// truth is the share of users, had they come at all times, that met each kind of trouble.
type truth struct{ failed, lateFirstToken, slowTokens, cutShort float64 }

// truthOver works that out from the fault alone, for windows that begin at those times.
func (c *trialCase) truthOver(windows []float64) (t truth) {
	s := &c.server
	struck, late, n := 0.0, 0.0, 0.0
	for _, from := range windows {
		for at := from; at < from+c.w.Duration.Seconds(); at += 0.05 {
			struck += stats.Indicator(s.spellLeft(at) > 0)
			late += stats.Indicator(s.spellLeft(at) > c.ttftLimitS())
			n++
		}
	}
	// Chance may spare the few requests of a trial, and no verdict can know of that.
	if struck /= n; s.periodS == 0 || c.w.Rate > 0 {
		struck = s.struckN / s.metN
	}
	switch s.fault {
	case errorStatus, emptyReply:
		t.failed = struck
	case heldWhole, heldPieces:
		t.slowTokens = struck
	case stall:
		t.lateFirstToken = late / n
	case shortReply:
		t.cutShort = struck * stats.Indicator(!s.natural)
	case busyIfFull:
		t.cutShort = 0.5 * stats.Indicator(c.w.Concurrency > 0)
	default:
	}
	return t
}

// erlangLoss is the share of Poisson arrivals that find every slot taken.
func erlangLoss(slots int, load float64) float64 {
	loss := 1.0
	for n := 1; n <= slots; n++ {
		loss = load * loss / (float64(n) + load*loss)
	}
	return loss
}

// gates returns gates that a sound server clearly meets, each with whether this one clearly does not.
func (c *trialCase) gates(t truth) map[string]bool {
	s := &c.server
	anyBad := t.failed+t.lateFirstToken+t.slowTokens+t.cutShort > clearly
	if c.study == inSearch {
		rate := 0.4 * s.capacity()
		return map[string]bool{fmt.Sprintf("capacity_rps >= %f", rate): anyBad || (s.fault == busyIfFull && erlangLoss(s.slots, 0.4*float64(s.slots)) > clearly)}
	}
	gates := map[string]bool{
		"error_rate == 0":  t.failed > clearly,
		"pass_rate >= 0.9": t.failed+t.lateFirstToken+t.slowTokens+t.cutShort > 2*clearly,
		fmt.Sprintf("ttft_ms.p95 <= %f", 1000*c.ttftLimitS()): t.failed+t.lateFirstToken > clearly,
		fmt.Sprintf("tpot_ms.p95 <= %f", 1000*c.tpotLimitS()): t.failed+t.slowTokens > clearly,
	}
	if c.study == oneTrial {
		gates["slo"] = anyBad
	} else {
		gates[`ratio("e2e_ms.p95") <= 1.3`] = t.failed+t.lateFirstToken+t.slowTokens+t.cutShort > clearly
		gates[`ratio("tpot_ms.p50") <= 1.1`] = t.failed+t.slowTokens > 0.6
	}
	return gates
}

// run carries out the study with one gate at a time, since a gate on failures would state an allowance for the others.
func (c *trialCase) run(tb testing.TB) (s *Summary, clearlyFailed map[string]bool, verdicts map[string]verdict.Verdict) {
	plan := &record.Plan{Variants: []record.Variant{{Name: "B"}}, Workloads: []record.Workload{c.w}}
	lab, clockS := newLab(tb, plan), 0.0
	var windows []float64
	measure := func(server *spoiledServer, w record.Workload, header record.Trial, seed uint64) *score.Trial {
		trial, requests := server.trial(w, clockS, c.seed<<16+seed)
		trial.Variant, trial.Role, trial.Round = header.Variant, header.Role, header.Round
		if header.Variant == "B" {
			windows = append(windows, clockS+w.Warmup.Seconds())
		}
		clockS += requests[len(requests)-1].CompletedS
		return lab.record(trial, requests)
	}
	switch c.study {
	case oneTrial:
		measure(&c.server, c.w, record.Trial{Variant: "B"}, 0)
	case inRounds:
		plan.Variants, plan.Baseline, plan.Rounds = []record.Variant{{Name: "A"}, {Name: "B"}}, "A", 10
		unspoiled := c.server
		unspoiled.fault = sound
		for i := range 2 * plan.Rounds {
			if round := i / 2; i%2 == round%2 {
				measure(&unspoiled, c.w, record.Trial{Variant: "A", Round: round}, uint64(round))
			} else {
				measure(&c.server, c.w, record.Trial{Variant: "B", Round: round}, uint64(round))
			}
		}
	case inSearch:
		lone := record.Workload{Name: "w", Concurrency: 1, Requests: map[bool]int{false: 5, true: 20}[c.server.natural]}
		trials := frontier.Trials{measure(&c.server, lone, record.Trial{Variant: "B", Role: record.RoleWarmup}, 0)}
		searcher := study.Searcher{Search: *c.w.Search, LoneE2E: c.server.loneE2E(), EstimateRPS: c.server.capacity()}
		for rate, role, more := searcher.Next(nil); more && frontier.LoneMiss(trials[0]) == ""; rate, role, more = searcher.Next(trials.Votes()) {
			trials = append(trials, measure(&c.server, searcher.Trial(c.w, rate), record.Trial{Variant: "B", Role: role}, uint64(len(trials))))
		}
		windows = []float64{0, 30, 60, 90, 120, 150}
	}
	clearlyFailed, verdicts = c.gates(c.truthOver(windows)), map[string]verdict.Verdict{}
	measured := lab.summary.Trials
	for _, onFailures := range []bool{true, false} {
		plan.Gates = nil
		for expr := range clearlyFailed {
			if expr != "slo" && onFailures == (expr == "error_rate == 0" || expr == "pass_rate >= 0.9") {
				plan.Gates = append(plan.Gates, gatesOf(expr)...)
			}
		}
		lab.summary = newSummary(plan)
		lab.summary.Trials = measured
		s = lab.judge()
		for _, gate := range s.Gates {
			verdicts[gate.Name] = gate.Verdict
			for _, cell := range gate.Cells {
				verdicts[gate.Name] = cell.Verdict // the last is B's
			}
		}
	}
	return s, clearlyFailed, verdicts
}

func TestNoSpoiledServerPasses(t *testing.T) {
	t.Parallel()
	for first, f := range faults {
		t.Run(string(f), func(t *testing.T) {
			t.Parallel()
			var checked [studyCount]int
			for seed := first; seed < *spoiledCases; seed += len(faults) {
				c := drawCase(t, uint64(seed), f)
				checked[c.study] += c.wantNoFalsePass(t)
			}
			t.Logf("%v gates were clearly failed, in one trial, rounds and a search", checked)
			if min(checked[oneTrial], checked[inRounds], checked[inSearch]) == 0 {
				t.Error("the fault was not put to the test in every study")
			}
		})
	}
}

// wantNoFalsePass runs the case, and returns how many gates its server clearly failed.
func (c *trialCase) wantNoFalsePass(t *testing.T) (failed int) {
	s, clearlyFailed, verdicts := c.run(t)
	for expr, fails := range clearlyFailed {
		if fails && verdicts[expr] == verdict.Pass {
			t.Errorf("%s passes for seed %d, study %d: %+v at %g/s or %d users", expr, c.seed, c.study, c.server, c.w.Rate, c.w.Concurrency)
		}
		failed += int(stats.Indicator(fails))
	}
	for _, comparison := range s.Comparisons {
		for name, m := range comparison.Metrics {
			if m.Verdict == paired.Better {
				t.Errorf("%s is better (%.3f) for seed %d: %+v at %g/s or %d users", name, m.Ratio.Value, c.seed, c.server, c.w.Rate, c.w.Concurrency)
			}
		}
	}
	return failed
}

func TestSoundServersGetAPlainVerdict(t *testing.T) {
	t.Parallel()
	var cases, plain [studyCount]int
	for seed := range uint64(*spoiledCases * 2 / 7) {
		c := drawCase(t, seed, sound)
		s, _, verdicts := c.run(t)
		isPlain := s.Verdict == record.Some(verdict.Pass)
		for _, v := range verdicts {
			isPlain = isPlain && v == verdict.Pass
		}
		if cases[c.study]++; isPlain {
			plain[c.study]++
		} else {
			t.Logf("seed %d, study %d: %v, %q", seed, c.study, verdicts, s.Warnings)
		}
	}
	t.Logf("%v of %v pass every gate, in one trial, rounds and a search", plain, cases)
	for study := range studyCount {
		if plain[study]*100 < cases[study]*95 {
			t.Errorf("study %d: want at least 95%%", study)
		}
	}
}
