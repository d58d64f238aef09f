package verdict

import (
	"slices"
	"strings"
	"testing"

	"loadcell/internal/judge/compare/paired"
	"loadcell/internal/judge/verdict/tradeoff"
	"loadcell/internal/record"
)

func TestFailuresCountUnlessMoreAreAllowed(t *testing.T) {
	for name, c := range map[string]struct {
		failed int
		terms  Terms
		want   Verdict
	}{
		"5% fail":                      {5, termsOf(t, ""), Pass},
		"6% fail":                      {6, termsOf(t, ""), Inconclusive},
		"the SLO allows them":          {20, termsOf(t, "e2e<=1s,pass>=80%"), Pass},
		"the SLO allows fewer":         {21, termsOf(t, "e2e<=1s,pass>=80%"), Inconclusive},
		"a gate allows them":           {20, termsOf(t, "", "error_rate <= 0.25"), Pass},
		"a gate on the pass rate does": {20, termsOf(t, "", "pass_rate >= 0.7"), Pass},
		"a gate allows fewer":          {30, termsOf(t, "", "error_rate <= 0.25"), Inconclusive},
		"a gate only names them":       {80, termsOf(t, "", "error_rate >= 0", "error_rate == 0 or e2e_ms.p50 < 50"), Inconclusive},
	} {
		t.Run(name, func(t *testing.T) {
			cell := cellOf("B", c.terms, nil, trialOf(100, c.failed))
			wantGates(t, &Subject{Cell: cell}, map[string]Verdict{"ttft_ms.p95 <= 500": c.want, "ttft_ms.p95 <= 5": Fail, "error_rate == 0": Fail})
			if run := Conclude(nil, cell.Doubts); run.Verdict.Known != (c.want != Pass) {
				t.Errorf("without a gate the run is %+v", run.Verdict)
			}
		})
	}
}

func TestAnAllowanceHoldsOnlyWhereItsGateBinds(t *testing.T) {
	terms := termsOf(t, "")
	terms.Plan.Gates = []record.Gate{{Expr: "error_rate <= 0.5", When: `variant == "A"`}}
	for variant, want := range map[string]Verdict{"A": Pass, "B": Inconclusive} {
		wantGates(t, &Subject{Cell: cellOf(variant, terms, nil, trialOf(100, 30))}, map[string]Verdict{"e2e_ms.p50 < 50": want})
	}
}

func TestOnlyTheLabsFaultsAreLeftOut(t *testing.T) {
	for name, c := range map[string]struct {
		spoil   func(*Trial)
		hasVote bool
	}{
		"a late send":    {func(t *Trial) { t.Client.SentLate = true }, false},
		"no descriptors": {func(t *Trial) { t.Client.Errors = 1 }, false},
		"heat":           {func(t *Trial) { t.Host.Throttled = true }, false},
		"battery":        {func(t *Trial) { t.Host.OnBattery = true }, false},
		"short replies":  {func(t *Trial) { t.WrongLengths = 1 }, true},
		"cut prompts":    {func(t *Trial) { t.CutPrompts = 1 }, true},
		"an exit":        {func(t *Trial) { t.Exit = "it exited" }, true},
		"a hang":         {func(t *Trial) { t.Requests = Requests{} }, true},
		"a missing file": {func(t *Trial) { t.MissingFile = "there is no out.bin" }, true},
	} {
		t.Run(name, func(t *testing.T) {
			terms, spoiled := termsOf(t, "ttft<=1s"), trialOf(50, 0)
			c.spoil(spoiled)
			cell := cellOf("B", terms, nil, trialOf(50, 0), spoiled, trialOf(50, 0))
			if vote, _ := spoiled.Sustained(terms); spoiled.HasVote() != c.hasVote || vote == Pass {
				t.Errorf("it has a vote: %v, and is %s", spoiled.HasVote(), vote)
			}
			wantGates(t, &Subject{Cell: cell}, map[string]Verdict{"e2e_ms.p50 < 50": map[bool]Verdict{true: Inconclusive, false: Pass}[c.hasVote]})
			wantSLO(t, cellOf("B", terms, nil, spoiled), Inconclusive)
		})
	}
}

