package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"loadcell/internal/judge/verdict/skew"
	"loadcell/internal/record"
)

const (
	// mostLateS is how far a shard may be from the others, and noticeablyLateS what changes the arrival pattern.
	mostLateS, noticeablyLateS = 1, 0.05
)

func lateStart(t *Trial, _ Terms) Doubts {
	who := "the trial"
	if t.Record.Shard.Count > 0 {
		who = "shard " + t.Record.Shard.String()
	}
	return lateness(who, t.Record.LateS.Value, t.Record.Shard.IsPart())
}

// lateness spoils a trial only where other shards kept to the start.
func lateness(who string, lateS float64, shared bool) Doubts {
	if shared && lateS > mostLateS {
		return Doubts{Raise(ShardFault, "%s started %.1f s late, so the load was not the one planned", who, lateS).Then("leave more time before the start (--start-at, --start-in)")}
	}
	return when(lateS > noticeablyLateS, Raise(ShardClocks, "%s started %.2f s late", who, lateS))
}

// shardsKeptTogether names every shard of a merged trial that did not do its whole part on time.
func shardsKeptTogether(t *Trial, _ Terms) (doubts Doubts) {
	parts := t.Record.Parts
	if len(parts) == 0 {
		return nil
	}
	var missing []string
	for _, part := range parts {
		if part.Status == record.Missing {
			missing = append(missing, strconv.Itoa(part.Index))
		} else {
			doubts = append(doubts, shardDidItsPart(part, len(parts))...)
		}
	}
	list, idle := strings.Join(missing, ", "), idlePlaces(t)
	return slices.Concat(doubts,
		when(len(missing) == 1,
			Raise(ShardFault, "shard %s/%d is missing, so the figures cover only the others' requests", list, len(parts)).Then("see its log, and run all shards again")),
		when(len(missing) > 1,
			Raise(ShardFault, "shards %s (of %d, from 0) are missing, so the figures cover only the others' requests", list, len(parts)).Then("see their logs, and run all shards again")),
		when(idle > tolerable,
			Raise(ShardFault, "some shards ran out of requests before the others, which left %.0f%% of the concurrency unused, so throughput reads low", idle*100).Then("use --duration, or more --requests")),
		clocksAgreed(skew.Of(parts)))
}

func clocksAgreed(apart *skew.Bounds) Doubts {
	const next = "synchronise them with NTP"
	switch {
	case apart.AtLeastS > mostLateS:
		return Doubts{Raise(ShardFault, "the shards' clocks are at least %.1f s apart, so they did not start together", apart.AtLeastS).Then(next)}
	case apart.AtLeastS > 0:
		return Doubts{Raise(ShardClocks, "the shards' clocks are at least %.2f s apart, which shifts their parts of the load", apart.AtLeastS).Then(next)}
	}
	return when(!apart.AtMostS.Known,
		Raise(ShardClocks, "how far the shards' clocks are apart cannot be told: not all are synchronised, and the server's Date headers do not settle it"))
}

func lacksShard(parts []record.Part) bool {
	return slices.ContainsFunc(parts, func(p record.Part) bool { return !p.Status.Finished() })
}

// latestSender names who sent the latest request, and says whether a late start explains that.
func latestSender(parts []record.Part) (name string, startedLate bool) {
	if len(parts) < 2 {
		return "the client", false
	}
	worst := slices.MaxFunc(parts, func(a, b record.Part) int {
		return cmp.Compare(a.WorstLagS.Value+a.LateS.Value, b.WorstLagS.Value+b.LateS.Value)
	})
	return fmt.Sprintf("shard %d/%d", worst.Index, len(parts)), worst.LateS.Value > mostLateS
}

// idlePlaces returns the share of a counted closed loop's places that shards had
// no more requests for while others still had some, where one client would have used them.
func idlePlaces(t *Trial) float64 {
	r := t.Record
	if r.TargetRateRPS.Known || r.WindowS.Known || lacksShard(r.Parts) || t.WindowS <= 0 {
		return 0
	}
	lastSent, idle := 0.0, 0.0
	for _, part := range r.Parts {
		lastSent = max(lastSent, part.LastSentS.Value)
	}
	for _, part := range r.Parts {
		if part.RecordedN > 0 {
			places := record.Shard{Index: part.Index, Count: len(r.Parts)}.Share(r.Concurrency)
			idle += float64(places) * max(lastSent-part.EndedS.Value, 0)
		}
	}
	return idle / (float64(r.Concurrency) * t.WindowS)
}

func shardDidItsPart(part record.Part, count int) Doubts {
	who := fmt.Sprintf("shard %d/%d", part.Index, count)
	if part.Clock.Host != "" {
		who += " on " + part.Clock.Host
	}
	doubts := lateness(who, part.LateS.Value, count > 1)
	switch part.Status {
	case record.Complete, record.StoppedEarly:
		return append(doubts, when(part.SentN != record.Some(part.RecordedN),
			Raise(ShardFault, "%s sent %d requests, but its %s had %d; the file was changed or not copied whole", who, part.SentN.Value, record.RequestsFile, part.RecordedN))...)
	case record.Overwhelmed:
		return append(doubts, Raise(Overwhelmed, "%s: %s", who, part.Error))
	case record.Failed:
		return append(doubts, Raise(ShardFault, "%s: %s", who, part.Error))
	default:
		return append(doubts, Raise(ShardFault, "%s did not finish: it was killed or interrupted, or is still running; the %d requests that it recorded are kept, with the others' in full", who, part.RecordedN))
	}
}
