package study

import (
	"flag"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"pgregory.net/rapid"

	"loadcell/internal/judge/frontier"
	"loadcell/internal/judge/sampled"
	"loadcell/internal/judge/score"
	"loadcell/internal/judge/stats"
	"loadcell/internal/kit/quantity"
	"loadcell/internal/record"
)

var searches = flag.Int("searches", 20, "how many simulated searches TestSearchFindsTheLongRunAnswer makes; the manual's figures are from 200")

var defaultSearch = record.Search{Precision: 0.05, MaxRate: 10_000, MinRequests: 60}

// randomSLO is loose enough for a third of servers that only the backlog test can bind.
func randomSLO(s virtualServer, random *rand.Rand) record.SLO {
	limit := func(seconds float64) record.Limit {
		return record.Limit{{UpToTokens: math.MaxInt, Most: time.Duration(seconds * 1e9)}}
	}
	slo := record.SLO{Pass: 0.95}
	switch random.IntN(3) {
	case 0:
		slo.TTFT = limit(s.loneE2E() * (2 + 8*random.Float64()))
	case 1:
		slo.TTFT, slo.TPOT = limit(s.loneE2E()*5), limit(s.step(1)*(1.5+random.Float64()))
	}
	return slo
}

// virtualSearch runs the real search against a virtual server, probe and all.
func virtualSearch(s virtualServer, slo record.SLO, random *rand.Rand) (f *frontier.Frontier, trials int, seconds float64) {
	searcher := Searcher{Search: defaultSearch, LoneE2E: s.loneE2E()}
	seconds = 5 * s.loneE2E()
	var bursts [][]record.Request
	for {
		var n int
		if searcher.EstimateRPS, n = estimate(s.loneE2E(), bursts, slo); n == 0 || n > 4096 {
			break
		}
		var requests []record.Request
		seconds += s.serve(make([]float64, n), random, func(r *record.Request) bool {
			requests = append(requests, *r)
			return true
		})
		bursts = append(bursts, requests)
	}
	var votes []frontier.Vote
	for {
		rate, _, more := searcher.Next(votes)
		if !more {
			return frontier.Of(votes), len(votes), seconds
		}
		vote, took := s.trial(rate, 1, slo, true, random)
		vote.Repetition = len(votes)
		votes = append(votes, vote)
		seconds += took
	}
}

// plainBisection doubles from one request at a time, then halves the bracket,
// with three full trials at each rate. It returns the server time.
func plainBisection(s virtualServer, slo record.SLO, random *rand.Rand) (seconds float64) {
	lower, upper := 0.0, math.Inf(1)
	for rate := 1 / s.loneE2E(); upper > lower*1.05; {
		held := 0
		for range 3 {
			vote, took := s.trial(rate, 1, slo, false, random)
			if seconds += took; vote.For {
				held++
			}
		}
		if held >= 2 {
			lower = rate
		} else {
			upper = rate
		}
		rate = min((lower+upper)/2, rate*2)
	}
	return seconds
}

