package planfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"loadcell/internal/judge/metric"
	"loadcell/internal/judge/optimum"
	"loadcell/internal/judge/tuning"
	"loadcell/internal/judge/verdict/formula"
	"loadcell/internal/kit/setting"
	"loadcell/internal/plan"
	"loadcell/internal/record"
)

const (
	tuneUsage = "what `loadcell tune` looks for in a variant's matrix"
	// The rounds that confirm a gain, unless they are given. One of a capacity is a whole search.
	tunedRounds, tunedSearches = 6, 3
)

// tuneKeys has where and baseline for the schema: they are read once the matrix is known.
func tuneKeys(settings setting.List) table {
	return append(keysOf(settings...),
		key{name: "where", usage: "a Starlark condition on the matrix's names: only combinations for which it holds are tried", shape: expressionShape},
		key{name: "baseline", usage: "the values that the baseline has in place of the first of each axis, or its name", shape: anyOf(textShape, mapOf(scalarShape))})
}

func (d *planDraft) tuneKey() key {
	tune := &record.Tune{}
	settings := setting.Bind(tune, plan.ForFile)
	return key{"tune", tuneUsage, tuneKeys(settings).schema(), func(v *value, s scope) error {
		if v.kind != mapping {
			return v.want("a mapping, as in {maximize: output_tokens_per_s, starts: 30}")
		}
		if err := tuneKeys(settings).apply(v, s); err != nil {
			return err
		}
		if (tune.Maximize == "") == (tune.Minimize == "") {
			return errors.New("give either maximize or minimize, with a metric such as output_tokens_per_s")
		}
		d.Plan.Tune = tune
		return blame(settings.CheckBounds(), v, v.Line)
	}}
}

// lazyMatrix makes the combinations of an entry one at a time, since there may be billions.
type lazyMatrix struct {
	*entry
	file scope
	// read makes the variant of a member, once the workload is known.
	read      func(member) (record.Variant, error)
	where     condition
	constants map[string]string
}

func (l *lazyMatrix) at(point []int) (member, error) {
	file := l.file
	file.room = new(maxExpanded)
	return l.memberAt(point, file)
}

// Variant implements record.Matrix.
func (l *lazyMatrix) Variant(point []int) (v record.Variant, err error) {
	m, err := l.at(point)
	if err == nil {
		v, err = l.read(m)
	}
	return v, within(l.line, m.String(), err)
}

// expandVariants lists them all, or of a matrix that is tuned, enough to have every value checked.
func (d *planDraft) expandVariants(file scope) ([]member, error) {
	if d.Plan.Tune == nil {
		return expand(d.variants, file)
	}
	plain := slices.DeleteFunc(slices.Clone(d.variants), func(e *entry) bool { return len(e.axes) > 0 })
	if len(d.variants)-len(plain) != 1 || len(plain) > 1 {
		return nil, problemAt(d.variants[0].line, "tune needs one variant with a matrix, as in matrix: {batch: [8, 16, 32]}, and beside it at most a baseline")
	}
	e := d.variants[slices.IndexFunc(d.variants, func(e *entry) bool { return len(e.axes) > 0 })]
	d.matrix = &lazyMatrix{entry: e, file: file, constants: d.Plan.Constants}
	points := [][]int{make([]int, len(e.axes))}
	for i, axis := range e.axes {
		if len(points)+len(axis.items) > maxCells {
			return nil, problemAt(axis.line, "the matrix is over the limit of %d values; shorten its lists", maxCells)
		}
		for value := 1; value < len(axis.items); value++ {
			point := make([]int, len(e.axes))
			point[i] = value
			points = append(points, point)
		}
	}
	members, err := expand(plain, file)
	names := map[string]bool{}
	for _, point := range points {
		m, mistake := e.memberAt(point, file)
		if mistake == nil && names[m.name] {
			mistake = fmt.Errorf("two variants are called %q; the name must hold every {placeholder} of the matrix that varies, and no value may repeat", m.name)
		}
		if err = cmp.Or(err, within(e.line, fmt.Sprintf("variant %q", e.name), mistake)); err != nil {
			return nil, err
		}
		names[m.name] = true
		members = append(members, m)
		for i, axis := range e.axes {
			if len(d.Plan.Tune.Axes) == i {
				d.Plan.Tune.Axes = append(d.Plan.Tune.Axes, record.Axis{Name: axis.name, Values: make([]string, len(axis.items))})
			}
			d.Plan.Tune.Axes[i].Values[point[i]] = m.labels[axis.name]
		}
	}
	return members, nil
}

