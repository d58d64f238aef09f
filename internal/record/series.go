package record

import (
	"cmp"
	"math"
	"slices"
)

// Series is one quantity that samples may carry. It is declared once, and its address is its identity.
type Series struct {
	// Key is its name in samples.jsonl, in lower case. MB as a Unit is 2^20 bytes, and 100% CPU is one core.
	Key, Unit string
	// Counter says that it is a total since the source's first sample, and no gauge of the moment.
	Counter bool
	Combine Combine
	// States are the words for its values 0, 1 and so on, if it is no number. Those of a flag are JSON's own.
	States []string
	// Extra says that it has no figure of its own in a summary, and so is listed among the sensors.
	Extra bool
}

var (
	allSeries   []*Series
	seriesByKey = map[string]*Series{}
)

// Declare adds a sensor's series, as the program starts.
func Declare(s Series) *Series {
	s.Extra = true
	return declare(s)
}

func declare(s Series) *Series {
	if seriesByKey[s.Key] != nil {
		panic("the series " + s.Key + " is declared twice")
	}
	allSeries = append(allSeries, &s)
	seriesByKey[s.Key] = &s
	return &s
}

var flagStates = []string{"false", "true"}

// The series of the watched process tree or container.
var (
	// ServerRSSMB counts once a page that processes of a tree share, or else
	// a warning says that it may not. For a container it is what `docker stats` shows.
	ServerRSSMB     = declare(Series{Key: "server_rss_mb", Unit: "MB", Combine: Sum})
	ServerRSSAnonMB = declare(Series{Key: "server_rss_anon_mb", Unit: "MB", Combine: Sum})
	// ServerRSSFileMB is mapped files, such as weights, and shared memory.
	ServerRSSFileMB = declare(Series{Key: "server_rss_file_mb", Unit: "MB", Combine: Sum})
	// ServerCPUPct is the use over at least the last 50 ms. For a mean over a span, use ServerCPUS.
	ServerCPUPct = declare(Series{Key: "server_cpu_pct", Unit: "%", Combine: Sum})
	ServerCPUS   = declare(Series{Key: "server_cpu_s", Unit: "s", Counter: true, Combine: Sum})
	// ServerDiskReadMB leaves out reads served by the page cache.
	ServerDiskReadMB  = declare(Series{Key: "server_disk_read_mb", Unit: "MB", Counter: true, Combine: Sum})
	ServerDiskWriteMB = declare(Series{Key: "server_disk_write_mb", Unit: "MB", Counter: true, Combine: Sum})
	ServerProcesses   = declare(Series{Key: "server_processes", Unit: "processes", Combine: Sum})
	ServerNetInMB     = declare(Series{Key: "server_net_in_mb", Unit: "MB", Counter: true, Combine: Sum})
	ServerNetOutMB    = declare(Series{Key: "server_net_out_mb", Unit: "MB", Counter: true, Combine: Sum})
)

// The series of a whole host.
var (
	SysUsedMB      = declare(Series{Key: "sys_used_mb", Unit: "MB", Combine: Sum})
	SysAvailableMB = declare(Series{Key: "sys_available_mb", Unit: "MB", Combine: Sum})
	SwapUsedMB     = declare(Series{Key: "swap_used_mb", Unit: "MB", Combine: Sum})
	SysCPUPct      = declare(Series{Key: "sys_cpu_pct", Unit: "%", Combine: Sum})
	SysCPUS        = declare(Series{Key: "sys_cpu_s", Unit: "s", Counter: true, Combine: Sum})
	SysDiskReadMB  = declare(Series{Key: "sys_disk_read_mb", Unit: "MB", Counter: true, Combine: Sum})
	SysDiskWriteMB = declare(Series{Key: "sys_disk_write_mb", Unit: "MB", Counter: true, Combine: Sum})
	SysNetInMB     = declare(Series{Key: "sys_net_in_mb", Unit: "MB", Counter: true, Combine: Sum})
	SysNetOutMB    = declare(Series{Key: "sys_net_out_mb", Unit: "MB", Counter: true, Combine: Sum})
	MemPressure    = declare(Series{Key: "mem_pressure_level", Combine: Worst, States: []string{string(PressureNormal), string(PressureWarn), string(PressureCritical)}})
	OnBattery      = declare(Series{Key: "power_source", Combine: Worst, States: []string{string(Mains), string(Battery)}})
	// Throttled says that heat or a hardware fault slowed the CPU or a GPU.
	Throttled = declare(Series{Key: "throttled", Combine: Worst, States: flagStates})
)

// The series of a host's GPUs, which combine as several hosts do. GPUEnergyJ is power, integrated.
var (
	GPUUtilPct     = declare(Series{Key: "gpu_util_pct", Unit: "%", Combine: Mean})
	GPUMemUsedMB   = declare(Series{Key: "gpu_mem_used_mb", Unit: "MB", Combine: Sum})
	GPUPowerW      = declare(Series{Key: "gpu_power_w", Unit: "W", Combine: Sum})
	GPUEnergyJ     = declare(Series{Key: "gpu_energy_j", Unit: "J", Counter: true, Combine: Sum})
	GPUClockMHz    = declare(Series{Key: "gpu_sm_clock_mhz", Unit: "MHz", Combine: Lowest})
	GPUTempC       = declare(Series{Key: "gpu_temp_c", Unit: "°C", Combine: Highest})
	GPUPowerCapped = declare(Series{Key: "gpu_power_capped", Combine: Worst, States: flagStates})
)

