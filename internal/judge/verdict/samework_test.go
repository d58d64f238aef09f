package verdict

import (
	"math"
	"math/rand/v2"
	"testing"

	"loadcell/internal/judge/compare/paired"
	"loadcell/internal/judge/verdict/lengths"
	"loadcell/internal/judge/verdict/tradeoff"
	"loadcell/internal/record"
)

const p50Gain, p95NoWorse = `ratio("ttft_ms.p50") <= 0.6`, `ratio("ttft_ms.p95") <= 1.05`

func twiceAsFast(terms Terms, base, other *Trial) *Subject {
	return compared(cellOf("A", terms, nil, base), cellOf("B", terms, nil, other), map[string]float64{"ttft_ms.p50": 0.5, "ttft_ms.p95": 0.5})
}

func TestShortRepliesAreWeighedAsFailuresAre(t *testing.T) {
	type early = map[int]int
	for name, c := range map[string]struct {
		base, other early
		gain, tail  Verdict
	}{
		"none":                  {nil, nil, Pass, Pass},
		"the whole tail":        {nil, early{8: 24}, Inconclusive, Inconclusive},
		"a few":                 {nil, early{8: 3}, Inconclusive, Pass},
		"one":                   {nil, early{8: 1}, Pass, Pass},
		"as many":               {early{8: 20}, early{8: 24}, Pass, Pass},
		"among natural ones":    {early{9: 5, 60: 100}, early{7: 15, 8: 15, 60: 90}, Inconclusive, Inconclusive},
		"all a little shorter":  {early{60: 200}, early{58: 200}, Pass, Pass},
		"only the baseline has": {early{8: 24}, nil, Pass, Pass},
	} {
		t.Run(name, func(t *testing.T) {
			base, other := trialOf(300, 0), trialOf(300, 0)
			base.Lengths = lengths.Counts{N: 300, Longest: 100, Early: c.base}
			other.Lengths = lengths.Counts{N: 300, Longest: 100, Early: c.other}
			s := twiceAsFast(termsOf(t, "", p95NoWorse), base, other)
			s.Comparison.Identical = record.Some(true)
			s.Compare()
			wantGates(t, s, map[string]Verdict{p50Gain: c.gain, p95NoWorse: c.tail, "identical()": c.gain})
		})
	}
}

func TestRepliesOfOneDistributionAreSeldomCalledShort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 14))
	draw := func(n int, spread float64) *Trial {
		trial, replies := trialOf(n, 0), make([]lengths.Reply, n)
		for i := range replies {
			tokens := min(1+int(60*math.Exp(spread*random.NormFloat64())), 128)
			replies[i] = lengths.Reply{Tokens: tokens, Early: tokens < 128}
		}
		trial.Lengths = lengths.Of(replies)
		return trial
	}
	doubted := 0
	for i := range 1000 {
		n, spread := 20+random.IntN(400), 0.1+float64(i%15)/10
		if twiceAsFast(termsOf(t, ""), draw(n, spread), draw(n, spread)).Comparison.Doubts.Has(ShortReplies) {
			doubted++
		}
	}
	if t.Logf("%d of 1,000 are doubted", doubted); doubted > 10 {
		t.Error("want at most 1%")
	}
}

func TestAWarmerCacheIsNoGain(t *testing.T) {
	for hits, want := range map[[2]float64]Verdict{{0, 0.98}: Inconclusive, {0.2, 0.4}: Inconclusive, {0, 0.03}: Pass, {0.98, 0.98}: Pass, {0.98, 0}: Pass} {
		base, other := trialOf(100, 0), trialOf(100, 0)
		base.UnaskedHits = hits[0]
		other.UnaskedHits = hits[1]
		wantGates(t, twiceAsFast(termsOf(t, ""), base, other), map[string]Verdict{p50Gain: want, p95NoWorse: Pass})
	}
}

