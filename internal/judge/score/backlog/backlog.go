// Package backlog tests an open loop for work that piles up.
package backlog

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"loadcell/internal/judge/stats"
	"loadcell/internal/record"
)

// The backlog test. Above capacity, work piles up and each request waits longer
// than the one before, so latency climbs by (rate/capacity − 1) seconds every
// second. Latency is used, not the count in flight, because random arrivals move
// that count even on an idle server. docs/capacity.md has its error rates.
const (
	blocks = 10
	// A climb counts when it is this many standard errors, and is at least as large
	// as each of: leastSlope of the time it took, leastRise of the latency it began
	// from, and the gap between two arrivals.
	leastT     = 2.5
	leastSlope = 0.01
	leastRise  = 0.2
)

// Wait is one successful request, as the backlog test sees it. Times are in seconds.
type Wait struct {
	Arrived, Ended float64
	// UntilFirst is the wait for its first token, and PerToken that for each of the Further ones.
	UntilFirst, PerToken, Further float32
}

// Test gathers the waits of one trial.
type Test struct{ waits []Wait }

// Add takes in a successful request.
func (t *Test) Add(w Wait) { t.waits = append(t.waits, w) }

// Growth returns the seconds of latency that are added each second, and
// whether that is a real climb. With under ten requests there is no figure.
func (t *Test) Growth() (growth record.Number, growing bool) {
	waits := t.waits
	if len(waits) < blocks {
		return growth, false
	}
	slices.SortFunc(waits, func(a, b Wait) int { return cmp.Compare(a.Arrived, b.Arrived) })
	times, latencies := blockMedians(waits[:max(underLoad(waits), blocks)])
	span := times[blocks-1] - times[0]
	if span <= 0 {
		return growth, false
	}
	intercept, slope := stat.LinearRegression(times, latencies, nil, false)
	var scatter float64
	for i, at := range times {
		residual := latencies[i] - intercept - slope*at
		scatter += residual * residual / (blocks - 2)
	}
	standardError := math.Sqrt(scatter / (stat.Variance(times, nil) * (blocks - 1)))
	gap := (waits[len(waits)-1].Arrived - waits[0].Arrived) / float64(len(waits)-1)
	least := max(leastSlope*span, leastRise*(intercept+slope*times[0]), gap)
	return record.Some(slope), slope > leastT*standardError && slope*span > least
}

// underLoad returns how many requests, from the first, ran with the load still
// on. Those after them finish on an emptying server, and look better than it is.
func underLoad(waits []Wait) int {
	lastArrival, ended := waits[len(waits)-1].Arrived, 0
	for _, w := range waits {
		if w.Ended <= lastArrival {
			ended++
		}
	}
	return max(ended, len(waits)/2)
}

// blockMedians cuts requests into blocks by arrival, and returns each block's
// middle time and median latency. Latency is taken at the mean reply length, so
// that long replies do not pass for a backlog.
func blockMedians(waits []Wait) (times, latencies []float64) {
	further := 0.0
	for _, w := range waits {
		further += float64(w.Further) / float64(len(waits))
	}
	var values []float64
	for block := range blocks {
		part := waits[block*len(waits)/blocks : (block+1)*len(waits)/blocks]
		values = values[:0]
		for _, w := range part {
			values = append(values, float64(w.UntilFirst)+float64(w.PerToken)*further)
		}
		slices.Sort(values)
		times = append(times, (part[(len(part)-1)/2].Arrived+part[len(part)/2].Arrived)/2)
		latencies = append(latencies, stats.Median(values).Value)
	}
	return times, latencies
}