func TestADisturbedTrialCountsWhenAskedOrWhenNothingIsJudged(t *testing.T) {
	kept := termsOf(t, "ttft<=1s")
	kept.Plan.KeepDisturbed = true
	for _, terms := range []Terms{kept, termsOf(t, "")} {
		trial := trialOf(50, 0)
		trial.Host.OnBattery = true
		if cell := cellOf("B", terms, nil, trial); !trial.HasVote() || !cell.Doubts.Has(OnBattery) || Conclude(nil, cell.Doubts).Verdict.Known {
			t.Errorf("got %+v", cell.Doubts)
		}
	}
}

func TestTheServersFailuresInATrialThatIsLeftOutStillCount(t *testing.T) {
	spoiled := trialOf(50, 40)
	spoiled.Client.SentLate = true
	wantGates(t, &Subject{Cell: cellOf("B", termsOf(t, ""), nil, trialOf(50, 0), spoiled)}, map[string]Verdict{"error_rate == 0": Inconclusive})
}

func TestAGainNeedsTheSameWork(t *testing.T) {
	const gain, noWorse, tail, noLonger = `ratio("ttft_ms.p50") <= 0.9`, `ratio("ttft_ms.p50") <= 1.05`, `ratio("ttft_ms.p99") <= 1.05`, `ratio("e2e_ms.p50") <= 1.05`
	const byHand = `ttft_ms.p50 <= 0.9 * baseline("ttft_ms.p50")`
	scaled := func(lengths func(*Trial) *Mean, by float64) *Trial {
		trial := trialOf(1000, 0)
		trial.PromptsChecked = 0
		lengths(trial).Sum *= by
		return trial
	}
	replies, prompts := func(t *Trial) *Mean { return &t.OutputTokens }, func(t *Trial) *Mean { return &t.InputTokens }
	for name, c := range map[string]struct {
		base, other *Trial
		withheld    []string
	}{
		"the same work":           {trialOf(1000, 0), trialOf(1000, 0), nil},
		"failures alike":          {trialOf(1000, 10), trialOf(1000, 14), nil},
		"a few more failures":     {trialOf(1000, 0), trialOf(1000, 2), []string{gain, byHand}},
		"the whole tail fails":    {trialOf(1000, 0), trialOf(1000, 40), []string{gain, byHand, tail}},
		"shorter replies":         {trialOf(1000, 0), scaled(replies, 0.8), []string{gain, byHand, noLonger}},
		"longer replies":          {trialOf(1000, 0), scaled(replies, 1.2), nil},
		"prompts that may be cut": {trialOf(1000, 0), scaled(prompts, 0.5), []string{gain, byHand}},
	} {
		t.Run(name, func(t *testing.T) {
			terms, half := termsOf(t, "", tail), map[string]Figure{"ttft_ms.p50": {Value: record.Some(5.0)}, "ttft_ms.p99": {Value: record.Some(5.0)}, "e2e_ms.p50": {Value: record.Some(5.0)}}
			s := compared(cellOf("A", terms, nil, c.base), cellOf("B", terms, half, c.other), map[string]float64{"ttft_ms.p50": 0.5, "ttft_ms.p99": 0.5, "e2e_ms.p50": 0.5})
			want := map[string]Verdict{gain: Pass, noWorse: Pass, tail: Pass, noLonger: Pass, byHand: Pass}
			for _, expr := range c.withheld {
				want[expr] = Inconclusive
			}
			wantGates(t, s, want)
			if isBetter := s.Comparison.Results["ttft_ms.p50"].Verdict == paired.Better; isBetter != (c.withheld == nil) {
				t.Errorf("better is %v", isBetter)
			}
		})
	}
}

