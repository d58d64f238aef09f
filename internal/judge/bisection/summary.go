package bisection

import (
	"fmt"
	"slices"

	"loadcell/internal/judge/summary"
	"loadcell/internal/record"
	"loadcell/internal/record/commits"
)

// Summary is a bisection's summary.json. Trials and gates are in those of its steps.
type Summary struct {
	Bisection Finding `json:"bisection"`
	*summary.Summary
}

// Finding is what a bisection has shown.
type Finding struct {
	// FirstBad is missing unless a commit has failed against its parents, in rounds that played no part in choosing it.
	FirstBad record.Maybe[string] `json:"first_bad"`
	Outcome  Outcome              `json:"outcome"`
	// Range has the commits that may hold the fault, oldest first.
	Range []string `json:"range"`
	Good  string   `json:"good"`
	Bad   string   `json:"bad"`
	// Gates are those that the bad commit fails, or else Hangs or NeverReady.
	Gates   []string `json:"gates"`
	Skipped []string `json:"skipped"`
	Steps   []Step   `json:"steps"`
}

// Finding returns what the steps so far have shown.
func (l *Log) Finding() Finding {
	s := l.stand()
	f := Finding{
		Outcome: s.outcome, Good: s.good, Bad: l.History.Bad().Hash,
		Gates: append([]string{}, l.Sought()...), Skipped: []string{}, Steps: append([]Step{}, l.Steps...),
	}
	for _, c := range slices.Backward(s.left) {
		f.Range = append(f.Range, c.Hash)
	}
	for _, step := range l.Steps {
		if step.Purpose == Search && step.Result == Skipped {
			f.Skipped = append(f.Skipped, step.Commit)
		}
	}
	if f.Outcome == Confirmed {
		f.FirstBad = record.Some(s.bad)
	}
	return f
}

// Summarize judges a bisection of a plan.
func (l *Log) Summarize(plan record.Plan) *Summary {
	f := l.Finding()
	plan.Notes = slices.Concat(plan.Notes, l.reservations(f))
	s := &Summary{f, summary.WithoutTrials(&plan)}
	s.Simulated = slices.ContainsFunc(l.Steps, func(step Step) bool { return step.Simulated })
	if l.Error != "" {
		s.CouldNotMeasure(l.Error)
	}
	return s
}

// reservations are the signs that the commit which was found is not the whole story.
func (l *Log) reservations(f Finding) (notes []string) {
	if !f.FirstBad.Known {
		return nil
	}
	culprit := f.FirstBad.Value
	s := l.stand()
	if unsettled := l.History.Between(culprit, s.marked(Good)...); len(unsettled) > 1 {
		notes = append(notes, fmt.Sprintf("no commit from %s to the parent of %s could be shown to pass, so they may hold a smaller change; for that, give more rounds or longer trials",
			commits.Short(unsettled[len(unsettled)-1].Hash), commits.Short(culprit)))
	}
	whole, own := l.ends().Ratio, l.latest(Search, culprit, f.Good).Ratio
	if whole != nil && own != nil && whole.Metric == own.Metric && whole.Workload == own.Workload && whole.Low.Known && own.Low.Known {
		if (own.Ratio.Value > 1 && whole.Low.Value > own.High.Value) || (own.Ratio.Value < 1 && whole.High.Value < own.Low.Value) {
			notes = append(notes, fmt.Sprintf("the ratio of %s to the good commit is %.3g at %s and %.3g at the bad one, so a later commit may add to it; bisect again with --good %[3]s",
				own.Metric, own.Ratio.Value, commits.Short(culprit), whole.Ratio.Value))
		}
	}
	return notes
}
