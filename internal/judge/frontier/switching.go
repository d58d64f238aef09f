package frontier

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize/convex/lp"

	"loadcell/internal/judge/verdict"
	"loadcell/internal/kit/lists"
	"loadcell/internal/kit/quantity"
	"loadcell/internal/record"
)

// The verdicts on the claim that switching configuration by workload gains at least the threshold.
const (
	Refuted        verdict.Verdict = "REFUTED"
	NotEstablished verdict.Verdict = "NOT_ESTABLISHED"
)

// DefaultThreshold is the gain that switching is claimed to bring.
const DefaultThreshold quantity.Share = 0.1

// Switching says whether one configuration is enough for several workloads.
type Switching struct {
	Verdict   verdict.Verdict `json:"verdict"`
	Threshold float64         `json:"threshold"`
	Because   []string        `json:"inconclusive_because"`
	// Equal and Worst are null when the verdict is inconclusive.
	Equal *Mix `json:"equal_time_conservative"`
	Worst *Mix `json:"worst_mixture_conservative"`
}

// Mix is the most that switching could gain, at some shares of time.
type Mix struct {
	Weights map[string]float64 `json:"weights"`
	// FirstWeight is the first workload's share.
	FirstWeight float64 `json:"p01_weight"`
	OracleRPS   float64 `json:"oracle_upper_rps"`
	StaticRPS   float64 `json:"static_lower_rps"`
	BestStatic  string  `json:"best_static_config"`
	Gap         float64 `json:"gap"`
}

// Grid is the frontier of every cell: by workload, then by variant.
type Grid struct {
	Workloads, Variants []string
	Frontiers           map[string]map[string]*Frontier
}

// Add puts a cell's frontier in its place.
func (g *Grid) Add(workload, variant string, f *Frontier) {
	if !slices.Contains(g.Workloads, workload) {
		g.Workloads = append(g.Workloads, workload)
		g.Frontiers[workload] = map[string]*Frontier{}
	}
	g.Variants = lists.Union(g.Variants, variant)
	g.Frontiers[workload][variant] = f
}

// SwitchingOf judges a full grid. Doubts are further reasons to be inconclusive.
func SwitchingOf(grid Grid, threshold quantity.Share, doubts []string) *Switching {
	s := &Switching{Verdict: verdict.Inconclusive, Threshold: float64(threshold), Because: []string{}}
	for _, workload := range grid.Workloads {
		for _, variant := range grid.Variants {
			if f := grid.Frontiers[workload][variant]; !f.Bracketed {
				s.Because = append(s.Because, fmt.Sprintf("%s under %s is not bracketed: %s", variant, workload, f.whyNotBracketed()))
			}
		}
	}
	if s.Because = append(s.Because, doubts...); len(s.Because) > 0 {
		return s
	}
	worst, err := grid.worstWeights()
	if err != nil {
		s.Because = append(s.Because, "the worst mix could not be solved: "+err.Error())
		return s
	}
	s.Equal = grid.MixAt(slices.Repeat([]float64{1 / float64(len(grid.Workloads))}, len(grid.Workloads)))
	s.Worst, s.Verdict = grid.MixAt(worst), NotEstablished
	// A gap that equals the threshold must not fall below it by rounding.
	if s.Worst.Gap < s.Threshold-1e-12 {
		s.Verdict = Refuted
	}
	return s
}

func (f *Frontier) whyNotBracketed() string {
	brief := func(load record.Number) string { return fmt.Sprintf("%g%s", load.Value, f.Unit.pick("/s", "")) }
	switch {
	case len(f.Rates) == 0:
		return "no trial counted"
	case !f.Lower.Known:
		return "no " + f.Unit.Noun() + " was accepted"
	case !f.Upper.Known:
		return fmt.Sprintf("no %s above %s was rejected", f.Unit.Noun(), brief(f.Lower))
	case !f.Monotone:
		return "a " + f.Unit.Noun() + " was accepted above one that was rejected"
	}
	return fmt.Sprintf("%s and %s need %d trials each", brief(f.Lower), brief(f.Upper), BoundaryTrials)
}

// bestUpper is the most that any variant might sustain of a workload.
func (g Grid) bestUpper(workload string) (best float64) {
	for _, f := range g.Frontiers[workload] {
		best = max(best, f.Upper.Value)
	}
	return best
}

// MixAt returns the gap at the given weights, in the order of Workloads.
func (g Grid) MixAt(weights []float64) *Mix {
	mix := &Mix{Weights: map[string]float64{}, FirstWeight: weights[0]}
	for i, workload := range g.Workloads {
		mix.Weights[workload] = weights[i]
		mix.OracleRPS += weights[i] * g.bestUpper(workload)
	}
	for _, variant := range g.Variants {
		static := 0.0
		for i, workload := range g.Workloads {
			static += weights[i] * g.Frontiers[workload][variant].Lower.Value
		}
		if static > mix.StaticRPS {
			mix.StaticRPS, mix.BestStatic = static, variant
		}
	}
	mix.Gap = mix.OracleRPS/mix.StaticRPS - 1
	return mix
}

// worstWeights finds the mix with the largest gap. The gap does not change when
// all weights are scaled, so the static rate can be held to 1, which leaves a
// linear program: maximise the oracle, with every variant's rate at most 1. Each
// unknown is a weight times its workload's best upper rate, so that every
// coefficient lies between 0 and 1.
func (g Grid) worstWeights() ([]float64, error) {
	workloads, variants := len(g.Workloads), len(g.Variants)
	constraints := mat.NewDense(variants, workloads+variants, nil)
	cost := append(slices.Repeat([]float64{-1}, workloads), make([]float64, variants)...)
	slacks := make([]int, variants)
	for row, variant := range g.Variants {
		for column, workload := range g.Workloads {
			constraints.Set(row, column, g.Frontiers[workload][variant].Lower.Value/g.bestUpper(workload))
		}
		slacks[row] = workloads + row
		constraints.Set(row, slacks[row], 1)
	}
	_, solution, err := lp.Simplex(cost, constraints, slices.Repeat([]float64{1}, variants), 1e-12, slacks)
	if err != nil {
		return nil, err
	}
	weights := solution[:workloads]
	for i, workload := range g.Workloads {
		weights[i] = max(weights[i], 0) / g.bestUpper(workload)
	}
	floats.Scale(1/floats.Sum(weights), weights)
	return weights, nil
}
