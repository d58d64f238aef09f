package analysis

import (
	"errors"
	"io/fs"
	"math"

	"loadcell/internal/record"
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
	// Transport is how tokens were timed: "kernel" or "portable".
	Transport string `json:"transport,omitempty"`
	// StoppedEarly says that the trial could no longer pass, so sending stopped.
	StoppedEarly bool `json:"stopped_early"`
	Score
	// InvalidBecause has every reason for which Valid is false, each with what to do.
	InvalidBecause []string      `json:"invalid_because"`
	Warnings       []string      `json:"warnings"`
	Client         record.Client `json:"client"`
	Resources      Resources     `json:"resources"`
	// NotMeasured says why each source or reading that is missing is.
	NotMeasured []string    `json:"not_measured"`
	TargetExit  *TargetExit `json:"target_exit,omitempty"`
	Stages      []Stage     `json:"stages,omitempty"`

	// Shard is set in one shard's own run; Shards and ClockSkew in a trial that shards made together.
	Shard     record.Shard  `json:"shard,omitzero"`
	LateS     record.Number `json:"late_s,omitzero"`
	Shards    []record.Part `json:"shards,omitempty"`
	ClockSkew *Skew         `json:"clock_skew,omitempty"`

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

	dir *record.TrialDir
	// sequence is its place in the run, and metrics all its figures by name.
	sequence int
	metrics  Metrics
	counters *Counters
	observed observations
}

// ScoreTrial derives a trial's figures from its directory.
func ScoreTrial(dir *record.TrialDir, slo record.SLO) (*Trial, error) {
	timeline, err := LoadTimeline(dir)
	if err != nil {
		return nil, err
	}
	t := &Trial{
		Dir: dir.Name, Variant: dir.Variant, Workload: dir.Workload, Round: dir.Round, Status: dir.Status,
		Model: dir.Server.Model, Transport: dir.Transport, Client: dir.Client, Record: dir.Trial, Shard: dir.Shard, LateS: dir.LateS,
		dir: dir, Name: dir.Trial.Name, ReadyS: dir.ReadyS, StoppedEarly: dir.Status == record.StoppedEarly, InvalidBecause: []string{}, Warnings: []string{}, NotMeasured: []string{},
	}
	if dir.Kind != record.KindRequests {
		t.judgeWatch(timeline)
	}
	switch {
	case dir.Kind == record.KindRequests:
		err = t.judgeRequests(dir, slo, timeline)
	case dir.Role == record.RoleCold:
	case dir.Kind == record.KindCommand:
		t.judgeCommand()
	case dir.Kind == record.KindScenario:
		err = t.judgeScenario()
	}
	t.Phase, t.Config, t.Repetition, t.Role = dir.Workload, dir.Variant, dir.Round, dir.Role
	return t, err
}

func (t *Trial) judgeRequests(dir *record.TrialDir, slo record.SLO, timeline *Timeline) error {
	rules, err := RulesOf(dir, slo)
	if err != nil {
		return err
	}
	scorer := NewScorer(rules)
	clientErrors := Failure{}
	torn, err := EachRequest(dir, func(r *record.Request) {
		t.RecordedN++
		scorer.Add(r)
		// In the warm-up too: the server then got less load than the window assumes.
		if r.ErrorKind.Value == record.ErrClient {
			clientErrors.N, clientErrors.Example = clientErrors.N+1, r.Error.Value
		}
	})
	if err != nil {
		return err
	}
	t.Score = scorer.Score()
	t.Role = dir.Role
	t.addResources(timeline)
	if torn {
		t.warn("the last line of %s/%s was cut off, and is left out", dir.Name, record.RequestsFile)
	}
	t.judgeValidity(clientErrors)
	t.addWarnings()
	// Stalls too short to break the schedule can still make the misses the client's.
	if t.Valid && !t.RawSLOFeasible && t.ScheduleLag.Max.Value >= leastStallMS {
		return t.findCauses()
	}
	return nil
}

// EachRequest reads a trial's requests. A trial that crashed at its start has none.
func EachRequest(dir *record.TrialDir, visit func(*record.Request)) (torn bool, err error) {
	torn, err = record.EachRequest(dir.File(record.RequestsFile), visit)
	if errors.Is(err, fs.ErrNotExist) && dir.Status != record.Complete {
		return false, nil
	}
	return torn, err
}

// RulesOf returns how a recorded trial is scored.
func RulesOf(dir *record.TrialDir, slo record.SLO) (Rules, error) {
	judge := JudgeOf(&dir.Trial, slo)
	rules := Rules{
		RampToRPS: dir.RampToRPS, Conversations: dir.Conversations, Untimed: dir.Untimed, CutsAt: dir.Server.CutsAt, Part: dir.Shard.IsPart(),
		SLO: judge.SLO, ClassSLOs: judge.ByClass, WarmupS: dir.WarmupS, WindowS: dir.WindowS,
		TargetRateRPS: dir.TargetRateRPS, ExactOutput: dir.ExactOutput,
	}
	if dir.Status == record.Complete || dir.Status == record.StoppedEarly {
		rules.Until = dir.StoppedS
		return rules, nil
	}
	until, err := wholeUntil(dir)
	rules.Until = record.Some(until)
	return rules, err
}

// wholeUntil returns the time up to which every request that an unfinished
// trial sent was followed to its end. Past it only the quick ones were, and
// counting those would flatter the server.
func wholeUntil(dir *record.TrialDir) (float64, error) {
	sentAt := map[int]float64{}
	until := math.Inf(1)
	_, err := EachRequest(dir, func(r *record.Request) {
		sentAt[r.Index] = arrivalOf(r)
		if r.ErrorKind.Value == record.ErrCancelled {
			until = min(until, arrivalOf(r))
		}
	})
	if dir.SentN == record.Some(len(sentAt)) {
		return min(until, dir.EndedS.Or(until)), err
	}
	// After a crash the requests in flight left no line. The first of them was
	// sent after the last request of the unbroken run before it.
	latest := 0.0
	for n := 0; ; n++ {
		at, recorded := sentAt[dir.Shard.Nth(n)]
		if !recorded {
			break
		}
		latest = max(latest, math.Nextafter(at, math.Inf(1)))
	}
	return min(until, latest), err
}
