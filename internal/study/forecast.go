package study

import (
	"cmp"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"loadcell/internal/judge/curve"
	"loadcell/internal/judge/equivalence"
	"loadcell/internal/judge/score"
	"loadcell/internal/kit/lists"
	"loadcell/internal/kit/quantity"
	"loadcell/internal/record"
	"loadcell/internal/record/logprobs"
)

const (
	// A capacity search usually has from fewestSearchTrials to mostSearchTrials, and a sweep finds from fewestPoints to mostUsualPoints.
	fewestSearchTrials, mostSearchTrials = 7, 20
	fewestPoints, mostUsualPoints        = 4, 12
	// A search's trials are longest on a server that holds few requests, or users, at once.
	fewAtOnce, manyAtOnce = 4, 1000
	// A token of a prompt takes prefillShare of the time of one of a reply.
	prefillShare = 0.01
	// shortReply and longReply stand for lengths that the server, or a file, decides.
	shortReply, longReply = 16, 1024
	// The probe waits for settleS, and asks for about probeTokens and for one reply of up to probeReply.
	settleS, probeTokens, probeReply = 0.5, 64, 256
	// tailReplies end a trial: the last that is measured, and then the load that was sent beside it.
	tailReplies = 1.5
	// betweenS is for opening and closing a trial.
	betweenS = 0.1
	// longestGapS between two trials is still the first one's, as for stopping its server. A longer one was an interruption.
	longestGapS = 120
)

// Earlier is a run of the same experiment, which may have had other rounds and gates. Without one it is zero.
type Earlier struct {
	Dir    *record.Dir
	Trials []*record.TrialDir
}

// Forecast lists a plan's cells and how long they would take. It goes by the trials of an earlier run where those have the cell.
func Forecast(plan *record.Plan, earlier Earlier) (f record.Forecast) {
	took := earlier.times()
	isRepeat := earlier.Dir != nil && earlier.Dir.Run.Experiment.Rounds == plan.Rounds &&
		!slices.ContainsFunc(earlier.Trials, func(t *record.TrialDir) bool { return !t.Status.Finished() })
	var counts []func(*Tally)
	for i, w := range plan.Workloads {
		for _, v := range plan.Variants {
			c := cellCount{Cell{plan, v, w}, i == 0, took[cellName{v.Name, w.Name}], isRepeat}
			cell := record.CellForecast{Variant: v.Name, Workload: w.Name, Time: OutlookOf(c.count).Time}
			cell.Trials, cell.MostTrials = int(c.work(&Tally{}).Trials), int(c.work(&Tally{isLong: true}).Trials)
			cell.FewestLogprobsN, cell.MostLogprobsN = logprobsRequests(plan, w, v)
			f.Cells, counts = append(f.Cells, cell), append(counts, c.count)
		}
	}
	f.Outlook = OutlookOf(func(t *Tally) {
		t.Hooks(plan.Hooks)
		for _, count := range counts {
			count(t)
		}
	})
	if earlier.Dir != nil {
		f.From = earlier.Dir.Path
	}
	return f
}

// Cell is a variant under a workload.
type Cell struct {
	Plan     *record.Plan
	Variant  record.Variant
	Workload record.Workload
}

// Work is how much of each kind a cell is sent. Passes are in units of the first logprobs pass.
type Work struct {
	Starts, Probes, IdentityPasses, Warmups, Trials, Passes float64
}

// cellCount counts a cell of an ordinary plan.
type cellCount struct {
	Cell
	isFirstWorkload bool
	// took has the times of its trials in an earlier run. If this one isRepeat, it takes as many logprobs passes.
	took     map[record.Role][]float64
	isRepeat bool
}

