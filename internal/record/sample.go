package record

// Sample is one line of samples.jsonl: what one source read at one moment.
// What the source did not read is left out. MB is 2^20 bytes.
type Sample struct {
	TimeS  float64 `json:"t_s"`
	Source string  `json:"source,omitempty"`
	// Baseline marks a reading taken before any load.
	Baseline bool `json:"baseline,omitempty"`

	ServerRSSMB Number `json:"server_rss_mb,omitzero"`
	// ServerCPUPct is the use since the source's previous sample; 100 is one core.
	ServerCPUPct Number `json:"server_cpu_pct,omitzero"`
	// ServerCPUS is the CPU time used since the source's first sample.
	ServerCPUS Number `json:"server_cpu_s,omitzero"`
}