func TestSearchFindsTheLongRunAnswer(t *testing.T) {
	t.Parallel()
	var right, heldLonger, heldBelow int
	var trialCounts, timeShares []float64
	for seed := range uint64(*searches) {
		random := rand.New(rand.NewPCG(seed, 1))
		s := randomServer(random)
		slo := randomSLO(s, random)
		f, trials, seconds := virtualSearch(s, slo, random)
		trialCounts, timeShares = append(trialCounts, float64(trials)), append(timeShares, seconds/plainBisection(s, slo, random))
		if !f.Bracketed || f.Upper.Value > 1.05*f.Lower.Value*(1+1e-9) {
			t.Fatalf("seed %d: no bracket within 5%%: %+v", seed, f)
		}
		if held, _ := s.trial(f.Lower.Value, 3, slo, true, random); held.For {
			heldLonger++
		}
		if held, _ := s.trial(f.Lower.Value*0.95, 3, slo, true, random); held.For {
			heldBelow++
		}
		// Both ends are within 10% of the long trials' answer exactly when that lies between these two rates.
		s.speedCV = 0
		holds, _ := s.trial(f.Upper.Value/1.1, 100, slo, true, random)
		tooMuchHolds, _ := s.trial(f.Lower.Value/0.9, 100, slo, true, random)
		if holds.For && !tooMuchHolds.For {
			right++
		} else {
			t.Logf("seed %d: %g to %g is off, for %+v with capacity %.4g under %s", seed, f.Lower.Value, f.Upper.Value, s, s.capacity(), slo)
		}
	}
	trials := stats.Describe(trialCounts)
	t.Logf("%d of %d within 10%%; trials: median %g, p95 %g; server time against plain bisection: median %.2f",
		right, *searches, trials.P50.Value, trials.P95.Value, stats.Describe(timeShares).P50.Value)
	t.Logf("a trial three times as long held at the lower end in %d, and 5%% below it in %d", heldLonger, heldBelow)
	if right*10 < *searches*9 || trials.P50.Value > 16 {
		t.Error("want at least 90% within 10%, with a median of at most 16 trials")
	}
}

func TestBacklogTestErrorRates(t *testing.T) {
	t.Parallel()
	const servers = 1000
	for _, c := range []struct{ load, least, most float64 }{{0.5, 0, 0.01}, {0.8, 0, 0.05}, {1.1, 0.95, 1}} {
		flagged := 0.0
		for seed := range uint64(servers) {
			random := rand.New(rand.NewPCG(seed, 2))
			s := randomServer(random)
			if vote, _ := s.trial(c.load*s.capacity(), 1, record.SLO{Pass: 0.95}, false, random); !vote.For {
				flagged += 1.0 / servers
			}
		}
		t.Logf("at %.0f%% of capacity, %.1f%% are flagged", c.load*100, flagged*100)
		if flagged < c.least || flagged > c.most+1e-9 {
			t.Errorf("want from %g to %g", c.least, c.most)
		}
	}
}

func TestAShortTrialAboveCapacityIsFeasibleButNotSustained(t *testing.T) {
	server := virtualServer{slots: 1, tokens: 12, stepS: 0.01} // 8.3 requests a second
	for rate, want := range map[float64]bool{8: true, 10: false} {
		source := score.Source{Timeline: &sampled.Timeline{}}
		var arrivals []float64
		for i := range 40 {
			arrivals = append(arrivals, float64(i)/rate)
		}
		server.serve(arrivals, rand.New(rand.NewPCG(1, 1)), func(r *record.Request) bool {
			source.Requests = append(source.Requests, *r)
			return true
		})
		trial := record.Trial{Status: record.Complete, TargetRateRPS: record.Some(rate), ExactOutput: true}
		s, err := score.From(&record.TrialDir{Trial: trial}, &record.Plan{}, source)
		if err != nil {
			t.Fatal(err)
		}
		if wantGrowth := max(rate*0.12-1, 0); !s.Feasible || s.Sustained != record.Some(want) || math.Abs(s.BacklogGrowth.Value-wantGrowth) > 1e-4 {
			t.Errorf("at %g/s: feasible %v, sustained %v, growth %v; want true, %v, %g", rate, s.Feasible, s.Sustained, s.BacklogGrowth, want, wantGrowth)
		}
	}
}