func (c cellCount) work(t *Tally) Work {
	plan, w := c.Plan, c.Workload
	rounds := float64(plan.Rounds)
	work := Work{Starts: 1 + rounds, Probes: 1, IdentityPasses: float64(IdentityPasses(plan, c.Variant.Name, w)), Warmups: min(rounds, 1), Trials: max(rounds, 1)}
	// A search or a sweep that is run again may take half as many trials, or twice as many.
	switch {
	case w.Search != nil:
		work.Starts, work.Warmups, work.Trials = 1, 1, t.SearchTrials()
	case w.Sweep != nil:
		points := float64(pointsOf(w.Sweep))
		if len(w.Sweep.Concurrency)+len(w.Sweep.Rate) == 0 {
			points = t.Between(fewestPoints, mostUsualPoints, "how many loads a sweep finds")
		}
		work.Starts = t.Between(float64(curve.LeastRounds(plan)), rounds, "how many rounds a sweep needs for its precision")
		work.Warmups, work.Trials = 1, points*work.Starts
	}
	if equivalence.IsAsked(plan, w) {
		if work.Passes = float64(len(c.took[logprobs.Role])); !c.isRepeat || work.Passes == 0 {
			work.Passes = t.Passes()
		}
		work.Starts += min(work.Passes, float64(len(logprobs.Sizes)))
	}
	if plan.KeepRunning {
		if work.Starts = 0; c.isFirstWorkload {
			work.Starts = 1
		}
	}
	return work
}

// SearchTrials is how many trials a capacity search takes.
func (t *Tally) SearchTrials() float64 {
	return t.Between(fewestSearchTrials, mostSearchTrials, "the capacity, and how many trials find it")
}

// Passes is how much it takes to settle the check of output.
func (t *Tally) Passes() float64 {
	prompts := 0
	for _, size := range logprobs.Sizes {
		prompts += size
	}
	return t.Between(1, float64(prompts/logprobs.Sizes[0]), "how many prompts settle the check of output")
}

func (c cellCount) count(t *Tally) {
	work := c.work(t)
	// take counts the trials of a role that the earlier run has times of. The first may have had the probe after it.
	take := func(role record.Role, n *float64) {
		if times := c.took[role]; len(times) > 0 {
			had := min(int(*n), len(times))
			t.Seconds += floats.Sum(times[:had]) + (*n-float64(had))*stat.Mean(times[min(1, len(times)-1):], nil)
			*n, work.Probes = 0, 0
		}
	}
	take(record.RoleCold, &work.Starts)
	take(record.RoleIdentity, &work.IdentityPasses)
	take(record.RoleWarmup, &work.Warmups)
	take(logprobs.Role, &work.Passes)
	measure := func() {
		take(record.RoleMeasure, &work.Trials)
		t.Add(c.Cell, Work{Trials: work.Trials})
	}
	switch w := c.Workload; {
	case w.Search != nil:
		t.Within(w.Search.Budget.Seconds(), measure)
	case w.Sweep != nil:
		t.Within(w.Sweep.Budget.Seconds()/float64(len(c.Plan.Variants)), measure)
	default:
		measure()
	}
	work.Trials = 0
	t.Add(c.Cell, work)
}

