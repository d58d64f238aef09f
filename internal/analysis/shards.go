package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"loadcell/internal/record"
)

// Skew bounds how far apart the clocks of a trial's shards were, in seconds.
type Skew struct {
	AtLeastS float64       `json:"at_least_s"`
	AtMostS  record.Number `json:"at_most_s"`
}

// skewOf takes the tightest bound that the shards' clocks allow.
func skewOf(parts []record.Part) *Skew {
	var clocks []record.Clock
	for _, part := range parts {
		if part.Clock != (record.Clock{}) {
			clocks = append(clocks, part.Clock)
		}
	}
	if len(clocks) < 2 || !slices.ContainsFunc(clocks, func(c record.Clock) bool { return c.Boot == "" || c.Boot != clocks[0].Boot }) {
		return &Skew{AtMostS: record.Some(0.0)}
	}
	var errors, lows, highs []float64
	for _, c := range clocks {
		errors, lows, highs = appendKnown(errors, c.MaxErrorS), appendKnown(lows, c.ServerAheadLowS), appendKnown(highs, c.ServerAheadHighS)
	}
	skew, most := &Skew{}, math.Inf(1)
	if len(lows) > 0 && len(highs) > 0 {
		skew.AtLeastS = max(slices.Max(lows)-slices.Min(highs), 0)
	}
	if len(lows) == len(clocks) && len(highs) == len(clocks) {
		most = slices.Max(highs) - slices.Min(lows)
	}
	// What the replies show outweighs what a system claims of itself.
	if slices.Sort(errors); len(errors) == len(clocks) {
		if claimed := errors[len(errors)-1] + errors[len(errors)-2]; claimed >= skew.AtLeastS {
			most = min(most, claimed)
		}
	}
	if !math.IsInf(most, 1) {
		skew.AtMostS = record.Some(most)
	}
	return skew
}

// judgeStart says so if a trial with a fixed start began after it.
func (t *Trial) judgeStart() {
	who := "the trial"
	if t.Record.Shard.Count > 0 {
		who = "shard " + t.Record.Shard.String()
	}
	t.judgeLateness(who, t.Record.LateS.Value, t.Record.Shard.IsPart())
}

// judgeLateness spoils a trial only where other shards kept to the start.
func (t *Trial) judgeLateness(who string, lateS float64, shared bool) {
	switch {
	case shared && lateS*1000 > maxLagMS:
		t.invalidate("%s started %.1f s late, so the load was not the one planned; leave more time before the start (--start-at, --start-in)", who, lateS)
	case lateS*1000 > noticeableLagMS:
		t.warn("%s started %.2f s late", who, lateS)
	}
}

// judgeShards names every shard of a merged trial that did not do its whole part on time.
func (t *Trial) judgeShards() {
	parts := t.Record.Parts
	if len(parts) == 0 {
		return
	}
	t.Shards, t.ClockSkew = parts, skewOf(parts)
	var missing []string
	for _, part := range parts {
		if part.Status == record.Missing {
			missing = append(missing, strconv.Itoa(part.Index))
		} else {
			t.judgePart(part, len(parts))
		}
	}
	if n := len(missing); n == 1 {
		t.invalidate("shard %s/%d is missing, so the figures cover only the others' requests; see its log, and run all shards again", missing[0], len(parts))
	} else if n > 1 {
		t.invalidate("shards %s (of %d, from 0) are missing, so the figures cover only the others' requests; see their logs, and run all shards again", strings.Join(missing, ", "), len(parts))
	}
	if idle := t.idlePlaces(); idle > rateTolerance {
		t.invalidate("some shards ran out of requests before the others, which left %.0f%% of the concurrency unused, so throughput reads low; use --duration, or more --requests", idle*100)
	}
	switch skew := t.ClockSkew; {
	case skew.AtLeastS*1000 > maxLagMS:
		t.invalidate("the shards' clocks are at least %.1f s apart, so they did not start together; synchronise them with NTP", skew.AtLeastS)
	case skew.AtLeastS > 0:
		t.warn("the shards' clocks are at least %.2f s apart, which shifts their parts of the load; synchronise them with NTP", skew.AtLeastS)
	case !skew.AtMostS.Known:
		t.warn("how far the shards' clocks are apart cannot be told: not all are synchronised, and the server's Date headers do not settle it")
	}
}

func (t *Trial) lacksShard() bool {
	return slices.ContainsFunc(t.Shards, func(p record.Part) bool { return !p.Status.Finished() })
}

// latestSender names who sent the latest request, and says whether a late start explains that.
func (t *Trial) latestSender() (name string, startedLate bool) {
	if len(t.Shards) < 2 {
		return "the client", false
	}
	worst := slices.MaxFunc(t.Shards, func(a, b record.Part) int {
		return cmp.Compare(a.WorstLagS.Value+a.LateS.Value, b.WorstLagS.Value+b.LateS.Value)
	})
	return fmt.Sprintf("shard %d/%d", worst.Index, len(t.Shards)), worst.LateS.Value*1000 > maxLagMS
}

// idlePlaces returns the share of a counted closed loop's places that shards had
// no more requests for while others still had some, where one client would have used them.
func (t *Trial) idlePlaces() float64 {
	r := &t.Record
	if r.TargetRateRPS.Known || r.WindowS.Known || t.lacksShard() || t.CleanSeconds <= 0 {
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
	return idle / (float64(r.Concurrency) * t.CleanSeconds)
}

func (t *Trial) judgePart(part record.Part, count int) {
	who := fmt.Sprintf("shard %d/%d", part.Index, count)
	if part.Clock.Host != "" {
		who += " on " + part.Clock.Host
	}
	t.judgeLateness(who, part.LateS.Value, count > 1)
	switch part.Status {
	case record.Complete, record.StoppedEarly:
		if part.SentN != record.Some(part.RecordedN) {
			t.invalidate("%s sent %d requests, but its %s had %d; the file was changed or not copied whole", who, part.SentN.Value, record.RequestsFile, part.RecordedN)
		}
	case record.Overwhelmed:
		t.blameClient("%s: %s", who, part.Error)
	case record.Failed:
		t.invalidate("%s: %s", who, part.Error)
	default:
		t.invalidate("%s did not finish: it was killed or interrupted, or is still running; the %d requests that it recorded are kept, with the others' in full", who, part.RecordedN)
	}
}
