package outlier

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/combin"
	"gonum.org/v1/gonum/stat/distuv"

	"loadcell/internal/judge/stats"
	"loadcell/internal/kit/lists"
)

const (
	// leastFailing is how much larger a share of an outlier's requests must fail.
	leastFailing = 0.02
	// leastHanging is that for one that hangs, and nearlyAll is more than a queue that arose by chance makes fail.
	leastHanging, nearlyAll = 0.25, 0.9
	// leastBusier is how many times the usual number of requests a busy replica has.
	leastBusier  = 1.25
	fewestMissed = 3
)

// failing returns the replicas that fail more. A full queue fails requests in runs, at any replica,
// so it takes failures under a light load.
func (t *trial) failing() (found []Finding) {
	for _, replica := range t.suspects(func(r *Request) float64 { return stats.Indicator(r.Failed) }, leastFailing) {
		own, others := t.replicas[replica], t.others(replica)
		f := Finding{Replica: replica, Kind: Failing, Own: share(own, failed), Others: share(others, failed)}
		hangs := f.Own-f.Others >= nearlyAll || (f.Own-f.Others >= leastHanging && failedWhereOthersServed(own, others))
		if f.Own >= 2*f.Others && (fisher(underLightLoad(own, others)) < t.alpha || (hangs && fisher(own, others) < t.alpha)) {
			found = append(found, f)
		}
	}
	return found
}

// failedWhereOthersServed is for a replica that hangs. Requests pile up there, so only its first failures
// are under an ordinary load: one that a quarter of the others' requests found, and that failed fewer of them.
func failedWhereOthersServed(own, others []*Request) bool {
	loads := lists.Mapped(others, func(r *Request) float64 { return r.found })
	slices.Sort(loads)
	ordinary := loads[len(loads)*3/4]
	return count(own, func(r *Request) bool { return r.Failed && r.found <= ordinary }) > count(others, func(r *Request) bool { return r.Failed && r.found >= ordinary })
}

// fisher is the chance that at least as many of the failures would be a suspect's own, were they dealt out at random.
func fisher(own, others []*Request) (p float64) {
	choose := func(n, k int) float64 { return combin.LogGeneralizedBinomial(float64(n), float64(k)) }
	seen := count(own, failed)
	all := seen + count(others, failed)
	for k := seen; k <= min(all, len(own)); k++ {
		p += math.Exp(choose(len(own), k) + choose(len(others), all-k) - choose(len(own)+len(others), all))
	}
	return p
}

// busiest returns the replica with the most requests, if that is more than a fair router's chance gives, and they missed more often.
func (t *trial) busiest() *Finding {
	replicas := make([]int, len(t.replicas))
	for i := range replicas {
		replicas[i] = i
	}
	slices.SortStableFunc(replicas, func(a, b int) int { return len(t.replicas[b]) - len(t.replicas[a]) })
	if len(replicas) < 2 {
		return nil
	}
	own, usual, others := t.replicas[replicas[0]], t.replicas[replicas[len(replicas)/2]], t.others(replicas[0])
	routed := func(r *Request) bool { return !r.Follows }
	ownN, usualN := float64(count(own, routed)), float64(count(usual, routed))
	chance := distuv.Binomial{N: ownN + usualN, P: 0.5}.CDF(usualN)
	if len(usual) == 0 || float64(len(own)) < leastBusier*float64(len(usual)) || chance >= t.alpha ||
		count(own, missed) < fewestMissed || share(own, missed) < leastBusier*share(others, missed) {
		return nil
	}
	return &Finding{Replica: replicas[0], Kind: Busy, Own: float64(len(own)), Others: float64(len(usual))}
}
