package planfile

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"loadcell/internal/judge/compare"
	"loadcell/internal/kit/lists"
	"loadcell/internal/kit/setting"
	"loadcell/internal/record"
)

var (
	formulaName     = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.-]*$`)
	expressionShape = schema{Type: scalarShape.Type, Pattern: `\S`}
	// conditionKeys are the names that a gate's condition may go by.
	conditionKeys = []string{"expr", "check", "that"}
)

// readJudgements settles the baseline, and reads derive and gates.
func (d *planDraft) readJudgements(root *value, file scope) error {
	names := make([]string, len(d.Plan.Variants))
	for i, v := range d.Plan.Variants {
		names[i] = v.Name
	}
	baseline, hasBaseline := root.find("baseline")
	switch reference, hasReference := root.find("reference"); {
	case hasReference && hasBaseline:
		return problemAt(reference.line, "give baseline or reference, not both")
	case hasReference:
		if err := readReference(&d.Plan, reference.value, file); err != nil {
			return within(reference.line, "reference", err)
		}
	case len(names) == 0 || d.Plan.Tune != nil: // an import finds its variants, and tune its baseline
	case !hasBaseline:
		d.Plan.Baseline = names[0]
	case !slices.Contains(names, d.Plan.Baseline):
		return problemAt(baseline.line, "baseline: no variant is called %q; %s", d.Plan.Baseline, advice(d.Plan.Baseline, names))
	}
	if f, given := root.find("derive"); given {
		if err := readDerive(&d.Plan, f.value); err != nil {
			return within(f.line, "derive", err)
		}
	}
	if f, given := root.find("gates"); given {
		return within(f.line, "gates", readGates(&d.Plan, f.value))
	}
	return nil
}

func readExpression(plan *record.Plan, v *value) (string, error) {
	expr := strings.TrimSpace(v.Value)
	if !v.isScalar() {
		return "", v.want("an expression")
	}
	if expr == "" {
		return "", problemAt(v.Line, "the expression is empty")
	}
	if err := compare.CheckExpression(plan, expr); err != nil {
		return "", problemAt(v.Line, "%v", err)
	}
	return expr, nil
}

func readDerive(plan *record.Plan, v *value) error {
	return v.eachField("a mapping from each new metric's name to its expression", func(f field) (err error) {
		if !formulaName.MatchString(f.name) {
			return problemAt(f.line, "%q cannot name a metric; use letters, digits and _, starting with a letter", f.name)
		}
		derived := record.Formula{Name: f.name}
		if f.kind != mapping {
			derived.Expr, err = readExpression(plan, f.value)
		} else if err = formulaKeys(plan, &derived).apply(f.value, scope{room: new(maxExpanded)}); err == nil && derived.Expr == "" {
			err = problemAt(f.line, "it needs expr, its expression")
		}
		plan.Derive = append(plan.Derive, derived)
		return within(f.line, f.name, err)
	})
}

func formulaKeys(plan *record.Plan, derived *record.Formula) table {
	return append(table{{"expr", "the Starlark expression", expressionShape, func(v *value, _ scope) (err error) {
		derived.Expr, err = readExpression(plan, v)
		return err
	}}}, keysOf(setting.Bind(derived, "")...)...)
}

func readGates(plan *record.Plan, v *value) error {
	return v.eachField("a mapping from each gate's name to its condition", func(f field) error {
		gate := record.Gate{Name: f.name}
		err := checkName(f.line, f.name)
		switch {
		case err != nil:
		case f.kind != mapping:
			gate.Expr, err = readExpression(plan, f.value)
		default:
			if err = gateKeys(plan, &gate).apply(f.value, scope{}); err == nil && gate.Expr == "" {
				err = problemAt(f.line, "give its condition as expr")
			}
		}
		plan.Gates = append(plan.Gates, gate)
		return within(f.line, strconv.Quote(f.name), err)
	})
}

func gateKeys(plan *record.Plan, gate *record.Gate) (keys table) {
	expression := func(name, usage string, expr *string) key {
		return key{name, usage, expressionShape, func(v *value, _ scope) (err error) {
			if *expr != "" {
				return problemAt(v.Line, "give only one of %s", strings.Join(conditionKeys, ", "))
			}
			*expr, err = readExpression(plan, v)
			return err
		}}
	}
	for _, name := range conditionKeys {
		keys = append(keys, expression(name, "the condition that must hold", &gate.Expr))
	}
	return append(keys, expression("when", "the gate binds only where this holds", &gate.When))
}

const referenceUsage = "in place of baseline: the trial that all others are judged against singly, as one name with {workload} in it, or a name for each workload"

// readReference gives every workload the name of its reference.
func readReference(plan *record.Plan, v *value, s scope) error {
	workloads := lists.Mapped(plan.Workloads, func(w record.Workload) string { return w.Name })
	for _, f := range v.fields {
		if !slices.Contains(workloads, f.name) {
			return problemAt(f.line, "no workload is called %q; %s", f.name, advice(f.name, workloads))
		}
	}
	for i := range plan.Workloads {
		w := &plan.Workloads[i]
		named := v
		// A workload's name is no key, so it is matched as it is written, dashes and all.
		if at := slices.IndexFunc(v.fields, func(f field) bool { return f.name == w.Name }); at >= 0 {
			named = v.fields[at].value
		}
		if !named.isScalar() || w.Kind != record.KindCommand {
			return fmt.Errorf("every workload must be a command and have the name of a trial, and %q is not so", w.Name)
		}
		s.values = map[string]string{"workload": w.Name}
		var err error
		if w.Reference, err = s.text(named); err != nil {
			return err
		}
		if trials := trialNames(plan, w.Name); plan.Import == nil && !slices.Contains(trials, w.Reference) {
			return problemAt(named.Line, "no trial will be called %q; they are named variant-workload-round, as in %s", w.Reference, trials[0])
		}
	}
	return nil
}

// trialNames lists the trials that a workload will have, in its first thousand rounds.
func trialNames(plan *record.Plan, workload string) (names []string) {
	for _, variant := range plan.Variants {
		for round := range min(plan.Rounds, 1000) {
			names = append(names, record.TrialName(variant.Name, workload, round))
		}
	}
	return names
}
