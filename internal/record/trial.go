package record

import (
	"fmt"
)

// Role says why a trial was run.
type Role string

// The roles.
const (
	RoleMeasure Role = "measure"
	RoleWarmup  Role = "warmup"
	// RoleCold is the first request that a server gets after its start.
	RoleCold Role = "cold"
	// RoleIdentity is the untimed pass whose texts are compared.
	RoleIdentity Role = "identity"
	// RoleAnchor is a search's first trial at a rate, and RoleBoundary a repeat.
	RoleAnchor   Role = "anchor"
	RoleBoundary Role = "boundary"
	// RolePoint is a trial at one of a sweep's loads.
	RolePoint Role = "point"
)

// IsSearch reports whether the trial votes on a rate.
func (r Role) IsSearch() bool { return r == RoleAnchor || r == RoleBoundary }

// IsMeasured reports whether the trial's figures count.
func (r Role) IsMeasured() bool { return r == RoleMeasure || r == RolePoint || r.IsSearch() }

// Status says how a trial ended.
type Status string

// The ways a trial ends.
const (
	// Running is what trial.json says until the end, so also after a crash.
	Running     Status = "running"
	Complete    Status = "complete"
	Interrupted Status = "interrupted"
	// Failed means that the trial could not be measured; Trial.Error says why.
	Failed Status = "failed"
	// StoppedEarly means that sending stopped because the trial could no longer pass.
	StoppedEarly Status = "stopped_early"
	// Overwhelmed means that loadcell itself could not go on; Trial.Error says why.
	Overwhelmed Status = "overwhelmed"
)

// Finished reports whether the trial came to an end of its own, and needs no redoing.
func (s Status) Finished() bool { return s == Complete || s == StoppedEarly || s == Overwhelmed }

