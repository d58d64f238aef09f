package verdict

import (
	"slices"

	"loadcell/internal/judge/metric"
	"loadcell/internal/judge/verdict/lengths"
	"loadcell/internal/judge/verdict/unfit"
	"loadcell/internal/kit/quantity"
	"loadcell/internal/record"
)

// Trial is what the rules know of one trial.
type Trial struct {
	Dir    string
	Record *record.Trial
	Requests
	Client Client
	Host   Host
	Window Window
	// RecordedN counts every request in its file, measured or not.
	RecordedN int
	// LostSamples and LostRecords say what cannot be read of its samples, and of its other files.
	LostSamples, LostRecords error
	// Disordered says which of its requests' times are out of order, if any are.
	Disordered []string
	// MightHaveMet says that it was stopped early under a stricter SLO than it is judged by.
	MightHaveMet bool
	// CutPrompts were counted far shorter than they were made, and WrongLengths are not as long as was asked.
	CutPrompts, WrongLengths     int
	LongestPrompt, ShortestReply float64
	// Overcounted came too soon, and in too few chunks, to have the tokens that the server counted.
	Overcounted int
	// Unfit are the failures that are the request's own, a kind at a time.
	Unfit []unfit.Kind
	// BrokeMidway counts the replies that the server failed after their first token.
	BrokeMidway int
	// Exit says when and why the watched process ended, and MissingFile what a command did not leave.
	Exit, MissingFile string
	// Replies are all successes whose length was left to the server, in order of arrival.
	Replies []lengths.Reply
	// Lengths counts those by length.
	Lengths lengths.Counts
	// UnaskedHits is the share of its prompt tokens that the server had cached, though the workload does not repeat them.
	UnaskedHits    float64
	TokensPerChunk float64

	// Doubts are what Examine found.
	Doubts Doubts
}

// Client is how well loadcell kept up.
type Client struct {
	SentLate, RateNotOffered bool
	OfferedRPS               float64
	// Errors failed on this machine before the window's end, the last with Error.
	Errors int
	Error  string
	// Misses are the successes that missed the SLO. During StalledMisses of them loadcell was held up for as long as they missed by.
	Misses, StalledMisses int
}

// Host is the state of the server's machine.
type Host struct{ Throttled, OnBattery bool }

// trialRules each look at one trial by itself.
var trialRules = []func(*Trial, Terms) Doubts{
	lateStart, shardsKeptTogether, recordsAreWhole, serverLived, clientKeptUp, machineWasCalm, engineRanFree,
	requestsWereFit, searchKeptItsLoad, forcedRepliesHeld,
	promptsWereWhole, repliesWereExact, windowHadRequests, commandLeftItsFiles, jobEndedWhole,
	repliesKeptTheirLength, tokensTookTheirTime, loadHadSettled, everyUserCame, backlogWasSteady, importHadItsEvidence,
}

// Examine applies the rules for one trial.
func (t *Trial) Examine(terms Terms) {
	t.Doubts = nil
	for _, rule := range trialRules {
		t.Doubts = append(t.Doubts, rule(t, terms)...)
	}
	t.Replies = nil
	t.Lengths.Shed = t.Doubts.Has(Shedding)
}

// Load is what a search's trial votes on: its rate, or else its users.
func (t *Trial) Load() record.Number {
	return record.Some(t.Record.TargetRateRPS.Or(float64(t.Record.Concurrency)))
}

// HasVote is false for a trial that the lab spoiled.
func (t *Trial) HasVote() bool { return !slices.ContainsFunc(t.Doubts, Doubt.TakesVote) }

// Feasible says whether the trial met its SLO, and Sustained whether it would have gone on to.
// Both return the doubts that kept it from passing. Whether it had requests enough is asked of its cell.
func (t *Trial) Feasible(terms Terms) (Verdict, Doubts) {
	return t.meets(terms, t.Doubts.Where(func(d Doubt) bool { return d.Code != Backlog }))
}

