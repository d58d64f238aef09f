package verdict

import (
	"math"
	"strings"
	"testing"

	"loadcell/internal/judge/verdict/skew"
	"loadcell/internal/record"
)

func TestClockSkewIsBoundedByWhatIsKnown(t *testing.T) {
	dated := func(low, high float64) record.Clock {
		return record.Clock{ServerAheadLowS: record.Some(low), ServerAheadHighS: record.Some(high)}
	}
	synced := func(c record.Clock, errorS float64) record.Clock {
		c.MaxErrorS = record.Some(errorS)
		return c
	}
	unknown := math.NaN()
	for name, c := range map[string]struct {
		clocks        []record.Clock
		least, most   float64
		invalid, warn string
	}{
		"one kernel":        {clocks: []record.Clock{{Boot: "a"}, {Boot: "a"}}},
		"nothing to go by":  {clocks: []record.Clock{{Boot: "a"}, synced(record.Clock{Boot: "b"}, 0.01)}, most: unknown, warn: "cannot be told"},
		"synchronised":      {clocks: []record.Clock{synced(dated(0, 1), 0.25), synced(dated(0, 1), 0.125), synced(dated(0, 1), 0.0625)}, most: 0.375},
		"dates alone":       {clocks: []record.Clock{dated(5, 6), dated(5.25, 6.25)}, most: 1.25},
		"a little apart":    {clocks: []record.Clock{dated(0, 1), dated(1.5, 2.5)}, least: 0.5, most: 2.5, warn: "at least 0.50 s apart"},
		"falsely confident": {clocks: []record.Clock{synced(dated(0, 1), 0.01), synced(dated(30, 31), 0.01)}, least: 29, most: 31, invalid: "at least 29.0 s apart"},
	} {
		trial := Trial{Record: &record.Trial{}}
		for i, clock := range c.clocks {
			trial.Record.Parts = append(trial.Record.Parts, record.Part{Index: i, Status: record.Complete, SentN: record.Some(0), Clock: clock})
		}
		doubts, apart := shardsKeptTogether(&trial, Terms{}), skew.Of(trial.Record.Parts)
		invalid, notes := doubts.Where(Doubt.Invalidates).Strings(), doubts.Where(func(d Doubt) bool { return d.Effect == Note }).Strings()
		if apart.AtLeastS != c.least || apart.AtMostS.Known == math.IsNaN(c.most) || (apart.AtMostS.Known && apart.AtMostS.Value != c.most) {
			t.Errorf("%s: %+v, want from %g to %g", name, apart, c.least, c.most)
		}
		for _, said := range [][2]string{{strings.Join(invalid, ""), c.invalid}, {strings.Join(notes, ""), c.warn}} {
			if !strings.Contains(said[0], said[1]) || (said[1] == "" && said[0] != "") {
				t.Errorf("%s: said %q, want %q", name, said[0], said[1])
			}
		}
	}
}

func TestPlacesThatShardsLeftUnusedSpoilACountedClosedLoop(t *testing.T) {
	for firstEndedS, want := range map[float64]string{9.5: "", 5: "left 20% of the concurrency unused"} {
		part := func(index int, lastSentS, endedS float64) record.Part {
			return record.Part{Index: index, Status: record.Complete, SentN: record.Some(9), RecordedN: 9, LastSentS: record.Some(lastSentS), EndedS: record.Some(endedS)}
		}
		trial := Trial{Record: &record.Trial{Concurrency: 4, Parts: []record.Part{part(0, firstEndedS-1, firstEndedS), part(1, 9, 10)}}}
		trial.WindowS = 10
		invalid := shardsKeptTogether(&trial, Terms{}).Where(Doubt.Invalidates).Strings()
		if (len(invalid) == 0) != (want == "") || !strings.Contains(strings.Join(invalid, ""), want) {
			t.Errorf("the first shard ended at %g s: %q, want %q", firstEndedS, invalid, want)
		}
	}
}
