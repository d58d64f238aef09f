package analysis

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"loadcell/internal/record"
)

// Why a measured trial is left out of its cell's figures.
const (
	leftOutInvalid   = "invalid"
	leftOutThrottled = "throttled"
	leftOutBattery   = "on_battery"
)

// Cell is a variant under a workload, over all its trials.
type Cell struct {
	Variant  string            `json:"variant"`
	Workload string            `json:"workload"`
	Labels   map[string]string `json:"labels"`
	// CountedN of its TrialsN measured trials count. LeftOut has all other trials, by cause or role.
	TrialsN  int            `json:"trials_n"`
	CountedN int            `json:"counted_n"`
	LeftOut  map[string]int `json:"left_out"`
	// DisturbedN of those that count were throttled or on battery, and kept on request.
	DisturbedN int               `json:"disturbed_n"`
	Metrics    map[string]Spread `json:"metrics"`
	// Failure says why the cell could not be measured to its end.
	Failure string `json:"failure,omitempty"`

	// Observed lists a scenario's timers, gauges and checks.
	Observed observations `json:"observed,omitempty"`
	// Order has the names of Metrics as they are shown.
	Order []string `json:"-"`

	counted  []*Trial
	all      []*Trial
	frontier *Frontier
	// medians has every metric, where Metrics has those worth showing.
	medians Metrics
	spreads map[string]Spread
}

// Spread is a metric over a cell's trials.
type Spread struct {
	Median float64 `json:"median"`
	// CV is the standard deviation over the mean; null with one trial.
	CV record.Number `json:"cv"`
	N  int           `json:"n"`
}

func spreadOf(values []float64) Spread {
	slices.Sort(values)
	n := len(values)
	s := Spread{Median: (values[(n-1)/2] + values[n/2]) / 2, N: n}
	if n > 1 {
		mean, deviation := stat.MeanStdDev(values, nil)
		s.CV = ratio(record.Some(deviation), record.Some(math.Abs(mean)))
	}
	return s
}

// disturbance says why a trial ran slower than the machine can, or "".
func (t *Trial) disturbance() string {
	switch {
	case t.Resources.Throttled:
		return leftOutThrottled
	case t.Resources.OnBattery:
		return leftOutBattery
	}
	return ""
}

// leftOut says why a trial does not count toward its cell, or "".
func (t *Trial) leftOut(plan *record.Plan) string {
	switch {
	case t.Role != record.RoleMeasure:
		return string(t.Role)
	case !t.Valid:
		return leftOutInvalid
	case plan.KeepDisturbed || !plan.Compares():
		return ""
	}
	return t.disturbance()
}

// CanBeMadeUp reports whether a trial is left out for a cause that may pass.
func (t *Trial) CanBeMadeUp(plan *record.Plan) bool {
	why := t.leftOut(plan)
	return why == leftOutThrottled || why == leftOutBattery || t.ClientLimited
}

func newCell(plan *record.Plan, v record.Variant, w record.Workload, trials []*Trial) *Cell {
	c := &Cell{
		Variant: v.Name, Workload: w.Name, Labels: map[string]string{}, LeftOut: map[string]int{},
		Metrics: map[string]Spread{}, all: trials, medians: Metrics{}, spreads: map[string]Spread{},
	}
	maps.Copy(c.Labels, v.Labels)
	maps.Copy(c.Labels, w.Labels)
	for _, t := range trials {
		if t.Status == record.Failed {
			c.Failure = t.Record.Error
		}
		if t.Role == record.RoleMeasure {
			c.TrialsN++
		}
		if t.Role.IsSearch() {
			continue
		}
		if t.LeftOut = t.leftOut(plan); t.LeftOut != "" {
			c.LeftOut[t.LeftOut]++
			continue
		}
		if c.counted = append(c.counted, t); t.disturbance() != "" {
			c.DisturbedN++
		}
	}
	c.CountedN = len(c.counted)
	return c
}

