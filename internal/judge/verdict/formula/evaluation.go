package formula

import (
	"cmp"
	"fmt"
	"math"
	"strconv"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"loadcell/internal/kit/lists"
	"loadcell/internal/kit/quota"
)

// maxSteps limits the Starlark steps of all the runs of one evaluation together.
const maxSteps = 1_000_000

var errSteps = fmt.Errorf("the expression takes over the limit of %d steps", maxSteps)

// evaluation is one expression in one scope, which may be run many times.
type evaluation struct {
	scope  Scope
	thread *starlark.Thread
	quota  quota.Quota
	body   starlark.Value

	// intervals says that ratios stand for their intervals, and not for their estimates.
	intervals bool
	// region narrows some ratios to a part of their intervals.
	region region

	// guesses answers, in order, the questions that the current run cannot; asked counts them.
	guesses []bool
	asked   int
	// doubts are the ratios that the open questions depended on.
	doubts []string
	// opaque says that the current run turned an uncertain number into text.
	opaque bool

	// figures describes what was read, and missing names the first thing that was not there.
	figures []string
	missing string
}

func newEvaluation(expr string, s Scope) (*evaluation, error) {
	p, err := parse(expr)
	if err != nil {
		return nil, err
	}
	e := &evaluation{scope: s, thread: &starlark.Thread{}, quota: quota.New(expr, maxSteps)}
	env := starlark.StringDict{
		nameFunction:    e.bind(nameFunction, (*evaluation).name),
		compareFunction: e.bind(compareFunction, (*evaluation).comparison),
		factorFunction:  e.bind(factorFunction, (*evaluation).factor),
	}
	for name, f := range functions {
		env[name] = e.bind(name, f)
	}
	body := &syntax.LambdaExpr{Lambda: syntax.Start(p.expr), Body: p.expr}
	if e.body, err = starlark.EvalExprOptions(dialect, e.thread, body, env); err != nil {
		return nil, explainSyntax(err)
	}
	return e, nil
}

func (e *evaluation) bind(name string, f function) starlark.Value {
	return starlark.NewBuiltin(name,
		func(_ *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
			return f(e, arguments{name, args, named})
		})
}

// run evaluates the expression once. Open questions beyond the guesses are answered False.
func (e *evaluation) run(guesses []bool) (starlark.Value, error) {
	e.guesses, e.asked, e.opaque = guesses, 0, false
	defer e.quota.Enforce(e.thread, nil)()
	value, err := starlark.Call(e.thread, e.body, nil, nil)
	if err != nil && e.exhausted() {
		return nil, errSteps
	}
	return value, err
}

func (e *evaluation) exhausted() bool { return e.thread.ExecutionSteps() >= maxSteps }

// guess answers a question that could go either way within the given ratios' intervals.
func (e *evaluation) guess(ratios []string) starlark.Bool {
	e.doubts = lists.Union(e.doubts, ratios...)
	if e.asked == len(e.guesses) {
		e.guesses = append(e.guesses, false)
	}
	e.asked++
	return starlark.Bool(e.guesses[e.asked-1])
}

func (e *evaluation) note(figure string) { e.figures = lists.Union(e.figures, figure) }

// absent notes that something is missing, and returns the value that stands for it.
func (e *evaluation) absent(what string) starlark.Value {
	e.note(what + " is missing")
	e.missing = cmp.Or(e.missing, what)
	return span{e: e, unknown: true}
}

func (e *evaluation) missingError() error { return fmt.Errorf("%s is %w", e.missing, ErrMissing) }

// name looks up a bare name.
func (e *evaluation) name(a arguments) (starlark.Value, error) {
	name, _ := starlark.AsString(a.positional[0])
	if v := e.scope.Names[name].value; v != nil {
		e.note(name + " is " + v.String())
		return v, nil
	}
	return e.read(name, name, e.scope.Metric), nil
}

// factor keeps * from repeating a list or a text, which can fill the memory in one step.
func (*evaluation) factor(a arguments) (starlark.Value, error) {
	if _, repeats := a.positional[0].(starlark.Indexable); repeats {
		return nil, fmt.Errorf("* multiplies numbers, and cannot repeat a %s", a.positional[0].Type())
	}
	return a.positional[0], nil
}

func (e *evaluation) metric(a arguments) (starlark.Value, error) {
	var name string
	if err := a.unpack(1, &name); err != nil {
		return nil, err
	}
	source := e.scope.Metric
	if a.function == "baseline" {
		source = e.scope.BaselineMetric
	}
	return e.read(fmt.Sprintf("%s(%q)", a.function, name), name, source), nil
}

// read returns a metric; as an integer if it is whole, so that sums of bytes stay exact.
func (e *evaluation) read(written, name string, source func(string) (float64, bool)) starlark.Value {
	if source == nil {
		return e.absent(written)
	}
	x, ok := source(name)
	if !ok || math.IsNaN(x) {
		return e.absent(written)
	}
	e.note(written + " is " + figure(x))
	if n, err := starlark.NumberToInt(starlark.Float(x)); err == nil && x == math.Trunc(x) {
		return n
	}
	return starlark.Float(x)
}

func (e *evaluation) ratio(a arguments) (starlark.Value, error) {
	var name string
	if err := a.unpack(1, &name); err != nil {
		return nil, err
	}
	written := fmt.Sprintf("ratio(%q)", name)
	if e.scope.Ratio == nil {
		return e.absent(written), nil
	}
	r, ok := e.scope.Ratio(name)
	if !ok || math.IsNaN(r.Ratio) {
		return e.absent(written), nil
	}
	bounded := r.Bounded && r.Low <= r.High
	switch written += " is " + figure(r.Ratio); {
	case !bounded:
		written += " (no interval)"
	case r.Low < r.High:
		written += fmt.Sprintf(" (%s to %s)", figure(r.Low), figure(r.High))
	}
	e.note(written)
	if !e.intervals {
		return starlark.Float(r.Ratio), nil
	}
	if !bounded {
		return span{e: e, unknown: true}, nil
	}
	if _, narrowed := e.region[name]; !narrowed {
		e.region[name] = bounds{r.Low, r.High}
	}
	return span{e: e, bounds: e.region[name], ratios: []string{name}}.value(), nil
}

func (e *evaluation) identical(a arguments) (starlark.Value, error) {
	if err := a.unpack(0); err != nil {
		return nil, err
	}
	if same := e.scope.Identical; same.Known {
		e.note("identical() is " + starlark.Bool(same.Value).String())
		return starlark.Bool(same.Value), nil
	}
	e.note("identical() is unknown")
	e.missing = cmp.Or(e.missing, "the outputs' identity")
	return e.guess(nil), nil
}

// figure writes a number with five significant digits, or all of its whole part.
func figure(x float64) string {
	if math.Abs(x) >= 1e4 {
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	return strconv.FormatFloat(x, 'g', 5, 64)
}
