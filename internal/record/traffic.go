package record

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"loadcell/internal/kit/quantity"
	"loadcell/internal/kit/setting"
)

// Shape is how long a workload's synthetic requests are, and what they share.
type Shape struct {
	InputTokens  quantity.Length `json:"input_tokens,omitzero" group:"Request" vllm:"random-input-len" default:"512" help:"prompt length: 512, 100..900 or normal:512,64"`
	OutputTokens quantity.Length `json:"output_tokens,omitzero" group:"Request" vllm:"random-output-len" default:"128" help:"reply length, written the same way"`
	PrefixTokens int             `json:"prefix_tokens,omitempty" group:"Request" help:"this many of each prompt's tokens are a shared prefix"`
	Prefixes     int             `json:"prefixes,omitempty" group:"Request" help:"how many different prefixes there are (default 1)"`
	// With FirstInputTokens, InputTokens is what each later turn adds.
	FirstInputTokens quantity.Length `json:"first_input_tokens,omitzero" group:"Request" help:"the length of a conversation's first prompt; each later turn then adds --input-tokens"`
	// With BatchSize, InputTokens is the length of each input.
	BatchSize int `json:"batch_size,omitempty" group:"Request" vllm:"random-batch-size" help:"send this many inputs in each request of embeddings, or documents to rerank (default 1)"`
	Images
}

// Opening is the length of a conversation's first prompt, or of a single request's.
func (s Shape) Opening() quantity.Length { return cmp.Or(s.FirstInputTokens, s.InputTokens) }

// Class is one part of a mix.
type Class struct {
	Name   string  `json:"name"`
	Weight float64 `json:"weight" default:"1" help:"its share of the requests, against the other classes' weights"`
	Shape
	Model string `json:"model,omitempty" holds:"text" help:"the model or adapter that it asks for (default the variant's)"`
	SLO   SLO    `json:"slo,omitzero" load:"no" help:"its latency targets (default the workload's)"`
}

// HeadBytes is how much of a file HeadSHA256 covers.
const HeadBytes = 1 << 20

// Data is a file of prompts, or a trace, that a workload sends.
type Data struct {
	Path   string `json:"path" holds:"file" load:"no"`
	Format string `json:"format"`
	// Bytes and HeadSHA256 make a changed file a changed experiment.
	Bytes      int64  `json:"bytes"`
	HeadSHA256 string `json:"head_sha256"`
	// Checksum covers the whole file. A run keeps it in its Loads.
	Checksum string `json:"-"`
	// Nonce puts a nonce before each prompt.
	Nonce bool `json:"nonce,omitempty"`
	// OwnOutput says that a row's own reply length comes before the workload's.
	OwnOutput bool `json:"own_output,omitempty"`
	// RowParts names what the rows add to their prompts, such as a context or sampling fields.
	RowParts []string `json:"row_parts,omitempty"`
	// TraceOutput is the reply length for the rows of a trace that have none.
	TraceOutput quantity.Length `json:"trace_output_tokens,omitzero"`
	// TraceRows of a trace are replayed. At a speed of 1 they come at TraceRateRPS.
	TraceRows    int     `json:"trace_rows,omitempty"`
	TraceRateRPS float64 `json:"trace_rate_rps,omitempty"`
	// TraceStart is where the replay begins, in the trace's own time, after TraceSkipped rows.
	TraceStart   quantity.Duration `json:"trace_start,omitzero"`
	TraceSkipped int               `json:"trace_skipped_rows,omitempty"`
	// Sessions are replayed whole, unless OpeningsOnly. ThinkS is their idle time for each request.
	Sessions     int     `json:"sessions,omitempty"`
	OpeningsOnly bool    `json:"openings_only,omitempty"`
	ThinkS       float64 `json:"think_s,omitempty" load:"no"`
	// MaxThinkS limits their pauses. It shortens CutPauses of them, and the sessions by CutS in all.
	MaxThinkS Number   `json:"max_think_s,omitzero"`
	CutPauses int      `json:"cut_pauses,omitempty" load:"no"`
	CutS      float64  `json:"cut_s,omitempty" load:"no"`
	Notes     []string `json:"notes,omitempty" load:"no"`
}

// IsTrace reports whether the workload replays a trace, at its Rate.
func (w *Workload) IsTrace() bool { return w.Data != nil && w.Data.TraceRows > 0 }

// HasConversations reports whether a request may be followed by further turns.
func (w *Workload) HasConversations() bool { return w.Turns.Most() > 1 || w.HasSessions() }

