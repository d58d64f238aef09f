package record

import (
	"slices"

	"loadcell/internal/kit/quantity"
)

// Sweep is the loads at which a workload's curve is measured. With neither list it finds its own.
type Sweep struct {
	Concurrency quantity.Loads    `json:"concurrency,omitempty" group:"Sweep" load:"no" value:"list" help:"the numbers of requests to keep in flight, as in 1,4,16 (default: from 1, until throughput stops rising)"`
	Rate        quantity.Loads    `json:"rate,omitempty" group:"Sweep" load:"no" value:"list" help:"the requests a second to send, as in 2,5,10, in place of --concurrency"`
	Requests    int               `json:"requests,omitempty" group:"Sweep" load:"no" min:"1" max:"100000000" help:"make each window long enough for about this many requests, in place of --duration"`
	MinUserTPS  float64           `json:"min_user_tps,omitempty" group:"Sweep" load:"no" above:"0" help:"recommend only a load at which each user gets this many tokens/s, and compare variants there"`
	Precision   quantity.Share    `json:"precision,omitempty" group:"Sweep" load:"no" default:"5%" min:"0.5%" help:"repeat a point until its 95% intervals are this close to it, or it has had all its rounds"`
	Budget      quantity.Duration `json:"budget,omitempty" group:"Sweep" load:"no" default:"2h" above:"0" help:"the time that the variants share; no trial starts that would end after it"`
	// FixedWarmup and FixedDuration say that those were given. Only a default one yields to slow requests, or to the budget.
	FixedWarmup   bool `json:"fixed_warmup,omitempty" load:"no"`
	FixedDuration bool `json:"fixed_duration,omitempty" load:"no"`
}

// SharedWith returns the sweep with only the loads that another lists too.
func (s *Sweep) SharedWith(other *Sweep) *Sweep {
	both := func(own, others quantity.Loads) quantity.Loads {
		return slices.DeleteFunc(slices.Clone(own), func(load float64) bool { return !slices.Contains(others, load) })
	}
	shared := *s
	shared.Concurrency, shared.Rate = both(s.Concurrency, other.Concurrency), both(s.Rate, other.Rate)
	return &shared
}

// WithLeastSpeed returns the plan with workloads of its own, whose sweeps have that MinUserTPS unless it is zero.
func (p *Plan) WithLeastSpeed(tokensPerS float64) Plan {
	changed := *p
	changed.Workloads = slices.Clone(p.Workloads)
	for i, w := range p.Workloads {
		if w.Sweep != nil && tokensPerS > 0 {
			changed.Workloads[i].Sweep = new(*w.Sweep)
			changed.Workloads[i].Sweep.MinUserTPS = tokensPerS
		}
	}
	return changed
}

// ChoosesLoad reports whether a study sets the load of each trial.
func (w *Workload) ChoosesLoad() bool { return w.Search != nil || w.Sweep != nil }

// Resumes reports whether the plan's command can go on with a run, and past a cell that has failed.
func (p *Plan) Resumes() bool {
	return p.IsFromFile() || p.Command == "sweep" || p.Bisects()
}

// IsFromFile reports whether the plan is an experiment's, which may have hooks and scratch directories.
func (p *Plan) IsFromFile() bool { return p.Command == "run" || p.Command == "tune" }

// BisectCommand is that of a plan whose one variant is compared with itself, at other commits.
const BisectCommand = "bisect"

// Bisects reports whether the plan is such a one.
func (p *Plan) Bisects() bool { return p.Command == BisectCommand }

// PriceOf returns what a variant costs for an hour of a workload, or zero.
func (p *Plan) PriceOf(variant string, w Workload) float64 {
	if own := p.Variant(variant).CostPerHour; own > 0 || w.Search == nil {
		return own
	}
	return w.Search.CostPerHour
}
