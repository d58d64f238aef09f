package study

import (
	"fmt"
	"slices"

	"loadcell/internal/kit/lists"
	"loadcell/internal/record"
)

// speeds are the seconds a token of a fast server, a usual one and a slow one.
var speeds = [...]float64{0.002, 0.01, 0.05}

// tolerance is how far an expected time may be from the true one.
const tolerance = 0.25

// Tally adds up a run's time under one guess at what is not known.
type Tally struct {
	Seconds float64

	tpotS  float64
	isLong bool
	// isOpen says that Seconds lacks some trials.
	isOpen          bool
	untimedStarts   float64
	dependsOn, plus []string
}

// Between returns one end of what cannot be known, and notes what that is.
func (t *Tally) Between(least, most float64, what string) float64 {
	if most > least {
		t.dependsOn = lists.Union(t.dependsOn, what)
	}
	if t.isLong {
		return max(least, most)
	}
	return least
}

// unknown stands for a time that has no bound.
func (t *Tally) unknown(what string) float64 {
	t.isOpen, t.dependsOn = true, lists.Union(t.dependsOn, what)
	return 0
}

// Within counts what a budget ends. One that is reached is seldom used to the last second.
func (t *Tally) Within(budgetS float64, count func()) {
	const usualShare = 0.85
	before := *t
	count()
	tookS := t.Seconds - before.Seconds
	if tookS >= budgetS { // it has its starts too
		t.untimedStarts = before.untimedStarts
	}
	switch {
	case !t.isLong:
		tookS = min(tookS, usualShare*budgetS)
	case t.isOpen && !before.isOpen:
		tookS = budgetS
	}
	t.Seconds, t.isOpen = before.Seconds+min(tookS, budgetS), before.isOpen
}

// Hooks notes the commands around something, whose time cannot be told.
func (t *Tally) Hooks(hooks record.Hooks) {
	if len(hooks.Setup)+len(hooks.Teardown) > 0 {
		t.plus = lists.Union(t.plus, "the setups and teardowns")
	}
}

// OutlookOf counts a run at each speed, as short as it may be and as long.
func OutlookOf(count func(*Tally)) (o record.Outlook) {
	var short, long [len(speeds)]Tally
	for i, tpotS := range speeds {
		short[i], long[i] = Tally{tpotS: tpotS}, Tally{tpotS: tpotS, isLong: true}
		count(&short[i])
		count(&long[i])
		o.BySpeed = append(o.BySpeed, record.SpanAtSpeed{TPOTS: tpotS, Span: record.Span{LeastS: short[i].Seconds, MostS: record.NumberIf(!long[i].isOpen, long[i].Seconds)}})
	}
	fastest, slowest := o.BySpeed[0], o.BySpeed[len(speeds)-1]
	o.Span = record.Span{LeastS: fastest.LeastS, MostS: slowest.MostS}
	if low, high := (1-tolerance)*o.MostS.Value, (1+tolerance)*o.LeastS; o.MostS.Known && low <= high {
		o.ExpectedS = record.Some(min(max((short[1].Seconds+long[1].Seconds)/2, low), high))
	}
	if max(slowest.LeastS-fastest.LeastS, slowest.MostS.Value-fastest.MostS.Value) <= o.LeastS/20 {
		o.BySpeed = nil
	}
	o.DependsOn, o.Plus = long[1].dependsOn, long[1].plus
	if n := short[0].untimedStarts; n > 0 {
		starts := fmt.Sprintf("%.0f starts of a server", n)
		if n == 1 {
			starts = "the server's start"
		} else if long[0].untimedStarts > n {
			starts = fmt.Sprintf("%.0f to %.0f starts of a server", n, long[0].untimedStarts)
		}
		o.Plus = slices.Insert(o.Plus, 0, starts)
	}
	return o
}
