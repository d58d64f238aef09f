package record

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