// describe takes the median of every metric over the trials that count.
func (c *Cell) describe() {
	values := map[string][]float64{}
	trials := c.counted
	// Short of a bracket, the highest rate that held is not the capacity, and no gate may take it for that.
	bracketed := c.frontier != nil && c.frontier.Bracketed
	if bracketed {
		trials = SearchTrials(c.all).at(c.frontier.Lower)
	}
	for _, t := range trials {
		for name, value := range t.metrics {
			values[name] = append(values[name], value)
		}
	}
	for _, t := range c.all {
		for name, value := range t.coldMetrics() {
			values[name] = append(values[name], value)
		}
	}
	if bracketed {
		values[MetricCapacity] = appendKnown(nil, c.frontier.Lower)
		eachFigure(c.frontier, func(name string, figure record.Number) { values[name] = appendKnown(nil, figure) })
	}
	for name, all := range values {
		if len(all) > 0 {
			c.spreads[name] = spreadOf(all)
			c.medians[name] = c.spreads[name].Median
		}
	}
	c.pool()
}

// show copies metrics into the summary.
func (c *Cell) show(names []string) {
	for _, name := range names {
		if spread, ok := c.spreads[name]; ok && !slices.Contains(c.Order, name) {
			c.Metrics[name], c.Order = spread, append(c.Order, name)
		}
	}
}

// judgeCell says what is wrong with the evidence of a cell that has rounds.
func (s *Summary) judgeCell(c *Cell) {
	say := func(format string, args ...any) string {
		return s.inCell(c.Variant, c.Workload, fmt.Sprintf(format, args...))
	}
	var invalid *Trial
	requests, failed := 0, 0
	for _, t := range c.all {
		if t.LeftOut == leftOutInvalid {
			invalid = t
		}
		if t.Role == record.RoleMeasure {
			requests, failed = requests+t.CohortN, failed+t.CohortN-t.SuccessN
		}
	}
	switch left := c.TrialsN - c.CountedN; {
	case c.Failure != "":
		s.Unmeasured = append(s.Unmeasured, say("%s", c.Failure))
	case failed > 0 && failed == requests:
		s.Unmeasured = append(s.Unmeasured, say("no request succeeded: %s", c.firstFailure()))
	case c.TrialsN < s.plan.Rounds || (invalid != nil && !invalid.Status.Finished() && c.CountedN < s.plan.Rounds):
		s.Inconclusive = append(s.Inconclusive, say("only %d of %d rounds were run; %s", c.CountedN, s.plan.Rounds, s.howToFinish()))
	case c.CountedN == 0 && invalid != nil:
		s.Inconclusive = append(s.Inconclusive, say("no trial counts: %s", invalid.InvalidBecause[0]))
	case c.CountedN == 0:
		s.Inconclusive = append(s.Inconclusive, say("no trial counts: all were throttled or on battery; let the machine cool or plug it in, or keep them with --keep-disturbed"))
	case len(s.plan.Gates) == 0 && float64(failed) > tolerableFailures*float64(requests):
		s.Inconclusive = append(s.Inconclusive, say("%d of %d requests failed: %s", failed, requests, c.firstFailure()))
	case invalid != nil:
		s.warn(say("%d of %d trials are left out, one because %s", left, c.TrialsN, invalid.InvalidBecause[0]))
	case left > 0:
		s.warn(say("%d of %d trials were throttled or on battery, and are left out", left, c.TrialsN))
	case failed > 0:
		s.warn(say("%d of %d requests failed: %s", failed, requests, c.firstFailure()))
	}
	if c.DisturbedN > 0 {
		s.warn(say("%d trials that were throttled or on battery are kept in, as was asked", c.DisturbedN))
	}
}

func (s *Summary) howToFinish() string {
	if s.plan.Command == "run" {
		return "finish the run with --resume"
	}
	return "run it again"
}

func (c *Cell) firstFailure() Failure {
	i := slices.IndexFunc(c.all, func(t *Trial) bool { return t.Role == record.RoleMeasure && len(t.Failures) > 0 })
	return c.all[i].Failures[0]
}
