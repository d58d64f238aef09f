package study

import (
	"container/heap"
	"math"
	"math/rand/v2"

	"loadcell/internal/judge/frontier"
	"loadcell/internal/judge/score"
	"loadcell/internal/judge/score/backlog"
	"loadcell/internal/record"
)

// virtualServer is a queue in front of a batch, run in virtual time. Each step
// gives every running request a token, and takes longer the more there are.
type virtualServer struct {
	slots int
	// tokens is the mean reply length, which varies with a coefficient of lengthCV.
	tokens, lengthCV float64
	// stepS + perRequestS × running is a step's time, scaled in each trial by a noise of speedCV.
	stepS, perRequestS, speedCV float64
}

// randomServer draws a server with a capacity from 0.5 to 2,000 requests a second.
// Half have fixed slots, and half slow down to up to three times as their batch fills.
func randomServer(random *rand.Rand) virtualServer {
	capacity := 0.5 * math.Pow(4000, random.Float64())
	s := virtualServer{slots: 1 << random.IntN(8), tokens: 100, lengthCV: 0.5 * random.Float64(), speedCV: 0.01}
	fullStep := float64(s.slots) / capacity / s.tokens
	s.stepS = fullStep
	if random.IntN(2) == 0 {
		s.stepS = fullStep / (1 + 2*random.Float64())
		s.perRequestS = (fullStep - s.stepS) / float64(s.slots)
	}
	return s
}

func (s virtualServer) step(running int) float64 { return s.stepS + s.perRequestS*float64(running) }
func (s virtualServer) capacity() float64        { return float64(s.slots) / s.tokens / s.step(s.slots) }
func (s virtualServer) loneE2E() float64         { return s.tokens * s.step(1) }

type virtualRequest struct {
	arrived, first, lastStep float64
	tokens                   int
}

type byLastStep []virtualRequest

func (h byLastStep) Len() int           { return len(h) }
func (h byLastStep) Less(i, j int) bool { return h[i].lastStep < h[j].lastStep }
func (h byLastStep) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *byLastStep) Push(any)          {} // callers append, which spares an allocation
func (h *byLastStep) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}

// serve runs requests that arrive at the given times, in order, and gives each
// to ended, which returns false to stop the arrivals. It returns when the last ended.
func (s virtualServer) serve(arrivals []float64, random *rand.Rand, ended func(*record.Request) bool) float64 {
	speed, sigma := 1+s.speedCV*random.NormFloat64(), math.Sqrt(math.Log1p(s.lengthCV*s.lengthCV))
	var running byLastStep
	var now, steps float64
	var r record.Request
	for started, sent := 0, len(arrivals); started < sent || len(running) > 0; {
		step, next := s.step(len(running))*speed, math.Inf(1)
		if len(running) > 0 {
			next = now + (running[0].lastStep-steps)*step
		}
		if started < sent && len(running) < s.slots && arrivals[started] < next {
			at := max(arrivals[started], now)
			steps, now = steps+(at-now)/step, at
			tokens := max(2, int(s.tokens*math.Exp(sigma*random.NormFloat64()-sigma*sigma/2)+0.5))
			running = append(running, virtualRequest{arrivals[started], now + step, steps + float64(tokens), tokens})
			heap.Push(&running, nil)
			started++
			continue
		}
		done := running[0]
		heap.Pop(&running)
		now, steps = next, done.lastStep
		r = record.Request{
			ScheduledS: record.Some(done.arrived), AdmittedS: done.arrived, FirstTokenS: record.Some(min(done.first, now)), CompletedS: now,
			Success: true, RequestedOutputTokens: record.Some(done.tokens), ActualOutputTokens: record.Some(done.tokens),
		}
		if !ended(&r) {
			for sent > started && arrivals[sent-1] > now {
				sent--
			}
		}
	}
	return now
}

// poissonArrivals fixes the count of the warm-up and of the window, as a live trial does.
func poissonArrivals(rate, warmupS, windowS float64, random *rand.Rand) (times []float64) {
	for _, part := range [][2]float64{{0, warmupS}, {warmupS, windowS}} {
		first, sum := len(times), 0.0
		for range int(math.Round(rate * part[1])) {
			times, sum = append(times, sum), sum+random.ExpFloat64()
		}
		for i := first; i < len(times); i++ {
			times[i] = part[0] + times[i]/sum*part[1]
		}
	}
	return times
}

// trial runs a trial of the study's size, times scale: the larger of 2,000
// requests and ten lone requests' time, after a warm-up of three. It reports
// its vote, and the server time that it took.
func (s virtualServer) trial(rate, scale float64, slo record.SLO, stopEarly bool, random *rand.Rand) (vote frontier.Vote, seconds float64) {
	warmup, window := 3*s.loneE2E(), scale*max(2000/rate, 10*s.loneE2E())
	judge, allowed, missed, n := score.Judge{SLO: slo}, score.MissesAllowed(slo, rate, window), 0, 0
	var waits backlog.Test
	var reasons []string
	seconds = s.serve(poissonArrivals(rate, warmup, window, random), random, func(r *record.Request) bool {
		if r.AdmittedS >= warmup {
			latency := score.LatencyOf(r)
			n++
			waits.Add(latency.Wait(r))
			if reasons = judge.Reasons(reasons[:0], r, latency); len(reasons) > 0 {
				missed++
			}
		}
		return !stopEarly || missed <= allowed
	})
	vote = frontier.Vote{Load: rate, CohortN: n, PassN: n - missed, PassNeeded: slo.Pass}
	if float64(n-missed) < float64(slo.Pass)*float64(n) || missed > allowed {
		return vote, seconds
	}
	_, growing := waits.Growth()
	vote.For = !growing
	return vote, seconds
}
