package score

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"

	"loadcell/internal/judge/score/session"
	"loadcell/internal/judge/stats"
	"loadcell/internal/record"
)

const (
	// rampSteps is how many parts a ramp's window is told in.
	rampSteps = 5
	// singleTurns have a group each. Later ones share groups that double in size.
	singleTurns = 16
)

// Groups are a trial's figures by class, by turn, by step of a ramp, by URL and by replica, where it has those.
type Groups struct {
	Classes []*Group `json:"classes,omitempty"`
	Turns   []*Group `json:"turns,omitempty"`
	Ramp    []*Group `json:"ramp,omitempty"`
	URLs    []*Group `json:"urls,omitempty"`
	// Replicas go by the values of header, or without one by URL.
	Replicas []*Group `json:"groups,omitempty"`

	header  string
	deepest int
}

// Group is a part of a cohort. Its latency is that of its successful requests.
type Group struct {
	Name string `json:"name"`
	// Model is the one that a class asks for, if it names one.
	Model        string        `json:"model,omitempty"`
	CohortN      int           `json:"cohort_n"`
	SuccessN     int           `json:"success_n"`
	PassN        int           `json:"pass_n"`
	PassRate     record.Number `json:"pass_rate"`
	TTFT         stats.Series  `json:"ttft_ms"`
	TPOT         stats.Series  `json:"tpot_ms"`
	E2E          stats.Series  `json:"e2e_ms"`
	InputTokens  stats.Series  `json:"input_tokens"`
	CachedTokens stats.Series  `json:"cached_tokens"`
	session.Cache
	// FeltSpeed is the output over the whole time of its requests.
	FeltSpeed record.Number `json:"felt_tokens_per_s"`
	Use       session.Use   `json:"-"`
	Replica

	place           int
	ttft, tpot, e2e []float64
	input, cached   stats.Tally
	oddities        Oddities
}

func (g *Groups) add(row *Row, use session.Use, trial *record.Trial) {
	r := row.Request
	if r.Class != "" {
		class := groupOf(&g.Classes, 0, r.Class)
		class.Model = r.Model
		class.add(row, use)
	}
	if r.URL != "" {
		groupOf(&g.URLs, 0, r.URL).add(row, use)
	}
	g.addToReplica(row, use)
	if r.Turn.Known {
		first, name := r.Turn.Value, fmt.Sprint("turn ", r.Turn.Value+1)
		if first >= singleTurns {
			first = 1 << (bits.Len(uint(first)) - 1)
			name = fmt.Sprintf("turns %d to %d", first+1, 2*first)
		}
		groupOf(&g.Turns, first, name).add(row, use)
		g.deepest = max(g.deepest, r.Turn.Value)
	}
	if to := trial.RampToRPS; to > 0 {
		step := min(int((ArrivalOf(r)-trial.WarmupS)/trial.WindowS.Value*rampSteps), rampSteps-1)
		from := 2*trial.TargetRateRPS.Value - to
		at := func(step int) float64 { return from + (to-from)*float64(step)/rampSteps }
		groupOf(&g.Ramp, step, fmt.Sprintf("%.4g to %.4g/s", at(step), at(step+1))).add(row, use)
	}
}

// groupOf returns a group, adding it in order of place and name if it is new.
func groupOf(groups *[]*Group, place int, name string) *Group {
	i, found := slices.BinarySearchFunc(*groups, name, func(g *Group, name string) int {
		return cmp.Or(cmp.Compare(g.place, place), cmp.Compare(g.Name, name))
	})
	if !found {
		*groups = slices.Insert(*groups, i, &Group{Name: name, place: place})
	}
	return (*groups)[i]
}

// FirstTurn is that of a group of turns, from 1.
func (g *Group) FirstTurn() int { return g.place + 1 }

func (g *Group) add(row *Row, use session.Use) {
	g.CohortN++
	countIf(&g.PassN, row.Passed())
	if r := row.Request; r.Success {
		g.SuccessN++
		g.Use.Add(use)
		g.ttft, g.tpot, g.e2e = record.AppendKnown(g.ttft, row.TTFT), record.AppendKnown(g.tpot, row.TPOT), append(g.e2e, row.E2E)
		g.input.AddKnown(r.InputTokens)
		g.cached.AddKnown(r.CachedTokens)
		g.oddities.add(r, nil)
	}
}

func (g *Groups) describe() {
	for _, group := range slices.Concat(g.Classes, g.Turns, g.Ramp, g.URLs, g.Replicas) {
		*group = Group{
			Name: group.Name, Model: group.Model, place: group.place, oddities: group.oddities, CohortN: group.CohortN, SuccessN: group.SuccessN, PassN: group.PassN,
			PassRate: stats.Share(group.PassN, group.CohortN),
			TTFT:     stats.Describe(group.ttft), TPOT: stats.Describe(group.tpot), E2E: stats.Describe(group.e2e),
			InputTokens: group.input.Describe(1), CachedTokens: group.cached.Describe(1),
			Use: group.Use, FeltSpeed: group.Use.FeltSpeed(),
		}
	}
}