func TestAFlatteredBaselineMakesNoVariantFail(t *testing.T) {
	terms, held := termsOf(t, ""), trialOf(100, 0)
	held.Held = 100
	s := compared(cellOf("A", terms, nil, held), cellOf("B", terms, nil, trialOf(100, 0)), map[string]float64{"tpot_ms.p50": 40, "e2e_ms.p50": 2})
	wantGates(t, s, map[string]Verdict{`ratio("tpot_ms.p50") <= 1.1`: Inconclusive, `ratio("e2e_ms.p50") <= 1.1`: Fail, "tpot_ms.p50 <= 20": Pass})
}

func TestALimitNeedsItsMeasurement(t *testing.T) {
	whole := func(t *Trial) { t.Unstreamed, t.WithTTFT, t.WithTPOT = true, 0, 0 }
	for name, c := range map[string]struct {
		slo   string
		spoil func(*Trial)
		want  Verdict
	}{
		"not streamed":              {"ttft<=1s,e2e<=9s", whole, Inconclusive},
		"not streamed, e2e only":    {"e2e<=9s", whole, Pass},
		"held":                      {"tpot<=1s", func(t *Trial) { t.Held = 6 }, Inconclusive},
		"held, e2e only":            {"e2e<=9s", func(t *Trial) { t.Held = 100 }, Pass},
		"a few held":                {"tpot<=1s", func(t *Trial) { t.Held = 5 }, Pass},
		"more held than may miss":   {"tpot<=1s,pass>=99%", func(t *Trial) { t.Held = 2 }, Inconclusive},
		"tokens not to be timed":    {"tpot<=1s", func(t *Trial) { t.WithTPOT, t.Untimed = 94, 6 }, Inconclusive},
		"those, TTFT only":          {"ttft<=1s", func(t *Trial) { t.WithTPOT, t.Untimed = 0, 100 }, Pass},
		"one token each":            {"tpot<=1s", func(t *Trial) { t.WithTPOT, t.AskedSeveral = 0, 0 }, Inconclusive},
		"one token each, TTFT only": {"ttft<=1s", func(t *Trial) { t.WithTPOT, t.AskedSeveral = 0, 0 }, Pass},
	} {
		t.Run(name, func(t *testing.T) {
			trial := trialOf(100, 0)
			c.spoil(trial)
			cell := cellOf("B", termsOf(t, c.slo), nil, trial)
			wantSLO(t, cell, c.want)
			wantGates(t, &Subject{Cell: cell}, map[string]Verdict{"pass_rate >= 0.9": c.want, "slo_goodput_rps > 1": c.want, "e2e_ms.p50 < 50": Pass})
		})
	}
}

func TestADoubtReachesWhatIsDerivedButNotWhatAGateCanDoWithout(t *testing.T) {
	terms, held := termsOf(t, ""), trialOf(100, 0)
	held.Held = 100
	terms.Plan.Derive = []record.Formula{{Name: "speed", Expr: "100 / tpot_ms.p50"}, {Name: "twice", Expr: "2 * speed"}, {Name: "size", Expr: "peak_rss_mb / 10"}}
	wantGates(t, &Subject{Cell: cellOf("B", terms, nil, held)}, map[string]Verdict{
		"twice > 5": Inconclusive, "size < 50": Pass, `metric("tpot_" + "ms.p50") < 50`: Inconclusive,
		"tpot_ms.p50 < 50 or e2e_ms.p50 < 50": Pass, "tpot_ms.p50 < 50 or ttft_ms.p50 < 50": Inconclusive,
	})
}

func TestAPercentileAndAPassRateNeedTheirRequests(t *testing.T) {
	for sent, want := range map[int]map[string]Verdict{
		10:  {"ttft_ms.p90 < 50": Pass, "ttft_ms.p95 < 50": Inconclusive, "ttft_ms.p99 < 5": Fail, "pass_rate >= 0.9": Pass, "pass_rate >= 0.95": Inconclusive, "pass_rate == 1": Inconclusive},
		20:  {"ttft_ms.p95 < 50": Pass, "ttft_ms.p99 < 50": Inconclusive, "pass_rate >= 0.95": Pass, "pass_rate >= 0.99": Inconclusive, "pass_rate == 1": Pass},
		100: {"ttft_ms.p99 < 50": Pass, "pass_rate >= 0.99": Pass, "pass_rate >= 0.999": Inconclusive},
	} {
		wantGates(t, &Subject{Cell: cellOf("B", termsOf(t, ""), nil, trialOf(sent/2, 0), trialOf(sent/2, 0))}, want)
	}
	for sent, want := range map[int]Verdict{999: Inconclusive, 1000: Pass} {
		wantSLO(t, cellOf("B", termsOf(t, "ttft<=1s,pass>=99.9%"), nil, trialOf(sent, 0)), want)
	}
}

