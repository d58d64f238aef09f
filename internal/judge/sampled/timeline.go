// Package sampled reads a trial's samples back, and says what was consumed over any span of it.
package sampled

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"strings"

	"loadcell/internal/record"
	"loadcell/internal/record/journal"
)

// Timeline is everything of a trial besides its requests, on the trial's clock.
// Where sources have several labels, it is of them all together.
type Timeline struct {
	Marks []record.Mark
	Notes []record.Note
	// LostSamples and LostRecords say what could not be read.
	LostSamples, LostRecords error

	sources []*source
	// holders has the sources of each series, or the one that stands for those of several labels.
	holders    map[*record.Series][]*source
	baselineMB record.Number
	// targets has each label's own timeline.
	targets map[string]*Timeline
}

// source is the samples of one kind under one label, which have a period of their own.
type source struct {
	kind, label string
	// process is the name of the one that it reads, if it does.
	process string
	machine string
	standing
	// parts are those that it sums, if their counters are to be read apart.
	parts    []*source
	periodS  float64
	times    []float64
	columns  map[*record.Series]Column
	baseline record.Baseline
}

// LoadTimeline reads a trial's samples, marks and notes, as far as they are whole.
func LoadTimeline(dir *record.TrialDir) (*Timeline, error) {
	var sources []*source
	byName := map[[2]string]*source{}
	lostSamples := journal.EachIfPresent(dir, record.SamplesFile, func(s *record.Sample) {
		key := [2]string{s.Source, s.Label}
		if byName[key] == nil {
			paced, _, _ := strings.Cut(s.Source, "/")
			periodS := max(dir.SourcePeriodsS[paced], dir.SampleEveryS)
			byName[key] = &source{kind: s.Source, label: s.Label, periodS: periodS, columns: map[*record.Series]Column{}}
			sources = append(sources, byName[key])
		}
		byName[key].add(s)
	})
	for _, s := range sources {
		s.order()
	}
	t := fleetOf(sources)
	// The trial's own baseline is of one machine, which has no label.
	if hosts := t.holders[record.SysUsedMB]; (len(hosts) == 0 && t.targets[record.LocalLabel] == nil) || (len(hosts) > 0 && hosts[0].label == "") {
		t.baselineMB = cmp.Or(dir.BaselineUsedMB, t.baselineMB)
	}
	lostMarks := journal.EachIfPresent(dir, record.MarksFile, func(m *record.Mark) { t.Marks = append(t.Marks, *m) })
	lostNotes := journal.EachIfPresent(dir, record.NotesFile, func(n *record.Note) { t.Notes = append(t.Notes, *n) })
	slices.SortStableFunc(t.Marks, func(a, b record.Mark) int { return cmp.Compare(a.TimeS, b.TimeS) })
	t.LostSamples = lostSamples
	t.LostRecords = cmp.Or(lostMarks, lostNotes)
	return t, cmp.Or(journal.UnlessDamage(lostSamples), journal.UnlessDamage(lostMarks), journal.UnlessDamage(lostNotes))
}

func (s *source) add(sample *record.Sample) {
	s.times = append(s.times, sample.TimeS)
	s.baseline.Add(sample)
	s.process = cmp.Or(s.process, sample.Process)
	s.machine = cmp.Or(sample.Machine, s.machine)
	for series, reading := range sample.Readings {
		if reading.Known {
			s.columns[series] = append(s.columns[series], Point{sample.TimeS, reading.Value})
		}
	}
}

func (s *source) order() {
	slices.Sort(s.times)
	for series, column := range s.columns {
		slices.SortStableFunc(column, ByTime)
		if series.Counter {
			column.undoResets()
		}
	}
	s.takeStanding()
	for _, series := range []*record.Series{record.PrefixHitTokens, record.PrefixQueryTokens} {
		// A counter that the first hit made still counts from the first sample.
		if column := s.columns[series]; len(column) > 0 && column[0].TimeS > s.times[0] {
			s.columns[series] = slices.Insert(column, 0, Point{TimeS: s.times[0]})
		}
	}
}

