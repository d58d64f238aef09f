package summary

import (
	"testing"

	"loadcell/internal/judge/compare/paired"
	"loadcell/internal/judge/stats"
	"loadcell/internal/judge/verdict"
	"loadcell/internal/judge/verdict/tradeoff"
	"loadcell/internal/record"
)

// soonerBut compares A with a B whose first token comes a third sooner, and whose requests are then altered.
func soonerBut(t *testing.T, w record.Workload, header record.Trial, alter func(i int, r *record.Request)) verdict.Outcome {
	t.Helper()
	w.Name = "w"
	lab := newLab(t, &record.Plan{Variants: []record.Variant{{Name: "A"}, {Name: "B"}}, Baseline: "A", Rounds: 6, Workloads: []record.Workload{w}})
	for n := range 12 {
		isB := n%2 != n/2%2
		var requests []record.Request
		for i := range 100 {
			at, ttft := float64(i)/10, 0.06-0.02*stats.Indicator(isB)+float64(n%5)/1e4
			r := record.Request{
				ScheduledS: record.Some(at), AdmittedS: at, FirstTokenS: record.Some(at + ttft), CompletedS: at + ttft + 0.1, Success: true,
				InputTokens: record.Some(400), ActualOutputTokens: record.Some(100), RequestedOutputTokens: record.Some(100),
				Class: map[bool]string{false: "chat", true: "doc"}[i == 50],
			}
			if header.Conversations {
				r.Turn = record.Some(i % 2)
			}
			if isB {
				alter(i, &r)
			}
			requests = append(requests, r)
		}
		header.Variant = map[bool]string{false: "A", true: "B"}[isB]
		header.Workload = w.Name
		header.Round = n / 2
		header.TargetRateRPS = record.Some(10.0)
		header.WindowS = record.Some(10.0)
		lab.record(header, requests)
	}
	return lab.judge().Comparisons[0].Outcome
}

func TestAGainIsHeldAgainstWhatAMinorityOfRequestsMet(t *testing.T) {
	for name, c := range map[string]struct {
		alter    func(int, *record.Request)
		kind, of string
	}{
		"nothing":      {func(int, *record.Request) {}, paired.Better, ""},
		"a slow tail":  {func(i int, r *record.Request) { r.CompletedS += stats.Indicator(i%10 == 3) }, tradeoff.Trade, ""},
		"a slow class": {func(_ int, r *record.Request) { r.CompletedS += stats.Indicator(r.Class == "doc") }, tradeoff.Trade, "the class doc"},
		"short replies": {func(i int, r *record.Request) {
			if i%25 == 3 {
				r.ActualOutputTokens.Value = 40
			}
		}, paired.Inconclusive, ""},
	} {
		got := soonerBut(t, record.Workload{}, record.Trial{}, c.alter)
		if (got.Kind != c.kind) || (c.of != "" && got.Loss.Of != c.of) {
			t.Errorf("%s: got %+v, want %s", name, got, c.kind)
		}
	}
}

func TestOnlyCacheHitsThatTheWorkloadAsksForAreAGain(t *testing.T) {
	prefix := record.Workload{Shape: record.Shape{PrefixTokens: 200}}
	for name, c := range map[string]struct {
		w      record.Workload
		header record.Trial
		// cached is of the even requests, which begin the conversations, and of the odd.
		cached [2]int
		isGain bool
	}{
		"prompts seen before":       {cached: [2]int{395, 395}},
		"some seen before":          {cached: [2]int{0, 200}},
		"the template":              {header: record.Trial{Server: record.Server{TemplateTokens: 70}}, cached: [2]int{70, 70}, isGain: true},
		"a prefix":                  {w: prefix, cached: [2]int{200, 200}, isGain: true},
		"more than the prefix":      {w: prefix, cached: [2]int{395, 395}},
		"a file's system prompt":    {header: record.Trial{SharedStart: 0.5}, cached: [2]int{220, 220}, isGain: true},
		"that file again":           {header: record.Trial{SharedStart: 0.5}, cached: [2]int{395, 395}},
		"earlier turns":             {header: record.Trial{Conversations: true}, cached: [2]int{0, 350}, isGain: true},
		"conversations seen before": {header: record.Trial{Conversations: true}, cached: [2]int{395, 395}},
	} {
		got := soonerBut(t, c.w, c.header, func(i int, r *record.Request) { r.CachedTokens = record.Some(c.cached[i%2]) })
		if (got.Kind == paired.Better) != c.isGain || (got.Withheld == verdict.UnaskedHits) == c.isGain {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