// finishTune checks what is tuned, and leaves the plan with the baseline as its only variant.
func (d *planDraft) finishTune(root *value) error {
	p := &d.Plan
	keys, _ := root.find("tune")
	p.Tune.Matrix = d.matrix
	if _, given := root.find("rounds"); !given {
		if p.Rounds = tunedRounds; p.Workloads[0].Search != nil {
			p.Rounds = tunedSearches
		}
	}
	for _, step := range []func(root, keys *value) error{d.checkTunable, d.readObjective, d.readWhere, d.readTunedBaseline} {
		if err := step(root, keys.value); err != nil {
			return within(keys.line, "tune", err)
		}
	}
	return nil
}

func (d *planDraft) checkTunable(_, _ *value) error {
	p := &d.Plan
	switch {
	case len(p.Workloads) > 1:
		return fmt.Errorf("it takes one workload, and there are %d; put them in a mix, or tune for each in a file of its own", len(p.Workloads))
	case p.Workloads[0].Sweep != nil:
		return errors.New("a sweep has no one figure to tune; give the workload a concurrency, a rate or capacity: true")
	case p.KeepRunning, p.HasReferences(), p.Import != nil:
		return errors.New("it cannot go with keep_running, reference or import")
	}
	secrets := plan.Secrets(*p, nil)
	for _, axis := range p.Tune.Axes {
		if slices.ContainsFunc(axis.Values, func(value string) bool { return secrets.RemoveKeys(value) != value }) {
			return fmt.Errorf("{%s} is a credential, and the matrix is written down; put it in labels", axis.Name)
		}
	}
	return plan.CheckSecrets(*p)
}

// readObjective makes what is tuned a metric whose direction is the one that is asked for.
func (d *planDraft) readObjective(_, keys *value) error {
	p, isGain := &d.Plan, d.Plan.Tune.Maximize != ""
	name, target := "minimize", &p.Tune.Minimize
	if isGain {
		name, target = "maximize", &p.Tune.Maximize
	}
	f, _ := keys.find(name)
	written := *f.Node
	expr := strings.TrimSpace(*target)
	catalogue := metric.Catalogue{Derived: p.Derive}
	_, isDerived := catalogue.Formula(expr)
	if *target = tuning.Objective; isDerived || formulaName.MatchString(expr) {
		*target, expr = expr, "metric("+strconv.Quote(expr)+")"
	}
	written.Value = expr
	if _, err := readExpression(p, &value{Node: &written, kind: text}); err != nil {
		return within(f.line, name, err)
	}
	if catalogue.NeedsBaseline(expr) {
		return problemAt(f.line, "%s: name a figure that the baseline has too, without ratio or baseline; tune gives the ratio itself", name)
	}
	for _, input := range catalogue.Inputs(formula.Uses(expr).Metrics...) {
		if metric.IsCapacity(input) && input != metric.CapacityOf(p.Workloads[0]) {
			how := map[string]string{metric.Capacity: "capacity: true, and no turns, sessions or users", metric.CapacityUsers: "capacity: true and users: true"}
			return problemAt(f.line, "%s: %s needs a workload with %s", name, input, how[input])
		}
	}
	i := slices.IndexFunc(p.Derive, func(f record.Formula) bool { return f.Name == *target })
	switch {
	case i >= 0 && !isDerived:
		return problemAt(f.line, "%s: an expression is called %s, and derive has that name; derive it, and give its name here", name, tuning.Objective)
	case i >= 0:
		p.Derive[i].HigherIsBetter = record.Some(isGain)
	case *target == tuning.Objective || (metric.Of(*target).Direction == metric.Gain) != isGain:
		p.Derive = append(p.Derive, record.Formula{Name: *target, Expr: expr, HigherIsBetter: record.Some(isGain)})
	}
	return nil
}