// Add counts work that has never been timed.
func (t *Tally) Add(c Cell, work Work) {
	w := c.Workload
	if c.Variant.IsManaged() {
		t.untimedStarts += work.Starts
	} else {
		work.Starts = 0
	}
	if c.Variant.NoProbe {
		work.Probes = 0
	}
	if work.Trials > 0 {
		t.Hooks(w.Hooks)
	}
	// add asks only for a time that counts, since asking notes what that depends on.
	add := func(n float64, eachS func() float64) {
		if n > 0 {
			t.Seconds += n * (betweenS + eachS())
		}
	}
	if w.Kind != record.KindRequests {
		add(work.Warmups+work.Trials, func() float64 { return t.unknown("how long the commands or scenarios take") })
		return
	}
	replyS := func(mostTokens float64) float64 { return t.replyS(c, mostTokens) }
	add(work.Starts, func() float64 { return replyS(math.Inf(1)) })
	add(work.Probes, func() float64 { return settleS + probeTokens*t.tpotS + replyS(probeReply) })
	add(work.IdentityPasses, func() float64 { return float64(IdentityPrompts(c.Plan, c.Workload)) * replyS(identityTokens) })
	add(work.Warmups, func() float64 { return t.warmupS(c, replyS(math.Inf(1))) })
	add(work.Trials, func() float64 { return t.measuredS(c, replyS(math.Inf(1))) })
	add(work.Passes, func() float64 {
		// One sending of each prompt is under load, of which half is the pass's own.
		prompts, loaded := logprobs.Sizes[0], 1/float64(max((w.Concurrency+1)/2, 1))
		shortS, wholeS := replyS(logprobs.ReplyTokens), replyS(logprobs.MostReplyTokens)
		seconds := (float64(logprobs.Requests(prompts)-prompts) + float64(prompts)*loaded) * shortS
		if wholeS > shortS {
			// A whole reply is also sent idle and cached, and resumed at least twice.
			budget, fewest := logprobs.WholeBudget(prompts)
			whole := min(max(budget/max(int(meanOf(w.OutputTokens)), 1), fewest), logprobs.MostWhole(prompts))
			seconds += float64(whole) * ((2+loaded)*(wholeS-shortS) + 2*replyS(logprobs.EndTokens))
		}
		return seconds
	})
}

// replyS is how long a request takes whose reply is cut at so many tokens.
func (t *Tally) replyS(c Cell, mostTokens float64) (seconds float64) {
	w, weights := c.Workload, 0.0
	classes := w.Mix
	if len(classes) == 0 {
		classes = []record.Class{{Weight: 1, Shape: w.Shape}}
	}
	for _, class := range classes {
		const lengths = "how long the replies are"
		tokens := min(meanOf(class.OutputTokens), mostTokens)
		switch {
		case !c.Variant.Generates():
			tokens = 0
		case w.Data != nil && (w.Data.OwnOutput || w.IsTrace() || w.Data.Sessions > 0):
			tokens = t.Between(shortReply, min(max(tokens, longReply), mostTokens), lengths)
		case w.NaturalOutput:
			tokens = t.Between(min(tokens, shortReply), tokens, lengths)
		}
		seconds += class.Weight * t.tpotS * (tokens + prefillShare*meanOf(class.InputTokens)*float64(class.Batch()))
		weights += class.Weight
	}
	return seconds / weights
}

func meanOf(l quantity.Length) float64 { return float64(l.Least()+l.Most()) / 2 }

// warmupS is for what comes before a cell's measured trials.
func (t *Tally) warmupS(c Cell, replyS float64) float64 {
	const bursts = 5 // three, of which the last takes longer
	switch w := c.Workload; {
	case w.Search != nil:
		return (loneRequests + bursts) * replyS
	case w.Sweep != nil:
		return sweepLone * replyS
	}
	c.Workload = warmupOf(c.Workload)
	return t.trialS(c, replyS, 1)
}

// measuredS is the mean time of a cell's measured trials, sized as its study would.
func (t *Tally) measuredS(c Cell, replyS float64) float64 {
	w, atOnce := c.Workload, float64(manyAtOnce)
	if t.isLong {
		atOnce = fewAtOnce
	}
	var trials []record.Workload
	switch {
	case w.Search != nil && w.Search.Users:
		lone := &score.Trial{Score: score.Score{Detail: &score.Detail{}}}
		lone.E2E.Mean = record.Some(1000 * replyS)
		for _, role := range []record.Role{record.RoleAnchor, record.RoleBoundary} {
			trials = append(trials, crowd{workload: w, lone: lone}.trial(atOnce, role, time.Duration(w.Search.Budget)))
		}
	case w.Search != nil && w.IsTrace():
		return t.unknown("how fast the trace can be replayed")
	case w.Search != nil:
		trials = append(trials, Searcher{Search: *w.Search, LoneE2E: replyS}.Trial(w, min(atOnce/replyS, w.Search.MaxRate)))
	case w.Sweep != nil:
		s := sweep{plan: c.Plan, workload: w}
		loads := s.listed()
		for n := 0; len(s.listed()) == 0 && n < usualPoints; n++ {
			loads = append(loads, curve.Load{Concurrency: 1 << n})
		}
		for _, load := range loads {
			trials = append(trials, s.trial(load, max(replyS, 1e-3)))
		}
	default:
		trials = append(trials, w)
	}
	seconds := 0.0
	for _, c.Workload = range trials {
		seconds += t.trialS(c, replyS, tailReplies) / float64(len(trials))
	}
	return seconds
}

