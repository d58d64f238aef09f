package workload

import (
	"cmp"
	"math"
	"math/rand/v2"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"loadcell/internal/kit/quantity"
	"loadcell/internal/record"
)

// schedule gives an open loop's send times. The warm-up and the window each
// hold a fixed number of requests, and only the times are drawn, so that a
// short trial offers the rate it was asked for.
type schedule struct {
	shape  float64
	random rand.Source
	parts  []part
	// endless adds a part like the last whenever that one ends.
	endless bool
}

// part is a stretch of time that opens with a request.
type part struct {
	start time.Duration
	// span is from the first request to where the one after the last would be, in seconds.
	span        float64
	count, sent int
	offset      float64
	// rise is how many times the rate at its end is that at its start; zero for a steady one.
	rise float64
}

const (
	// endlessPart is how many requests are scheduled at a time for a file of unknown length.
	endlessPart = 100
	// tailMargin keeps rounding from putting the first request after the window inside it.
	tailMargin = 10 * time.Microsecond
)

func newSchedule(w record.Workload, random rand.Source) *schedule {
	warmupEnd := time.Duration(w.Warmup)
	warmup := part{span: w.Warmup.Seconds(), count: int(math.Round(w.Rate * w.Warmup.Seconds()))}
	window := part{start: warmupEnd, span: w.Duration.Seconds(), count: max(1, int(math.Round(w.MeanRate()*w.Duration.Seconds()))), rise: w.RampTo / w.Rate}
	if !w.IsTimed() {
		window.count = cmp.Or(w.Requests, endlessPart)
	}
	if !w.IsTimed() || (w.Arrival == quantity.Constant && w.RampTo == 0) {
		window.span = float64(window.count) / w.Rate
	}
	if w.Arrival == quantity.Constant {
		// Counted back from the window, so that the gap is the same across the boundary.
		warmup.count = int(w.Rate*w.Warmup.Seconds() + 1e-9)
		warmup.span = float64(warmup.count) / w.Rate
		warmup.start = max(warmupEnd-seconds(warmup.span), 0)
	}
	return &schedule{shape: cmp.Or(w.Arrival, quantity.Poisson).Shape, random: random, parts: []part{warmup, window}, endless: !w.IsTimed() && w.Requests == 0}
}

// addTail follows the window with parts as long as itself, at the rate at which it ends.
func (s *schedule) addTail(w record.Workload) {
	window := s.parts[len(s.parts)-1]
	rate := cmp.Or(w.RampTo, w.Rate)
	count := max(1, int(math.Round(rate*w.Duration.Seconds())))
	start := max(window.start+seconds(window.span), w.WindowEnd()+tailMargin)
	s.parts = append(s.parts, part{start: start, span: float64(count) / rate, count: count})
	s.endless = true
}

func (s *schedule) next() (time.Duration, bool) {
	for len(s.parts) > 0 && s.parts[0].sent == s.parts[0].count {
		if last := s.parts[0]; s.endless && len(s.parts) == 1 {
			s.parts = append(s.parts, part{start: last.start + seconds(last.span), span: last.span, count: last.count})
		}
		s.parts = s.parts[1:]
	}
	if len(s.parts) == 0 {
		return 0, false
	}
	p := &s.parts[0]
	// A very bursty draw can put a request on the very end, which belongs to the next part.
	at := p.start + max(min(seconds(p.ramped()), seconds(p.span)-time.Microsecond), 0)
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

// ramped moves the offset to where a steadily changing rate has sent the same share of the requests.
func (p *part) ramped() float64 {
	if p.rise == 0 || p.rise == 1 {
		return p.offset
	}
	return p.span * (math.Sqrt(1+(p.rise*p.rise-1)*p.offset/p.span) - 1) / (p.rise - 1)
}

// seconds rounds to the microsecond that records are written in.
func seconds(s float64) time.Duration { return time.Duration(math.Round(s*1e6)) * time.Microsecond }

// lastRequestMargin keeps a trace's last request inside the window, though it is sent a little late.
const lastRequestMargin = 50 * time.Millisecond

// TraceSpan returns how long the replay of a workload's trace takes, at its rate.
func TraceSpan(w record.Workload) quantity.Duration {
	span := time.Duration(math.Ceil(float64(w.Data.TraceRows)/w.Rate*1000)) * time.Millisecond
	return quantity.Duration(span + lastRequestMargin)
}

func (g *Generator) placeInTrace(index int) (at time.Duration, more bool) {
	w := &g.workload
	if index < w.Data.TraceRows {
		at = g.traceTime(index)
		return at, g.pastWindow || at < w.WindowEnd()
	}
	if !g.pastWindow || w.Data.TraceSkipped+index >= len(g.data.Trace) {
		return 0, false
	}
	// The window ends a little after its own rows, and those that follow must stay out of it.
	delay := max(w.WindowEnd()+tailMargin-g.traceTime(w.Data.TraceRows), 0)
	return g.traceTime(index) + delay, true
}

// traceTime returns when a row is due, counting from the first that is replayed.
func (g *Generator) traceTime(index int) time.Duration {
	// A slow replay of a long trace would overflow, and no trial lasts this long.
	const neverS = 100 * 365 * 24 * 3600
	data := g.workload.Data
	at := g.data.Trace[data.TraceSkipped+index].At - time.Duration(data.TraceStart)
	return seconds(min(at.Seconds()*data.TraceRateRPS/g.workload.Rate, neverS))
}
