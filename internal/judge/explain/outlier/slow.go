package outlier

import (
	"math"
	"slices"

	"loadcell/internal/kit/lists"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

const (
	// leastSlower is how many times the others' median a slow replica's is.
	leastSlower = 1.25
	// leastUnexplained is what must be left of that once its work and its load are allowed for.
	leastUnexplained = 1.1
	// mostStretches is how many stretches of time are compared. Requests that follow each other
	// share a queue, so they count as one witness.
	mostStretches = 12
	// attention is the power of a prompt's length with which TTFT may grow.
	attention = 1.5
	// nearlyFull is a slope that is taken for 1, since a fit to a queue that drifts slowly reads low.
	nearlyFull = 0.75
)

// leastGapMS keeps differences that nobody feels from being named.
var leastGapMS = [latencies]float64{TPOT: 0.2, TTFT: 10, E2E: 10}

// slow returns the replicas with a higher latency. All is reckoned in logarithms, so a difference is a ratio.
func (t *trial) slow(l Latency) (found []Finding) {
	took := func(r *Request) float64 { return r.Milliseconds[l] }
	isTimed := func(r *Request) bool { return !r.Failed && took(r) > 0 }
	logTook := func(r *Request) float64 {
		if !isTimed(r) {
			return math.NaN()
		}
		return math.Log(took(r))
	}
	for _, replica := range t.suspects(logTook, math.Log(leastUnexplained)) {
		own, others := lists.Where(t.replicas[replica], isTimed), lists.Where(t.others(replica), isTimed)
		f := Finding{Replica: replica, Kind: Slow, Latency: l, Own: median(own, took), Others: median(others, took)}
		if min(len(own), len(others)) >= fewest && f.Own >= leastSlower*f.Others && f.Own-f.Others >= leastGapMS[l] && t.isSlower(own, others, l, logTook) {
			found = append(found, f)
		}
	}
	return found
}

// isSlower gives a suspect the benefit of every doubt: longer requests, and more of them at once.
func (t *trial) isSlower(own, others []*Request, l Latency, logTook func(*Request) float64) bool {
	allowed := allowForLengths(own, others, l)
	if l == TTFT {
		// It leaps when a server's batch is full, so no slope can allow for load.
		own, others = underLightLoad(own, others)
		return len(own) >= fewest && t.exceeds(own, others, logTook, max(allowed, allowForLengths(own, others, l)))
	}
	// In a queue a request waits for those that it found, and in a batch for those that it shares it with.
	loads := []func(*Request) float64{func(r *Request) float64 { return math.Log(r.found) }, func(r *Request) float64 { return math.Log(r.shared) }}
	slope := 0.0
	for _, logLoad := range loads {
		slope = max(slope, slopeWithLoad(own, logLoad, logTook), slopeWithLoad(others, logLoad, logTook))
	}
	for _, logLoad := range loads {
		value := logTook
		if meanOf(own, logLoad) > meanOf(others, logLoad) {
			value = func(r *Request) float64 { return logTook(r) - slope*logLoad(r) }
		}
		if !t.exceeds(own, others, value, allowed) {
			return false
		}
	}
	return true
}

// exceeds is a paired t-test, of whether a suspect's value is above the others' by more than is allowed.
func (t *trial) exceeds(own, others []*Request, value func(*Request) float64, allowed float64) bool {
	gaps := gapsByStretch(own, others, value)
	if len(gaps) < fewest {
		return false
	}
	mean, deviation := stat.MeanStdDev(gaps, nil)
	n := float64(len(gaps))
	unexplained := mean - allowed
	margin := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(1-t.alpha) * deviation / math.Sqrt(n)
	return unexplained >= math.Log(leastUnexplained) && unexplained > margin
}

// allowForLengths is how much slower a replica may be for its longer prompts and replies.
// They also hold up its other requests, so no fit to single requests could tell.
func allowForLengths(own, others []*Request, l Latency) float64 {
	longer := func(tokens func(*Request) float64) float64 {
		atLeastOne := func(r *Request) float64 { return max(tokens(r), 1) }
		logTokens := func(r *Request) float64 { return math.Log(atLeastOne(r)) }
		return max(math.Log(meanOf(own, atLeastOne)/meanOf(others, atLeastOne)), meanOf(own, logTokens)-meanOf(others, logTokens), 0)
	}
	prompts := max(longer(func(r *Request) float64 { return r.Input }), longer(func(r *Request) float64 { return r.Uncached }))
	if l == TTFT {
		return attention * prompts
	}
	return prompts + longer(func(r *Request) float64 { return r.Output })
}

// slopeWithLoad is the most that latency may grow with the number in flight, going by some requests.
// It is 1 at most: a server that is full takes twice as long over twice as many.
func slopeWithLoad(requests []*Request, logLoad, logTook func(*Request) float64) float64 {
	load, took := lists.Mapped(requests, logLoad), lists.Mapped(requests, logTook)
	_, slope := stat.LinearRegression(load, took, nil, false)
	unexplained := max(stat.Variance(took, nil)/stat.Variance(load, nil)-slope*slope, 0)
	if most := slope + 2*math.Sqrt(unexplained/float64(len(requests)-2)); most < nearlyFull {
		return max(most, 0)
	}
	return 1 // also where the load never changed
}

// gapsByStretch divides a suspect's requests into stretches of time, and returns by how much its mean of a value
// was above the others' in each. Whatever held up all replicas at once cancels out.
func gapsByStretch(own, others []*Request, value func(*Request) float64) (gaps []float64) {
	n := min(len(own), len(others), mostStretches)
	if n == 0 {
		return nil
	}
	stretch := func(i int) []*Request { return own[i*len(own)/n : (i+1)*len(own)/n] }
	var bounds []float64
	for i := 1; i < n; i++ {
		bounds = append(bounds, stretch(i)[0].SentS)
	}
	beside := make([][]*Request, n)
	for _, r := range others {
		i, _ := slices.BinarySearch(bounds, r.SentS)
		beside[i] = append(beside[i], r)
	}
	overall := meanOf(others, value)
	for i, requests := range beside {
		usual := overall
		if len(requests) > 0 {
			usual = meanOf(requests, value)
		}
		gaps = append(gaps, meanOf(stretch(i), value)-usual)
	}
	return gaps
}

func meanOf(requests []*Request, value func(*Request) float64) float64 {
	return stat.Mean(lists.Mapped(requests, value), nil)
}
