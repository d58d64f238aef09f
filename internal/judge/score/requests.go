package score

import (
	"cmp"
	"math"
	"slices"

	"loadcell/internal/judge/calls"
	"loadcell/internal/judge/metric"
	"loadcell/internal/judge/score/backlog"
	"loadcell/internal/judge/score/flow"
	"loadcell/internal/judge/score/ledger"
	"loadcell/internal/judge/score/session"
	"loadcell/internal/judge/score/speculation"
	"loadcell/internal/judge/verdict/unfit"
	"loadcell/internal/record"
)

var requestsKind = Kind{score: scoreRequests, Compared: []string{
	metric.Capacity, metric.CapacityUsers, "ttft_ms.p50", "ttft_ms.p95", "tpot_ms.p50", "e2e_ms.p50", "output_tokens_per_s", "slo_goodput_rps", "peak_rss_mb", "joules_per_token", metric.ValidCalls,
}}

// load adds to a scorer what is kept of the requests of a run's trial.
type load struct {
	*scorer
	detail   detailer
	groups   Groups
	backlog  backlog.Test
	passages []flow.Passage
	unfit    unfit.Tally
	calls    calls.Counts
	replays  session.Replays
	history  session.Histories
	prompts  *ledger.Prompts
	repeats  session.Repeats
	sessions session.All
	prefixes Prefixes
	drafts   speculation.Tally
	// dueN and worstLagMS cover what was due in the window, whenever it was sent.
	dueN       int
	worstLagMS float64
	// servedTokens are those of the prompts that succeeded, in the warm-up too.
	servedTokens int
}

func scoreRequests(t *Trial, source Source) error {
	scorer, err := scorerOf(t.Files, t.Terms.Workload.SLO)
	if err != nil {
		return err
	}
	l := &load{scorer: scorer, detail: detailer{server: &t.Record.Server}, prompts: ledger.New(source.Timeline)}
	l.repeats.Workload = t.Terms.Workload
	l.groups.header = t.Terms.Plan.Variant(t.Variant).GroupByHeader
	l.sessions = session.All{}
	torn, err := source.eachRequest(t.Files, func(r *record.Request) {
		t.RecordedN++
		if row := l.add(r); source.KeepTimings {
			t.timings = append(t.timings, timingOf(row, l.judge))
		}
		// In the warm-up too: the server then got less load than the window assumes.
		if r.ErrorKind.Value == record.ErrClient && ArrivalOf(r) < l.trial.WarmupS+l.trial.WindowS.Or(math.Inf(1)) {
			t.Evidence.Client.Errors++
			t.Evidence.Client.Error = r.Error.Value
		}
	})
	t.readErr = err
	if err := cmp.Or(t.pastDamage(err), t.checkOutputs()); err != nil {
		return err
	}
	t.Score = l.finish()
	t.takeImported(l)
	t.SessionsN, t.OutgrownN = l.replays.Count()
	t.judgeLoad(l)
	t.Serving.PromptTokens = float64(l.servedTokens)
	t.addResources(source.Timeline)
	l.drafts.Complete(&t.Resources.Decoding)
	t.Evidence.TokensPerChunk = t.Resources.TokensPerChunk.Value
	t.notes = append(t.notes, l.drafts.Doubts(&t.Resources, &t.Record, t.Terms)...)
	t.judgeCache(l.prompts)
	t.addHitRates(l.prefixes)
	t.describeReplicas()
	if torn {
		t.remark("the last line of %s/%s was cut off, and is left out", t.Dir, record.RequestsFile)
	}
	t.gatherEvidence(l)
	t.addNotes()
	return nil
}

func (l *load) add(r *record.Request) *Row {
	row := l.scorer.add(r)
	l.prompts.Add(r, PromptLength(r))
	if r.Success {
		l.servedTokens += r.InputTokens.Value
	}
	l.replays.Add(r)
	l.passages = append(l.passages, passageOf(row, l.judge))
	if due := r.ScheduledS; due.Known && l.rates.holds(due.Value) && ArrivalOf(r) < l.trial.StoppedS.Or(math.Inf(1)) {
		l.dueN++
		l.worstLagMS = max(l.worstLagMS, row.Lag.Value)
	}
	if r.Success || row.InCohort {
		l.unfit.Add(r)
	}
	repeated := l.repeats.Of(r)
	if use := session.UseOf(r, repeated); row.InCohort {
		l.groups.add(row, use, l.trial)
		l.sessions.Add(r, row.Passed())
		l.prefixes.add(row, use)
	}
	if cut := l.history.WasCut(r); r.Success && row.InCohort {
		l.detail.add(r, row.Latency)
		l.drafts.Add(r, repeated)
		countIf(&l.detail.oddities.InputOffN, cut)
		countIf(&l.detail.oddities.InputCutN, cut)
		l.calls.Add(calls.Counts(r.ToolCalls))
		if isSteady(l.trial) {
			l.backlog.Add(row.Wait(r))
		}
	}
	return row
}

// isSteady is false where latency is meant to rise, or there is no rate to keep up with.
func isSteady(t *record.Trial) bool {
	return t.TargetRateRPS.Known && t.RampToRPS == 0 && !t.Conversations
}

func (l *load) finish() Score {
	score := l.scorer.finish()
	score.Detail = l.detail.describe()
	score.Summary = l.calls.Describe()
	l.groups.describe()
	score.Groups = l.groups
	score.Sessions = l.sessions.Describe()
	// Each class of a mix must meet its own share, so that a small one cannot be starved unseen.
	if len(score.Classes) > 0 {
		score.RawSLOFeasible = !slices.ContainsFunc(score.Classes, func(g *Group) bool { return g.PassRate.Value < float64(l.judge.sloOf(g.Name).Pass) })
	}
	return score
}

// judgeLoad says whether the load was offered as planned, and whether the server kept up with it.
func (t *Trial) judgeLoad(l *load) {
	var offered, due float64
	switch {
	case !l.trial.TargetRateRPS.Known || t.Shard.IsPart(): // shards are judged when they are merged
	case t.CohortN > 0 && t.ScheduleLag.N == 0 && !l.trial.Conversations: // an import may lack its schedule
	case l.trial.WindowS.Known:
		offered = float64(t.CohortN)
		due = float64(l.dueN)
	default:
		offered, due = l.rates.sendingSpans()
	}
	t.conclude(offered, due, l.worstLagMS)
	if l.trial.Role.IsSearch() {
		t.Sustained = record.Some(t.Feasible)
	}
	if isSteady(l.trial) {
		growth, grows := l.backlog.Growth()
		t.BacklogGrowth = growth
		t.Sustained = record.Some(t.Feasible && !grows)
		if grows {
			t.Evidence.Window.BacklogGrowth = growth.Value
		}
	}
}
