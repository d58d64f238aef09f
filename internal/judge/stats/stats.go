// Package stats describes sets of numbers, any of which may be missing.
package stats

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sort"
	"strconv"

	"loadcell/internal/record"
)

// Series describes a set of values. Its percentiles are exact, by nearest rank.
type Series struct {
	N         int `json:"n"`
	FiniteN   int `json:"finite_n"`
	MissingN  int `json:"missing_n"`
	DistinctN int `json:"distinct_n"`

	Min  record.Number `json:"min"`
	Mean record.Number `json:"mean"`
	P50  record.Number `json:"p50"`
	P90  record.Number `json:"p90"`
	P95  record.Number `json:"p95"`
	P99  record.Number `json:"p99"`
	Max  record.Number `json:"max"`
	// TooFewFor names the percentiles with fewer than five values beyond them.
	TooFewFor []string `json:"too_few_for,omitempty"`

	// Outline has the last value of each of some equal slices of the values, in order. Several series are pooled by it.
	Outline []float64 `json:"-"`
}

// fewestBeyond is how many values must lie past a percentile for it to be steady.
const fewestBeyond = 5

// outlineSlices puts every percentile at the end of a slice.
const outlineSlices = 200

// nearestRank returns ceil(percent/100 × n), in integers, where 0.95 × 100 cannot round up.
func nearestRank(percent, n int) int { return max((percent*n+99)/100, 1) }

// fill sets the order statistics from a function of the rank, counted from 1.
func (s *Series) fill(sum float64, atRank func(rank int) float64) {
	if s.FiniteN == 0 {
		return
	}
	s.Min, s.Max = record.Some(atRank(1)), record.Some(atRank(s.FiniteN))
	s.Mean = record.Some(sum / float64(s.FiniteN))
	s.Outline = make([]float64, min(s.FiniteN, outlineSlices))
	for i := range s.Outline {
		s.Outline[i] = atRank(((i+1)*s.FiniteN + len(s.Outline) - 1) / len(s.Outline))
	}
	s.P50 = record.Some(atRank(nearestRank(50, s.FiniteN)))
	s.P90 = record.Some(atRank(nearestRank(90, s.FiniteN)))
	s.P95 = record.Some(atRank(nearestRank(95, s.FiniteN)))
	s.P99 = record.Some(atRank(nearestRank(99, s.FiniteN)))
	s.MarkThin()
}

// MarkThin lists the percentiles with too few values beyond them.
func (s *Series) MarkThin() {
	for _, percent := range []int{50, 90, 95, 99} {
		if s.FiniteN-nearestRank(percent, s.FiniteN) < fewestBeyond {
			s.TooFewFor = append(s.TooFewFor, "p"+strconv.Itoa(percent))
		}
	}
}

// Describe summarises values, which it reorders.
func Describe(values []float64) Series {
	s := Series{N: len(values)}
	values = slices.DeleteFunc(values, func(v float64) bool { return !IsFinite(v) })
	s.FiniteN, s.MissingN = len(values), s.N-len(values)
	slices.Sort(values)
	sum := 0.0
	for i, value := range values {
		sum += value
		if i == 0 || value != values[i-1] {
			s.DistinctN++
		}
	}
	s.fill(sum, func(rank int) float64 { return values[rank-1] })
	return s
}

// Tally counts whole numbers, so that a hundred million chunk gaps are
// described exactly in a few megabytes.
type Tally struct {
	// few has the values themselves, until there are enough of them to be worth a table.
	few   []int
	small []int
	large map[int]int
	n     int
}

const mostFew, largestSmall = 1 << 14, 1 << 20

// Add counts one value.
func (t *Tally) Add(value int) {
	if t.n++; t.n <= mostFew {
		t.few = append(t.few, value)
		return
	}
	for _, earlier := range t.few {
		t.count(earlier)
	}
	t.few = nil
	t.count(value)
}

func (t *Tally) count(value int) {
	if value >= largestSmall {
		if t.large == nil {
			t.large = map[int]int{}
		}
		t.large[value]++
		return
	}
	if value >= len(t.small) {
		t.small = append(t.small, make([]int, value+1-len(t.small))...)
	}
	t.small[value]++
}

// Describe summarises the values, each divided by unit.
func (t *Tally) Describe(unit float64) Series {
	var values []float64
	var lastRanks []int
	sum, rank := 0.0, 0
	note := func(value, count int) {
		if count > 0 {
			sum, rank = sum+float64(value)*float64(count), rank+count
			values, lastRanks = append(values, float64(value)/unit), append(lastRanks, rank)
		}
	}
	slices.Sort(t.few)
	for rest := t.few; len(rest) > 0; {
		count, _ := slices.BinarySearch(rest, rest[0]+1)
		note(rest[0], count)
		rest = rest[count:]
	}
	for value, count := range t.small {
		note(value, count)
	}
	for _, value := range slices.Sorted(maps.Keys(t.large)) {
		note(value, t.large[value])
	}
	s := Series{N: t.n, FiniteN: t.n, DistinctN: len(values)}
	s.fill(sum/unit, func(rank int) float64 {
		i, _ := slices.BinarySearch(lastRanks, rank)
		return values[i]
	})
	return s
}

// Wilson returns the 95% interval of a proportion.
func Wilson(successes, n int) (low, high float64) {
	const z = 1.959963984540054
	p, count := float64(successes)/float64(n), float64(n)
	centre := (p + z*z/(2*count)) / (1 + z*z/count)
	half := z * math.Sqrt(p*(1-p)/count+z*z/(4*count*count)) / (1 + z*z/count)
	return max(min(centre-half, p), 0), min(max(centre+half, p), 1)
}

// AddKnown skips a count that is missing.
func (t *Tally) AddKnown(count record.Count) {
	if count.Known {
		t.Add(count.Value)
	}
}

// Median is the middle value, or the mean of the middle two. It is missing for no values.
func Median(values []float64) record.Number {
	if len(values) == 0 {
		return record.Number{}
	}
	if !slices.IsSorted(values) {
		values = slices.Sorted(slices.Values(values))
	}
	return record.Some(values[(len(values)-1)/2]/2 + values[len(values)/2]/2)
}

// Indicator is a flag as a figure.
func Indicator(on bool) float64 { return record.Flag(on).Value }

// CountUpTo counts the values that are no greater than value.
func CountUpTo(sorted []float64, value float64) int {
	return sort.Search(len(sorted), func(i int) bool { return sorted[i] > value })
}

// Weighted is a value that stands for so many.
type Weighted struct{ Value, Weight float64 }

// Share is a part over a whole, and missing without any whole.
func Share(part, whole int) record.Number {
	return record.NumberIf(whole != 0, float64(part)/float64(whole))
}

// Commonest returns the key with the highest count, the first in order of several.
func Commonest[K cmp.Ordered](counts map[K]int) record.Maybe[K] {
	if len(counts) == 0 {
		return record.Maybe[K]{}
	}
	return record.Some(slices.MaxFunc(slices.Sorted(maps.Keys(counts)), func(a, b K) int { return cmp.Compare(counts[a], counts[b]) }))
}

// IsFinite is false for NaN and the infinities.
func IsFinite(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }

// Finite is a number that is missing for NaN and the infinities.
func Finite(value float64) record.Number { return record.NumberIf(IsFinite(value), value) }
