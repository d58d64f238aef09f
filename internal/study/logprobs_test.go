package study

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"loadcell/internal/record"
	"loadcell/internal/record/logprobs"
)

// passWith has the same replies in every condition, but for so many that are corrupt under load.
func passWith(spec Spec, corrupt int) (pass logprobs.Pass) {
	for i := range spec.Workload.Requests {
		for _, condition := range []logprobs.Condition{logprobs.Idle, logprobs.Repeat, logprobs.Cached, logprobs.Loaded} {
			place := logprobs.Place{Token: "a", Top: []string{"a", "b"}, Logprobs: []float32{-0.1, -4 - float32(i)/100}}
			if condition == logprobs.Loaded && i < corrupt {
				place.Token, place.Top = "b", []string{"b", "a"}
			}
			pass.Replies = append(pass.Replies, logprobs.Reply{Prompt: spec.Step + i, PromptSHA256: fmt.Sprint(spec.Step + i), Condition: condition, Places: []logprobs.Place{place}})
		}
	}
	return pass
}

func TestLogprobsPassesComeLastAndGoOnWhileTheAnswerIsOpen(t *testing.T) {
	for name, c := range map[string]struct {
		gate        string
		checkOutput bool
		// corrupt goes by the name of a pass: its variant, first prompt and load.
		corrupt map[string]int
		want    string
	}{
		"not asked":        {"identical()", false, nil, ""},
		"settled":          {"equivalent()", false, nil, "a0@5 b0@5 c0@5"},
		"plainly corrupt":  {"equivalent()", false, map[string]int{"b0@5": 2}, "a0@5 b0@5 c0@5"},
		"a second shows":   {"equivalent()", false, map[string]int{"b0@5": 1, "b96@5": 1}, "a0@5 b0@5 c0@5 a96@5 b96@5"},
		"up to the bound":  {"equivalent()", false, map[string]int{"c0@5": 1}, "a0@5 b0@5 c0@5 a96@5 c96@5 a192@5 c192@5"},
		"against itself":   {"True", true, map[string]int{"b0@5": 1, "b96@5": 1}, "a0@5 b0@5 c0@5 b96@5"},
		"not the baseline": {"equivalent()", false, map[string]int{"a0@5": 1}, "a0@5 b0@5 c0@5"},
	} {
		plan := planOf(2, record.Workload{Rate: 3}, "a", "b", "c")
		timed, done := play(plan, nil, "", "")
		for i := range done {
			done[i].InFlight = 5
		}
		plan.Gates, plan.CheckOutput = []record.Gate{{Expr: c.gate}}, c.checkOutput
		var steps []string
		// A new study at each step, as after a resumption.
		for len(steps) < 20 {
			spec, more := Of(plan, plan.Workloads[0], Limits{Most: 100}).Next(done)
			if !more {
				break
			}
			step := fmt.Sprintf("%s%d@%d", spec.Variant.Name, spec.Step, spec.Workload.Concurrency)
			baselineHadIt := slices.Contains(steps, "a"+step[1:])
			steps = append(steps, step)
			if scores := len(spec.Baseline) > 0 && spec.Baseline[0].Prompt == spec.Step; scores != baselineHadIt {
				t.Errorf("%s: %s has %d replies to score", name, step, len(spec.Baseline))
			}
			done = append(done, Outcome{Variant: spec.Variant.Name, Role: spec.Role, Round: spec.Round, Pass: passWith(spec, c.corrupt[step])})
		}
		if got := strings.Join(steps, " "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
		if again, _ := play(plan, nil, "", ""); !slices.Equal(again[:len(timed)], timed) {
			t.Errorf("%s: the timed steps are %v, not %v", name, again, timed)
		}
		if cells := Forecast(plan, Earlier{}).Cells; (c.want != "") != (cells[0].FewestLogprobsN == 336 && cells[0].MostLogprobsN == 1824 && cells[1].MostLogprobsN == 2208) {
			t.Errorf("%s: the forecast is %+v", name, cells)
		}
	}
}
