package sampled

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"loadcell/internal/record"
)

// leastRefreshes is how often an exporter must refresh within a span to give its totals.
const leastRefreshes = 5

// standing is what a source's samples say of the source itself.
type standing struct {
	// cameS and wentS are for a pod that was not there all along.
	cameS, wentS record.Number
	downs        Column
	// refreshS is the longest that its exporter took to refresh, or 0 if every scrape was fresh.
	refreshS float64
	gpusN    record.Number
	// isRepeat says that another source reads the same, and isMistaken that its target proved to be of another kind.
	isRepeat, isMistaken bool
}

// takeStanding leaves only readings in the columns.
func (s *source) takeStanding() {
	take := func(series *record.Series) Column {
		defer delete(s.columns, series)
		return s.columns[series]
	}
	if came := take(record.TargetCame); came != nil {
		s.cameS = record.Some(came[0].TimeS)
	}
	if went := take(record.TargetWent); went != nil {
		s.wentS = record.Some(went[len(went)-1].TimeS)
		s.times = s.times[:max(len(s.times)-1, 1)]
	}
	if read := take(record.GPUsRead); read != nil {
		s.gpusN = record.Some(read[0].Value)
	}
	s.isRepeat = take(record.CountedElsewhere) != nil
	for _, unchanged := range take(record.UnchangedS) {
		// The last scrape may come at once after the one before.
		if unchanged.Value >= s.periodS/2 {
			s.refreshS = max(s.refreshS, unchanged.Value+s.periodS)
		}
	}
	downs := take(record.TargetDown)
	s.isMistaken = len(s.columns) == 0 && downs != nil && downs[len(downs)-1].Value == 0
	s.downs = slices.DeleteFunc(downs, func(p Point) bool { return p.Value == 0 })
	for series, column := range s.columns {
		// The first reading of a slow exporter is of unknown age. Later ones are written when they change.
		if series.Counter && s.refreshS > 0 {
			s.columns[series] = column[1:]
		}
	}
}

// isThere reports whether a source was a part of the fleet at some time of a span, whether it answered or not.
func (s *source) isThere(from, to float64) bool {
	return (!s.cameS.Known || s.cameS.Value <= to) && (!s.wentS.Known || from < s.wentS.Value)
}

func (s *source) isExporter() bool {
	return s.kind == record.SourceGPUs || s.kind == record.SourceNode || s.kind == record.SourceContainers
}

// fleetOf returns the timeline of the whole, in which each thing counts once, with those of its targets.
func fleetOf(sources []*source) *Timeline {
	sources = slices.DeleteFunc(sources, func(s *source) bool { return s.isMistaken })
	byLabel := map[string][]*source{}
	var fleet []*source
	for _, s := range sources {
		byLabel[s.label] = append(byLabel[s.label], s)
		if s.label != record.LocalLabel && !s.isRepeat {
			fleet = append(fleet, s)
		}
	}
	t := timelineOf(fleet, func(holders []*source) []*source {
		labelled := slices.DeleteFunc(slices.Clone(holders), func(s *source) bool { return s.label == "" })
		if len(labelled) == 0 {
			return holders
		}
		// An exporter takes the place of the local sensor, whose machine is either no part of the fleet or the exporter's own.
		if slices.ContainsFunc(labelled, (*source).isExporter) && len(labelled) < len(holders) {
			holders = labelled
			if byLabel[record.LocalLabel] == nil {
				byLabel[record.LocalLabel] = slices.DeleteFunc(slices.Clone(byLabel[""]), func(s *source) bool { return s.kind == record.SourceEngine })
			}
		}
		// One that should have the series and has not is a gap in it.
		for _, s := range fleet {
			isAlike := s.kind == record.SourceUnknown || slices.ContainsFunc(labelled, func(holder *source) bool { return holder.kind == s.kind })
			if isAlike && s.label != "" && !slices.Contains(labelled, s) {
				holders = append(holders, s)
			}
		}
		return holders
	})
	delete(byLabel, "")
	for label, own := range byLabel {
		t.targets[label] = timelineOf(own, slices.Clone)
	}
	return t
}

// Targets returns the labels in order. Target gives the timeline of each.
func (t *Timeline) Targets() []string { return slices.Sorted(maps.Keys(t.targets)) }

// Target returns one label's own timeline, or nil.
func (t *Timeline) Target(label string) *Timeline { return t.targets[label] }

// Outages returns the stretches in which the source of a series was down, each from its last reading to its next.
func (t *Timeline) Outages(series *record.Series) (outages [][2]float64) {
	for _, s := range t.holders[series] {
		for _, down := range s.downs {
			i, _ := slices.BinarySearch(s.times, down.TimeS)
			outages = append(outages, [2]float64{s.times[max(i-1, 0)], s.times[min(i+1, len(s.times)-1)]})
		}
	}
	slices.SortFunc(outages, func(a, b [2]float64) int { return cmp.Compare(a[0], b[0]) })
	var joined [][2]float64
	for _, outage := range outages {
		if last := len(joined) - 1; last >= 0 && outage[0] < joined[last][1] {
			joined[last][1] = max(joined[last][1], outage[1])
		} else {
			joined = append(joined, outage)
		}
	}
	return joined
}

