package plan

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"
	"time"

	"loadcell/internal/kit/quantity"
	"loadcell/internal/kit/setting"
	"loadcell/internal/measure/workload"
	"loadcell/internal/measure/workload/dataset"
	"loadcell/internal/record"
)

// resolveData makes a workload that of a file: its prompts, or its whole schedule.
func (s *WorkloadSettings) resolveData(w *record.Workload) error {
	if !s.Given("data") {
		return cmp.Or(s.refuse("needs --data", "speed", "data-nonce", "trace-start"),
			s.refuse("needs --data with recorded sessions; other pauses, a preset's too, are set with --think-time", "max-think-time"))
	}
	file, err := dataset.Open(s.Data)
	if err != nil {
		return setting.Blame(fmt.Errorf("--data: %w", err), "data")
	}
	if err := s.refuse("cannot go with --data, which has the prompts", "first-input-tokens", "prefix-tokens", "mix", "preset", "tools"); err != nil {
		return err
	}
	if s.Given("input-tokens") && w.Turns.Most() < 2 {
		return setting.Refuse("input-tokens", "cannot go with --data, which has the prompts")
	}
	w.Data = &record.Data{
		Path: s.Data, Format: file.Format, Bytes: file.Bytes, HeadSHA256: file.HeadSHA256, Notes: slices.Clone(file.Notes),
		Nonce: s.DataNonce, OwnOutput: !s.Given("output-tokens"),
	}
	if len(file.Sessions) > 0 {
		return s.resolveSessions(w, file.Sessions)
	}
	if err := s.refuse("is for agent sessions, and this file has none", "max-think-time"); err != nil {
		return err
	}
	if len(file.Trace) > 0 && w.Sweep != nil {
		return setting.Refuse("data", "is a trace, which has its own times and so cannot be swept; a capacity search finds the speed at which it holds")
	}
	if len(file.Trace) > 0 {
		return s.resolveTrace(w, file.Trace)
	}
	for _, part := range file.Parts {
		if part != dataset.PartReplies || w.Data.OwnOutput {
			w.Data.RowParts = append(w.Data.RowParts, part)
		}
	}
	if slices.Contains(w.Data.RowParts, dataset.PartReplies) {
		w.Data.Notes = append(w.Data.Notes, fmt.Sprintf(
			"each reply is asked to be as long as the one in %s, estimated at %d bytes a token; --output-tokens sets another length", s.Data, dataset.BytesPerToken))
	}
	s.resolveLaterTurns(w, file)
	s.sendOnce(w)
	if err := s.refuse("is for a trace, and this file has prompts, which have no times", "trace-start"); err != nil {
		return err
	}
	return s.refuse("is for a trace, and this file has prompts; set the pace with --rate", "speed")
}

// sendOnce makes a trial the whole of its file, if no length is given.
func (s *WorkloadSettings) sendOnce(w *record.Workload) {
	if !w.ChoosesLoad() && !s.Given("duration") && !s.Given("ramp-to") {
		w.Duration = 0
		if !s.Given("warmup") {
			w.Warmup = 0
		}
	}
}

// resolveLaterTurns leaves InputTokens set only if turns are to be made up, where rows have no more of their own.
func (s *WorkloadSettings) resolveLaterTurns(w *record.Workload, file *dataset.File) {
	switch {
	case !w.HasConversations():
		w.InputTokens = quantity.Length{}
	case s.Given("input-tokens"):
	case !file.HasLaterTurns:
		w.Data.Notes = append(w.Data.Notes, fmt.Sprintf(
			"the rows of %s have no later turns, so each further turn adds %v tokens of made-up text; --input-tokens sets another length", s.Data, w.InputTokens))
	default:
		w.InputTokens = quantity.Length{}
		if file.HasPlainRows {
			w.Data.Notes = append(w.Data.Notes, fmt.Sprintf(
				"some rows of %s are a prompt or messages, which have no later turns and so get only one; with --input-tokens, they go on with made-up text", s.Data))
		}
	}
}