// Whatever the trials say near the limit, the search must end in a sound bracket.
func TestSearchEndsBracketedUnderNoisyVotes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.Float64Range(1, 5000).Draw(t, "limit")
		searcher := Searcher{Search: defaultSearch, LoneE2E: 1, EstimateRPS: rapid.Float64Range(1, 9000).Draw(t, "estimate")}
		searcher.Precision = quantity.Share(rapid.Float64Range(0.005, 0.5).Draw(t, "precision"))
		var votes []frontier.Vote
		for rate, _, more := searcher.Next(nil); more; rate, _, more = searcher.Next(votes) {
			held := rate <= limit
			if math.Abs(rate/limit-1) < 0.1 {
				held = rapid.Bool().Draw(t, "vote")
			}
			if votes = append(votes, frontier.Vote{Load: rate, Repetition: len(votes), For: held}); len(votes) > 500 {
				t.Fatal("the search does not end")
			}
		}
		if f := frontier.Of(votes); !f.Bracketed || f.Upper.Value > f.Lower.Value*(1+float64(searcher.Precision))*(1+1e-9) || f.Lower.Value > 1.1*limit || f.Upper.Value < 0.9*limit {
			t.Fatalf("limit %g, frontier %+v", limit, f)
		}
	})
}

func TestAMissAtTheLowerEndTakesMoreTrialsToOutweigh(t *testing.T) {
	searcher := Searcher{Search: defaultSearch, LoneE2E: 1}
	for lowerVotes, wantMore := range map[string]bool{"+++": false, "++-": true, "++-+": true, "++-++": false, "++-+-+-+-": false} {
		votes := []frontier.Vote{{Load: 21}, {Load: 21}, {Load: 21}}
		for _, vote := range lowerVotes {
			votes = append(votes, frontier.Vote{Load: 20, For: vote == '+'})
		}
		if rate, _, more := searcher.Next(votes); more != wantMore || (more && rate != 20) {
			t.Errorf("after %s at 20/s: more is %v, at %g; want %v", lowerVotes, more, rate, wantMore)
		}
	}
}

func TestAServerThatSlowsDownIsFollowedInSmallStepsAndNamed(t *testing.T) {
	for slowed, wantDrift := range map[float64]bool{76: false, 55: true} {
		searcher := Searcher{Search: defaultSearch, LoneE2E: 0.02, EstimateRPS: 70}
		var votes []frontier.Vote
		for rate, _, more := searcher.Next(nil); more; rate, _, more = searcher.Next(votes) {
			if rate < 0.8*slowed {
				t.Fatalf("tried %g/s, far below any limit, after %+v", rate, votes)
			}
			votes = append(votes, frontier.Vote{Load: rate, For: rate <= slowed || (len(votes) < 4 && rate <= 78)})
		}
		if f := frontier.Of(votes); !f.Bracketed || f.Lower.Value > slowed || f.Upper.Value <= slowed || (f.Drift() != "") != wantDrift {
			t.Errorf("slowed to %g/s: %+v, drift %q", slowed, f, f.Drift())
		}
	}
}

func TestABracketIsAsWideAsThePrecisionAllows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rungs := ladder{top: rapid.Float64Range(0.1, 1e6).Draw(t, "top"), precision: rapid.Float64Range(0.005, 1).Draw(t, "precision")}
		upper := rungs.nearest(rapid.Float64Range(0.001, 1e6).Draw(t, "rate"), 0, math.Inf(1))
		if lower := rungs.below(upper); !frontier.AreAdjacent(lower, upper, record.Search{Precision: quantity.Share(rungs.precision)}) || upper/lower < 1+0.7*rungs.precision {
			t.Fatalf("%g and %g are neighbours", lower, upper)
		}
	})
}

func TestSearchStopsAtItsBounds(t *testing.T) {
	for _, held := range []bool{true, false} {
		searcher := Searcher{Search: defaultSearch, LoneE2E: 1, EstimateRPS: 10}
		searcher.MaxRate = 50
		var votes []frontier.Vote
		for rate, _, more := searcher.Next(nil); more && len(votes) < 100; rate, _, more = searcher.Next(votes) {
			votes = append(votes, frontier.Vote{Load: rate, For: held})
		}
		f := frontier.Of(votes)
		if f.Bracketed || len(votes) > 10 || (held && f.Lower.Value != 50) || (!held && f.Upper.Value > frontier.IdleShare) {
			t.Errorf("when every trial says %v: %+v", held, f)
		}
	}
}
