// Package verdict holds the rules of evidence. Each rule looks at what was
// measured and may raise a Doubt, and Decide turns figures and doubts into
// every verdict: of a gate, an SLO, a search's vote or a ratio.
package verdict

import (
	"fmt"
	"slices"
	"strings"

	"loadcell/internal/judge/metric"
	"loadcell/internal/kit/lists"
	"loadcell/internal/record"
)

// Effect is what a doubt does to the verdicts that rest on what it touches.
type Effect string

// The effects, mildest first.
const (
	Note Effect = "note"
	// NoGain lets a variant be no worse, but not better.
	NoGain Effect = "no_gain"
	// NoPass lets the figures fail, but not pass.
	NoPass Effect = "no_pass"
	// NoVote lets them do neither.
	NoVote Effect = "no_vote"
)

// CellName is a variant under a workload.
type CellName struct {
	Variant  string `json:"variant"`
	Workload string `json:"workload"`
}

// Doubt is a reason to trust some figures less.
type Doubt struct {
	Code   Code   `json:"code"`
	Effect Effect `json:"effect"`
	// Cells is empty for a doubt about the whole run. Trials has the directories of those it arose in.
	Cells  []CellName `json:"cells"`
	Trials []string   `json:"trials,omitempty"`
	// Groups and Metrics are what it touches. With neither, it touches every figure.
	Groups  []metric.Group `json:"groups,omitempty"`
	Metrics []string       `json:"metrics,omitempty"`
	Text    string         `json:"text"`
	Next    string         `json:"next,omitempty"`

	// instead is the value that its one metric may really have. Without it, what is touched could be anything.
	instead record.Number
	// quiet keeps it unsaid unless it changes a verdict.
	quiet bool
	// sparesRatios is for a fault of the load, which both sides of a comparison share if their trials are as long.
	sparesRatios bool
	// grave makes a run inconclusive, with a gate or without.
	grave bool
	// source is whose figures it touches in a gate.
	source source
}

type source int

const (
	ofSubject source = iota
	ofBaseline
	ofComparison
)

// Raise returns a doubt with the effect that its code has.
func Raise(code Code, format string, args ...any) Doubt {
	kind := kinds[code]
	return Doubt{Code: code, Effect: kind.effect(), grave: kind&grave != 0, Cells: []CellName{}, Text: fmt.Sprintf(format, args...)}
}

// Then adds the next step.
func (d Doubt) Then(next string) Doubt {
	d.Next = next
	return d
}

// In says which cell a doubt is about.
func (d Doubt) In(cell CellName) Doubt {
	d.Cells = []CellName{cell}
	return d
}

func (d Doubt) about(groups ...metric.Group) Doubt {
	d.Groups = groups
	return d
}

func (d Doubt) naming(metrics ...string) Doubt {
	d.Metrics = metrics
	return d
}

func (d Doubt) quietIf(quiet bool) Doubt {
	d.quiet = quiet
	return d
}

// Instead is the value that its metric may really have, if that is known.
func (d Doubt) Instead() record.Number { return d.instead }

// Touches reports whether the doubt is about a metric.
func (d Doubt) Touches(name string) bool {
	m := metric.Of(name)
	return len(d.Groups)+len(d.Metrics) == 0 || slices.Contains(d.Groups, m.Group) || slices.Contains(d.Metrics, m.FullName())
}

// String gives the text and the next step as one sentence.
func (d Doubt) String() string { return withNext(d.Text, d.Next) }

func withNext(text, next string) string {
	switch {
	case next == "":
		return text
	case strings.HasSuffix(text, "."):
		return text + " " + strings.ToUpper(next[:1]) + next[1:] + "."
	}
	return text + "; " + next
}

// Doubts are those of one trial, cell or run.
type Doubts []Doubt

// Where returns the doubts that pass a test.
func (all Doubts) Where(test func(Doubt) bool) Doubts {
	return lists.Where(all, test)
}

// Has reports whether any of the doubts has that code.
func (all Doubts) Has(code Code) bool {
	return slices.ContainsFunc(all, func(d Doubt) bool { return d.Code == code })
}