func TestEveryClassAndTurnMustHaveBeenSent(t *testing.T) {
	terms := termsOf(t, "ttft<=1s")
	terms.Workload.Mix = []record.Class{{Name: "a", Weight: 3}, {Name: "b", Weight: 1}}
	for rare, want := range map[int]Verdict{0: Inconclusive, 19: Inconclusive, 20: Pass} {
		trial := trialOf(100, 0)
		trial.Classes = map[string]Requests{"a": trialOf(100-rare, 0).Requests, "b": trialOf(rare, 0).Requests}
		wantSLO(t, cellOf("B", terms, nil, trial), want)
	}
	if needed := terms.RequestsNeeded(); needed != 80 {
		t.Errorf("%g requests are needed, want 80", needed)
	}
	for sent, want := range map[int]Verdict{4: Inconclusive, 5: Pass} {
		trial := trialOf(100, 0)
		trial.TurnsSent, trial.TurnsPlanned = sent, 5
		wantSLO(t, cellOf("B", termsOf(t, "ttft<=1s"), nil, trial), want)
	}
}

func TestAGateMustAlsoHoldOverAllRoundsTogether(t *testing.T) {
	terms := termsOf(t, "")
	uneven := map[string]Figure{"ttft_ms.p95": {Value: record.Some(10.0), Overall: record.Some(900.0)}}
	s := compared(cellOf("A", terms, nil, trialOf(100, 0)), cellOf("B", terms, uneven, trialOf(100, 0)), map[string]float64{"ttft_ms.p95": 1})
	wantGates(t, s, map[string]Verdict{"ttft_ms.p95 < 500": Inconclusive, "ttft_ms.p95 < 1000": Pass, `ratio("ttft_ms.p95") < 1.1`: Inconclusive})
	if got := s.Comparison.Results["ttft_ms.p95"].Verdict; got != paired.Inconclusive {
		t.Errorf("it is called %s", got)
	}
}

func TestABacklogCountsWhenMostRoundsHaveOneAndSparesRatios(t *testing.T) {
	for growing, want := range map[int]Verdict{1: Pass, 2: Inconclusive} {
		trials := []*Trial{trialOf(50, 0), trialOf(50, 0), trialOf(50, 0)}
		for _, trial := range trials[:growing] {
			trial.Window.BacklogGrowth = 0.1
		}
		terms := termsOf(t, "")
		s := compared(cellOf("A", terms, nil, trialOf(50, 0)), cellOf("B", terms, nil, trials...), map[string]float64{"ttft_ms.p50": 1})
		wantGates(t, s, map[string]Verdict{"ttft_ms.p50 < 50": want, `ratio("ttft_ms.p50") < 1.1`: Pass})
	}
}

