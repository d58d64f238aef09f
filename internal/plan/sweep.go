package plan

import (
	"math"
	"slices"
	"time"

	"loadcell/internal/kit/quantity"
	"loadcell/internal/kit/setting"
	"loadcell/internal/measure/drive"
	"loadcell/internal/record"
)

// sweepDuration is shorter than a single trial's, since each point has several.
const sweepDuration = quantity.Duration(10 * time.Second)

// NewSweepSettings returns the default sweep. Its Fixed and Search settings are not to be offered.
func NewSweepSettings(name string) *WorkloadSettings {
	s := NewWorkloadSettings(name)
	s.w.Sweep = &record.Sweep{}
	s.w.Duration = sweepDuration
	s.Sweep = setting.Bind(s.w.Sweep, ForAll)
	s.Find("duration").Help = "the least length of a point's measured window"
	return s
}

func (s *WorkloadSettings) resolveSweep(w *record.Workload) error {
	sweep := *w.Sweep
	sweep.FixedWarmup = s.Given("warmup")
	sweep.FixedDuration = s.Given("duration")
	w.Sweep = &sweep
	w.Concurrency = 0
	if sweep.Rate == nil {
		w.Arrival = quantity.Arrival{}
	}
	switch {
	case sweep.Rate != nil && sweep.Concurrency != nil:
		return setting.Refuse("rate", "cannot go with --concurrency: a sweep is over one or the other")
	case sweep.Requests > 0 && sweep.FixedDuration:
		return setting.Refuse("requests", "cannot go with --duration; give one or the other")
	case sweep.Rate == nil && s.Given("arrival"):
		return setting.Refuse("arrival", "needs --rate; without one, a request is sent whenever another ends")
	case slices.ContainsFunc(sweep.Concurrency, func(c float64) bool { return c != math.Trunc(c) || c > drive.MaxInFlight }):
		return setting.Refuse("concurrency", "must be whole numbers, from 1 to the limit of %d requests in flight", drive.MaxInFlight)
	case slices.ContainsFunc(sweep.Rate, func(rate float64) bool { return rate > maxRate || rate < 1/maxRate }):
		return setting.Refuse("rate", "must be from %g to %.0f requests a second", 1/maxRate, maxRate)
	}
	return s.Sweep.CheckBounds()
}
