package score

import (
	"math"

	"loadcell/internal/judge/score/backlog"
	"loadcell/internal/record"
)

// Latency is one request's figures, in milliseconds.
type Latency struct {
	TTFT, FirstAnswer, TPOT, Lag record.Number
	E2E                          float64
	// decoded is how many tokens TPOT is the mean of.
	decoded int
}

// LatencyOf derives a request's figures. Time at a concurrency cap counts
// toward its latency, not toward the client's lag.
func LatencyOf(r *record.Request) Latency {
	sinceArrival := func(t record.Number) record.Number {
		return record.NumberIf(t.Known, (t.Value-r.AdmittedS)*1000+r.QueuedS*1000)
	}
	tokens, seconds := r.Decoding()
	return Latency{
		TTFT:        sinceArrival(r.FirstTokenS),
		FirstAnswer: sinceArrival(r.FirstAnswerS),
		TPOT:        record.NumberIf(tokens > 0, seconds*1000/float64(tokens)),
		Lag:         record.NumberIf(r.ScheduledS.Known, max((r.AdmittedS-r.ScheduledS.Value)*1000-r.QueuedS*1000, 0)),
		E2E:         sinceArrival(record.Some(r.CompletedS)).Value,
		decoded:     tokens,
	}
}

// DecodeSpeed returns the tokens a second after the first.
func (l Latency) DecodeSpeed() record.Number { return record.Ratio(record.Some(1000.0), l.TPOT) }

// Wait is a successful request with these figures, as the test for a backlog sees it.
func (l Latency) Wait(r *record.Request) backlog.Wait {
	w := backlog.Wait{Arrived: ArrivalOf(r), Ended: r.CompletedS, UntilFirst: float32(l.TTFT.Or(l.E2E) / 1000)}
	if l.TPOT.Known {
		w.PerToken = float32(l.TPOT.Value / 1000)
		w.Further = float32(l.decoded)
	}
	return w
}

// The reasons for which a request misses the SLO, besides its error kind.
const (
	ReasonFailed      = "request_failed"
	ReasonTTFTMissing = "ttft_missing"
	ReasonTTFT        = "ttft_slo"
	ReasonTPOTMissing = "tpot_missing"
	ReasonTPOT        = "tpot_slo"
	ReasonE2E         = "e2e_slo"
)

// rounding is the slack that lets equality pass, when subtracting two decimal
// times has left a figure a few bits over its limit.
const rounding = 1e-6

// Judge holds requests against an SLO.
type Judge struct {
	SLO record.SLO
	// ByClass has the SLOs of the classes that have their own.
	ByClass map[string]record.SLO
	// Strict makes a limit count against a request that it cannot apply to, as
	// TPOT cannot to a one-token reply. Bare logs are scored so.
	Strict bool
}

// JudgeOf returns the judge of a live trial. A reply that is not streamed has no TTFT or TPOT to limit.
func JudgeOf(trial *record.Trial, slo record.SLO) Judge {
	applicable := func(slo record.SLO) record.SLO {
		if trial.Unstreamed {
			slo.TTFT, slo.TPOT = nil, nil
		}
		return slo
	}
	j := Judge{SLO: applicable(slo.OrDefault()), ByClass: map[string]record.SLO{}}
	for class, own := range trial.ClassSLOs {
		j.ByClass[class] = applicable(own)
	}
	return j
}

func (j Judge) sloOf(class string) record.SLO {
	if own, ok := j.ByClass[class]; ok {
		return own
	}
	return j.SLO
}

// ExcessMS is how much sooner a request would have had to be to meet the SLO.
func (j Judge) ExcessMS(r *record.Request, l Latency) (excess float64) {
	slo, input := j.sloOf(r.Class), PromptLength(r)
	over := func(limit record.Limit, took, times float64) {
		if most, ok := limit.Milliseconds(input); ok {
			excess = max(excess, (took-most)*times)
		}
	}
	over(slo.TTFT, l.TTFT.Value, 1)
	over(slo.TPOT, l.TPOT.Value, float64(l.decoded))
	over(slo.E2E, l.E2E, 1)
	return excess
}

// Loosest returns the SLO that lets the most requests miss.
func (j Judge) Loosest() record.SLO {
	loosest := j.SLO
	for _, own := range j.ByClass {
		loosest.Pass = min(loosest.Pass, own.Pass)
	}
	return loosest
}

// ArrivalOf is when a request was sent, or would have been but for a concurrency cap.
func ArrivalOf(r *record.Request) float64 { return r.AdmittedS - r.QueuedS }

// PromptLength is the server's count of a prompt, or else the length that it was written to.
func PromptLength(r *record.Request) int { return r.InputTokens.Or(r.RequestedInputTokens.Value) }

// Reasons appends why a request misses the SLO. With none, it passes.
func (j Judge) Reasons(reasons []string, r *record.Request, l Latency) []string {
	if !r.Success {
		reasons = append(reasons, string(r.ErrorKind.Or(ReasonFailed)))
	}
	j.SLO = j.sloOf(r.Class)
	input := PromptLength(r)
	if limit, ok := j.SLO.TTFT.Milliseconds(input); ok {
		if !l.TTFT.Known {
			reasons = append(reasons, ReasonTTFTMissing)
		} else if l.TTFT.Value > limit+rounding {
			reasons = append(reasons, ReasonTTFT)
		}
	}
	if limit, ok := j.SLO.TPOT.Milliseconds(input); ok {
		// A reply whose tokens could not be timed is no miss, but a doubt about the verdict.
		untimable := r.Success && l.TTFT.Known && (r.ActualOutputTokens.Value > 0 || r.NoTPOT != "")
		if !l.TPOT.Known && (j.Strict || !untimable) {
			reasons = append(reasons, ReasonTPOTMissing)
		} else if l.TPOT.Value > limit+rounding {
			reasons = append(reasons, ReasonTPOT)
		}
	}
	if limit, ok := j.SLO.E2E.Milliseconds(input); ok && l.E2E > limit+rounding {
		reasons = append(reasons, ReasonE2E)
	}
	return reasons
}

// MissesAllowed returns how many requests of a trial at that rate may miss the SLO.
func MissesAllowed(slo record.SLO, rate, windowS float64) int {
	// One more than the schedule holds, since a late warm-up request can join the cohort.
	return int((math.Round(rate*windowS)+1)*(1-float64(slo.Pass)) + 1e-9)
}
