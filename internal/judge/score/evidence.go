package score

import (
	"fmt"
	"math"

	"loadcell/internal/judge/score/flow"
	"loadcell/internal/judge/score/session"
	"loadcell/internal/judge/stats"
	"loadcell/internal/judge/verdict"
	"loadcell/internal/judge/verdict/unfit"
	"loadcell/internal/record"
	"loadcell/internal/record/failure"
)

// gatherEvidence tells the rules what they need of a trial of requests.
func (t *Trial) gatherEvidence(l *load) {
	e := t.Evidence
	e.Requests = t.requests()
	e.Calls = l.calls
	e.Context = l.replays.Context()
	e.RecordedN = t.RecordedN
	t.blameFailures(&l.unfit)
	e.Client.SentLate = !t.ScheduleValid
	e.Client.RateNotOffered = !t.OfferedRateValid
	e.Client.OfferedRPS = t.AchievedOfferedRPS.Value
	for _, name := range t.Invariants.Broken() {
		if name == InvariantTimestamps || name == InvariantLatencies || (name == InvariantWindow && t.CohortN > 0) {
			e.Disordered = append(e.Disordered, fmt.Sprintf("%s (%s)", InvariantMeaning[name], name))
		}
	}
	e.MightHaveMet = t.StoppedEarly && t.CohortN-t.PassN <= MissesAllowed(l.judge.Loosest(), t.TargetRateRPS.Value, t.Record.WindowS.Value)
	e.CutPrompts = t.Oddities.InputCutN
	e.LongestPrompt = t.InputTokens.Max.Value
	if t.Record.ExactOutput {
		e.WrongLengths = t.SuccessN - t.ExactOutputN
		e.ShortestReply = t.OutputTokens.Min.Value
	}
	e.UnaskedHits = t.unaskedHits(l.prompts)
	t.Unseen = flow.Examine(e, l.passages, t.CleanStartS, t.CleanEndS)
	if search := t.Terms.Workload.Search; search != nil && search.Users && t.Record.Role.IsSearch() {
		vote := session.Trial{Trial: e, Terms: t.Terms, Passages: l.passages, StartS: t.CleanStartS, EndS: t.CleanEndS, MeetsSLO: t.RawSLOFeasible}
		t.notes = append(t.notes, vote.Doubts()...)
	}
}

func (t *Trial) requests() verdict.Requests {
	meanOf := func(s stats.Series) verdict.Mean {
		return verdict.Mean{Sum: s.Mean.Value * float64(s.FiniteN), N: s.FiniteN}
	}
	r := verdict.Requests{
		Count: verdict.Count{Sent: t.CohortN, Succeeded: t.SuccessN, Passed: t.PassN}, Classes: map[string]verdict.Requests{},
		WithTTFT: t.Successful.TTFT.N, WithTPOT: t.Successful.TPOT.N, AskedSeveral: t.Oddities.severalN, Held: t.Oddities.BurstN, Unstreamed: t.Record.Unstreamed,
		InputTokens: meanOf(t.InputTokens), OutputTokens: meanOf(t.OutputTokens), PromptsChecked: t.Oddities.checkedN,
		Untimed: t.Oddities.untimedN, WhyUntimed: stats.Commonest(t.Oddities.NoTPOT).Value.Explain(),
		TurnsPlanned: t.Record.MostTurns, WindowS: t.CleanSeconds,
	}
	// A figure that another tool did not report is missing, and says nothing of the replies.
	if t.IsReported() {
		r.WithTTFT = t.SuccessN
		r.WithTPOT = t.SuccessN
	}
	// What is written has the turns that were named; a file's rows may have fewer.
	if w := t.Terms.Workload; t.Record.Conversations && w.Data == nil {
		r.TurnsPlanned = w.Turns.Most()
	}
	for _, class := range t.Classes {
		r.Classes[class.Name] = verdict.Requests{
			Count:    verdict.Count{Sent: class.CohortN, Succeeded: class.SuccessN, Passed: class.PassN},
			WithTTFT: class.TTFT.N, WithTPOT: class.TPOT.N, AskedSeveral: class.oddities.severalN, Held: class.oddities.BurstN, Untimed: class.oddities.untimedN,
		}
	}
	r.TurnsSent = t.deepest + 1
	for i, f := range t.Failures {
		if i == 0 {
			r.Failure = f.String()
		}
		if failure.IsRefusal(record.ErrorKind(f.Kind), f.Status.Value) {
			r.Refused += f.N
		}
	}
	return r
}

func passageOf(row *Row, judge Judge) flow.Passage {
	r, l := row.Request, row.Latency
	p := flow.Passage{
		ArrivedS: ArrivalOf(r), EndedS: r.CompletedS,
		TtftMS: float32(l.TTFT.Or(math.NaN())), TpotMS: float32(l.TPOT.Or(math.NaN())), LagMS: float32(l.Lag.Value),
		UncachedTokens: int32(PromptLength(r) - r.CachedTokens.Or(r.SharedTokens.Value)), OutputTokens: int32(r.ActualOutputTokens.Value), Decoded: int32(l.decoded),
		Chunks:   int32(len(r.ChunkGapsUS) + 1),
		Measured: row.InCohort, Success: r.Success, Passed: row.Passed(), Early: r.ActualOutputTokens.Value < r.RequestedOutputTokens.Or(math.MaxInt),
	}
	p.PausedAfterS, p.PauseS = flow.LongestPause(r.ChunkGapsUS)
	p.TtftLimitMS = math.MaxFloat32
	if limit, limited := judge.sloOf(r.Class).TTFT.Milliseconds(PromptLength(r)); limited {
		p.TtftLimitMS = float32(limit)
	}
	if !p.Passed {
		p.ExcessMS = float32(judge.ExcessMS(r, l))
	}
	return p
}

// WhyFailed describes the commonest failure of a trial that had any, with the next step.
func (t *Trial) WhyFailed() string { return t.Evidence.Failure }

// blameFailures tells the rules of those failures, and names their row or turn if they are the commonest.
func (t *Trial) blameFailures(tally *unfit.Tally) {
	e, w := t.Evidence, t.Terms.Workload
	e.Unfit = tally.Kinds()
	e.BrokeMidway = tally.BrokeMidway
	if len(e.Unfit) == 0 {
		return
	}
	if u := e.Unfit[0]; 2*u.N >= e.Failed() && (w.Data != nil || u.Turn > 0) {
		if e.Failure = u.Describe(w); e.Succeeded == 0 {
			e.Failure += "; " + u.Next(w)
		}
	}
}
