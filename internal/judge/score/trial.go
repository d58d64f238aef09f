package score

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"loadcell/internal/judge/sampled"
	"loadcell/internal/judge/score/counters"
	"loadcell/internal/judge/score/flow"
	"loadcell/internal/judge/stats"
	"loadcell/internal/judge/verdict"
	"loadcell/internal/judge/verdict/skew"
	"loadcell/internal/record"
	"loadcell/internal/record/journal"
)

// Trial is one trial's entry in a summary.
type Trial struct {
	Dir      string        `json:"dir"`
	Name     string        `json:"name,omitempty"`
	Variant  string        `json:"variant"`
	Workload string        `json:"workload"`
	Round    int           `json:"round"`
	Status   record.Status `json:"status"`
	Model    string        `json:"model,omitempty"`
	// AnsweredAs is the model that the probe's reply named.
	AnsweredAs    string `json:"answered_as,omitempty"`
	Engine        string `json:"engine,omitempty"`
	EngineVersion string `json:"engine_version,omitempty"`
	// Sampling is what the requests asked for.
	record.Sampling
	// Transport is how tokens were timed: "kernel" or "portable".
	Transport string `json:"transport,omitempty"`
	// OwnFiguresOf names the tool whose figures these are, if it kept no requests to score.
	OwnFiguresOf string `json:"own_figures_of,omitempty"`
	// StoppedEarly says that the trial could no longer pass, so sending stopped.
	StoppedEarly bool `json:"stopped_early"`
	Score
	Yield
	// InvalidBecause has every reason for which Valid is false, each with what to do.
	InvalidBecause []string          `json:"invalid_because"`
	Warnings       []string          `json:"warnings"`
	Client         record.Client     `json:"client"`
	Resources      sampled.Resources `json:"resources"`
	// NotMeasured says why each source or reading that is missing is.
	NotMeasured []string    `json:"not_measured"`
	TargetExit  *TargetExit `json:"target_exit,omitempty"`
	Stages      []Stage     `json:"stages,omitempty"`

	// Shard is set in one shard's own run; Shards and ClockSkew in a trial that shards made together.
	Shard     record.Shard  `json:"shard,omitzero"`
	LateS     record.Number `json:"late_s,omitzero"`
	Shards    []record.Part `json:"shards,omitempty"`
	ClockSkew *skew.Bounds  `json:"clock_skew,omitempty"`

	// ReadyS is, in a cold trial, the time from the server's start to its readiness.
	ReadyS record.Number `json:"ready_s,omitzero"`
	// Figures are the metrics of a trial that is not one of requests, and Derived those of the plan's formulas.
	Figures   Metrics             `json:"metrics,omitempty"`
	Derived   Metrics             `json:"derived,omitempty"`
	Artifacts map[string]Artifact `json:"artifacts,omitempty"`
	Labels    map[string]string   `json:"labels,omitempty"`
	// LikelyCauses say what set the requests that missed the SLO apart, in one trial of each cell.
	LikelyCauses []Cause `json:"likely_causes,omitempty"`
	// LeftOut says why the trial does not count toward its cell: its role, or what spoiled it.
	LeftOut string `json:"left_out,omitempty"`

	// Record is the trial's trial.json.
	Record record.Trial `json:"-"`
	// ClientLimited says that the client, not the server, made the trial invalid.
	ClientLimited bool `json:"client_limited"`
	// RecordedN counts the lines of requests.jsonl, warm-up and all.
	RecordedN int `json:"recorded_n"`

	// Serving is what its exporters must cover to speak for the fleet.
	Serving sampled.Serving `json:"-"`
	// Files is its directory.
	Files *record.TrialDir `json:"-"`
	// Metrics are all its figures by name, and Series those of them that can be pooled with other trials'.
	Metrics Metrics                 `json:"-"`
	Series  map[string]stats.Series `json:"-"`
	// Observed has a scenario's timers, gauges and checks, and Counters what a command wrote about itself.
	Observed Observations      `json:"-"`
	Counters counters.Counters `json:"-"`
	// Evidence is what the rules know of it under Terms.
	Terms    verdict.Terms  `json:"-"`
	Evidence *verdict.Trial `json:"-"`
	// Unsustained has the doubts that kept it from passing.
	Unsustained verdict.Doubts `json:"-"`
	// Prefixes is what became of the prompts' repeated parts.
	Prefixes Prefixes `json:"-"`
	// Unseen is what its series leave out.
	Unseen flow.Unseen `json:"-"`

	// timings, if they are kept, go up to readErr.
	timings []Timing
	readErr error
	// notes are the doubts that were raised here, and not by Examine.
	notes verdict.Doubts
}

