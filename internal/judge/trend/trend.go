// Package trend judges a history of runs: its series, what changed in them and when, and whether the newest run may pass.
package trend

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"loadcell/internal/judge/trend/history"
	"loadcell/internal/judge/verdict"
	"loadcell/internal/kit/lists"
	"loadcell/internal/kit/quantity"
	"loadcell/internal/record"
	"loadcell/internal/record/labels"
)

// Options say what is followed, and how it is judged.
type Options struct {
	// Metrics replace the usual ones. Those of the Gates are added.
	Metrics []string
	// Since is where the history starts, if not at its first run.
	Since string
	// SameWithin is the least change that counts.
	SameWithin quantity.Share
	// Gates are conditions on the newest run, or NoWorse.
	Gates []string
	// Now is what the runs' dates are held against.
	Now time.Time
	// Loads and CheckSameLoad are those of package plan.
	Loads         func(*record.Plan) map[string]record.Load
	CheckSameLoad func(runs [2]*record.Dir, workload string) ([]string, error)
}

// Trend is what `trend --json` prints.
type Trend struct {
	// Verdict is null without a gate.
	Verdict    record.Maybe[verdict.Verdict] `json:"verdict"`
	Gates      []verdict.Gate                `json:"gates"`
	Changes    []*Change                     `json:"changes"`
	Series     []*Series                     `json:"series"`
	Skipped    []history.Skipped             `json:"skipped"`
	Warnings   []string                      `json:"warnings"`
	Simulated  bool                          `json:"simulated"`
	RunsN      int                           `json:"runs_n"`
	Newest     Run                           `json:"newest"`
	SameWithin float64                       `json:"same_within"`
}

// Run names a run.
type Run struct {
	Path    string     `json:"run"`
	Created time.Time  `json:"created"`
	Labels  labels.Set `json:"labels"`
}

func nameOf(r *history.Run) Run { return Run{r.Path, r.Created, r.Labels} }

// Read finds the series of the runs under some paths and their changes, and judges the gates.
func Read(paths []string, o Options) (*Trend, error) {
	h, err := history.Read(paths, o.named())
	if err != nil {
		return nil, err
	}
	if h.FindAhead(o.Now); len(o.Gates) > 0 {
		h.SkipAhead()
	}
	if o.Since != "" {
		if err := h.Since(o.Since); err != nil {
			return nil, fmt.Errorf("--since %s: %w", o.Since, err)
		}
	}
	newest := h.Runs[len(h.Runs)-1]
	if len(o.Gates) > 0 {
		if err := newest.Reread(o.named()); err != nil {
			return nil, err
		}
	}
	t := &Trend{
		Gates: []verdict.Gate{}, Changes: []*Change{}, Series: seriesOf(h.Runs, o), Skipped: append([]history.Skipped{}, h.Skipped...), Warnings: []string{},
		RunsN: len(h.Runs), Newest: nameOf(newest), SameWithin: float64(o.SameWithin),
		Simulated: slices.ContainsFunc(h.Runs, func(r *history.Run) bool { return r.Simulated }),
	}
	for _, r := range h.Ahead {
		t.warn("%s is dated in the future, so its place among the runs is unknown", r.Path)
	}
	for _, name := range o.Metrics {
		if !slices.ContainsFunc(t.Series, func(s *Series) bool { return s.has(name) }) {
			return nil, fmt.Errorf("--metric %s: no run has such a figure%s", name, suggestion(name))
		}
	}
	for i, s := range t.Series {
		s.follow(o)
		for _, m := range s.Metrics {
			t.Changes = append(t.Changes, m.changes(i, o)...)
		}
		if from := s.newest().Run.Run.Experiment.ImportedFrom; from != "" {
			t.warn("the runs imported from %s do not record their whole load, so a change may be one of the load", from)
		}
	}
	slices.SortStableFunc(t.Changes, func(a, b *Change) int {
		return cmp.Or(a.Created.Compare(b.Created), a.Series-b.Series, a.Place-b.Place)
	})
	return t, t.judge(h, o)
}

func (t *Trend) warn(format string, args ...any) {
	t.Warnings = lists.Union(t.Warnings, fmt.Sprintf(format, args...))
}
