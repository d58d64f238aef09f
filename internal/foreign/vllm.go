package foreign

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"loadcell/internal/record"
)

// vllmResult is one result of `vllm bench serve`.
type vllmResult struct {
	Label label `json:"label"`
	Model label `json:"model_id"`
	// Workload is written by loadcell's export, as `--metadata workload=NAME` would.
	Workload label `json:"workload"`
	// RequestRate is a number, or "inf".
	RequestRate    label         `json:"request_rate"`
	Burstiness     record.Number `json:"burstiness"`
	MaxConcurrency record.Number `json:"max_concurrency"`
	DurationS      record.Number `json:"duration"`
	Completed      record.Number `json:"completed"`
	vllmArrays
}

// vllmArrays have an entry for each request, failures included. Times are in seconds.
type vllmArrays struct {
	InputLens  []record.Number   `json:"input_lens"`
	OutputLens []record.Number   `json:"output_lens"`
	TTFTs      []record.Number   `json:"ttfts"`
	ITLs       [][]record.Number `json:"itls"`
	Latencies  []record.Number   `json:"latencies"`
	StartTimes []record.Number   `json:"start_times,omitempty"`
	Errors     []string          `json:"errors"`
}

const saveDetailed = "run vllm bench serve again with --save-result --save-detailed"

// readVLLM makes a trial of each result in a file; --append-result leaves several.
func readVLLM(path string) (*Imported, error) {
	imported := &Imported{Format: "vllm"}
	err := eachPythonValue(path, func(result *vllmResult) error {
		t, err := result.trial()
		imported.Trials = append(imported.Trials, t)
		if result.TTFTs == nil {
			imported.note("a result has end-to-end times only, so no request of it meets a limit on TTFT or TPOT; for those, %s", saveDetailed)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	imported.nameCells()
	return imported, nil
}

func (v *vllmResult) trial() (t ImportedTrial, err error) {
	n, err := v.length()
	if err != nil {
		return t, err
	}
	successes := 0
	for i := range n {
		r, err := v.request(i)
		if err != nil {
			return t, fmt.Errorf("request %d of %d: %w", i+1, n, err)
		}
		if t.Requests = append(t.Requests, r); r.Success {
			successes++
		}
	}
	if v.Completed.Known && v.Completed.Value != float64(successes) {
		return t, fmt.Errorf(`"completed" is %g, but the arrays show %d successes, so the failures cannot be told apart; %s`, v.Completed.Value, successes, saveDetailed)
	}
	t.Load, t.Server.Model, t.Variant = v.load(), string(v.Model), nameOf(v.Label, v.Model)
	t.Workload, t.Concurrency = cmp.Or(string(v.Workload), loadName(t.Load)), t.Load.Concurrency
	t.Unstreamed = v.TTFTs != nil && noneStreamed(t.Requests)
	if t.Untimed = !v.place(t.Requests); t.Untimed {
		if v.DurationS.Value <= 0 {
			return t, errors.New(`a result without "start_times" needs a "duration" above zero`)
		}
		t.WindowS = v.DurationS
	}
	numberRequests(t.Requests)
	return t, nil
}

// length returns the number of requests, on which the arrays that are there must agree.
func (a *vllmArrays) length() (int, error) {
	n := max(len(a.TTFTs), len(a.Latencies))
	if n == 0 {
		return 0, errors.New("the result has only summaries, which cannot be scored again; " + saveDetailed)
	}
	lengths := map[string]int{
		"input_lens": len(a.InputLens), "output_lens": len(a.OutputLens), "ttfts": len(a.TTFTs), "itls": len(a.ITLs),
		"latencies": len(a.Latencies), "start_times": len(a.StartTimes), "errors": len(a.Errors),
	}
	for _, name := range slices.Sorted(maps.Keys(lengths)) {
		if got := lengths[name]; got != 0 && got != n {
			return 0, fmt.Errorf("%q has %d entries for %d requests", name, got, n)
		}
	}
	return n, nil
}

// entry returns the zero value from an array that the file lacks.
func entry[T any](array []T, i int) (value T) {
	if len(array) > 0 {
		return array[i]
	}
	return value
}

// request has times from a send at zero. vLLM writes 0 for what it did not
// measure, and has no flag for success: a failure may even lack a message.
func (a *vllmArrays) request(i int) (record.Request, error) {
	ttft, latency, output := entry(a.TTFTs, i), entry(a.Latencies, i), entry(a.OutputLens, i)
	answered := ttft.Value > 0 || output.Value > 0 || (!output.Known && latency.Value > 0)
	r := record.Request{Error: textIfAny(entry(a.Errors, i)), FirstTokenS: numberIf(ttft.Value != 0, ttft.Value)}
	r.Success = answered && !r.Error.Known
	decode, err := setGaps(&r, entry(a.ITLs, i), 1)
	r.LastTokenS = numberIf(r.FirstTokenS.Known && decode.Known, ttft.Value+decode.Value)
	if r.Success && !r.LastTokenS.Known && latency.Value <= 0 {
		return r, cmp.Or(err, errors.New(`it has no end: neither a time in "latencies", nor one in "ttfts" with its "itls"`))
	}
	// The sum of the gaps can pass the latency by its rounding.
	r.CompletedS = max(latency.Value, r.LastTokenS.Or(ttft.Value))
	return r, cmp.Or(err, setTokens(&r, entry(a.InputLens, i), numberIf(output.Known && (r.Success || output.Value != 0), output.Value)), checkOrder(&r))
}

// place moves the requests to their send times, if all have one.
func (v *vllmResult) place(requests []record.Request) bool {
	if len(v.StartTimes) == 0 || slices.Contains(v.StartTimes, record.Number{}) {
		return false
	}
	first, last := math.Inf(1), math.Inf(-1)
	for _, start := range v.StartTimes {
		first, last = min(first, start.Value), max(last, start.Value)
	}
	// Far from the others, a zero is the default of a request that was never timed.
	if first == 0 && (last > v.DurationS.Or(last) || (last == 0 && len(requests) > 1)) {
		return false
	}
	for i, start := range v.StartTimes {
		shift(&requests[i], start.Value-first)
	}
	return true
}

func (v *vllmResult) load() record.Workload {
	w := record.Workload{Concurrency: max(wholeOf(v.MaxConcurrency).Value, 0)}
	if rate, err := strconv.ParseFloat(string(v.RequestRate), 64); err == nil && rate > 0 && !math.IsInf(rate, 0) {
		w.Rate = rate
		if v.Burstiness.Value >= 0.01 && v.Burstiness.Value <= 1e6 {
			w.Arrival.Shape = v.Burstiness.Value
		}
	}
	return w
}

// loadName tells apart the workloads of one file.
func loadName(w record.Workload) string {
	var parts []string
	if w.Rate > 0 {
		parts = append(parts, fmt.Sprintf("rate-%g", w.Rate))
	}
	if w.Arrival.Shape != 0 && w.Arrival != record.Poisson {
		parts = append(parts, fmt.Sprintf("burstiness-%g", w.Arrival.Shape))
	}
	if w.Concurrency > 0 {
		parts = append(parts, fmt.Sprintf("concurrency-%d", w.Concurrency))
	}
	return cmp.Or(strings.Join(parts, "-"), "all-at-once")
}