// IsSimulated reports whether the probe found `loadcell sim`.
func (t *Trial) IsSimulated() bool { return t.Engine == "loadcell-sim" }

// Of derives a trial's figures from its directory, and holds it to the rules of evidence.
func Of(dir *record.TrialDir, plan *record.Plan) (*Trial, error) { return From(dir, plan, Source{}) }

// Source is what is in memory already of a trial, and what is to stay there.
type Source struct {
	// Timeline and Requests, if not nil, stand in for its files.
	Timeline *sampled.Timeline
	Requests []record.Request
	// KeepTimings spares Timings a second reading of the requests.
	KeepTimings bool
}

// From is Of with a Source.
func From(dir *record.TrialDir, plan *record.Plan, source Source) (_ *Trial, err error) {
	if source.Timeline == nil {
		if source.Timeline, err = sampled.LoadTimeline(dir); err != nil {
			return nil, err
		}
	}
	t := &Trial{
		Dir: dir.Name, Variant: dir.Variant, Workload: dir.Workload, Round: dir.Round, Status: dir.Status,
		Model: dir.Server.Model, Transport: dir.Transport, Client: dir.Client, Record: dir.Trial, Shard: dir.Shard, LateS: dir.LateS, Shards: dir.Parts,
		Files: dir, Name: dir.Trial.Name, ReadyS: dir.ReadyS, StoppedEarly: dir.Status == record.StoppedEarly, NotMeasured: []string{},
		AnsweredAs: dir.Server.AnsweredAs, Engine: dir.Server.Engine, EngineVersion: dir.Server.EngineVersion, Sampling: plan.SamplingOf(&dir.Trial),
		Terms: verdict.Terms{Plan: plan, Workload: plan.Workload(dir.Workload)},
	}
	t.Evidence = &verdict.Trial{Dir: t.Dir, Record: &t.Record, LostSamples: source.Timeline.LostSamples, LostRecords: source.Timeline.LostRecords}
	if len(t.Shards) > 0 {
		t.ClockSkew = skew.Of(t.Shards)
	}
	if err := KindOf(dir.Kind).score(t, source); err != nil {
		return nil, err
	}
	t.Phase = dir.Workload
	t.Config = dir.Variant
	t.Repetition = dir.Round
	t.Role = dir.Role
	t.examine()
	return t, nil
}

// Cause is something that set the requests that missed the SLO apart. It is likely, not proven.
type Cause struct {
	Kind string `json:"kind"`
	Text string `json:"text"`
}

// Kind is all that judging knows of a kind of trial. Each is declared in a file of its own.
type Kind struct {
	score func(*Trial, Source) error
	// Compared are the metrics on which its cells are always compared.
	Compared []string
	// OwnMetrics says that a script names metrics of its own, which no check of a plan can know.
	OwnMetrics bool
	// HasArtifacts says that its output is files, not replies.
	HasArtifacts bool
}

// KindOf describes a kind of trial. Of one that it does not know, only the resources are scored.
func KindOf(kind record.Kind) Kind {
	switch kind {
	case record.KindRequests:
		return requestsKind
	case record.KindCommand:
		return commandKind
	case record.KindScenario:
		return scenarioKind
	default:
		return watchKind
	}
}

// examine holds a trial of any kind to the rules.
func (t *Trial) examine() {
	t.Evidence.Host = verdict.Host{Throttled: t.Resources.Throttled, OnBattery: t.Resources.OnBattery}
	if t.TargetExit != nil {
		t.Evidence.Exit = t.TargetExit.String()
	}
	t.Evidence.Examine(t.Terms)
	t.Evidence.Doubts = append(t.Evidence.Doubts, t.notes...)
	t.takeVerdicts()
}

