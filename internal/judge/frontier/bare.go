package frontier

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"loadcell/internal/judge/score"
	"loadcell/internal/judge/stats"
	"loadcell/internal/kit/quantity"
	"loadcell/internal/kit/textfile"
	"loadcell/internal/record"
)

// BareScore is what a frontier needs of one trial's score.
type BareScore struct {
	Phase      string             `json:"phase"`
	Config     string             `json:"config"`
	RateRPS    record.Number      `json:"target_rate_rps"`
	Repetition record.Count       `json:"repetition"`
	CohortN    record.Count       `json:"cohort_n"`
	PassN      record.Count       `json:"pass_n"`
	PassRate   record.Number      `json:"pass_rate"`
	GoodputRPS record.Number      `json:"slo_goodput_rps"`
	Feasible   record.Maybe[bool] `json:"feasible"`
	Invariants score.Invariants   `json:"invariants"`
}

// ReadBareScore reads a file that `score` wrote, or one like it.
func ReadBareScore(path string) (BareScore, error) {
	s, err := textfile.ReadJSON[BareScore](path)
	if err != nil {
		return s, err
	}
	err = textfile.RequireKeys(
		[]string{"phase", "config", "target_rate_rps", "repetition", "cohort_n", "pass_n", "pass_rate", "slo_goodput_rps", "feasible"},
		s.Phase != "", s.Config != "", s.RateRPS.Known, s.Repetition.Known, s.CohortN.Known, s.PassN.Known, s.PassRate.Known, s.GoodputRPS.Known, s.Feasible.Known)
	if err == nil && s.RateRPS.Value <= 0 {
		err = errors.New(`"target_rate_rps" must be above 0`)
	}
	if err != nil {
		return s, fmt.Errorf("%s: not a trial's score: %w", path, err)
	}
	return s, nil
}

// BareSummary is the frontiers of bare scores, and the verdict on switching.
type BareSummary struct {
	Schema int `json:"schema"`
	*Switching
	Frontiers map[string]map[string]*Frontier `json:"frontiers"`
	Sanity    Sanity                          `json:"sanity"`
}

// Sanity describes the scores as a whole, so that a broken harness shows.
type Sanity struct {
	Invariants            score.Invariants `json:"invariants"`
	DistinctGoodputByCell map[string]int   `json:"distinct_goodput_by_cell"`
	Goodput               stats.Series     `json:"goodput_rps"`
	PassRates             stats.Series     `json:"pass_rates"`
	TargetRates           stats.Series     `json:"target_rates"`
	// TrialCount describes the trials' cohort_n.
	TrialCount stats.Series `json:"trial_count"`
}

// SummarizeBare finds each cell's frontier. Every phase must have every config.
func SummarizeBare(scores []BareScore, threshold quantity.Share) (*BareSummary, error) {
	votes, configs := map[string]map[string][]Vote{}, map[string]bool{}
	for _, s := range scores {
		if votes[s.Phase] == nil {
			votes[s.Phase] = map[string][]Vote{}
		}
		configs[s.Config] = true
		votes[s.Phase][s.Config] = append(votes[s.Phase][s.Config], Vote{
			Load: s.RateRPS.Value, Repetition: s.Repetition.Value, For: s.Feasible.Value,
			CohortN: s.CohortN.Value, PassN: s.PassN.Value, GoodputRPS: s.GoodputRPS.Value,
		})
	}
	grid := Grid{Workloads: slices.Sorted(maps.Keys(votes)), Variants: slices.Sorted(maps.Keys(configs)), Frontiers: map[string]map[string]*Frontier{}}
	sanity, doubts := sanityOf(scores)
	var absent []string
	for _, phase := range grid.Workloads {
		grid.Frontiers[phase] = map[string]*Frontier{}
		for _, config := range grid.Variants {
			cell := votes[phase][config]
			if len(cell) == 0 {
				absent = append(absent, fmt.Sprintf("phase %s with config %s", phase, config))
			}
			f, distinct := Of(cell), distinctGoodputs(cell)
			grid.Frontiers[phase][config], sanity.DistinctGoodputByCell[phase+"-"+config] = f, distinct
			sanity.Invariants.Require("all_cells_bracketed", f.Bracketed)
			sanity.Invariants.Require("all_frontiers_monotone", f.Monotone)
			if sanity.Invariants.Require("per_cell_results_not_all_identical", distinct > 1); distinct == 1 {
				doubts = append(doubts, identicalGoodputs(config, phase))
			}
		}
	}
	if len(absent) > 0 {
		return nil, fmt.Errorf("there is no trial of %s; every phase needs every config", strings.Join(absent, ", nor of "))
	}
	return &BareSummary{Schema: 1, Switching: SwitchingOf(grid, threshold, doubts), Frontiers: grid.Frontiers, Sanity: sanity}, nil
}

func distinctGoodputs(votes []Vote) int {
	var goodputs []float64
	for _, vote := range votes {
		goodputs = append(goodputs, vote.GoodputRPS)
	}
	return stats.Describe(goodputs).DistinctN
}

func identicalGoodputs(variant, workload string) string {
	return fmt.Sprintf("every trial of %s under %s has the same goodput, so the load may never have changed", variant, workload)
}

func sanityOf(scores []BareScore) (sanity Sanity, doubts []string) {
	sanity = Sanity{Invariants: score.Invariants{}, DistinctGoodputByCell: map[string]int{}}
	var goodputs, passRates, rates, cohorts []float64
	for _, s := range scores {
		goodputs, passRates = append(goodputs, s.GoodputRPS.Value), append(passRates, s.PassRate.Value)
		rates, cohorts = append(rates, s.RateRPS.Value), append(cohorts, float64(s.CohortN.Value))
		own := score.Invariants{
			"all_trial_invariants":     len(s.Invariants.Broken()) == 0,
			"all_counters_nonnegative": s.CohortN.Value >= 0 && s.PassN.Value >= 0 && s.GoodputRPS.Value >= 0,
			"all_ratios_in_0_1":        s.PassRate.Value >= 0 && s.PassRate.Value <= 1 && s.PassN.Value <= s.CohortN.Value,
		}
		for name, holds := range own {
			sanity.Invariants.Require(name, holds)
		}
		if broken := append(s.Invariants.Broken(), own.Broken()...); len(broken) > 0 {
			doubts = append(doubts, fmt.Sprintf("a trial of %s under %s at %g/s breaks %s", s.Config, s.Phase, s.RateRPS.Value, broken[0]))
		}
	}
	sanity.Goodput, sanity.PassRates, sanity.TargetRates, sanity.TrialCount = stats.Describe(goodputs), stats.Describe(passRates), stats.Describe(rates), stats.Describe(cohorts)
	return sanity, doubts
}
