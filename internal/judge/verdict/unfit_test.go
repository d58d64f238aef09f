package verdict

import (
	"testing"

	"loadcell/internal/judge/verdict/unfit"
	"loadcell/internal/record"
)

func TestUnfitRequestsTakeAVoteOnlyWhereTheyDecideIt(t *testing.T) {
	for name, c := range map[string]struct {
		role                record.Role
		sent, failed, unfit int
		want                Code
	}{
		"in a bench":            {record.RoleMeasure, 100, 10, 10, UnfitRequests},
		"they sink a rate":      {record.RoleAnchor, 100, 10, 10, UnfitLoad},
		"the rate holds":        {record.RoleAnchor, 100, 2, 2, UnfitRequests},
		"the load sinks it":     {record.RoleAnchor, 100, 40, 2, UnfitRequests},
		"one lone request":      {record.RoleWarmup, 5, 1, 1, UnfitRequests},
		"most of the lone ones": {record.RoleWarmup, 5, 4, 4, UnfitLoad},
	} {
		terms, trial := termsOf(t, ""), trialOf(c.sent, c.failed)
		if c.role != record.RoleMeasure {
			terms.Workload.Search = &record.Search{}
		}
		trial.Record.Role = c.role
		trial.Unfit = []unfit.Kind{{N: c.unfit, TooLong: true}}
		if trial.Examine(terms); !trial.Doubts.Has(c.want) || trial.HasVote() != (c.want == UnfitRequests) {
			t.Errorf("%s: %+v", name, trial.Doubts)
		}
	}
}

func TestRepliesThatBreakWhenForcedGetAdvice(t *testing.T) {
	for _, forced := range []bool{true, false} {
		trial := trialOf(100, 20)
		trial.BrokeMidway = 20
		trial.Record.Server.Dialect.IgnoreEOS = forced
		if trial.Examine(termsOf(t, "")); trial.Doubts.Has(ForcedLengths) != forced {
			t.Errorf("forced %v: %+v", forced, trial.Doubts)
		}
	}
}
