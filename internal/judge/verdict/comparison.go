package verdict

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"loadcell/internal/judge/compare/paired"
	"loadcell/internal/judge/metric"
	"loadcell/internal/judge/verdict/formula"
	"loadcell/internal/judge/verdict/tradeoff"
	"loadcell/internal/record"
)

// hiddenLoss is how far beyond its interval the ratio over all requests must lie for the rounds to be hiding it.
const hiddenLoss = 1.25

// Comparison is a subject against its baseline.
type Comparison struct {
	// Results has what the statistics say of each metric, until Compare has decided.
	Results      map[string]*paired.Result
	Identical    record.Maybe[bool]
	IdentityNote string
	Equivalent   map[float64]formula.Finding
	// Parts are tails, classes and turns. They get no verdict, but a loss there is weighed.
	Parts []tradeoff.Part
	// For two curves: the worst that each ratio clearly is at any speed, and whether the subject alone misses the SLO where they are compared.
	Worst     map[string]Elsewhere
	MissesSLO bool
	// Matched is set for sessions.
	Matched *Matched

	// Doubts are about the work of the two sides, and Withheld names the doubt that made each verdict inconclusive.
	Doubts   Doubts
	Withheld map[string]Code
}

// Matched describes the requests of sessions that both sides were sent, since one gets further than the other.
type Matched struct {
	// Input and Output are the baseline's lengths, then the subject's.
	Input, Output [2]Mean
	// Overall is a latency's ratio over them all. TooDeep of the subject's failures are longer than any that the baseline was served.
	Overall func(name string) record.Number
	TooDeep int
}

// sameRequests is all of both sides' requests, but for sessions.
func (s *Subject) sameRequests() Matched {
	own, base := s.Requests, s.Baseline.Requests
	all := Matched{Input: [2]Mean{base.InputTokens, own.InputTokens}, Output: [2]Mean{base.OutputTokens, own.OutputTokens}}
	return *cmp.Or(s.Comparison.Matched, &all)
}

// Compare applies the rules for a comparison to the subject's, and returns the doubts that it raised or was decided by.
func (s *Subject) Compare() Doubts {
	c := s.Comparison
	c.Withheld = map[string]Code{}
	c.Doubts = slices.Concat(s.noMoreFailures(), s.repliesAsLong(), s.noMoreShortReplies(), s.promptsAsLong(), s.contextAsLong(), s.noMoreCacheHits(), s.draftsMetRealText(), s.runsAsLong(), s.matchKeptSLO())
	if c.Identical.Value && c.Doubts.Has(ShortReplies) {
		c.Identical = record.Maybe[bool]{}
		c.IdentityNote = "the prompts that were compared gave the same text, but under load more replies were short"
	}
	for i, d := range c.Doubts {
		d.source = ofComparison
		c.Doubts[i] = d.In(s.Name)
	}
	all := c.Doubts.Where(Doubt.IsSpoken)
	for _, name := range slices.Sorted(maps.Keys(c.Results)) {
		result := c.Results[name]
		if _, because := Decide(s.ratioClaim(name, *result), s.doubtsAbout([]string{name})); len(because) > 0 {
			result.Verdict, result.RoundsNeeded = paired.Inconclusive, record.Count{}
			c.Withheld[name] = because[0].Code
			// Too few requests are plain from the table.
			all = append(all, because.Where(func(d Doubt) bool { return d.Code != TooFewRequests && (d.IsSpoken() || d.source != ofComparison) })...)
		}
	}
	return all
}

// ratioClaim is that a metric is better, or the same. To be worse is to fail.
func (s *Subject) ratioClaim(name string, result paired.Result) Claim {
	plain := map[string]Verdict{paired.Better: Pass, paired.Same: Pass, paired.Worse: Fail, paired.Inconclusive: Inconclusive}[result.Verdict]
	return func(setAside Doubts) Verdict {
		for _, d := range (&view{Subject: s, setAside: setAside}).touching(name) {
			spared := d.sparesRatios || (d.Code == UnevenCurves && !s.isLoss(name, d.instead)) || (d.instead.Known && d.source != ofComparison) || (d.Effect == NoGain && result.Verdict != paired.Better)
			if !spared {
				return Inconclusive
			}
		}
		return plain
	}
}

// aboutRatio returns the doubts about one ratio.
func (s *Subject) aboutRatio(name string) (doubts Doubts) {
	result := s.Comparison.Results[name]
	if result == nil || !result.Ratio.Known {
		return nil
	}
	hidden := s.curveHidesNoLoss(name)
	if s.Workload.Sweep == nil {
		hidden = s.roundsHideNoLoss(name, result)
	}
	for _, d := range slices.Concat(hidden, s.gainExceedsLengths(name, result)) {
		d.source = ofComparison
		doubts = append(doubts, d.In(s.Name).naming(metric.Of(name).FullName()))
	}
	return doubts
}

// gainExceedsLengths doubts a gain so small that replies which are shorter, though within the tolerance, could explain it.
func (s *Subject) gainExceedsLengths(name string, result *paired.Result) Doubts {
	ratio, differs := LengthRatio(s.sameRequests().Output[1], s.sameRequests().Output[0])
	least := result.High.Or(result.Ratio.Value)
	if s.Metrics.Of(name).Direction == metric.Gain {
		least = 1 / result.Low.Or(result.Ratio.Value)
	}
	// Twice over, since a percentile can move further than the mean.
	isExplained := ratio.Known && !differs && least < 1 && least >= ratio.Value*ratio.Value
	return when(isExplained && slices.Contains(work, metric.Of(name).Group),
		Raise(OtherReplies, "its output length is %.3f times the baseline's, which may be all of its gain", ratio.Value).Then(asLong))
}

const asLong = "a gain is claimed only for replies that are as long"

// roundsHideNoLoss doubts a ratio of rounds that all requests together put in a much worse light.
func (s *Subject) roundsHideNoLoss(name string, result *paired.Result) Doubts {
	own, base := s.Figure(name), s.Baseline.Figure(name).worst()
	if (!own.Overall.Known && !own.WithOmitted.Known) || base.Value <= 0 {
		return nil
	}
	overall := own.worst().Value / base.Value
	if m := s.Comparison.Matched; m != nil && !own.WithOmitted.Known {
		overall = m.Overall(name).Or(overall)
	}
	isHidden := overall > hiddenLoss*result.High.Or(result.Ratio.Value)
	if s.Metrics.Of(name).Direction == metric.Gain {
		isHidden = overall*hiddenLoss < result.Low.Or(result.Ratio.Value)
	}
	code, over := UnevenRounds, "over all rounds together"
	if own.WithOmitted.Known {
		code, over = StoodStill, fmt.Sprintf("the server stood still for %.3g s, and with the requests that a closed loop did not send meanwhile", s.Requests.Standstill.Seconds)
	}
	d := Raise(code, "%s %s is %.3g times the baseline's", over, name, overall).Then("look at the worst trial")
	d.instead = record.Some(overall)
	return when(isHidden, d)
}

// Work can differ in ways that no mean length shows.