func (d *planDraft) readTunedBaseline(root, keys *value) (err error) {
	p := &d.Plan
	named, isNamed := keys.find("baseline")
	if outer, given := root.find("baseline"); given && isNamed {
		return problemAt(named.line, "the baseline is given twice, also on line %d", outer.line)
	} else if given {
		named, isNamed = outer, true
	}
	point := make([]int, len(p.Tune.Axes))
	switch own := p.Variants[0]; {
	case len(d.variants) > 1 && isNamed && named.Value == own.Name:
		p.Tune.Baseline = slices.Repeat([]int{-1}, len(point))
		p.Variants, p.Baseline = p.Variants[:1], own.Name
		return nil
	case len(d.variants) > 1:
		return fmt.Errorf("the variant %q has no matrix; name it as the baseline, or remove it", own.Name)
	case isNamed && named.kind == mapping:
		err = d.pointOfValues(named.value, point)
	case isNamed:
		point, err = d.pointOfName(named.Value)
	case !d.matrix.Allows(point):
		point, _ = d.firstAllowed()
		p.Notes = append(p.Notes, "where excludes the first value of every axis, so the baseline is "+d.describePoint(point))
	}
	if err == nil && !d.matrix.Allows(point) {
		err = errors.New("where excludes it")
	}
	if err != nil {
		return within(named.line, "baseline", err)
	}
	baseline, err := d.matrix.Variant(point)
	p.Tune.Baseline, p.Variants, p.Baseline = point, []record.Variant{baseline}, baseline.Name
	return err
}

func (d *planDraft) pointOfValues(v *value, point []int) error {
	var names []string
	for _, axis := range d.Plan.Tune.Axes {
		names = append(names, axis.Name)
	}
	return v.eachField("", func(f field) error {
		i := slices.Index(names, f.name)
		if i < 0 {
			return problemAt(f.line, "the matrix has no %q; %s", f.name, advice(f.name, names))
		}
		text, err := d.matrix.file.text(f.value)
		values := d.Plan.Tune.Axes[i].Values
		if point[i] = slices.Index(values, text); err == nil && point[i] < 0 {
			return problemAt(f.line, "the matrix has no such %s; %s", f.name, advice(text, values))
		}
		return within(f.line, f.name, err)
	})
}

// pointOfName finds a combination by its name. Only values that are a part of the name can be its own.
func (d *planDraft) pointOfName(name string) ([]int, error) {
	var space optimum.Space
	var indexes [][]int
	for _, axis := range d.Plan.Tune.Axes {
		var all, inName []int
		for i, value := range axis.Values {
			if all = append(all, i); strings.Contains(name, value) {
				inName = append(inName, i)
			}
		}
		if inName == nil { // the name may have it through a label
			inName = all
		}
		indexes = append(indexes, inName)
		space.Axes = append(space.Axes, make(optimum.Axis, len(inName)))
	}
	for point := range space.Listed {
		for i := range point {
			point[i] = indexes[i][point[i]]
		}
		if m, err := d.matrix.at(point); err == nil && m.name == name {
			return point, nil
		}
	}
	return nil, fmt.Errorf("no combination is called %q; the first is %q. Or give its values, as in tune: {baseline: {%s: %s}}",
		name, d.Plan.Variants[0].Name, d.Plan.Tune.Axes[0].Name, d.Plan.Tune.Axes[0].Values[0])
}
