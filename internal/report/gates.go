package report

import (
	"fmt"
	"strings"

	"loadcell/internal/analysis"
)

const judgedLaterNote = "judged later, by other rules than the run was started with"

func describeGate(gate analysis.Gate) string {
	if gate.Expr == "" || gate.Expr == gate.Name {
		return "gate " + gate.Name + ": " + gate.Detail
	}
	return fmt.Sprintf("gate %s, %s: %s", gate.Name, gate.Expr, gate.Detail)
}

// describeNotBinding tells how a gate would have gone where it does not bind.
func describeNotBinding(gate analysis.Gate) string {
	var outcomes []string
	for _, verdict := range []analysis.Verdict{analysis.Pass, analysis.Fail, analysis.Inconclusive} {
		var names []string
		for _, c := range gate.Cells {
			if !c.Binding && c.Verdict == verdict {
				names = append(names, gateCellName(c))
			}
		}
		if len(names) > 0 {
			words := map[analysis.Verdict]string{analysis.Pass: "it holds", analysis.Fail: "it does not hold", analysis.Inconclusive: "it cannot be told"}
			outcomes = append(outcomes, "on "+strings.Join(names, ", ")+", where "+words[verdict])
		}
	}
	if len(outcomes) == 0 {
		return ""
	}
	return "not binding " + strings.Join(outcomes, "; nor ")
}

func gateCellName(c analysis.GateCell) string {
	if c.Trial != "" {
		return c.Trial
	}
	return c.Variant + " under " + c.Workload
}