func TestAHeadlineWeighsEverything(t *testing.T) {
	terms := termsOf(t, "")
	subject := func(ratios map[string]float64) *Subject {
		return compared(cellOf("A", terms, nil, trialOf(50, 0)), cellOf("B", terms, nil, trialOf(50, 0)), ratios)
	}
	unsure := func(ratio, low, high float64) *Subject {
		s := subject(map[string]float64{"peak_rss_mb": 0.75})
		s.Comparison.Results["wall_s"] = &paired.Result{Ratio: record.Some(ratio), Low: record.Some(low), High: record.Some(high), Verdict: paired.Inconclusive}
		return s
	}
	failed := []Gate{{Cells: []GateCell{{CellName: CellName{Variant: "B"}, Binding: true, Verdict: Fail}}}}
	for name, c := range map[string]struct {
		subjects []*Subject
		gates    []Gate
		want     string
	}{
		"a plain gain":             {[]*Subject{unsure(1.04, 0.9, 1.2)}, nil, paired.Better},
		"over a failed gate":       {[]*Subject{unsure(1.04, 0.9, 1.2)}, failed, tradeoff.Qualified},
		"a probable loss":          {[]*Subject{unsure(1.08, 1.01, 1.15)}, nil, tradeoff.Trade},
		"a large, unsure loss":     {[]*Subject{unsure(2, 0.2, 20)}, nil, tradeoff.Trade},
		"a shown loss":             {[]*Subject{subject(map[string]float64{"peak_rss_mb": 0.75, "output_tokens_per_s": 0.9})}, nil, tradeoff.Trade},
		"a loss in other workload": {[]*Subject{unsure(1, 0.9, 1.1), subject(map[string]float64{"wall_s": 1.5})}, nil, tradeoff.Qualified},
	} {
		if got := Weigh(c.subjects, c.gates, 0.03)[0]; got.Kind != c.want || got.Gain.Metric != "peak_rss_mb" {
			t.Errorf("%s: got %+v, want %s", name, got, c.want)
		}
	}
}

func TestAFewRequestsClaimNoProbableLoss(t *testing.T) {
	terms := termsOf(t, "")
	gainElsewhere := compared(cellOf("A", terms, nil, trialOf(50, 0)), cellOf("B", terms, nil, trialOf(50, 0)), map[string]float64{"peak_rss_mb": 0.75})
	for each, claimed := range map[int]bool{1: false, 4: false, 5: true} {
		rounds := []*Trial{trialOf(each, 0), trialOf(each, 0)}
		s := compared(cellOf("A", terms, nil, rounds...), cellOf("B", terms, nil, rounds...), map[string]float64{"tpot_ms.p50": 1})
		s.Comparison.Results["tpot_ms.p50"] = &paired.Result{Ratio: record.Some(1.1), Low: record.Some(0.98), High: record.Some(1.23), Verdict: paired.Inconclusive}
		got := Weigh([]*Subject{s, gainElsewhere}, nil, 0.03)
		if got[0].Kind != paired.Inconclusive || got[0].Loss.Exists() != claimed || got[0].LossIsProbable != claimed || got[1].Kind != tradeoff.Qualified {
			t.Errorf("two rounds of %d: got %+v", each, got)
		}
	}
}

func TestDoubtsOfOneKindFoldIntoALineAndNoneIsLost(t *testing.T) {
	var doubts Doubts
	for i, variant := range []string{"4", "40", "41", "42", "43", "44"} {
		doubts = append(doubts, Raise(SomeFailures, "%d of 100 requests failed", i+1).In(CellName{Variant: variant}))
		doubts = append(doubts, Raise(InexactLengths, "lengths are not exact").Then("mind that").In(CellName{Variant: variant}))
	}
	doubts = append(doubts, Raise(Remark, "3 rows have no prompt"), Raise(Remark, "4 rows have no prompt"))
	got := doubts.Merged().Lines(func(c CellName) string { return c.Variant })
	want := []string{
		"4: 1 of 100 requests failed; 40: 2 of 100 requests failed; 41: 3 of 100 requests failed; 42: 4 of 100 requests failed; and 2 more like these, in 43, 44",
		"4, 40, 41, 42, 43, 44: lengths are not exact; mind that",
		"3 rows have no prompt", "4 rows have no prompt",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestFewerPromptTokensAreNoGainWithTools(t *testing.T) {
	for tools, want := range map[bool]Verdict{false: Pass, true: Inconclusive} {
		terms, fewer := termsOf(t, ""), trialOf(1000, 0)
		terms.Workload.Tools = tools
		fewer.InputTokens.Sum /= 2
		s := compared(cellOf("A", terms, nil, trialOf(1000, 0)), cellOf("B", terms, nil, fewer), map[string]float64{"ttft_ms.p50": 0.5})
		wantGates(t, s, map[string]Verdict{`ratio("ttft_ms.p50") <= 0.9`: want})
	}
}
