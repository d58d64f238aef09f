package foreign

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"loadcell/internal/kit/textfile"
	"loadcell/internal/record"
)

// aiperfRecord is one line of AIPerf's profile_export.jsonl.
type aiperfRecord struct {
	Metadata struct {
		RequestID    label         `json:"x_request_id"`
		Conversation label         `json:"conversation_id"`
		Turn         record.Number `json:"turn_index"`
		// These count from the epoch, which needs more digits than a float has.
		StartNS   record.Maybe[int64] `json:"request_start_ns"`
		EndNS     record.Maybe[int64] `json:"request_end_ns"`
		Phase     string              `json:"benchmark_phase"`
		PhaseName label               `json:"phase_name"`
		Cancelled bool                `json:"was_cancelled"`
	} `json:"metadata"`
	Metrics map[string]aiperfMetric `json:"metrics"`
	Error   *struct {
		Code    record.Count `json:"code"`
		Type    string       `json:"type"`
		Message string       `json:"message"`
	} `json:"error"`

	// err is the first fault in a metric that was asked for.
	err error
}

type aiperfMetric struct {
	Value json.RawMessage `json:"value"`
	Unit  string          `json:"unit"`
}

var aiperfUnitsS = map[string]float64{"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "sec": 1, "seconds": 1}

// aiperfRequest has times from a send at zero, until the first send is known.
type aiperfRequest struct {
	record.Request
	startNS      int64
	conversation label
	phase        label
	warmup       bool
}

// readAIPerf makes a trial of each measured phase, since each has a load of its own.
func readAIPerf(path string) (*Imported, error) {
	var all []aiperfRequest
	torn, err := textfile.EachLine(path, func(line []byte) error {
		var a aiperfRecord
		if err := textfile.DecodeJSON(textfile.StrictJSON(line), &a); err != nil {
			return err
		}
		r, err := a.request()
		all = append(all, aiperfRequest{r, a.Metadata.StartNS.Value, a.Metadata.Conversation, a.Metadata.PhaseName, strings.EqualFold(a.Metadata.Phase, "warmup")})
		return err
	})
	if err != nil {
		return nil, err
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("%s has no whole record; one JSON object a line is expected, and lines that end in a line feed", path)
	}
	slices.SortStableFunc(all, func(a, b aiperfRequest) int { return cmp.Compare(a.startNS, b.startNS) })
	if !slices.ContainsFunc(all, aiperfRequest.isMeasured) {
		return nil, fmt.Errorf("%s has no request outside the warm-up", path)
	}
	numberConversations(all)
	imported, late := &Imported{Format: "aiperf"}, len(all)
	for _, phase := range aiperfPhases(all) {
		t := aiperfTrial(phase)
		imported.Trials = append(imported.Trials, t)
		late -= len(t.Requests)
	}
	imported.nameCells()
	if late > 0 {
		imported.Note("%d warm-up requests were sent after the measured ones began, and are left out", late)
	}
	if torn {
		imported.Note("%s", tornNote(path).Text)
	}
	return imported, nil
}

func (a aiperfRequest) isMeasured() bool { return !a.warmup }

// aiperfPhases groups requests that are in the order of sending. A warm-up goes with the measured request after it.
func aiperfPhases(all []aiperfRequest) (phases [][]aiperfRequest) {
	places := map[label]int{}
	var waiting []aiperfRequest
	for _, a := range all {
		if waiting = append(waiting, a); a.warmup {
			continue
		}
		i, known := places[a.phase]
		if !known {
			i = len(phases)
			places[a.phase] = i
			phases = append(phases, nil)
		}
		phases[i] = append(phases[i], waiting...)
		waiting = waiting[:0]
	}
	return phases
}

func aiperfTrial(phase []aiperfRequest) ImportedTrial {
	first := phase[slices.IndexFunc(phase, aiperfRequest.isMeasured)]
	sentS := func(a aiperfRequest) float64 { return float64(a.startNS-phase[0].startNS) / 1e9 }
	t := ImportedTrial{Trial: record.Trial{Workload: nameOf(first.phase), StartedUnixS: float64(phase[0].startNS) / 1e9, WarmupS: wholeMicroseconds(sentS(first))}}
	t.phase = first.phase
	for _, a := range phase {
		// Past the warm-up's end it would be taken for a measured one.
		if !a.warmup || sentS(a) < t.WarmupS {
			shift(&a.Request, sentS(a))
			t.Requests = append(t.Requests, a.Request)
		}
	}
	numberRequests(t.Requests)
	t.Unstreamed = noneStreamed(t.Requests)
	return t
}

// numberConversations replaces names with numbers. AIPerf uses a name again
// each time that it draws the same conversation.
func numberConversations(all []aiperfRequest) {
	multiTurn := slices.ContainsFunc(all, func(a aiperfRequest) bool { return a.Turn.Value > 0 })
	numbers, next := map[label]int{}, 0
	for i := range all {
		a := &all[i]
		if !multiTurn || a.conversation == "" {
			a.Turn = record.Count{}
			continue
		}
		if _, known := numbers[a.conversation]; !known || a.Turn.Value == 0 {
			numbers[a.conversation], next = next, next+1
		}
		a.Conversation = record.Some(numbers[a.conversation])
	}
}

func (a *aiperfRecord) request() (record.Request, error) {
	meta := a.Metadata
	r := record.Request{
		ID: string(meta.RequestID), Turn: wholeOf(meta.Turn), Success: a.Error == nil && !meta.Cancelled,
		FirstTokenS: a.seconds("time_to_first_token"), FirstAnswerS: a.seconds("time_to_first_output_token"),
	}
	// AIPerf's latency ends at the last token, and the stream a little later.
	latency := a.seconds("request_latency")
	r.LastTokenS, r.CompletedS = record.NumberIf(latency.Known && r.FirstTokenS.Known, latency.Value), max(latency.Value, r.FirstTokenS.Value)
	if meta.EndNS.Known {
		r.CompletedS = max(r.CompletedS, float64(meta.EndNS.Value-meta.StartNS.Value)/1e9)
	}
	switch {
	case !meta.StartNS.Known:
		return r, errors.New(`a request needs "request_start_ns" in its "metadata"`)
	case r.Success && !latency.Known && !meta.EndNS.Known:
		return r, errors.New(`a successful request needs "request_end_ns" or "request_latency"`)
	case meta.EndNS.Or(meta.StartNS.Value) < meta.StartNS.Value:
		return r, errors.New(`"request_end_ns" is before "request_start_ns"`)
	case meta.Turn.Value < 0:
		return r, errors.New(`"turn_index" is negative`)
	}
	a.setFailure(&r)
	_, gapsErr := setGaps(&r, metricValue[[]record.Number](a, "inter_chunk_latency"), a.unitS("inter_chunk_latency"))
	tokensErr := setTokens(&r, a.tokens("usage_prompt_tokens", "input_sequence_length"), a.tokens("usage_prompt_cache_read_tokens"),
		a.tokens("usage_completion_tokens", "output_sequence_length", "output_token_count"))
	return r, cmp.Or(a.err, gapsErr, tokensErr, checkOrder(&r))
}

func (a *aiperfRecord) setFailure(r *record.Request) {
	if a.Error != nil {
		r.Error = textIfAny(cmp.Or(a.Error.Message, a.Error.Type))
	}
	switch {
	case a.Metadata.Cancelled:
		r.ErrorKind = record.Some(record.ErrCancelled)
	case a.Error != nil && a.Error.Code.Value >= 300 && a.Error.Code.Value < 600:
		r.Status, r.ErrorKind = a.Error.Code, record.Some(record.ErrHTTPStatus)
	}
}

// metricValue returns the zero value for a metric that the line lacks.
func metricValue[T any](a *aiperfRecord, tag string) (value T) {
	if raw := a.Metrics[tag].Value; raw != nil {
		if err := textfile.DecodeJSON(raw, &value); err != nil {
			a.err = cmp.Or(a.err, fmt.Errorf("in %q: %w", tag, err))
		}
	}
	return value
}

func (a *aiperfRecord) unitS(tag string) float64 {
	metric := a.Metrics[tag]
	unit, known := aiperfUnitsS[metric.Unit]
	if !known && metric.Value != nil {
		a.err = cmp.Or(a.err, fmt.Errorf("the unit of %q must be ns, us, ms or sec, not %.20q", tag, metric.Unit))
	}
	return unit
}

func (a *aiperfRecord) seconds(tag string) record.Number {
	value := metricValue[record.Number](a, tag)
	return record.NumberIf(value.Known, value.Value*a.unitS(tag))
}

// tokens returns the first of the counts that is there.
func (a *aiperfRecord) tokens(tags ...string) (count record.Number) {
	for _, tag := range tags {
		count = cmp.Or(count, metricValue[record.Number](a, tag))
	}
	return count
}
