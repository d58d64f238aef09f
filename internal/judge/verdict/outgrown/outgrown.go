// Package outgrown weighs the work that conversations lose when they outgrow a server's context.
package outgrown

import (
	"fmt"
	"strings"

	"loadcell/internal/kit/lists"
	"loadcell/internal/record"
)

const mostNamed = 5

// Context is how conversations fitted the server's context, measured or not: after one
// that outgrew it in the warm-up, the window has a new one in the place of a deep one.
type Context struct {
	// Of N conversations, Outgrown ended for want of context. Sessions names those that were recorded.
	N, Outgrown int
	Sessions    []string
	// Served and Lost are the prompt tokens that were answered, and that were refused or never sent.
	Served, Lost float64
	// Longest and ShortestRefused are requests with their replies. A length that is not known counts as 0.
	Longest         int
	ShortestRefused record.Number
}

// Add takes in other conversations.
func (c *Context) Add(other Context) {
	*c = Context{
		c.N + other.N, c.Outgrown + other.Outgrown, lists.Union(c.Sessions, other.Sessions...), c.Served + other.Served, c.Lost + other.Lost,
		max(c.Longest, other.Longest), record.Lesser(c.ShortestRefused, other.ShortestRefused),
	}
}

// LostShare is the share of the prompt tokens that the load lacks.
func (c Context) LostShare() float64 { return c.Lost / max(c.Served+c.Lost, 1) }

// LacksWorkOf is false if the other side was served nothing as long as this was refused: this one may only have got further.
func (c Context) LacksWorkOf(other Context, tolerance float64) bool {
	return 1-c.LostShare() < (1-tolerance)*(1-other.LostShare()) && c.ShortestRefused.Value <= float64(other.Longest)
}

// Describe says what was lost, and the next step.
func (c Context) Describe() (text, next string) {
	what, next := "conversations", "or lower --turns or the lengths"
	if len(c.Sessions) > 0 {
		what, next = "sessions", "or leave out such sessions as "+strings.Join(c.Sessions[:min(len(c.Sessions), mostNamed)], ", ")
	}
	return fmt.Sprintf("%d of %d %s outgrew the server's context and ended there, so the load lacks %.1f%% of its prompt tokens", c.Outgrown, c.N, what, c.LostShare()*100),
		"start the server with a longer context, " + next
}
