package analysis

import (
	"testing"

	"loadcell/internal/record"
)

func TestAResumedSearchGoesByItsLatestLoneTrial(t *testing.T) {
	lone := func() *Trial {
		trial := &Trial{}
		trial.Role, trial.Status = record.RoleWarmup, record.Complete
		return trial
	}
	if trials := (SearchTrials{lone(), lone()}); trials.Lone() != trials[1] {
		t.Error("it goes by the first")
	}
}

func TestABrokenInvariantLeavesSwitchingInconclusive(t *testing.T) {
	search := &record.Search{Precision: 1, MaxRate: 100}
	plan := &record.Plan{
		Variants:  []record.Variant{{Name: "a"}, {Name: "b"}},
		Workloads: []record.Workload{{Name: "x", Search: search}, {Name: "y", Search: search}},
	}
	trialAt := func(rate float64, sustained bool) *Trial {
		trial := &Trial{Status: record.Complete, Score: Score{Detail: &Detail{}}}
		trial.Role, trial.Valid, trial.Feasible, trial.Sustained = record.RoleBoundary, true, true, record.Some(sustained)
		trial.TargetRateRPS, trial.GoodputRPS = record.Some(rate), record.Some(rate)
		return trial
	}
	s := &Summary{plan: plan, Frontiers: map[string]map[string]*Frontier{}, byCell: map[[2]string][]*Trial{}}
	for _, cell := range [][2]string{{"a", "x"}, {"a", "y"}, {"b", "x"}, {"b", "y"}} {
		for range boundaryTrials {
			s.byCell[cell] = append(s.byCell[cell], trialAt(20, true), trialAt(21, false))
		}
	}
	if s.addFrontiers(plan); s.Switching.Verdict != Refuted {
		t.Fatalf("a gap of 5%% gives %+v", s.Switching)
	}
	short, cell := trialAt(20, true), [2]string{"b", "y"}
	short.Valid, short.Invariants = false, Invariants{InvariantExact: false}
	s.byCell[cell] = append([]*Trial{short}, s.byCell[cell]...)
	if s.addFrontiers(plan); s.Switching.Verdict != Inconclusive || len(s.Inconclusive) != 1 {
		t.Errorf("short replies give %+v, and the doubts %q", s.Switching, s.Inconclusive)
	}
}
