package session

import (
	"net/http"
	"slices"

	"loadcell/internal/judge/verdict/outgrown"
	"loadcell/internal/kit/lists"
	"loadcell/internal/record"
	"loadcell/internal/record/failure"
)

// Replays follows which of a trial's conversations outgrew the server's context. The zero value is ready to use.
type Replays struct {
	context outgrown.Context
	// lost has every conversation, with the prompt tokens that it did not get to.
	lost     map[int]int
	recorded bool
}

// Add takes in any request of a trial.
func (all *Replays) Add(r *record.Request) {
	if !r.Conversation.Known {
		return
	}
	if all.lost == nil {
		all.lost = map[int]int{}
	}
	c, lost := &all.context, 0
	all.recorded = all.recorded || r.Session != ""
	switch {
	case r.Success:
		prompt := r.InputTokens.Or(r.RequestedInputTokens.Value)
		c.Served += float64(prompt)
		c.Longest = max(c.Longest, prompt+r.ActualOutputTokens.Value)
	case failure.CannotFit(r.ErrorKind.Value, r.Status.Value, r.Error.Value),
		r.Session == "" && r.Status.Value == http.StatusRequestEntityTooLarge: // a recorded session goes on after that
		lost = max(r.TokensAhead, r.RequestedInputTokens.Value, 1)
		length := 0
		if r.RequestedInputTokens.Known {
			length = r.RequestedInputTokens.Value + r.RequestedOutputTokens.Value
		}
		c.ShortestRefused = record.Lesser(c.ShortestRefused, record.Some(float64(length)))
		if r.Session != "" {
			c.Sessions = lists.Union(c.Sessions, r.Session)
		}
	}
	// Sub-agents may be refused side by side, and have the same requests ahead.
	all.lost[r.Conversation.Value] = max(all.lost[r.Conversation.Value], lost)
}

// Context is what the rules of evidence go by.
func (all *Replays) Context() outgrown.Context {
	c := all.context
	c.N = len(all.lost)
	c.Sessions = slices.Sorted(slices.Values(c.Sessions))
	for _, lost := range all.lost {
		if lost > 0 {
			c.Outgrown++
			c.Lost += float64(lost)
		}
	}
	return c
}

// Count returns how many recorded sessions there were and how many outgrew the context, which are missing without any.
func (all *Replays) Count() (sessions, ended record.Count) {
	if !all.recorded {
		return sessions, ended
	}
	return record.Some(len(all.lost)), record.Some(all.Context().Outgrown)
}
