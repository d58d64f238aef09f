package analysis

import (
	"slices"

	"loadcell/internal/record"
)

// Observed is one of a scenario's timers, gauges or checks, over a trial or a cell.
type Observed struct {
	Name string                 `json:"name"`
	Kind record.ObservationKind `json:"kind"`
	// Example is why a check first failed.
	Example string `json:"first_failure,omitempty"`

	values []float64
}

type observations []*Observed

func (all *observations) add(name string, kind record.ObservationKind, example string, values ...float64) {
	i := slices.IndexFunc(*all, func(o *Observed) bool { return o.Name == name })
	if i < 0 {
		i, *all = len(*all), append(*all, &Observed{Name: name, Kind: kind})
	}
	o := (*all)[i]
	if o.values = append(o.values, values...); o.Example == "" {
		o.Example = example
	}
}

// metrics describes each timer and gauge as a series, and each check by its pass rate.
func (all observations) metrics() Metrics {
	m := Metrics{}
	for _, o := range all {
		if m.addSeries(o.Name, o.values); o.Kind == record.Check {
			m[o.Name], m[o.Name+".pass_rate"] = m[o.Name+".mean"], m[o.Name+".mean"]
		} else {
			m[o.Name] = m[o.Name+".p50"]
		}
	}
	return m
}

// shown names the metrics that stand for each in a summary.
func (all observations) shown() (names []string) {
	for _, o := range all {
		if o.Kind == record.Check {
			names = append(names, o.Name)
		} else {
			names = append(names, o.Name+".p50", o.Name+".p95")
		}
	}
	return names
}

func (t *Trial) judgeScenario() error {
	err := eachIfPresent(t.dir.File(record.ObservationsFile), func(o *record.Observation) { t.observed.add(o.Name, o.Kind, o.Detail, o.Value) })
	t.Figures = t.observed.metrics()
	return err
}

// pool describes a scenario's cell by all its samples together. A median of the
// trials' pass rates would hide a check that fails now and then.
func (c *Cell) pool() {
	for _, t := range c.counted {
		for _, o := range t.observed {
			c.Observed.add(o.Name, o.Kind, o.Example, o.values...)
		}
	}
	for name, value := range c.Observed.metrics() {
		spread := c.spreads[name]
		spread.Median = value
		c.spreads[name], c.medians[name] = spread, value
	}
}

func (c *Cell) isCheck(name string) bool {
	return slices.ContainsFunc(c.Observed, func(o *Observed) bool { return o.Name == name && o.Kind == record.Check })
}
