package verdict

import (
	"slices"

	"loadcell/internal/judge/metric"
)

// A limit needs its measurement.

// Measurement returns the doubts about whether some requests show what their figures are taken for.
func (r *Requests) Measurement(terms Terms) Doubts {
	if r.Succeeded == 0 {
		return nil
	}
	doubts := slices.Concat(tokensWereTimed(r, terms), streamsFlowed(r, terms))
	if !r.Unstreamed && !slices.ContainsFunc(doubts, func(d Doubt) bool { return d.Touches(metric.Feasible) }) {
		doubts = append(doubts, classesWereTimed(r, terms)...)
	}
	return slices.Concat(doubts, serverKeptMoving(r, terms), contextHeldTheLoad(r))
}

// classesWereTimed holds each class to the limits of its own SLO, since a small one is lost among all requests.
func classesWereTimed(r *Requests, terms Terms) (doubts Doubts) {
	for _, class := range terms.Workload.Mix {
		own := r.Classes[class.Name]
		own.WhyUntimed = r.WhyUntimed
		// A limit on TPOT that a class of one-token replies only inherits is meant for the others.
		if own.Succeeded == 0 || (own.AskedSeveral == 0 && class.SLO.IsZero()) {
			continue
		}
		for _, d := range slices.Concat(tokensWereTimed(&own, terms.only(class)), streamsFlowed(&own, terms.only(class))) {
			d.Text = "in the class " + class.Name + ", " + d.Text
			doubts = append(doubts, when(d.Touches(metric.Feasible), d.about(metric.Goodput, metric.SLO))...)
		}
	}
	return doubts
}

// withSLO adds the groups that rest on the SLO, if it has a limit on the others.
func withSLO(limited bool, groups ...metric.Group) []metric.Group {
	if limited {
		return append(groups, metric.Goodput, metric.SLO)
	}
	return groups
}

func tokensWereTimed(r *Requests, terms Terms) Doubts {
	limitsTTFT, limitsTPOT := terms.limits()
	if r.Unstreamed {
		// Embeddings have no tokens, so the default SLO asks of them only that they succeed.
		generates := r.OutputTokens.Sum > 0 || r.AskedSeveral > 0
		d := Raise(UnmeasuredLimit, "replies that are not streamed have no TTFT or TPOT, so the SLO's limits on those were not measured").
			Then("stream them, or limit only e2e, as in --slo 'e2e<=10s'").about(metric.Goodput, metric.SLO)
		return when((limitsTTFT || limitsTPOT) && (generates || terms.HasSLO()), d.quietIf(!terms.sloBinds()))
	}
	untimed := r.Succeeded - r.WithTTFT
	// The default SLO still has its TTFT to hold a one-token reply to.
	several := r.WithTPOT + r.Untimed + r.Held
	lacksTPOT := limitsTPOT && terms.HasSLO() && (several == 0 || 2*several < r.AskedSeveral)
	return slices.Concat(
		when(exceeds(untimed, r.Succeeded, tolerable),
			Raise(UnmeasuredLimit, "%d of %d replies have no first token, so TTFT and TPOT describe only the others", untimed, r.Succeeded).
				Then("if the model only reasoned, raise --output-tokens").about(metric.FirstToken, metric.Decode)),
		when(exceeds(r.Untimed, r.Succeeded, terms.mayBeUnfit()),
			Raise(UnmeasuredLimit, "%d of %d replies have no TPOT, because %s", r.Untimed, r.Succeeded, r.WhyUntimed).
				Then("limit e2e instead, or have the server stream every token").
				about(withSLO(limitsTPOT, metric.Decode)...)),
		when(lacksTPOT,
			Raise(UnmeasuredLimit, "only %d of %d replies have a second token, so the SLO's limit on TPOT was not measured", r.WithTPOT, r.Succeeded).
				Then("ask for longer replies, or leave that limit out").about(metric.Goodput, metric.SLO)))
}

func streamsFlowed(r *Requests, terms Terms) Doubts {
	limitsTTFT, limitsTPOT := terms.limits()
	next := "a proxy may be buffering the stream: in nginx, set proxy_buffering off or proxy_http_version 1.1"
	if r.Calls.CallsN >= r.Held {
		next = "some servers, such as Ollama, send a tool call only once it is whole: limit e2e instead"
	}
	return when(exceeds(r.Held, r.Succeeded, terms.mayBeUnfit()),
		Raise(HeldStreams, "%d of %d replies were held back and arrived in one burst or in pieces, so their TTFT and TPOT are not the server's", r.Held, r.Succeeded).
			Then(next).
			about(withSLO(limitsTTFT || limitsTPOT, metric.FirstToken, metric.Decode)...))
}

// What another tool left out of its file is no evidence.

func importHadItsEvidence(t *Trial, _ Terms) Doubts {
	doubts := when(t.Record.WaitUnknown,
		Raise(UnmeasuredLimit, "requests may have waited at the cap of %d, which these figures leave out of TTFT and E2E", t.Record.Concurrency).
			Then("measure without a cap, or with loadcell").about(metric.FirstToken, metric.Whole, metric.Goodput, metric.SLO))
	r := t.Record.Reported
	if r == nil {
		return doubts
	}
	own := Raise(OwnFigures, "these are %s's own figures, by its definitions and not scored again: without its requests no SLO can be judged", r.Tool).
		about(metric.Goodput, metric.SLO)
	return slices.Concat(Doubts{own}, doubts, when(!r.Failed.Known,
		Raise(UnmeasuredLimit, "%s did not save how many requests failed, so its figures may describe only the lucky ones, and pass no gate", r.Tool)))
}

// HasReported reports whether any of the cell's trials has only another tool's own figures.
func (c *Cell) HasReported() bool {
	return slices.ContainsFunc(c.Trials, func(t *Trial) bool { return t.Record.Reported != nil })
}