// Sustained is a search's vote; see Feasible.
func (t *Trial) Sustained(terms Terms) (Verdict, Doubts) { return t.meets(terms, t.Doubts) }

func (t *Trial) meets(terms Terms, doubts Doubts) (Verdict, Doubts) {
	claim := restingOn(metric.Feasible, t.Sent > 0 && t.meetsSLO(terms))
	return Decide(claim, slices.Concat(doubts, t.Measurement(terms)))
}

// BarsSearch returns what is wrong with requests sent one at a time that no lower rate can cure.
func (t *Trial) BarsSearch(terms Terms) Doubts {
	return slices.Concat(t.Doubts, t.Measurement(terms)).Where(func(d Doubt) bool {
		always := d.Code == UnfitLoad || d.Code == CutPrompts || d.Code == WrongLengths || d.Code == UnmeasuredLimit
		return (always || (d.Code == HeldStreams && 2*t.Held > t.Succeeded)) && d.Touches(metric.Feasible)
	})
}

// TogetherMeetSLO reports whether the requests of a rate's trials, pooled, meet the SLO.
func TogetherMeetSLO(sent, passed int, needed quantity.Share) bool {
	return !exceeds(sent-passed, sent, 1-float64(needed))
}

// when returns a doubt if its condition holds.
func when(condition bool, d Doubt) Doubts {
	if !condition {
		return nil
	}
	return Doubts{d}
}

// A trial that the server or the program spoiled counts against it.

func serverLived(t *Trial, _ Terms) Doubts {
	// A watch without stages lasts until its target ends.
	if t.Record.Kind == record.KindWatch && len(t.Record.Stages) == 0 {
		return when(t.Exit != "", Raise(Remark, "%s", t.Exit))
	}
	return when(t.Exit != "", Raise(ServerExited, "%s", t.Exit).Then("see its log"))
}

func promptsWereWhole(t *Trial, _ Terms) Doubts {
	return when(t.CutPrompts > 0,
		Raise(CutPrompts, "the server cut %d of %d prompts short without saying so (it counted at most %.0f tokens)", t.CutPrompts, t.Succeeded, t.LongestPrompt).
			Then("raise its context length, or lower --input-tokens or --turns"))
}

func repliesWereExact(t *Trial, _ Terms) Doubts {
	return when(t.WrongLengths > 0,
		Raise(WrongLengths, "%d of %d replies are not as long as was asked (the shortest has %.0f tokens), which breaks the invariant exact_output_or_failed", t.WrongLengths, t.Succeeded, t.ShortestReply).
			Then("if the context filled up, raise it, or else accept any length with --natural-output"))
}

// windowHadRequests is among the server's faults: a closed loop sends nothing while its server hangs.
func windowHadRequests(t *Trial, _ Terms) Doubts {
	r := t.Record
	// A short schedule may leave a shard nothing to send, and an unfinished trial has said why.
	if r.Kind != record.KindRequests || r.Shard.IsPart() || r.Status != record.Complete || lacksShard(r.Parts) {
		return nil
	}
	return when(t.Sent == 0, Raise(EmptyWindow, "no request was sent inside the window (cohort_nonempty)").Then("make --duration longer than one request takes"))
}

func commandLeftItsFiles(t *Trial, _ Terms) Doubts {
	return when(t.MissingFile != "", Raise(MissingFiles, "%s: %s", t.Dir, t.MissingFile).Then("see its stdout and stderr there"))
}

func jobEndedWhole(t *Trial, _ Terms) (doubts Doubts) {
	for _, stage := range t.Record.Stages {
		doubts = append(doubts, when(stage.LeftRunningN > 0,
			Raise(LeftRunning, "%s ended while %d of the processes that it started still ran, so its time and memory leave out the rest of their work", stage.Name, stage.LeftRunningN).
				Then("make it wait for them"))...)
	}
	return doubts
}