// WithChecksums returns the plan with a checksum of each of its files.
func WithChecksums(plan record.Plan) (record.Plan, error) {
	plan.Workloads = slices.Clone(plan.Workloads)
	byPath := map[string]string{}
	for i, w := range plan.Workloads {
		if w.Data == nil {
			continue
		}
		if byPath[w.Data.Path] == "" {
			sum, err := dataset.Checksum(w.Data.Path)
			if err != nil {
				return plan, err
			}
			byPath[w.Data.Path] = sum
		}
		plan.Workloads[i].Data = new(*w.Data)
		plan.Workloads[i].Data.Checksum = byPath[w.Data.Path]
	}
	return plan, nil
}

// quietShare of a whole trace's mean rate is where a part of it stops standing for it.
const quietShare = 0.5

// offset is the value of --trace-start.
type offset struct {
	at   quantity.Duration
	peak bool
}

func (t offset) String() string {
	if t.peak {
		return "peak"
	}
	return t.at.String()
}

func (t *offset) UnmarshalText(text []byte) error {
	*t = offset{peak: strings.EqualFold(strings.TrimSpace(string(text)), "peak")}
	if !t.peak && t.at.UnmarshalText(text) != nil {
		return errors.New("want a time from the trace's first row, such as 10m, or peak")
	}
	return nil
}

// resolveTrace picks the rows that are replayed, and turns a speed into their mean rate.
func (s *WorkloadSettings) resolveTrace(w *record.Workload, whole []dataset.Arrival) error {
	if err := s.refuse("cannot go with a trace, which has its own times and lengths; scale its time with --speed",
		"rate", "arrival", "ramp-to", "turns", "think-time", "data-nonce"); err != nil {
		return err
	}
	if err := s.resolveTraceOutput(w, whole); err != nil {
		return err
	}
	if !(s.Speed >= 1e-3) || s.Speed > 1e6 {
		return setting.Refuse("speed", "must be from 0.001 to 1000000")
	}
	if !s.Given("warmup") {
		w.Warmup = 0
	}
	if err := s.placeInTrace(w, whole); err != nil {
		return err
	}
	start := time.Duration(w.Data.TraceStart)
	trace := whole[w.Data.TraceSkipped:]
	trace = trace[:min(len(trace), cmp.Or(w.Requests, math.MaxInt))]
	spanS := spanOf(trace, start)
	if limit := (w.Warmup + w.Duration).Seconds() * s.Speed; s.Given("duration") && limit < spanS {
		trace = trace[:rowsBefore(trace, start, limit)]
		spanS = limit
	}
	warmupS := w.Warmup.Seconds() * s.Speed
	measured := len(trace) - rowsBefore(trace, start, warmupS)
	if measured == 0 && warmupS < spanS {
		return setting.Blame(fmt.Errorf("the trace has no row in the window that --trace-start %v and --duration give; choose another part, as with --trace-start peak", s.TraceStart), "trace-start", "duration")
	}
	w.Data.TraceRows = len(trace)
	w.Data.TraceRateRPS = float64(len(trace)) / spanS
	rate := float64(measured) / (spanS - warmupS)
	if mean := float64(len(whole)) / spanOf(whole, 0); rate < quietShare*mean && !s.TraceStart.peak {
		w.Data.Notes = append(w.Data.Notes, fmt.Sprintf(
			"the part of %s that is measured is much quieter than the whole, with %.3g requests/s against %.3g; --trace-start peak takes the busiest stretch of --duration", w.Data.Path, rate, mean))
	}
	w.Shape = record.Shape{}
	w.Arrival = quantity.Arrival{}
	w.Requests = 0
	for _, row := range trace {
		w.InputTokens = w.InputTokens.Widen(quantity.FixedLength(int(row.InputTokens)))
		output := w.Data.TraceOutput
		if row.OutputTokens > 0 {
			output = quantity.FixedLength(int(row.OutputTokens))
		}
		w.OutputTokens = w.OutputTokens.Widen(output)
	}
	if !s.Given("concurrency") {
		w.Concurrency = 0
	}
	if s.Capacity {
		return s.refuse("cannot go with a search over a trace's speed", "warmup")
	}
	w.Rate = w.Data.TraceRateRPS * s.Speed
	if w.Duration = workload.TraceSpan(*w) - w.Warmup; w.Duration <= 0 || time.Duration(w.Duration) > maxSpan {
		return setting.Blame(errors.New("at this --speed, the trace must last longer than the warm-up, and less than a year"), "speed")
	}
	return nil
}