// Trial is trial.json. It is written when the trial starts and again at its end.
type Trial struct {
	Variant  string `json:"variant"`
	Workload string `json:"workload"`
	Round    int    `json:"round"`
	Role     Role   `json:"role"`
	// Name is what a reference calls the trial, and Labels are its own, from an imported directory's name.
	Name   string            `json:"name,omitempty"`
	Labels map[string]string `json:"labels,omitempty"`
	// Bout numbers the part of a tuning that it belongs to.
	Bout int `json:"bout,omitempty"`
	// Step tells apart the trials of one round, as in a search, and Attempt the tries at one.
	Step         int     `json:"step,omitempty"`
	Attempt      int     `json:"attempt,omitempty"`
	StartedUnixS float64 `json:"started_unix_s"`
	// StartedSteadyS is the same moment on the machine's monotonic clock, by
	// which other processes place their marks.
	StartedSteadyS float64 `json:"started_steady_s,omitempty"`
	Kind           Kind    `json:"kind,omitempty"`

	// TargetRateRPS is missing for a closed loop.
	TargetRateRPS Number  `json:"target_rate_rps"`
	Concurrency   int     `json:"concurrency,omitempty"`
	WarmupS       float64 `json:"warmup_s"`
	// WindowS is missing when the trial is a number of Requests.
	WindowS  Number `json:"window_s"`
	Requests int    `json:"requests,omitempty"`
	// ExactOutput says that every reply must be as long as was asked.
	ExactOutput bool `json:"exact_output"`
	// RampToRPS is a ramp's last rate; TargetRateRPS is then its mean.
	RampToRPS float64 `json:"ramp_to_rps,omitempty"`
	// Conversations says that TargetRateRPS, Concurrency and Requests count those.
	Conversations bool `json:"conversations,omitempty"`
	// MostTurns is the most turns that any conversation of the trial was to have.
	MostTurns int `json:"most_turns,omitempty"`
	// ThinkS is the mean pause between a reply and the same user's next request.
	ThinkS float64 `json:"think_s,omitempty"`
	// PrimedS is how long it took, before its clock began, to give the server the sessions' pasts.
	PrimedS float64 `json:"primed_s,omitempty"`
	// Rows are those that it took from a file of prompts.
	Rows Rows `json:"rows,omitzero"`
	// SharesPrefixes says that the server's prefix cache is meant to be hit.
	SharesPrefixes bool `json:"shares_prefixes,omitempty"`
	// SharedStart is the share of a file's prompts that is a beginning which another has too.
	SharedStart float64 `json:"shared_start,omitempty"`
	// ClassSLOs has the SLO of each class of a mix that has its own.
	ClassSLOs map[string]SLO `json:"class_slos,omitempty"`
	// Unstreamed says that replies came whole, so that they have neither TTFT nor TPOT.
	Unstreamed bool `json:"unstreamed,omitempty"`
	// Profiled says that the engine's own profiler ran meanwhile.
	Profiled bool `json:"profiled,omitempty"`
	// Untimed says that the requests were imported without their send times. All
	// then count, and WindowS, if it is known, is how long they took together.
	Untimed bool `json:"untimed,omitempty"`
	// Reported stands in for the requests of an import that has none.
	Reported *Reported `json:"reported,omitempty"`
	// WaitUnknown says that imported latencies lack whatever time was spent at the cap.
	WaitUnknown bool `json:"wait_unknown,omitempty"`
	// Transport is "kernel" or "portable", and TransportReason why it is not "kernel".
	Transport       string `json:"transport,omitempty"`
	TransportReason string `json:"transport_reason,omitempty"`
	Server          Server `json:"server,omitzero"`

	SampleEveryS float64 `json:"sample_every_s,omitempty"`
	// SourcePeriodsS has each source's own period, which may be longer.
	SourcePeriodsS map[string]float64 `json:"source_periods_s,omitempty"`
	// BaselineUsedMB, when set, is the host's used memory from before this trial's samples begin.
	BaselineUsedMB Number `json:"sys_used_baseline_mb,omitzero"`
	// PowerSource is set where the samples do not say it.
	PowerSource PowerSource `json:"power_source,omitempty"`

	// ReadyS is, in a cold trial, the time from the server's start to its readiness.
	ReadyS Number `json:"ready_s,omitzero"`

	// Artifacts and Counters name the files under artifacts/ that are compared, and read.
	Artifacts []string `json:"artifacts,omitempty"`
	Counters  []string `json:"counters,omitempty"`
	// SecretsIn names the artifacts that hold a credential, which no report quotes.
	SecretsIn []string `json:"secrets_in,omitempty"`

	DelayS float64 `json:"delay_s,omitempty"`
	Stages []Stage `json:"stages,omitempty"`

	// LateS is how long after a fixed start the trial's clock began.
	LateS Number `json:"late_s,omitzero"`
	// Shard and Clock are set in one shard's trial, whose rates and counts are its own share.
	Shard Shard `json:"shard,omitzero"`
	Clock Clock `json:"clock,omitzero"`
	// Parts are set in a trial that shards made together; Client is then the busiest one's.
	Parts []Part `json:"shards,omitempty"`

	Status Status `json:"status"`
	Error  string `json:"error,omitempty"`
	// Outage says how the server failed a lone request after the trial, if it was then found to be gone.
	Outage string `json:"outage,omitempty"`
	// StoppedS is when a trial that was stopped early stopped sending.
	StoppedS Number `json:"stopped_s,omitzero"`
	// OutOfBudget marks the last trial of a search or a sweep whose time ran out.
	OutOfBudget bool `json:"out_of_budget,omitempty"`
	// SentN is how many lines requests.jsonl must have.
	SentN  Count  `json:"sent_n"`
	EndedS Number `json:"ended_s"`
	Client Client `json:"client,omitzero"`
}

// TrialName is what a reference calls a measured trial. Rounds are named from 1.
func TrialName(variant, workload string, round int) string {
	return fmt.Sprintf("%s-%s-%d", variant, workload, round+1)
}

// Client is loadcell's check on itself during a trial.
type Client struct {
	// CPUPct is its mean use, where 100 is one core, of the CPULimitPct that its transport can use.
	CPUPct          Number  `json:"cpu_pct"`
	CPULimitPct     float64 `json:"cpu_limit_pct"`
	PeakInFlight    int     `json:"peak_in_flight"`
	DescriptorLimit Count   `json:"descriptor_limit"`
}

