package verdict

import (
	"loadcell/internal/record"
)

// requestsWereFit blames a request that no load could have served on its row or turn. Such
// failures count like any other, but a search's trial that they sank says nothing of its rate.
func requestsWereFit(t *Trial, terms Terms) (doubts Doubts) {
	unfitN := 0
	for _, u := range t.Unfit {
		unfitN += u.N
	}
	missed := t.Record.Status == record.StoppedEarly || !t.meetsSLO(terms)
	if !t.Record.Role.IsSearch() { // the few lone requests end a search only if most of them miss
		missed = 2*t.Passed < t.Sent
	}
	code := UnfitRequests
	if terms.Workload.Search != nil && missed && 2*unfitN > t.Sent-t.Passed {
		code = UnfitLoad
	}
	for _, u := range t.Unfit {
		d := Raise(code, "%d of %d requests would fail at any load: %s", u.N, t.Sent, u.Describe(terms.Workload)).Then(u.Next(terms.Workload))
		doubts = append(doubts, d.quietIf(code == UnfitRequests && terms.Workload.HasSessions())) // those are counted as Outgrown
	}
	return doubts
}

// forcedRepliesHeld points to a cause that the probe can miss: some parsers fail on what follows the end of the model's turn.
func forcedRepliesHeld(t *Trial, _ Terms) Doubts {
	return when(t.Record.Server.Dialect.IgnoreEOS && exceeds(t.BrokeMidway, t.Sent, tolerable),
		Raise(ForcedLengths, "the server failed %d of %d replies midway, as some do when a reply is forced past the model's own end", t.BrokeMidway, t.Sent).
			Then("if they fail under a light load too, try --natural-output"))
}