// takeVerdicts sets the trial's flags and sentences from its doubts, and names its figures.
func (t *Trial) takeVerdicts() {
	doubts := slices.Concat(t.Evidence.Doubts, t.Evidence.Measurement(t.Terms))
	t.InvalidBecause = doubts.Where(verdict.Doubt.Invalidates).Strings()
	t.Warnings = doubts.Where(func(d verdict.Doubt) bool { return d.IsSpoken() && !d.Invalidates() }).Strings()
	t.ClientLimited = slices.ContainsFunc(doubts, verdict.Doubt.BlamesClient)
	t.Valid = len(t.InvalidBecause) == 0
	if t.Record.Kind == record.KindRequests {
		feasible, _ := t.Evidence.Feasible(t.Terms)
		sustained, because := t.Evidence.Sustained(t.Terms)
		t.Feasible, t.Unsustained = feasible == verdict.Pass, because
		t.Sustained.Value = t.Sustained.Known && sustained == verdict.Pass
	}
	t.collectMetrics()
}

// AddDoubts takes in doubts that only other trials could show.
func (t *Trial) AddDoubts(doubts verdict.Doubts) {
	t.Evidence.Doubts = append(t.Evidence.Doubts, doubts...)
	t.takeVerdicts()
}

// HasVote is false for a trial that the lab spoiled.
func (t *Trial) HasVote() bool { return t.Evidence.HasVote() }

// WhyLeftOut gives the reason of a trial that has no vote.
func (t *Trial) WhyLeftOut() string {
	return t.Evidence.Doubts.Where(verdict.Doubt.TakesVote)[0].String()
}

// WhyNotSustained gives the doubt that kept a trial from passing though enough requests met the SLO, or "".
func (t *Trial) WhyNotSustained() string {
	if len(t.Unsustained) == 0 {
		return ""
	}
	return t.Unsustained[0].Text
}

// CanBeMadeUp reports whether a trial is left out for a cause that may pass.
func (t *Trial) CanBeMadeUp() bool {
	return slices.ContainsFunc(t.Evidence.Doubts, verdict.Doubt.MayPass)
}

// pastDamage notes an error that is damage to the trial's records, and returns any other.
func (t *Trial) pastDamage(err error) error {
	if journal.IsDamage(err) {
		t.Evidence.LostRecords = cmp.Or(t.Evidence.LostRecords, err)
		return nil
	}
	return err
}

// checkOutputs finds whether an identity pass still has all its replies.
func (t *Trial) checkOutputs() error {
	if t.Record.Role != record.RoleIdentity || t.Status != record.Complete {
		return nil
	}
	replies := 0
	err := journal.EachIfPresent(t.Files, record.OutputsFile, func(*record.Output) { replies++ })
	if err == nil && replies < t.RecordedN {
		err = journal.DamageError{Err: fmt.Errorf("%s has %d of its %d replies", t.Files.File(record.OutputsFile), replies, t.RecordedN)}
	}
	return t.pastDamage(err)
}

// Damage says what is missing from the trial's files, if anything is.
func (t *Trial) Damage() verdict.Doubts { return t.Evidence.Damage(t.Terms) }

// Progress is the state of a trial in progress. Its figures are for watching
// only: those that count are derived from the records afterwards.
type Progress struct {
	Workload record.Workload
	// Bracket says how far the trial's search has got, if it is part of one.
	Bracket string
	Elapsed time.Duration
	// RunLeft is about how long the whole run has left; zero where that cannot be told.
	RunLeft time.Duration
	// Ended includes Failed.
	Sent, InFlight, Ended, Failed int
	// TTFT, TPOT and the share that Passed are those of the latest requests.
	TTFT, TPOT stats.Series
	Passed     record.Number
	// TTFTLimit and TPOTLimit are the SLO's, in milliseconds, for the latest request.
	TTFTLimit, TPOTLimit record.Number
	RSSMB                record.Number
	// Done is set on a trial's last Progress.
	Done bool
}
