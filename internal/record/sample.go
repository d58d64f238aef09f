package record

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/go-faster/jx"
)

// Sample is one line of samples.jsonl: what one source read at one moment.
type Sample struct {
	TimeS float64 `json:"t_s"`
	// Source is the kind of source, and Label tells apart the targets of a run that has several.
	Source string `json:"source,omitempty"`
	Label  string `json:"source_label,omitempty"`
	// Process is the name of the process that is sampled, in the first of its samples.
	Process string `json:"process,omitempty"`
	// Machine is where a scraped target runs: the host of its URL, or NodePrefix and its pod's node.
	Machine string `json:"machine,omitempty"`
	// Baseline marks a reading taken before any load.
	Baseline bool `json:"baseline,omitempty"`
	// Readings follow these in the line, each under its series' key. One that is missing is left out.
	Readings Readings `json:"-"`
	GPUs     []GPU    `json:"-"`
}

// NodePrefix tells a node of Kubernetes from a host.
const NodePrefix = "node/"

// Readings are the values of series at one moment.
type Readings map[*Series]Number

// sampleHead is a Sample without its methods.
type sampleHead Sample

// IsEmpty reports whether nothing was read.
func (s Sample) IsEmpty() bool {
	return len(s.GPUs) == 0 && !slices.ContainsFunc(allSeries, func(series *Series) bool { return s.Readings[series].Known })
}

// MarshalJSON writes the readings in the order of their declaration.
func (s Sample) MarshalJSON() ([]byte, error) {
	line, err := json.Marshal(sampleHead(s))
	add := func(key string, value []byte, failure error) {
		if err = cmp.Or(err, failure); err == nil {
			line = append(line[:len(line)-1], `,"`+key+`":`+string(value)+"}"...)
		}
	}
	for _, series := range allSeries {
		if reading := s.Readings[series]; reading.Known {
			value, failure := series.encode(reading.Value)
			add(series.Key, value, failure)
		}
	}
	if len(s.GPUs) > 0 {
		value, failure := json.Marshal(s.GPUs)
		add("gpus", value, failure)
	}
	return line, err
}

// UnmarshalJSON takes keys in any case, and skips those of no series.
func (s *Sample) UnmarshalJSON(line []byte) error {
	if line[0] != '{' {
		return json.Unmarshal(line, (*sampleHead)(s))
	}
	s.Readings = Readings{}
	return jx.DecodeBytes(line).Obj(func(d *jx.Decoder, key string) error {
		value, _ := d.Raw() // the line is known to be JSON
		err := s.decodeMember(strings.ToLower(key), bytes.TrimSpace(value))
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			wrong.Field = strings.TrimSuffix(key+"."+wrong.Field, ".")
		}
		return err
	})
}

func (s *Sample) decodeMember(key string, value []byte) (err error) {
	switch key {
	case "t_s":
		return json.Unmarshal(value, &s.TimeS)
	case "source":
		return json.Unmarshal(value, &s.Source)
	case "source_label":
		return json.Unmarshal(value, &s.Label)
	case "process":
		return json.Unmarshal(value, &s.Process)
	case "machine":
		return json.Unmarshal(value, &s.Machine)
	case "baseline":
		return json.Unmarshal(value, &s.Baseline)
	case "gpus":
		return json.Unmarshal(value, &s.GPUs)
	}
	if series := seriesByKey[key]; series != nil {
		s.Readings[series], err = series.decode(value)
	}
	return err
}

func (s *Series) encode(value float64) ([]byte, error) {
	switch {
	case s.States == nil:
		return json.Marshal(value)
	case slices.Equal(s.States, flagStates):
		return json.Marshal(value > 0)
	}
	return json.Marshal(s.States[int(value)])
}

func (s *Series) decode(value []byte) (reading Number, err error) {
	switch {
	case s.States == nil:
		if number, err := strconv.ParseFloat(string(value), 64); err == nil {
			return Some(number), nil
		}
		err = json.Unmarshal(value, &reading)
	case slices.Equal(s.States, flagStates):
		var on Maybe[bool]
		if err = json.Unmarshal(value, &on); on.Known {
			reading = Flag(on.Value)
		}
	default:
		var word string
		err = json.Unmarshal(value, &word)
		reading = s.State(word)
	}
	return reading, err
}

// GPU is one device's part of a Sample.
type GPU struct {
	Index           int      `json:"index"`
	UtilPct         Number   `json:"util_pct,omitzero"`
	MemUsedMB       Number   `json:"mem_used_mb,omitzero"`
	MemTotalMB      Number   `json:"mem_total_mb,omitzero"`
	PowerW          Number   `json:"power_w,omitzero"`
	ClockMHz        Number   `json:"sm_clock_mhz,omitzero"`
	MemClockMHz     Number   `json:"mem_clock_mhz,omitzero"`
	TempC           Number   `json:"temp_c,omitzero"`
	ThrottleReasons []string `json:"throttle_reasons,omitempty"`
}

// Pressure is how short of memory the host is.
type Pressure string

// The levels of Pressure, mildest first.
const (
	PressureNormal   Pressure = "normal"
	PressureWarn     Pressure = "warn"
	PressureCritical Pressure = "critical"
)

// PowerSource is what the host runs on.
type PowerSource string

// The sources of power.
const (
	Mains   PowerSource = "ac"
	Battery PowerSource = "battery"
)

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
	// NoteWarning is anything else that a reader of the figures should know.
	NoteWarning = "warning"
)

// Baseline finds the host's used memory without load: the least among the
// samples flagged as the baseline, or else the least of all.
type Baseline struct{ flagged, all Number }

// Add takes in one sample.
func (b *Baseline) Add(s *Sample) {
	if b.all = Lesser(b.all, s.Readings[SysUsedMB]); s.Baseline {
		b.flagged = Lesser(b.flagged, s.Readings[SysUsedMB])
	}
}

// MB returns the baseline, which is missing if no sample had used memory.
func (b *Baseline) MB() Number { return cmp.Or(b.flagged, b.all) }
