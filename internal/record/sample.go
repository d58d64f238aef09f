package record

// Sample is one line of samples.jsonl: what one source read at one moment.
// What the source did not read is left out. MB is 2^20 bytes.
type Sample struct {
	TimeS  float64 `json:"t_s"`
	Source string  `json:"source,omitempty"`
	// Baseline marks a reading taken before any load.
	Baseline bool `json:"baseline,omitempty"`

	// ServerRSSMB is summed over the process tree, so a page that two of its
	// processes share counts twice.
	ServerRSSMB     Number `json:"server_rss_mb,omitzero"`
	ServerRSSAnonMB Number `json:"server_rss_anon_mb,omitzero"`
	// ServerRSSFileMB is mapped files, such as weights, and shared memory.
	ServerRSSFileMB Number `json:"server_rss_file_mb,omitzero"`
	// ServerCPUPct is the use since the source's latest sample that is at least
	// 50 ms old; 100 is one core. For a mean over a span, use ServerCPUS.
	ServerCPUPct Number `json:"server_cpu_pct,omitzero"`
	// ServerCPUS is the CPU time used since the source's first sample.
	ServerCPUS Number `json:"server_cpu_s,omitzero"`
	// ServerDiskReadMB and ServerDiskWriteMB are the traffic to storage since the
	// source's first sample. Reads served by the page cache are not in it.
	ServerDiskReadMB  Number `json:"server_disk_read_mb,omitzero"`
	ServerDiskWriteMB Number `json:"server_disk_write_mb,omitzero"`
	// ServerProcesses counts the living processes of the tree.
	ServerProcesses Count `json:"server_processes,omitzero"`
}

// Note is something that a source has to say besides its readings.
type Note struct {
	TimeS  float64 `json:"t_s"`
	Source string  `json:"source"`
	Kind   string  `json:"kind"`
	Text   string  `json:"text"`
}

// The kinds of Note.
const (
	// NoteUnavailable says, once, why a source or one of its readings is missing.
	NoteUnavailable = "unavailable"
	// NoteTargetExited says that the watched target ended, at most one sampling
	// period before the note's time, and why when that can be known.
	NoteTargetExited = "target_exited"
)
