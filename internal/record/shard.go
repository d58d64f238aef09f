package record

import "fmt"

// MaxShards limits the clients that share one schedule.
const MaxShards = 10_000

// Shard is one of the clients that share a schedule: it sends every Count-th
// request, from Index on. The zero value sends them all.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
	// Places is the concurrency of a closed loop, whose requests are dealt to each place in turn.
	Places int `json:"places,omitempty"`
}

func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

// IsPart reports whether other shards send the rest.
func (s Shard) IsPart() bool { return s.Count > 1 }

// Of returns the shard as it shares a workload. A closed loop's requests are
// dealt to its places, so that a shard with more of those gets more of them.
func (s Shard) Of(w *Workload) Shard {
	if s.IsPart() && w.Rate == 0 {
		s.Places = w.Concurrency
	}
	return s
}

// dealing returns among how many shards requests are dealt, after how many that repeats, and how many of those are this one's.
func (s Shard) dealing() (shards, period, own int) {
	shards = max(s.Count, 1)
	period = max(s.Places, shards)
	return shards, period, (period + shards - 1 - s.Index) / shards
}

// Owns reports whether the shard sends the request with that index.
func (s Shard) Owns(index int) bool {
	shards, period, _ := s.dealing()
	return index%period%shards == s.Index
}

// Nth returns the index of the shard's nth request, from 0.
func (s Shard) Nth(n int) int {
	shards, period, own := s.dealing()
	own = max(own, 1) // for a file with an index past its count
	return n/own*period + n%own*shards + s.Index
}

// Share returns how many of so many requests, or places, are the shard's.
func (s Shard) Share(total int) int {
	shards, period, own := s.dealing()
	return total/period*own + (total%period+shards-1-s.Index)/shards
}

// Missing is the status of a shard of which a merge found no trial.
const Missing Status = "missing"

// Part is what a merged trial keeps of one shard's own trial.json.
type Part struct {
	Index  int    `json:"index"`
	Status Status `json:"status"`
	Error  string `json:"error,omitempty"`
	SentN  Count  `json:"sent_n"`
	// RecordedN is how many requests were taken from it.
	RecordedN int    `json:"recorded_n"`
	LateS     Number `json:"late_s"`
	// WorstLagS is its own, without LateS. LastSentS and EndedS are on the shared clock.
	WorstLagS Number `json:"worst_lag_s"`
	LastSentS Number `json:"last_sent_s"`
	EndedS    Number `json:"ended_s"`
	Clock     Clock  `json:"clock,omitzero"`
	Client    Client `json:"client,omitzero"`
}

// Clock is what a shard knows of its own wall clock.
type Clock struct {
	Host string `json:"host"`
	// Boot is the same for all that run on one kernel, and so read one clock.
	Boot string `json:"boot,omitempty"`
	// MaxErrorS is the system's bound on its distance from true time, if it is synchronised.
	MaxErrorS Number `json:"max_error_s"`
	// The server's clock is ahead of it by between these, going by the replies' Date headers.
	ServerAheadLowS  Number `json:"server_ahead_low_s"`
	ServerAheadHighS Number `json:"server_ahead_high_s"`
}