// HasSessions reports whether the workload's conversations are recorded sessions.
func (w *Workload) HasSessions() bool {
	return w.Data != nil && w.Data.Sessions > 0 && !w.Data.OpeningsOnly
}

// ThinkS returns the mean pause between a reply and the same user's next request.
func (w *Workload) ThinkS() float64 {
	if w.HasSessions() {
		return w.Data.ThinkS
	}
	return w.ThinkTime.Mean().Seconds()
}

// Phrases words the settings that are set and have a says tag, as in "3 turns".
func (w Workload) Phrases() (phrases []string) {
	if !w.HasConversations() {
		w.Turns = quantity.Length{}
	}
	setting.Walk(&w, func(_ string, field *setting.Setting) {
		if says := field.Tag.Get("says"); says != "" && !field.Value.IsZero() {
			phrases = append(phrases, strings.Replace(says, "%v", field.String(), 1))
		}
	})
	if w.Text != nil {
		phrases = append(phrases, "text from "+w.Text.Path)
	}
	return append(phrases, w.mediaPhrases()...)
}

// SpanClasses makes the workload's own shape span those of its classes, so that the probe tries the longest.
func (w *Workload) SpanClasses() {
	if len(w.Mix) > 0 {
		w.Shape = Shape{}
	}
	for _, class := range w.Mix {
		w.InputTokens = w.InputTokens.Widen(class.Opening())
		w.OutputTokens = w.OutputTokens.Widen(class.OutputTokens)
		w.BatchSize = max(w.BatchSize, class.BatchSize)
	}
}

// IsTimed reports whether a trial has a window. If not, it ends after so many
// Requests or, with none, at the end of its file.
func (w *Workload) IsTimed() bool { return w.Duration > 0 && w.Requests == 0 }

// WindowEnd is when a timed trial's window ends, on its clock.
func (w *Workload) WindowEnd() time.Duration { return time.Duration(w.Warmup + w.Duration) }

// LongestTrial returns how long a trial can take, if that can be told: a timeout
// for the last measured request, and another for the load that was sent meanwhile.
// Requests that wait at a cap may go on for any time after the window.
func (w *Workload) LongestTrial() (longest time.Duration, known bool) {
	return w.WindowEnd() + 2*time.Duration(w.Timeout), w.IsTimed() && (w.Rate == 0 || w.Concurrency == 0)
}

// MeanRate is the rate of an open loop over its whole window.
func (w *Workload) MeanRate() float64 {
	if w.RampTo > 0 {
		return (w.Rate + w.RampTo) / 2
	}
	return w.Rate
}

// Sampling says how the server is to choose tokens. What is missing was not asked for.
type Sampling struct {
	Temperature Number `json:"temperature,omitzero" group:"Request" min:"0" max:"2" help:"the sampling temperature, up to 2 (default 0, which is greedy)"`
	TopP        Number `json:"top_p,omitzero" group:"Request" above:"0" max:"1" help:"sample from the likeliest tokens that have this share of the probability (default: the server's)"`
}

// IsGreedy reports whether the likeliest token is always taken.
func (s Sampling) IsGreedy() bool { return s.Temperature == Some(0.0) }

// Under returns what is sent in a dialect: temperature 0, where it is taken and no other was given.
func (s Sampling) Under(dialect Dialect) Sampling {
	if dialect.Temperature && !s.Temperature.Known {
		s.Temperature = Some(0.0)
	}
	return s
}

// SamplingOf returns what a trial's requests asked for, but for the fields of a file's rows.
func (p *Plan) SamplingOf(t *Trial) Sampling {
	s := p.Workload(t.Workload).Sampling
	if t.Role == RoleIdentity {
		s = Sampling{}
	}
	s = s.Under(t.Server.Dialect)
	// The extra body has the last word, and within it Ollama's options. A value that is no number was the server's to refuse.
	variant := p.Variant(t.Variant)
	_ = json.Unmarshal([]byte(variant.ExtraBody), &s)
	var extra struct {
		Options json.RawMessage `json:"options"`
	}
	if json.Unmarshal([]byte(variant.ExtraBody), &extra) == nil && variant.API == "ollama" {
		_ = json.Unmarshal(extra.Options, &s)
	}
	return s
}

// Text is the running text that a workload's prompts are cut from.
type Text struct {
	Path string `json:"path" holds:"file" load:"no"`
	// SHA256 covers what was taken: all of it, or else stretches of StretchBytes.
	SHA256       string   `json:"sha256"`
	StretchBytes int      `json:"stretch_bytes" load:"no"`
	IsPart       bool     `json:"is_part,omitempty" load:"no"`
	Notes        []string `json:"notes,omitempty" load:"no"`
}
