package tuning

import (
	"math"
	"testing"
	"time"

	"loadcell/internal/judge/optimum"
	"loadcell/internal/judge/verdict"
	"loadcell/internal/kit/quantity"
	"loadcell/internal/record"
	"loadcell/internal/record/bouts"
)

func TestABaselineThatNothingCouldBeatIsNoAnswer(t *testing.T) {
	because := func(code verdict.Code) string {
		var standing verdict.Standing
		standing.Withhold(code)
		return standing.Withheld()[0]
	}
	for name, c := range map[string]struct {
		other *Start
		best  string
		want  verdict.Code
	}{
		"a challenger that lost":       {&Start{Variant: "b"}, "a", ""},
		"one with shorter replies":     {&Start{Variant: "b", Because: because(verdict.OtherReplies)}, "a", ""},
		"one that speculates":          {&Start{Variant: "b", Because: because(verdict.Speculation)}, "a", verdict.NoRecommendation},
		"one that may":                 {&Start{Variant: "b", Because: because(verdict.MaybeSpeculation)}, "", verdict.NoRecommendation},
		"one that also fails a gate":   {&Start{Variant: "b", Because: "failed the gate g, and " + because(verdict.Speculation)}, "a", ""},
		"one, while another has won":   {&Start{Variant: "b", Because: because(verdict.Speculation)}, "c", verdict.Remark},
		"nothing but the baseline ran": {&Start{Variant: "a"}, "a", verdict.NoRecommendation},
	} {
		found := &Tuning{Baseline: "a"}
		found.noteUncompared(&Ledger{Starts: []*Start{{Variant: "a"}, c.other}}, c.best)
		if got := append(found.doubts, verdict.Doubt{})[0].Code; got != c.want {
			t.Errorf("%s: %q", name, got)
		}
	}
}

func TestABaselineDoesNotFallForHeldStreamsAlone(t *testing.T) {
	held := "has doubtful figures (" + verdict.HeldStreams.Words() + ")"
	for fault, isOpen := range map[string]bool{held: true, "failed the gate g, and " + held: false, "": false} {
		found := &Tuning{Baseline: "a", BaselineFault: fault}
		if found.noteUncompared(&Ledger{}, "b"); found.doubts.Has(verdict.NoRecommendation) != isOpen {
			t.Errorf("%q: %v", fault, found.doubts)
		}
	}
}

func TestAStartThatHangsHasFailed(t *testing.T) {
	plan := &record.Plan{Baseline: "a", Workloads: []record.Workload{{Name: "w", Kind: record.KindCommand}}, Tune: &record.Tune{Maximize: "speed", Budget: quantity.Duration(time.Hour)}}
	for tookS, want := range map[float64]optimum.Fate{499: optimum.Spoiled, 500: optimum.Died} {
		l := NewLedger(plan, &bouts.Log{Settings: []bouts.Setting{{Variant: record.Variant{Name: "b"}}}})
		if !math.IsInf(l.PatienceS(), 1) {
			t.Error("the first start has a limit")
		}
		l.Starts = []*Start{{Variant: "c", Value: record.Some(1.0), TookS: 100}}
		if err := l.Add(bouts.Bout{Number: 2, Stage: bouts.Screen, Variants: []string{"b"}, Rounds: 1, TookS: tookS, Cut: true, Done: true}, nil); err != nil || l.Starts[1].Fate != want {
			t.Errorf("after %v s: %+v, %v", tookS, l.Starts, err)
		}
	}
}