func TestRunsOfDifferentLengthsCompareOnlyIfSteady(t *testing.T) {
	// Every request takes a second.
	load := func(sent int, r record.Trial) *Trial {
		trial := trialOf(sent, 0)
		r.Status = record.Complete
		trial.Record = &r
		trial.Window.MeanE2ES = 1
		return trial
	}
	counted := func(users, sent int) *Trial { return load(sent, record.Trial{Concurrency: users, Requests: sent}) }
	timed := func(sent int, windowS float64) *Trial {
		return load(sent, record.Trial{Concurrency: 24, WarmupS: 5, WindowS: record.Some(windowS)})
	}
	atRate := func(warmupS, windowS, backlog float64) *Trial {
		trial := load(int(20*windowS), record.Trial{TargetRateRPS: record.Some(20.0), WarmupS: warmupS, WindowS: record.Some(windowS)})
		trial.Window.BacklogGrowth = backlog
		return trial
	}
	imported := func(sent int, rate record.Number) *Trial {
		return load(sent, record.Trial{Untimed: true, TargetRateRPS: rate, WindowS: record.Some(100.0)})
	}
	for name, c := range map[string]struct {
		base, other *Trial
		compares    bool
	}{
		"a loop that never filled":   {counted(24, 72), counted(24, 8), false},
		"equal short loops":          {counted(24, 30), counted(24, 30), true},
		"long loops":                 {counted(4, 400), counted(4, 40), true},
		"one user":                   {counted(1, 400), counted(1, 5), true},
		"timed loops":                {timed(700, 30), timed(100, 4), true},
		"steady rates":               {atRate(5, 30, 0), atRate(5, 3, 0), true},
		"a backlog in the longer":    {atRate(5, 30, 0.5), atRate(5, 3, 0), false},
		"a backlog after a warm-up":  {atRate(20, 30, 0.5), atRate(5, 30, 0.5), false},
		"equal backlogs":             {atRate(5, 30, 0.5), atRate(5, 30, 0.5), true},
		"a server that still filled": {atRate(0, 30, 0), atRate(0, 2, 0), false},
		"bursts":                     {imported(1000, record.Number{}), imported(30, record.Number{}), false},
		"equal bursts":               {imported(30, record.Number{}), imported(30, record.Number{}), true},
		"rates without send times":   {imported(1000, record.Some(10.0)), imported(300, record.Some(10.0)), false},
	} {
		t.Run(name, func(t *testing.T) {
			terms := termsOf(t, "")
			terms.Plan.NotInterleaved = true
			want := map[string]Verdict{p50Gain: Inconclusive, `ratio("ttft_ms.p50") <= 0.1`: Inconclusive}
			if c.compares {
				want = map[string]Verdict{p50Gain: Pass, `ratio("ttft_ms.p50") <= 0.1`: Fail}
			}
			wantGates(t, twiceAsFast(terms, c.base, c.other), want)
		})
	}
}

func TestALossInAPartMakesATrade(t *testing.T) {
	for name, c := range map[string]struct {
		ratio, low    float64
		verdict, want string
	}{
		"shown":    {1.3, 1.2, paired.Worse, tradeoff.Trade},
		"probable": {5, 1.1, paired.Inconclusive, tradeoff.Trade},
		"small":    {1.1, 1.05, paired.Worse, paired.Better},
		"noise":    {2, 0.5, paired.Inconclusive, paired.Better},
	} {
		s := twiceAsFast(termsOf(t, ""), trialOf(100, 0), trialOf(100, 0))
		s.Comparison.Parts = []tradeoff.Part{{Metric: "e2e_ms.p95", Result: paired.Result{Ratio: record.Some(c.ratio), Low: record.Some(c.low), Verdict: c.verdict}}}
		if got := Weigh([]*Subject{s}, nil, 0.03)[0]; got.Kind != c.want {
			t.Errorf("%s: got %+v, want %s", name, got, c.want)
		}
	}
}
