package verdict

import (
	"fmt"
	"slices"
	"strings"

	"loadcell/internal/judge/compare/paired"
	"loadcell/internal/judge/verdict/formula"
	"loadcell/internal/kit/lists"
	"loadcell/internal/record"
)

// Only a sound variant wins.

// Standing is what speaks against a cell in a ranking, in phrases such as "missed the SLO".
type Standing struct {
	// Faults keep it out of the ranking. Reservations leave it its rank, but it is no winner.
	Faults       []string `json:"not_ranked_because"`
	Reservations []string `json:"reservations"`
}

// Words returns a code as it reads in a sentence.
func (c Code) Words() string { return strings.ReplaceAll(string(c), "_", " ") }

// Withhold adds the reservation that a doubt forbids a claim of gain.
func (st *Standing) Withhold(code Code) {
	st.Reservations = lists.Union(st.Reservations, withheld+code.Words()+")")
}

// Withheld returns the reservations that Withhold added.
func (st *Standing) Withheld() []string {
	return slices.DeleteFunc(slices.Clone(st.Reservations), func(r string) bool { return !strings.HasPrefix(r, withheld) })
}

// OtherOutput begins what is said of a cell whose output is not the baseline's.
const OtherOutput, withheld = "gave other output than ", "can claim no gain ("

// Standing holds a cell that has a metric to its gates, its SLO and its doubts.
func (s *Subject) Standing(name string, gates []Gate) Standing {
	st := Standing{Faults: []string{}, Reservations: []string{}}
	for _, gate := range gates {
		switch i := slices.IndexFunc(gate.Cells, func(c GateCell) bool { return c.CellName == s.Name && c.Binding }); {
		case i < 0:
		case gate.Cells[i].Verdict == Fail:
			st.Faults = append(st.Faults, "failed the gate "+gate.Name)
		case gate.Cells[i].Verdict == Inconclusive:
			st.Reservations = append(st.Reservations, "is inconclusive at the gate "+gate.Name)
		}
	}
	if s.MissedSLO() {
		st.Faults = append(st.Faults, "missed the SLO")
	}
	failed := fmt.Sprintf("failed %d of %d requests", s.Requests.Failed(), s.Requests.Sent)
	if s.Doubts.Has(Failures) {
		st.Faults = append(st.Faults, failed)
	} else if s.Requests.Failed() > 0 {
		st.Reservations = append(st.Reservations, failed)
	}
	alone := &Subject{Cell: s.Cell}
	_, because := Decide(alone.ratioClaim(name, paired.Result{Verdict: paired.Better}), alone.doubtsAbout([]string{name}))
	for _, d := range because.Where(func(d Doubt) bool { return d.Code != Failures }) {
		st.Faults = lists.Union(st.Faults, "has doubtful figures ("+d.Code.Words()+")")
	}
	if slices.ContainsFunc(s.standing(), func(d Doubt) bool { return d.Code == Backlog && d.Effect != Note }) {
		st.Reservations = append(st.Reservations, "does not keep up with the rate")
	}
	if s.Comparison == nil {
		return st
	}
	_, because = Decide(s.ratioClaim(name, paired.Result{Verdict: paired.Better}), s.Comparison.Doubts)
	for _, d := range because {
		st.Withhold(d.Code)
	}
	// Two models reply differently and may both be right. Two builds of a program may not.
	if s.Comparison.Identical == record.Some(false) && !s.Comparison.Equivalent[formula.DefaultKL].Holds.Value {
		other := OtherOutput + s.Baseline.Name.Variant
		if s.Workload.Kind == record.KindCommand {
			st.Faults = append(st.Faults, other)
		} else {
			st.Reservations = append(st.Reservations, other)
		}
	}
	return st
}