// The series of an engine's Prometheus endpoint. A share is from 0 to 1.
var (
	RequestsWaiting   = declare(Series{Key: "requests_waiting", Unit: "requests", Combine: Sum})
	RequestsRunning   = declare(Series{Key: "requests_running", Unit: "requests", Combine: Sum})
	KVCacheUsage      = declare(Series{Key: "kv_cache_usage", Unit: "share", Combine: Mean})
	PrefixHitTokens   = declare(Series{Key: "prefix_hit_tokens", Unit: "tokens", Counter: true, Combine: Sum})
	PrefixQueryTokens = declare(Series{Key: "prefix_query_tokens", Unit: "tokens", Counter: true, Combine: Sum})
	// PrefixHitGauge is the server's own hit rate, where it has no counters. It is of no trial's span.
	PrefixHitGauge = declare(Series{Key: "prefix_hit_rate", Unit: "share", Combine: Mean})
	// SpecDrafts counts the steps that had a draft.
	SpecDrafts         = declare(Series{Key: "spec_drafts", Unit: "steps", Counter: true, Combine: Sum})
	SpecDraftTokens    = declare(Series{Key: "spec_draft_tokens", Unit: "tokens", Counter: true, Combine: Sum})
	SpecAcceptedTokens = declare(Series{Key: "spec_accepted_tokens", Unit: "tokens", Counter: true, Combine: Sum})
	// SpecGaugeWeight adds up the running requests of each scrape of an engine that has only gauges, and the next two those times its gauges.
	SpecGaugeWeight = declare(Series{Key: "spec_gauge_weight", Counter: true, Combine: Sum})
	SpecGaugeRate   = declare(Series{Key: "spec_gauge_rate_sum", Counter: true, Combine: Sum})
	SpecGaugeLength = declare(Series{Key: "spec_gauge_length_sum", Counter: true, Combine: Sum})
	Preemptions     = declare(Series{Key: "preemptions", Unit: "requests", Counter: true, Combine: Sum})
	// SeveralServers says that one source's scrapes have come from more than one, so that all its counts of tokens are void.
	SeveralServers = declare(Series{Key: "several_servers", Combine: Worst, States: flagStates})
)

// The series that say how a target of a fleet stands, and what its other readings are worth.
var (
	TargetDown = declare(Series{Key: "target_down", Combine: Worst, States: flagStates})
	// TargetCame and TargetWent mark the first and last sample of a pod that was not there all along.
	TargetCame = declare(Series{Key: "target_came", Combine: Worst, States: flagStates})
	TargetWent = declare(Series{Key: "target_went", Combine: Worst, States: flagStates})
	// CountedElsewhere says that another target has the same engine, GPUs or machine.
	CountedElsewhere = declare(Series{Key: "counted_elsewhere", Combine: Worst, States: flagStates})
	// GPUsRead counts the GPUs that an exporter's readings are of.
	GPUsRead = declare(Series{Key: "gpus_read", Combine: Sum})
	// UnchangedS is for how long an exporter has served the same reading.
	UnchangedS = declare(Series{Key: "unchanged_s", Unit: "s", Combine: Highest})
)

// The sources that are scraped, all at the period of the first. SourceUnknown has never answered.
const (
	SourceEngine     = "metrics"
	SourceGPUs       = "metrics/gpu"
	SourceNode       = "metrics/node"
	SourceContainers = "metrics/cadvisor"
	SourceUnknown    = "metrics/unknown"
)

// LocalLabel is that of the client's own machine, where it is no part of the fleet.
const LocalLabel = "local"

// State returns the value of one of the series' States. Any other word is missing.
func (s *Series) State(word string) Number {
	i := slices.Index(s.States, word)
	return NumberIf(i >= 0, float64(i))
}

// Flag returns the value of a series that is false or true.
func Flag(on bool) Number {
	if on {
		return Some(1.0)
	}
	return Some(0.0)
}

// Combine is how the readings of several sources or devices make one.
type Combine int

// The ways to combine. Worst is Highest for states, of which one above 0 stands even if others are missing.
const (
	Sum Combine = iota
	Mean
	Lowest
	Highest
	Worst
)

// Of combines parts. The result is missing if any part is, since the rest would pass for the whole.
func (c Combine) Of(parts ...Number) Number {
	if len(parts) == 0 {
		return Number{}
	}
	byValue := func(a, b Number) int { return cmp.Compare(a.Value, b.Value) }
	highest := slices.MaxFunc(parts, byValue)
	sum := 0.0
	for _, part := range parts {
		sum += part.Value
	}
	switch {
	case c == Worst && highest.Value > 0:
		return highest
	case math.IsInf(sum, 0) || slices.ContainsFunc(parts, func(part Number) bool { return !part.Known }):
		return Number{}
	case c == Sum:
		return Some(sum)
	case c == Mean:
		return Some(sum / float64(len(parts)))
	case c == Lowest:
		return slices.MinFunc(parts, byValue)
	}
	return highest
}