// trialS is how long a trial takes, if the server keeps up with its rate. A timed one ends with so many replies.
func (t *Tally) trialS(c Cell, replyS, tail float64) float64 {
	w := c.Workload
	if w.IsTimed() && w.HasSessions() {
		t.plus = lists.Union(t.plus, "priming the cache with the sessions' earlier turns")
	}
	// A conversation, or a single request, keeps its place for so long.
	placeS := max(meanOf(w.Turns), 1)*(replyS+w.ThinkS()) - w.ThinkS()
	switch requests := float64(w.Requests); {
	case w.IsTimed() && w.Rate > 0 && w.Concurrency > 0: // what waits at the cap is still sent
		return w.WindowEnd().Seconds()*max(1, w.MeanRate()*placeS/float64(w.Concurrency)) + tail*replyS
	case w.IsTimed():
		return w.WindowEnd().Seconds() + tail*replyS
	case w.HasSessions() || requests == 0 || (w.Rate == 0 && (!c.Variant.Generates() || (w.Data != nil && w.Data.OwnOutput))):
		return t.unknown("how long the requests of " + w.Name + " take")
	case w.Rate > 0:
		return w.Warmup.Seconds() + max(requests/w.Rate+placeS, requests*placeS/float64(cmp.Or(w.Concurrency, w.Requests)))
	default:
		return w.Warmup.Seconds() + math.Ceil(requests/float64(max(w.Concurrency, 1)))*(placeS+w.ThinkS()) - w.ThinkS()
	}
}

type cellName struct{ variant, workload string }

// times gives each finished trial the time until the next began, which has the probes and hooks between them.
// RoleMeasure stands for all whose figures count.
func (e Earlier) times() map[cellName]map[record.Role][]float64 {
	times := map[cellName]map[record.Role][]float64{}
	for i, t := range e.Trials {
		cell, role, tookS := cellName{t.Variant, t.Workload}, t.Role, t.PrimedS+t.EndedS.Value
		if role.IsMeasured() {
			role = record.RoleMeasure
		}
		if i+1 < len(e.Trials) {
			if untilNextS := e.Trials[i+1].StartedUnixS - t.StartedUnixS; untilNextS > tookS && untilNextS < tookS+longestGapS {
				tookS = untilNextS
			}
		}
		if times[cell] == nil {
			times[cell] = map[record.Role][]float64{}
		}
		if t.Status.Finished() {
			times[cell][role] = append(times[cell][role], tookS)
		}
	}
	return times
}

// TrialSeconds returns how long a trial of a workload sends, if that can be told.
func TrialSeconds(w record.Workload) record.Number {
	switch {
	case w.Duration > 0:
		return record.Some((w.Warmup + w.Duration).Seconds())
	case w.Rate > 0 && w.Requests > 0:
		return record.Some(w.Warmup.Seconds() + float64(w.Requests)/w.Rate)
	}
	return record.Number{}
}

// RoundSeconds returns how long a variant sends in each of the plan's rounds, if those are all the trials that it measures.
func RoundSeconds(plan *record.Plan, w record.Workload) record.Number {
	if w.ChoosesLoad() || plan.Tune != nil {
		return record.Number{}
	}
	return TrialSeconds(w)
}
