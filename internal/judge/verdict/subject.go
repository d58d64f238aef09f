package verdict

import (
	"slices"

	"loadcell/internal/judge/metric"
	"loadcell/internal/judge/verdict/formula"
	"loadcell/internal/record"
)

// Subject is what a formula is evaluated on: a cell, or a single trial as a cell of its own.
type Subject struct {
	*Cell
	// Label names it in messages, where there are several. Trial is set for a single trial.
	Label, Trial string
	// Baseline is nil where there is none, and the Cell itself for the baseline, which has no Comparison.
	Baseline   *Cell
	Comparison *Comparison
	// IsOpen, if set, reports whether the rounds that stopping early spared might have changed a gate's verdict.
	IsOpen func(expr string) bool
}

// doubtsAbout returns all that may weigh on a claim that reads those metrics.
func (s *Subject) doubtsAbout(names []string) Doubts {
	names = s.Metrics.Inputs(names...)
	doubts := s.standing()
	for _, name := range names {
		doubts = append(doubts, s.aboutFigure(name)...)
	}
	if s.Comparison == nil {
		return doubts
	}
	for _, d := range s.Baseline.standing() {
		// A baseline that is flattered can no more make a variant fail than pass.
		if d.Effect == NoPass && !d.sparesRatios && d.Code != TooFewRequests {
			d.Effect, d.source = NoVote, ofBaseline
			doubts = append(doubts, d)
		}
	}
	doubts = append(doubts, s.Comparison.Doubts...)
	for _, name := range names {
		doubts = append(doubts, s.aboutRatio(name)...)
	}
	return doubts
}

// Scope is what a formula can read of the subject, with what some doubts touch set aside.
func (s *Subject) Scope(setAside Doubts) formula.Scope {
	return (&view{Subject: s, setAside: setAside}).scope()
}

// view is a subject's figures with what some doubts touch set aside.
type view struct {
	*Subject
	setAside Doubts
	// read lists the metrics that were asked for, and altered counts the answers that a doubt changed.
	read    []string
	altered int
	// deriving names the formulas being evaluated, one of which may have the name of what it reads.
	deriving []string
}

func (v *view) scope() formula.Scope {
	scope := formula.Scope{Names: map[string]formula.Value{}, Metric: v.metric, BaselineMetric: v.baselineMetric}
	for _, values := range []map[string]string{v.Plan.Constants, v.Plan.Variant(v.Name.Variant).Constants, v.Labels} {
		for name, text := range values {
			scope.Names[name] = formula.Label(text)
		}
	}
	scope.Names["variant"] = formula.Text(v.Name.Variant)
	scope.Names["workload"] = formula.Text(v.Name.Workload)
	if c := v.Comparison; c != nil {
		scope.Identical, scope.Equivalent = c.Identical, c.Equivalent
		scope.Ratio = v.ratio
	}
	return scope
}

// touching returns the doubts that touch a metric, or anything that it is derived from.
func (v *view) touching(name string) Doubts {
	inputs := v.Metrics.Inputs(name)
	return v.setAside.Where(func(d Doubt) bool { return slices.ContainsFunc(inputs, d.Touches) })
}

func (v *view) metric(name string) (float64, bool) {
	v.read = append(v.read, name)
	value := v.Figure(name).Value
	if len(v.setAside) == 0 {
		return value.Value, value.Known
	}
	value = v.rederived(name, value)
	for _, d := range v.setAside {
		if d.source == ofSubject && d.Touches(name) && value.Known {
			value = d.instead
			v.altered++
		}
	}
	return value.Value, value.Known
}

// rederived evaluates a metric's formula again, if a doubt touches anything that it reads.
func (v *view) rederived(name string, value record.Number) record.Number {
	f, derived := v.Metrics.Formula(name)
	if !derived || slices.Contains(v.deriving, name) {
		return value
	}
	before := v.altered
	v.deriving = append(v.deriving, name)
	again, err := formula.Number(f.Expr, v.scope())
	v.deriving = v.deriving[:len(v.deriving)-1]
	if v.altered == before {
		return value
	}
	return record.Number{Value: again, Known: err == nil}
}

func (v *view) baselineMetric(name string) (float64, bool) {
	v.read = append(v.read, name)
	if v.Baseline == nil {
		return 0, false
	}
	value := v.Baseline.Figure(name).Value
	for _, d := range v.touching(name) {
		switch own := v.Figure(name).Value; {
		case d.source == ofSubject || d.instead.Known:
			continue
		case d.Effect != NoGain:
			value = record.Number{}
		case v.Metrics.Of(name).Direction == metric.Gain:
			// With no gain to be claimed, the baseline is at least as good.
			value.Value = record.Greater(value, own).Value
		default:
			value.Value = record.Lesser(value, own).Value
		}
		v.altered++
	}
	return value.Value, value.Known
}

func (v *view) ratio(name string) (formula.Interval, bool) {
	v.read = append(v.read, name)
	result := v.Comparison.Results[name]
	if result == nil || !result.Ratio.Known {
		return formula.Interval{}, false
	}
	interval := formula.Interval{Ratio: result.Ratio.Value, Low: result.Low.Value, High: result.High.Value, Bounded: result.Low.Known && result.High.Known}
	if v.Trial != "" {
		interval = formula.Interval{Ratio: interval.Ratio, Low: interval.Ratio, High: interval.Ratio, Bounded: true}
	}
	for _, d := range v.touching(name) {
		mayBe := d.instead
		switch {
		case d.sparesRatios || (d.instead.Known && d.source != ofComparison):
			continue
		case d.Effect == NoGain:
			mayBe = record.Some(1.0)
		}
		if v.altered++; !mayBe.Known {
			return formula.Interval{}, false
		}
		if v.Metrics.Of(name).Direction == metric.Gain {
			interval.Low, interval.Ratio = min(interval.Low, mayBe.Value), min(interval.Ratio, mayBe.Value)
		} else {
			interval.High, interval.Ratio = max(interval.High, mayBe.Value), max(interval.Ratio, mayBe.Value)
		}
	}
	return interval, true
}