// Gaps returns a time in each stretch for which a scraped series has no reading, or in so many of the longest.
func (t *Timeline) Gaps(series *record.Series, most int) (times []float64) {
	const lateTurn = 2.1 // a target's second turn may come almost two periods after its first
	holders := t.holders[series]
	if len(holders) == 0 || !strings.HasPrefix(holders[0].kind, record.SourceEngine) {
		return nil
	}
	var gaps Column
	column := holders[0].columns[series]
	for i := 1; i < len(column); i++ {
		if length := column[i].TimeS - column[i-1].TimeS; length > lateTurn*max(holders[0].periodS, holders[0].refreshS) {
			gaps = append(gaps, Point{column[i].TimeS - length/2, length})
		}
	}
	slices.SortStableFunc(gaps, func(a, b Point) int { return cmp.Compare(b.Value, a.Value) })
	for _, gap := range gaps[:min(len(gaps), most)] {
		times = append(times, gap.TimeS)
	}
	slices.Sort(times)
	return times
}

// onePerLabel keeps the first source of each label. Those of one label read the same target, so they do not add up.
func onePerLabel(sources []*source) []*source {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(sources), func(s *source) bool {
		repeats := seen[s.label]
		seen[s.label] = true
		return repeats
	})
}

// combine makes one source of a series that several targets have, at the times of the one with the most readings, and of
// others before and after it. Where any that is there has no reading, it has a gap and not a smaller figure.
func combine(series *record.Series, parts []*source) *source {
	longestFirst := slices.Clone(parts)
	slices.SortStableFunc(longestFirst, func(a, b *source) int { return cmp.Compare(len(b.columns[series]), len(a.columns[series])) })
	lead := longestFirst[0]
	all := &source{kind: lead.kind, label: "all", periodS: lead.periodS, times: lead.times}
	for _, part := range longestFirst[1:] {
		if first, last := all.times[0], all.times[len(all.times)-1]; part.cameS.Known || lead.cameS.Known || lead.wentS.Known {
			before, _ := slices.BinarySearch(part.times, first-all.periodS/2)
			after, _ := slices.BinarySearch(part.times, last+all.periodS/2)
			all.times = slices.Concat(part.times[:before], all.times, part.times[after:])
		}
	}
	var column Column
	var readings []record.Number
	for _, t := range all.times {
		readings = readings[:0]
		for _, part := range parts {
			if part.isThere(t, t) {
				readings = append(readings, part.readingAt(series, t))
			} else if own := part.columns[series]; series.Counter && len(own) > 0 {
				readings = append(readings, record.Some(own.at(t)))
			}
		}
		if whole := series.Combine.Of(readings...); whole.Known {
			column = append(column, Point{t, whole.Value})
		}
	}
	all.refreshS = lead.refreshS
	all.columns = map[*record.Series]Column{series: column}
	if lead.kind != record.SourceEngine {
		all.parts = parts
	}
	return all
}

// readingAt is a gauge's nearest reading, within a period. A counter has counted through its gaps, so it is interpolated.
func (s *source) readingAt(series *record.Series, t float64) record.Number {
	column := s.columns[series]
	near := column.Between(t-s.periodS, t+s.periodS)
	switch {
	case len(column) == 0:
		return record.Number{}
	case series.Counter && (len(near) > 0 || column[0].TimeS < t && t < column[len(column)-1].TimeS):
		return record.Some(column.at(t))
	case len(near) == 0:
		return record.Number{}
	}
	return record.Some(slices.MinFunc(near, func(a, b Point) int { return cmp.Compare(math.Abs(a.TimeS-t), math.Abs(b.TimeS-t)) }).Value)
}

// counted returns a figure of a counter. That of a fleet is made of its targets' own, each of which must speak for the span.
func (s span) counted(counter *record.Series, figure func(c Column, from, to float64) record.Number) record.Number {
	holders := s.timeline.holders[counter]
	if len(holders) == 0 {
		return record.Number{}
	}
	parts := holders[0].parts
	if parts == nil && !holders[0].isExporter() {
		return figure(holders[0].columns[counter], s.from, s.to)
	} else if parts == nil {
		parts = holders[:1]
	}
	var figures []record.Number
	for _, part := range parts {
		column := part.columns[counter]
		total := column.total(s.from, s.to)
		if !total.Known || s.isTooShortFor(part) {
			return record.Number{}
		}
		figures = append(figures, figure(Column{{s.from, 0}, {s.to, total.Value}}, s.from, s.to))
	}
	return counter.Combine.Of(figures...)
}

func (s span) isTooShortFor(source *source) bool { return s.to-s.from < leastRefreshes*source.refreshS }
