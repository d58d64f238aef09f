// Package outlier tells which of a trial's replicas are unlike the others, by more than chance and their work explain.
package outlier

import (
	"cmp"
	"math"
	"slices"

	"loadcell/internal/judge/stats"
	"loadcell/internal/kit/lists"
)

// Request is what is known of one request. A latency is 0 where there is none.
type Request struct {
	Replica int
	// SentS and EndedS bound the time for which it was at its replica.
	SentS, EndedS float64
	// Milliseconds has each Latency.
	Milliseconds [latencies]float64
	// Input, Uncached and Output are counts of tokens.
	Input, Uncached, Output float64
	// Measured is false outside the window, where a request only adds to its replica's load.
	Measured, Failed, Missed bool
	// Follows says that its conversation had been at this replica before, so a sticky router had no choice.
	Follows bool

	// found is how many were in flight at its replica once it was sent, and shared their mean while it was there.
	found, shared float64
}

// Latency is one of a request's three.
type Latency int

// The latencies.
const (
	TPOT Latency = iota
	TTFT
	E2E
	latencies
)

// Kind is the way in which a replica stands out.
type Kind string

// The kinds, the gravest first.
const (
	Failing Kind = "failing"
	Slow    Kind = "slow"
	Busy    Kind = "busy"
)

// Finding is one replica that stands out. Own and Others are the shares of requests that failed, the medians
// of the Latency, or the numbers of requests: its own and the middle one of the others'.
type Finding struct {
	Replica     int
	Kind        Kind
	Latency     Latency
	Own, Others float64
}

const (
	// risk is the chance that any of a trial's equal replicas is named. It is shared among them and their tests.
	risk, testsEach = 0.02, 6
	// fewest requests of a replica, and of the others, are needed to compare their latency.
	fewest = 5
	// mostSuspects bounds the replicas that are tested, since each test reads every request.
	mostSuspects = 16
)

// trial has each replica's requests in the order of their sending.
type trial struct {
	replicas [][]*Request
	// alpha is the risk of one test.
	alpha float64
}

// Find returns the outliers, those with the most misses first. Uneven is the replica, outlier or not,
// whose greater number of requests goes with its misses, if there is one.
func Find(requests []Request, replicasN int) (outliers []Finding, uneven *Finding) {
	t := &trial{replicas: make([][]*Request, replicasN), alpha: risk / testsEach / float64(replicasN)}
	for i := range requests {
		r := &requests[i]
		t.replicas[r.Replica] = append(t.replicas[r.Replica], r)
	}
	for i, own := range t.replicas {
		slices.SortStableFunc(own, func(a, b *Request) int { return cmp.Compare(a.SentS, b.SentS) })
		countInFlight(own)
		t.replicas[i] = slices.DeleteFunc(own, func(r *Request) bool { return !r.Measured })
	}
	uneven = t.busiest()
	all := slices.Concat(t.failing(), t.slow(TPOT), t.slow(TTFT), t.slow(E2E))
	// A replica that fails fast draws requests from a router that seeks the shortest queue.
	if uneven != nil && slices.ContainsFunc(all, func(f Finding) bool { return f.Replica == uneven.Replica && f.Kind == Failing }) {
		uneven = nil
	}
	if uneven != nil {
		all = append(all, *uneven)
	}
	for _, f := range all {
		if !slices.ContainsFunc(outliers, func(named Finding) bool { return named.Replica == f.Replica }) {
			outliers = append(outliers, f)
		}
	}
	slices.SortStableFunc(outliers, func(a, b Finding) int {
		return count(t.replicas[b.Replica], missed) - count(t.replicas[a.Replica], missed)
	})
	return outliers, uneven
}

// countInFlight sets found and shared in the requests of one replica, which are in order.
func countInFlight(requests []*Request) {
	sent, ended := make([]float64, len(requests)), make([]float64, len(requests))
	for i, r := range requests {
		sent[i], ended[i] = r.SentS, r.EndedS
	}
	slices.Sort(ended)
	sinceSent, sinceEnded := timeSince(sent), timeSince(ended)
	for _, r := range requests {
		r.found = max(float64(stats.CountUpTo(sent, r.SentS)-stats.CountUpTo(ended, r.SentS)), 1)
		r.shared = r.found
		if r.EndedS > r.SentS {
			area := sinceSent(r.EndedS) - sinceEnded(r.EndedS) - sinceSent(r.SentS) + sinceEnded(r.SentS)
			r.shared = max(area/(r.EndedS-r.SentS), 1)
		}
	}
}

// timeSince returns a function that sums how long before a moment each of the sorted times was.
func timeSince(sorted []float64) func(moment float64) float64 {
	sums := make([]float64, len(sorted)+1)
	for i, at := range sorted {
		sums[i+1] = sums[i] + at
	}
	return func(moment float64) float64 {
		n := stats.CountUpTo(sorted, moment)
		return float64(n)*moment - sums[n]
	}
}

// suspects returns the replicas whose mean of a value is at least so much above that of all others, the furthest first.
// The value is NaN for a request that does not count.
func (t *trial) suspects(value func(*Request) float64, least float64) (replicas []int) {
	sums, counts := make([]float64, len(t.replicas)), make([]float64, len(t.replicas))
	var sum, n float64
	for i, own := range t.replicas {
		for _, r := range own {
			if v := value(r); !math.IsNaN(v) {
				sums[i] += v
				counts[i]++
			}
		}
		sum += sums[i]
		n += counts[i]
	}
	above := func(i int) float64 { return sums[i]/counts[i] - (sum-sums[i])/(n-counts[i]) }
	for i := range t.replicas {
		if counts[i] > 0 && counts[i] < n && above(i) >= least {
			replicas = append(replicas, i)
		}
	}
	// By the weight of the evidence, or replicas with a request or two would crowd out the rest.
	weight := func(i int) float64 { return above(i) * math.Sqrt(counts[i]) }
	slices.SortStableFunc(replicas, func(a, b int) int { return cmp.Compare(weight(b), weight(a)) })
	return replicas[:min(len(replicas), mostSuspects)]
}

// others returns the requests of all replicas but one, replica by replica.
func (t *trial) others(replica int) []*Request {
	return slices.Concat(slices.Delete(slices.Clone(t.replicas), replica, replica+1)...)
}

// underLightLoad keeps, of a suspect's requests, those that found no more in flight than the others' usually did,
// and of the others' those that found no fewer. A queue that arose by chance then tells against the others alone.
func underLightLoad(own, others []*Request) (lightOwn, heavyOthers []*Request) {
	usual := median(others, func(r *Request) float64 { return r.found })
	return lists.Where(own, func(r *Request) bool { return r.found <= usual }), lists.Where(others, func(r *Request) bool { return r.found >= usual })
}

func failed(r *Request) bool { return r.Failed }
func missed(r *Request) bool { return r.Missed }

func count(requests []*Request, is func(*Request) bool) (n int) {
	for _, r := range requests {
		if is(r) {
			n++
		}
	}
	return n
}

func share(requests []*Request, is func(*Request) bool) float64 {
	return stats.Share(count(requests, is), len(requests)).Value
}

func median(requests []*Request, value func(*Request) float64) float64 {
	return stats.Median(lists.Mapped(requests, value)).Value
}