// Strings gives each doubt's sentence.
func (all Doubts) Strings() []string {
	sentences := []string{}
	for _, d := range all {
		sentences = append(sentences, d.String())
	}
	return sentences
}

// IsSpoken reports whether a doubt is worth saying even when it changes no verdict.
func (d Doubt) IsSpoken() bool { return !d.quiet }

// Invalidates reports whether a trial with this doubt is not valid.
func (d Doubt) Invalidates() bool { return kinds[d.Code]&invalid != 0 }

// BlamesClient reports whether loadcell, or its machine, could not keep up.
func (d Doubt) BlamesClient() bool { return kinds[d.Code]&client != 0 }

// TakesVote reports whether a trial with this doubt is left out.
func (d Doubt) TakesVote() bool { return d.Effect == NoVote }

// MayPass reports whether a trial was left out for a cause that another might not meet.
func (d Doubt) MayPass() bool { return d.TakesVote() && (d.BlamesClient() || !d.Invalidates()) }

// A line gives the figures of mostInFull doubts, and the cells of mostNamed more.
const mostInFull, mostNamed = 4, 20

// isLike reports whether two doubts say the same, but for their figures.
func (d Doubt) isLike(other Doubt) bool {
	return d.Code == other.Code && d.Next == other.Next && (d.Text == other.Text || !slices.Contains(inOwnWords, d.Code))
}

// inOwnWords are the codes whose texts may be about anything.
var inOwnWords = []Code{Remark, NotMeasured, NotBracketed, NoSwitching}

// Merged makes one doubt of those that differ only in their cells.
func (all Doubts) Merged() Doubts {
	merged := Doubts{}
	type sameness struct {
		code   Code
		text   string
		effect Effect
	}
	places := map[sameness]int{}
	for _, d := range all {
		if d.source == ofBaseline {
			d.Effect = NoPass // as the baseline's own cell has it
		}
		i, seen := places[sameness{d.Code, d.String(), d.Effect}]
		if !seen {
			places[sameness{d.Code, d.String(), d.Effect}] = len(merged)
			merged = append(merged, d)
			continue
		}
		merged[i].Cells = lists.Union(merged[i].Cells, d.Cells...)
		merged[i].Trials = lists.Union(merged[i].Trials, d.Trials...)
		merged[i].grave = merged[i].grave || d.grave
	}
	return merged
}

// Lines folds the doubts of each kind into one line. The function names a cell, or gives "" for the only one.
func (all Doubts) Lines(name func(CellName) string) []string {
	var kinds []Doubts
	for _, d := range all {
		i := slices.IndexFunc(kinds, func(kind Doubts) bool { return kind[0].isLike(d) })
		if i < 0 {
			i, kinds = len(kinds), append(kinds, nil)
		}
		if !slices.ContainsFunc(kinds[i], func(seen Doubt) bool { return seen.Text == d.Text && slices.Equal(seen.Cells, d.Cells) }) {
			kinds[i] = append(kinds[i], d)
		}
	}
	lines := []string{}
	for _, kind := range kinds {
		lines = append(lines, kind.line(name))
	}
	return lines
}

func (all Doubts) line(name func(CellName) string) string {
	var parts []string
	var rest []CellName
	for i, d := range all {
		if i < mostInFull {
			parts = append(parts, strings.TrimPrefix(listCells(d.Cells, name)+": "+d.Text, ": "))
		} else {
			rest = lists.Union(rest, d.Cells...)
		}
	}
	if more := len(all) - mostInFull; more > 0 {
		parts = append(parts, strings.TrimSuffix(fmt.Sprintf("and %d more like these, in %s", more, listCells(rest, name)), ", in "))
	}
	for i := range parts[:len(parts)-1] {
		parts[i] = strings.TrimSuffix(parts[i], ".")
	}
	return withNext(strings.Join(parts, "; "), all[0].Next)
}

func listCells(cells []CellName, name func(CellName) string) string {
	names := lists.Mapped(cells[:min(len(cells), mostNamed)], name)
	if more := len(cells) - mostNamed; more > 0 {
		names = append(names, fmt.Sprintf("and %d more cells", more))
	}
	return strings.Join(names, ", ")
}
