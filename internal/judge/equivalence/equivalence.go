// Package equivalence judges by logprobs whether a server's output is still right:
// against a baseline's, and against its own under load and from its cache.
package equivalence

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"loadcell/internal/judge/verdict/formula"
	"loadcell/internal/record"
	"loadcell/internal/record/logprobs"
)

// Verdict is the answer of a check.
type Verdict string

// The verdicts.
const (
	Equivalent   Verdict = "equivalent"
	Different    Verdict = "different"
	Inconclusive Verdict = "inconclusive"
)

// Holds is missing for an inconclusive verdict.
func (v Verdict) Holds() record.Maybe[bool] {
	return record.Maybe[bool]{Value: v == Equivalent, Known: v != Inconclusive}
}

// Limits returns the limits on KL that a plan's gates ask about, the strictest first.
func Limits(plan *record.Plan) (limits []float64) {
	for _, g := range plan.Gates {
		limits = slices.Concat(limits, formula.Uses(g.Expr).KLs, formula.Uses(g.When).KLs)
	}
	for _, f := range plan.Derive {
		limits = append(limits, formula.Uses(f.Expr).KLs...)
	}
	slices.Sort(limits)
	return slices.Compact(limits)
}

// IsAsked reports whether a workload of a plan gets the logprobs pass.
func IsAsked(plan *record.Plan, w record.Workload) bool {
	return w.Kind == record.KindRequests && (plan.CheckOutput || len(Limits(plan)) > 0)
}

// Self is one server against itself.
type Self struct {
	Verdict Verdict `json:"verdict"`
	Note    string  `json:"note"`
	// UnderLoad is against idle replies, with InFlight requests at once. Cached is against cold ones.
	InFlight  int    `json:"in_flight"`
	UnderLoad *Check `json:"under_load"`
	Cached    *Check `json:"cached"`

	// Open says that more prompts may settle it.
	Open bool `json:"-"`
}

// Result is a variant against the baseline. Its figures are of the two when idle, and its verdict covers Self too.
type Result struct {
	Check
	// Idle is the verdict of those figures alone.
	Idle Verdict `json:"idle_verdict"`
	Self *Self   `json:"self"`

	// IdleNote is the reason for Idle, and Open says that more prompts may settle the verdict.
	IdleNote string `json:"-"`
	Open     bool   `json:"-"`
}

// OfSelf checks a variant's passes against each other.
func OfSelf(name string, passes []logprobs.Pass, limit float64) *Self {
	return sideOf(name, passes).self(limit)
}

func (s *side) self(limit float64) *Self {
	repeats, cached := s.against(logprobs.Repeat, s.lacking()), s.against(logprobs.Cached, s.lacking())
	sent := len(cached.pairs)
	cached.pairs = slices.DeleteFunc(cached.pairs, func(p pair) bool { return wasCached(p.reference, p.other) })
	if len(cached.pairs) == 0 && sent > 0 {
		cached.whyLost = "the server had every prompt in its cache already; restart it, or use another --seed or --data-nonce"
	}
	self := &Self{InFlight: s.inFlight, UnderLoad: check(s.against(logprobs.Loaded, s.lacking()), repeats, limit), Cached: check(cached, repeats, limit)}
	self.Verdict, self.Note, self.Open = together(s.fault,
		finding{self.LoadWords(), self.UnderLoad.Verdict, self.UnderLoad.Note, self.UnderLoad.open},
		finding{CachedWords, self.Cached.Verdict, self.Cached.Note, self.Cached.open})
	if self.Verdict == Equivalent {
		self.Note = "as when idle, both " + self.LoadWords() + " and " + CachedWords
	}
	return self
}

// CachedWords names the condition of Cached.
const CachedWords = "on a cache hit"

// LoadWords names the condition of UnderLoad.
func (s *Self) LoadWords() string { return fmt.Sprintf("under load (%d in flight)", s.InFlight) }

// Of checks a variant's passes against the baseline's, and against each other.
func Of(baselineName, name string, baselinePasses, passes []logprobs.Pass, limit float64) *Result {
	baseline, variant := sideOf(baselineName, baselinePasses), sideOf(name, passes)
	lacks := cmp.Or(variant.lacking(), baseline.lacking())
	idle := baseline.match(variant.replies[logprobs.Idle], lacks)
	r := &Result{Check: Check{Limit: limit, Worst: []Place{}}, Self: variant.self(limit)}
	if tokenizersDiffer(idle.pairs) && idle.pairs[0].reference.By == "" {
		r.decide(Inconclusive, "the two have different tokenizers, so they are not compared")
	} else {
		idle.goOn(variant.replies[logprobs.Scored])
		idle.compareEnds(variant.replies[logprobs.Resumed])
		r.Check = *check(idle, baseline.against(logprobs.Repeat, lacks), limit)
	}
	if doubt := timedDoubt(baseline.scope.Timed, variant.scope.Timed); doubt != "" && r.Verdict == Equivalent {
		if own := baseline.self(limit); areExact(&r.Check, r.Self.UnderLoad, r.Self.Cached, own.UnderLoad, own.Cached) {
			r.decide(Inconclusive, "in the timed trials %s", doubt)
		}
	}
	r.Idle, r.IdleNote = r.Verdict, r.Note
	r.Verdict, r.Note, r.Open = together(cmp.Or(variant.fault, baseline.fault),
		finding{"against " + baselineName, r.Idle, r.IdleNote, r.open},
		finding{"against itself", r.Self.Verdict, r.Self.Note, r.Self.Open})
	return r
}

// finding is the verdict of one part of a question.
type finding struct {
	where   string
	verdict Verdict
	note    string
	open    bool
}

// together is the worst of some findings, with the notes of those that have it. With a fault, nothing passes.
func together(fault string, findings ...finding) (worst Verdict, note string, open bool) {
	for _, worst = range []Verdict{Different, Inconclusive, Equivalent} {
		if worst != Different && fault != "" {
			return Inconclusive, fault, false
		}
		var notes []string
		for _, f := range findings {
			if f.verdict == worst {
				notes = append(notes, f.where+", "+f.note)
				open = open || f.open
			}
		}
		if note = strings.Join(notes, "; "); note != "" {
			break
		}
	}
	return worst, note, open
}

// shownTokens of a reply are quoted on each side of a place.
const shownTokens = 8

// spell gives as much of that stretch as the reply has.
func spell(r *logprobs.Reply, from, to int) string {
	to = max(min(to, len(r.Places)), 0)
	return logprobs.Spell(r.Places[min(max(from, 0), to):to])
}

// Figure writes a KL with two digits, and no more than six decimals.
func Figure(kl float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(kl, 'g', 2, 64), 64)
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(rounded, 'f', 6, 64), "0"), ".")
}
