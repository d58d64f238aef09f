package workload

import (
	"slices"

	"loadcell/internal/measure/workload/session"
)

// Outline is what is known of a request without its text. It is the same for every server.
type Outline struct {
	Class string
	// Size is its prompt's, in tokens or, from a file of prompts, in bytes. Largest is that of its session's or batch's longest.
	Size, Largest int
	OutputTokens  int
	// Rows is how many it takes of a file.
	Rows int
	// IsSampled says that its row has a temperature of its own.
	IsSampled bool
}

// Skip passes over the next request of a closed loop, at little cost.
func (g *Generator) Skip() (Outline, bool) {
	if g.playlist != nil {
		steps := g.playlist.sessions[g.next%len(g.playlist.sessions)].Steps
		item := Item{Index: g.next}
		item.OutputTokens = draw(g.workload.OutputTokens, g.randomFor(item))
		g.takeOwnOutput(&item, steps[0].Output)
		g.next++
		return Outline{Size: steps[0].Input, Largest: steps[longestStep(steps)].Input, OutputTokens: item.OutputTokens, Rows: 1}, true
	}
	item, more := g.make(true)
	o := Outline{Class: item.Class, Size: item.size(), OutputTokens: item.OutputTokens, Rows: 1 + len(item.More), IsSampled: item.Fields["temperature"] != nil}
	o.Largest = o.Size
	for _, input := range item.More {
		o.Largest = max(o.Largest, input.size())
	}
	return o, more
}

func (item *Item) size() int {
	size := item.drawnTokens + len(item.Prompt)
	for _, message := range item.Messages {
		size += len(message)
	}
	return size
}

// NextLongest is Next, but gives a session's longest request in place of its first.
func (g *Generator) NextLongest() (Item, bool) {
	if g.playlist == nil {
		return g.Next()
	}
	r := g.replayOf(g.next)
	g.next++
	return r.item(longestStep(r.Steps)), true
}

func longestStep(steps []session.Step) int {
	longest := slices.MaxFunc(steps, func(a, b session.Step) int { return a.Input - b.Input }).Input
	return slices.IndexFunc(steps, func(s session.Step) bool { return s.Input == longest })
}