// resolveTraceOutput gives --output-tokens to the rows that have no reply length.
// Where only some lack one the file may be damaged, so the default does not do.
func (s *WorkloadSettings) resolveTraceOutput(w *record.Workload, trace []dataset.Arrival) error {
	lacking := slices.IndexFunc(trace, func(a dataset.Arrival) bool { return a.OutputTokens == 0 })
	switch {
	case lacking < 0:
		return s.refuse("cannot go with a trace whose rows all have a reply length of their own", "output-tokens")
	case s.Given("output-tokens"):
	case slices.ContainsFunc(trace, func(a dataset.Arrival) bool { return a.OutputTokens > 0 }):
		return setting.Blame(fmt.Errorf("--data: %s:%d: the row has no reply length, as others do; fill it in, or give such rows one with --output-tokens", s.Data, trace[lacking].Line), "data")
	default:
		w.Data.Notes = append(w.Data.Notes, fmt.Sprintf("no row of %s has a reply length, so each asks for %v tokens; --output-tokens sets another", s.Data, w.OutputTokens))
	}
	w.Data.TraceOutput = w.OutputTokens
	return nil
}

// placeInTrace sets where the replay begins. A warm-up takes the rows before a peak, so that the window has the peak itself.
func (s *WorkloadSettings) placeInTrace(w *record.Workload, trace []dataset.Arrival) error {
	last := trace[len(trace)-1].At
	start := time.Duration(s.TraceStart.at)
	lead := time.Duration(min(w.Warmup.Seconds()*s.Speed, last.Seconds()) * float64(time.Second))
	switch {
	case start > last:
		return setting.Refuse("trace-start", "%v is past the trace's end: its last row comes %v after its first", start, last)
	case !s.TraceStart.peak:
	case s.Given("duration"):
		start = busiestStretch(trace, lead, w.Duration.Seconds()*s.Speed) - lead
	case s.Given("requests"):
		w.Data.TraceSkipped = densestRows(trace, w.Requests)
		w.Data.TraceStart = quantity.Duration(trace[w.Data.TraceSkipped].At)
		return nil
	default:
		return setting.Refuse("trace-start", "peak needs --duration, or --requests, to say how long a stretch to look for")
	}
	w.Data.TraceStart = quantity.Duration(start)
	w.Data.TraceSkipped = rowsBefore(trace, start, 0)
	return nil
}

// spanOf returns the seconds that rows take from start. The last is followed by a mean gap, as every other is.
func spanOf(rows []dataset.Arrival, start time.Duration) float64 {
	return cmp.Or((rows[len(rows)-1].At-start).Seconds()*float64(len(rows))/float64(max(len(rows)-1, 1)), 1)
}

// rowsBefore counts the rows that come less than so many seconds after start.
func rowsBefore(trace []dataset.Arrival, start time.Duration, seconds float64) int {
	return sort.Search(len(trace), func(i int) bool { return (trace[i].At - start).Seconds() >= seconds })
}

// busiestStretch returns the start, not before earliest, of the first stretch of that length with the most rows.
func busiestStretch(trace []dataset.Arrival, earliest time.Duration, seconds float64) time.Duration {
	best := earliest
	first := rowsBefore(trace, earliest, 0)
	end := rowsBefore(trace, earliest, seconds)
	for most := end - first; first < len(trace); first++ {
		for end < len(trace) && (trace[end].At-trace[first].At).Seconds() < seconds {
			end++
		}
		if end-first > most {
			best = trace[first].At
			most = end - first
		}
	}
	return best
}

// densestRows returns the first of the n rows in a row that take the least time.
func densestRows(trace []dataset.Arrival, n int) (best int) {
	for first := 1; first <= len(trace)-n; first++ {
		if trace[first+n-1].At-trace[first].At < trace[best+n-1].At-trace[best].At {
			best = first
		}
	}
	return best
}
