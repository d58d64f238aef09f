// Package ledger tells whether a server's counters of its prefix cache are those of a trial's own load.
package ledger

import (
	"math"
	"slices"
	"sort"

	"loadcell/internal/judge/sampled"
	"loadcell/internal/record"
)

const (
	// countingLagS is how long after a request's end a server may count its prompt.
	countingLagS = 0.25
	// countingSlack is by how much a server's count of prompt tokens may exceed ours, as when it looks a prompt up again.
	countingSlack = 1.25
	// A leap is leapFactor times the counter's usual step, and leapTokens more than was sent.
	leapFactor, leapTokens = 4, 1000
	// A count within countAgreement of what was sent is of this load. The rate of any other may owe at most mostSway to one step.
	countAgreement, mostSway = 0.1, 0.05
)

// Prompts sets the prompt tokens that a trial sent beside the server's count of them.
type Prompts struct {
	hits, queries sampled.Column
	sent          float64
	// change[i] is by how much the tokens in flight between scrapes i and i+1 exceed those of the step before.
	change []float64
}

// New returns the ledger of a trial with these samples.
func New(timeline *sampled.Timeline) *Prompts {
	queries := timeline.Column(record.PrefixQueryTokens)
	return &Prompts{hits: timeline.Column(record.PrefixHitTokens), queries: queries, change: make([]float64, len(queries)+1)}
}

// Add takes in a request with a prompt of that length.
func (l *Prompts) Add(r *record.Request, length int) {
	step := func(t float64) int {
		return max(sort.Search(len(l.queries), func(i int) bool { return l.queries[i].TimeS >= t })-1, 0)
	}
	tokens := float64(length)
	l.sent += tokens
	if len(l.queries) > 0 {
		l.change[step(r.AdmittedS)] += tokens
		l.change[step(r.CompletedS+countingLagS)+1] -= tokens
	}
}

// Leap returns a step of the count that neither the load nor other steady traffic explains.
// A scrape that goes to a replica with a longer past makes one, and no fall need follow.
func (l *Prompts) Leap() (tokens float64, found bool) {
	var steps, moving []float64
	for i := 1; i < len(l.queries); i++ {
		step := l.queries[i].Value - l.queries[i-1].Value
		steps = append(steps, step)
		if step > 0 {
			moving = append(moving, step)
		}
	}
	usual := 0.0
	if len(moving) > 1 {
		slices.Sort(moving)
		usual = moving[(len(moving)-1)/2]
	}
	inFlight := 0.0
	for i, step := range steps {
		inFlight += l.change[i]
		if step > leapFactor*usual && step > countingSlack*inFlight+leapTokens {
			return step, true
		}
	}
	return 0, false
}

// RestsOnOneStep reports whether the counters are not those of this load alone, and the rate since a time
// would be another without one step. That step may be the difference between two replicas' pasts.
func (l *Prompts) RestsOnOneStep(fromS float64) bool {
	type growth struct{ hits, queries float64 }
	var steps []growth
	var all growth
	last := min(len(l.hits), len(l.queries)) - 1
	ours := math.Abs(l.queries[last].Value-l.sent) <= countAgreement*l.sent
	for i := 1; i <= last; i++ {
		if l.queries[i].TimeS > fromS {
			step := growth{l.hits[i].Value - l.hits[i-1].Value, l.queries[i].Value - l.queries[i-1].Value}
			ours = ours && step.hits <= sampled.MostHitsPerQuery*step.queries
			steps = append(steps, step)
			all = growth{all.hits + step.hits, all.queries + step.queries}
		}
	}
	return !ours && all.hits > 0 && slices.ContainsFunc(steps, func(step growth) bool {
		rest := growth{all.hits - step.hits, all.queries - step.queries}
		return rest.queries == 0 || math.Abs(rest.hits/rest.queries-all.hits/all.queries) > mostSway
	})
}

// OwnShare returns the least share of the trial's own prompt tokens that were hits, at that hit rate of the whole server.
func (l *Prompts) OwnShare(rate float64) float64 {
	own := min(countingSlack*l.sent/l.queries[len(l.queries)-1].Value, 1)
	if own == 0 {
		return 0
	}
	return max(rate-(1-own), 0) / own
}