// timelineOf combines sources. choose gives those that make up a series, of the ones that have it.
func timelineOf(sources []*source, choose func(holders []*source) []*source) *Timeline {
	t := &Timeline{sources: sources, holders: map[*record.Series][]*source{}, targets: map[string]*Timeline{}}
	for _, s := range sources {
		for series := range s.columns {
			t.holders[series] = append(t.holders[series], s)
		}
	}
	for series, holders := range t.holders {
		// The worst of states is found among the sources' own samples, so that none is passed over.
		if series.Combine != record.Worst {
			t.holders[series] = choose(holders)
		}
	}
	var baselines []record.Number
	for _, host := range onePerLabel(t.holders[record.SysUsedMB]) {
		baselines = append(baselines, host.baseline.MB())
	}
	t.baselineMB = record.SysUsedMB.Combine.Of(baselines...)
	if (span{t, math.Inf(-1), math.Inf(1), 0}).over(record.SeveralServers).most.Value > 0 {
		delete(t.holders, record.PrefixHitTokens)
		delete(t.holders, record.PrefixQueryTokens)
		delete(t.holders, record.PrefixHitGauge)
		delete(t.holders, record.SpecDraftTokens)
		delete(t.holders, record.Preemptions)
	}
	for series, holders := range t.holders {
		if parts := onePerLabel(holders); len(parts) > 1 && series.Combine != record.Worst {
			t.holders[series] = []*source{combine(series, parts)}
		}
	}
	return t
}

// HasOnlyHitGauge reports whether a server gave a hit rate of its own, and none gave counters.
func (t *Timeline) HasOnlyHitGauge() bool {
	return len(t.holders[record.PrefixHitGauge]) > 0 && len(t.holders[record.PrefixHitTokens]) == 0
}

// Column returns a series over time. Of sources with one label, it is the first's that has it.
func (t *Timeline) Column(series *record.Series) Column {
	if holders := t.holders[series]; len(holders) > 0 {
		return holders[0].columns[series]
	}
	return nil
}

// LastTime is that of the last sample or mark.
func (t *Timeline) LastTime() (last float64) {
	for _, s := range t.sources {
		last = max(last, s.times[len(s.times)-1])
	}
	for _, mark := range t.Marks {
		last = max(last, mark.TimeS)
	}
	return last
}

// Point is a series' value at a time.
type Point struct{ TimeS, Value float64 }

// ByTime orders points from the earliest.
func ByTime(a, b Point) int { return cmp.Compare(a.TimeS, b.TimeS) }

// Column is one series over time, in order.
type Column []Point

// Between returns the points from one time to another, ends included.
func (c Column) Between(from, to float64) Column {
	start := sort.Search(len(c), func(i int) bool { return c[i].TimeS >= from })
	end := sort.Search(len(c), func(i int) bool { return c[i].TimeS > to })
	return c[start:max(start, end)]
}

// at returns the value at a time, on the line between its neighbours.
func (c Column) at(t float64) float64 {
	i := sort.Search(len(c), func(i int) bool { return c[i].TimeS >= t })
	if i == 0 || i == len(c) {
		return c[min(i, len(c)-1)].Value
	}
	before := c[i-1]
	after := c[i]
	return before.Value + (after.Value-before.Value)*(t-before.TimeS)/(after.TimeS-before.TimeS)
}

// Growth returns how much a counter grew over a span, and over how much of the
// span it was sampled.
func (c Column) Growth(from, to float64) (grown, coveredS float64) {
	if len(c) < 2 {
		return 0, 0
	}
	from = max(from, c[0].TimeS)
	to = min(to, c[len(c)-1].TimeS)
	if to <= from {
		return 0, 0
	}
	return c.at(to) - c.at(from), to - from
}

// undoResets makes a counter that started again from zero go on growing.
func (c Column) undoResets() {
	offset := 0.0
	previous := 0.0
	for i := range c {
		if c[i].Value < previous {
			offset += previous
		}
		previous = c[i].Value
		c[i].Value += offset
	}
}

// Thin returns at most about n points that keep every peak and trough.
func (c Column) Thin(n int) Column {
	if len(c) <= n {
		return c
	}
	var thin Column
	byValue := func(a, b Point) int { return cmp.Compare(a.Value, b.Value) }
	for part := range slices.Chunk(c, (2*len(c)+n-1)/n) {
		first := slices.MinFunc(part, byValue)
		second := slices.MaxFunc(part, byValue)
		if second.TimeS < first.TimeS {
			first, second = second, first
		}
		thin = append(thin, first, second)
	}
	return thin
}

// total returns a counter's growth over a whole span, if most of it was sampled.
func (c Column) total(from, to float64) record.Number {
	grown, covered := c.Growth(from, to)
	return record.NumberIf(covered > 0 && covered >= leastCoverage*(to-from), grown*(to-from)/covered)
}
