package workload

import (
	"cmp"
	"math"
	"math/rand/v2"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"loadcell/internal/record"
)

// schedule gives an open loop's send times. The warm-up and the window each
// hold a fixed number of requests, and only the times are drawn, so that a
// short trial offers the rate it was asked for.
type schedule struct {
	shape  float64
	random rand.Source
	parts  []part
}

// part is a stretch of time that opens with a request.
type part struct {
	start time.Duration
	// span is from the first request to where the one after the last would be, in seconds.
	span        float64
	count, sent int
	offset      float64
}

func newSchedule(w record.Workload, random rand.Source) *schedule {
	warmupEnd := time.Duration(w.Warmup)
	warmup := part{span: w.Warmup.Seconds(), count: int(math.Round(w.Rate * w.Warmup.Seconds()))}
	window := part{start: warmupEnd, span: w.Duration.Seconds(), count: max(1, int(math.Round(w.Rate*w.Duration.Seconds())))}
	if w.Requests > 0 {
		window.count = w.Requests
	}
	if w.Requests > 0 || w.Arrival == record.Constant {
		window.span = float64(window.count) / w.Rate
	}
	if w.Arrival == record.Constant {
		// Counted back from the window, so that the gap is the same across the boundary.
		warmup.count = int(w.Rate*w.Warmup.Seconds() + 1e-9)
		warmup.span = float64(warmup.count) / w.Rate
		warmup.start = max(warmupEnd-seconds(warmup.span), 0)
	}
	return &schedule{shape: cmp.Or(w.Arrival, record.Poisson).Shape, random: random, parts: []part{warmup, window}}
}

func (s *schedule) next() (time.Duration, bool) {
	for len(s.parts) > 0 && s.parts[0].sent == s.parts[0].count {
		s.parts = s.parts[1:]
	}
	if len(s.parts) == 0 {
		return 0, false
	}
	p := &s.parts[0]
	// A very bursty draw can put a request on the very end, which belongs to the next part.
	at := p.start + max(min(seconds(p.offset), seconds(p.span)-time.Microsecond), 0)
	p.sent++
	switch left := p.count - p.sent; {
	case math.IsInf(s.shape, 1):
		p.offset = p.span * float64(p.sent) / float64(p.count)
	case left > 0:
		// Gamma gaps with a fixed sum: each takes a beta share of what remains.
		share := distuv.Beta{Alpha: s.shape, Beta: s.shape * float64(left), Src: s.random}.Rand()
		if !math.IsNaN(share) {
			p.offset += (p.span - p.offset) * share
		}
	}
	return at, true
}

// seconds rounds to the microsecond that records are written in.
func seconds(s float64) time.Duration { return time.Duration(math.Round(s*1e6)) * time.Microsecond }