// Mark is one line of marks.jsonl: a named moment.
type Mark struct {
	TimeS float64 `json:"t_s"`
	Name  string  `json:"name"`
	// Stage is set on the marks of a stage's start and end.
	Stage string `json:"stage,omitempty"`
}

// Stage is one command that a trial ran.
type Stage struct {
	Name   string  `json:"name"`
	StartS float64 `json:"start_s"`
	// EndS and ExitStatus are missing until it ends.
	EndS       Number `json:"end_s"`
	ExitStatus Count  `json:"exit_status"`
	// Failure says how it failed, if it did.
	Failure string `json:"failure,omitempty"`
	Usage   Usage  `json:"usage,omitzero"`
	// LeftRunningN counts the processes that it started and that were still running when it ended.
	LeftRunningN int `json:"left_running_n,omitempty"`
}

// Usage is the system's account of an ended command and of the children that it waited for.
type Usage struct {
	CPUS Number `json:"cpu_s"`
	// MaxRSSMB is the peak of the largest single process.
	MaxRSSMB    Number `json:"max_rss_mb"`
	DiskReadMB  Number `json:"disk_read_mb"`
	DiskWriteMB Number `json:"disk_write_mb"`
}

// Reported is what another tool said of a trial whose requests it did not keep.
type Reported struct {
	Tool      string `json:"tool"`
	Succeeded int    `json:"succeeded"`
	// Failed is missing where the tool does not say how many it sent.
	Failed Count `json:"failed"`
	// Figures go by the names of loadcell's metrics, such as "ttft_ms.p50", but by the tool's definitions.
	Figures map[string]float64 `json:"figures"`
	// Failures are those of the Failed whose reason was saved.
	Failures []ReportedFailure `json:"failures,omitempty"`
}

// ReportedFailure is the requests that failed with one HTTP status, or without any, and the first one's message.
type ReportedFailure struct {
	Status  Count  `json:"status"`
	N       int    `json:"n"`
	Example string `json:"example"`
}

// Rows are the prompts of a file that a trial took: Count of them, from the one
// numbered First. Prompts are numbered from 0, and on through each lap of the file.
type Rows struct {
	First int `json:"first"`
	Count int `json:"count"`
	// Unrecorded more were taken after them by requests outside any trial, as in a search's bursts.
	Unrecorded int `json:"unrecorded,omitempty"`
	// InFile is how many the file has; zero until it has been read to its end.
	InFile int `json:"in_file,omitempty"`
}

// End is the number of the first row that was not taken.
func (r Rows) End() int { return r.First + r.Count + r.Unrecorded }

// Repeats reports whether a row was taken twice, or was one of those taken earlier.
func (r Rows) Repeats(earlier []Rows) bool {
	inFile := r.InFile
	for _, other := range earlier {
		inFile = max(inFile, other.InFile)
	}
	for _, other := range earlier {
		if r.Count > 0 && other.End() > other.First && (r.has(other.First, inFile) || other.has(r.First, inFile)) {
			return true
		}
	}
	return inFile > 0 && r.Count > inFile
}

func (r Rows) has(row, inFile int) bool {
	offset := row - r.First
	if inFile > 0 {
		offset = (offset%inFile + inFile) % inFile
	}
	return offset >= 0 && offset < r.End()-r.First
}

// Observation is one line of observations.jsonl: something that a scenario's script measured.
type Observation struct {
	TimeS float64 `json:"t_s"`
	// Sample counts the script's samples within the trial.
	Sample int             `json:"sample"`
	Kind   ObservationKind `json:"kind"`
	Name   string          `json:"name"`
	// Value is in milliseconds for a timer, and 1 or 0 for a check.
	Value float64 `json:"value"`
	// Detail says why a check failed.
	Detail string `json:"detail,omitempty"`
}

// ObservationKind is the kind of an Observation.
type ObservationKind string

// The kinds.
const (
	Timer ObservationKind = "timer"
	Gauge ObservationKind = "gauge"
	Check ObservationKind = "check"
)
