package foreign

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"loadcell/internal/kit/quantity"
	"loadcell/internal/record"
)

// guideReport is GuideLLM's benchmarks.json. Its times are seconds since the epoch.
type guideReport struct {
	Benchmarks []guideBenchmark `json:"benchmarks"`
}

type guideBenchmark struct {
	Config struct {
		Strategy struct {
			Type    string        `json:"type_"`
			Rate    record.Number `json:"rate"`
			Streams record.Number `json:"streams"`
			Cap     record.Number `json:"max_concurrency"`
		} `json:"strategy"`
		Backend struct {
			Model label `json:"model"`
		} `json:"backend"`
	} `json:"config"`
	Window struct {
		Start record.Number `json:"measure_start_time"`
		End   record.Number `json:"measure_end_time"`
	} `json:"scheduler_metrics"`
	Metrics struct {
		Totals struct {
			Successful record.Number `json:"successful"`
			Errored    record.Number `json:"errored"`
		} `json:"request_totals"`
	} `json:"metrics"`
	Requests struct {
		Successful []guideRequest `json:"successful"`
		Errored    []guideRequest `json:"errored"`
		Incomplete []guideRequest `json:"incomplete"`
	} `json:"requests"`
}

type guideRequest struct {
	ID           label         `json:"request_id"`
	PromptTokens record.Number `json:"prompt_tokens"`
	CachedTokens record.Number `json:"cached_tokens"`
	OutputTokens record.Number `json:"output_tokens"`
	Info         struct {
		Error   label `json:"error"`
		Timings struct {
			Targeted    record.Number `json:"targeted_start"`
			Resolving   record.Number `json:"resolve_start"`
			Start       record.Number `json:"request_start"`
			FirstToken  record.Number `json:"first_token_iteration"`
			FirstAnswer record.Number `json:"first_output_token_iteration"`
			LastToken   record.Number `json:"last_token_iteration"`
			End         record.Number `json:"request_end"`
			Resolved    record.Number `json:"resolve_end"`
		} `json:"timings"`
	} `json:"info"`
}

// readGuideLLM makes a trial, and a workload, of each benchmark.
func readGuideLLM(path string) (*Imported, error) {
	imported, uses := &Imported{Format: "guidellm"}, map[string]int{}
	err := eachPythonValue(path, func(report *guideReport) error {
		if len(report.Benchmarks) == 0 {
			return errors.New(`the report has no "benchmarks"`)
		}
		for i := range report.Benchmarks {
			b := &report.Benchmarks[i]
			name := b.name()
			if uses[name]++; uses[name] > 1 {
				name = fmt.Sprintf("%s-run-%d", name, uses[name])
			}
			if err := b.addTo(imported, name); err != nil {
				return fmt.Errorf("benchmark %d: %w", i+1, err)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	imported.nameCells()
	return imported, nil
}

func (b *guideBenchmark) kind() string {
	return strings.ToLower(strings.TrimSpace(b.Config.Strategy.Type))
}

func (b *guideBenchmark) name() string {
	strategy := b.Config.Strategy
	name := cmp.Or(b.kind(), "benchmark")
	if load := cmp.Or(strategy.Rate, strategy.Streams); load.Known {
		return fmt.Sprintf("%s-%g", name, math.Round(load.Value*1000)/1000)
	}
	return name
}

func (b *guideBenchmark) load() record.Workload {
	switch strategy := b.Config.Strategy; b.kind() {
	case "synchronous":
		return record.Workload{Concurrency: 1}
	case "concurrent":
		return record.Workload{Concurrency: wholeOf(strategy.Streams).Value}
	case "throughput":
		return record.Workload{Concurrency: max(wholeOf(strategy.Cap).Value, 0)}
	case "constant":
		return record.Workload{Rate: strategy.Rate.Value, Arrival: quantity.Constant}
	case "poisson":
		return record.Workload{Rate: strategy.Rate.Value, Arrival: quantity.Poisson}
	}
	return record.Workload{}
}

// isPaced reports whether requests were due at times of their own, by a rate or a trace.
func (b *guideBenchmark) isPaced() bool {
	return b.load().Rate > 0 || strings.Contains(b.kind(), "trace") || strings.Contains(b.kind(), "replay")
}

func (b *guideBenchmark) addTo(imported *Imported, name string) error {
	requests, unsent, err := b.requests()
	if err != nil {
		return err
	}
	if unsent > 0 {
		imported.Note("%s: %d requests were never sent, and are left out", name, unsent)
	}
	numberRequests(requests)
	t := ImportedTrial{Requests: requests, Load: b.load(), Trial: record.Trial{
		Workload: name, Server: record.Server{Model: string(b.Config.Backend.Model)}, Unstreamed: noneStreamed(requests),
		StartedUnixS: min(requests[0].AdmittedS, b.Window.Start.Or(math.Inf(1))),
	}}
	t.unpaced = b.kind() == "throughput"
	t.varies = b.isPaced() && t.Load.Rate == 0
	if !t.unpaced { // whose cap may never have been reached
		t.Concurrency = t.Load.Concurrency
	}
	for _, r := range requests {
		t.StartedUnixS = min(t.StartedUnixS, r.ScheduledS.Or(r.AdmittedS))
	}
	if start, end := b.Window.Start, b.Window.End; start.Known && end.Value > start.Value {
		// GuideLLM cuts off what is in flight at its end. From the first of those
		// on, only the quick requests were followed to theirs.
		cut := slices.IndexFunc(requests, func(r record.Request) bool { return r.ErrorKind.Value == record.ErrCancelled })
		if cut >= 0 && requests[cut].AdmittedS < end.Value && requests[cut].AdmittedS > (start.Value+end.Value)/2 {
			imported.Note("%s: the window ends %.3g s early, at the send of the first request that GuideLLM left incomplete", name, end.Value-requests[cut].AdmittedS)
			end.Value = math.Nextafter(requests[cut].AdmittedS, 0) // so that no rounding leaves it inside
		}
		t.WarmupS = wholeMicroseconds(start.Value - t.StartedUnixS)
		t.WindowS = record.Some(end.Value - t.StartedUnixS - t.WarmupS)
	}
	for i := range requests {
		shift(&requests[i], -t.StartedUnixS)
	}
	imported.Trials = append(imported.Trials, t)
	return nil
}

func (b *guideBenchmark) requests() (requests []record.Request, unsent int, err error) {
	totals := b.Metrics.Totals
	if kept, all := len(b.Requests.Successful)+len(b.Requests.Errored), totals.Successful.Value+totals.Errored.Value; float64(kept) < all {
		return nil, 0, fmt.Errorf("it keeps only %d of its %g finished requests; run GuideLLM again without sampling them", kept, all)
	}
	for _, list := range []struct {
		status   string
		requests []guideRequest
	}{{"successful", b.Requests.Successful}, {"errored", b.Requests.Errored}, {"incomplete", b.Requests.Incomplete}} {
		for i, g := range list.requests {
			if times := g.Info.Timings; list.status != "successful" && !times.Start.Known && (list.status == "incomplete" || !times.Resolving.Known) {
				unsent++
				continue
			}
			r, err := g.request(list.status, b.isPaced())
			if err != nil {
				return nil, 0, fmt.Errorf("%s request %d: %w", list.status, i+1, err)
			}
			requests = append(requests, r)
		}
	}
	if len(requests) == 0 {
		return nil, 0, errors.New("it has no request that was sent: the report has only summaries, or is of an older GuideLLM")
	}
	return requests, unsent, nil
}

// request keeps the targeted start only under a rate or a trace; in a closed loop it is no schedule.
func (g *guideRequest) request(status string, paced bool) (record.Request, error) {
	times := g.Info.Timings
	start, end := cmp.Or(times.Start, times.Resolving), cmp.Or(times.End, times.Resolved)
	r := record.Request{
		ID: string(g.ID), Success: status == "successful",
		// The wall clock can wake a sleeper a moment early.
		ScheduledS: record.NumberIf(paced && times.Targeted.Known, min(times.Targeted.Value, start.Value)), AdmittedS: start.Value,
		FirstTokenS: times.FirstToken, FirstAnswerS: times.FirstAnswer, LastTokenS: times.LastToken,
		CompletedS: end.Or(max(start.Value, times.FirstToken.Value, times.LastToken.Value)),
	}
	if r.Success && (!start.Known || !end.Known) {
		return r, errors.New(`it lacks "request_start" or "request_end" in "info.timings"; the report may be of an older GuideLLM`)
	}
	setError(&r, string(g.Info.Error))
	if status == "incomplete" {
		r.ErrorKind = record.Some(record.ErrCancelled)
	}
	return r, cmp.Or(setTokens(&r, g.PromptTokens, g.CachedTokens, g.OutputTokens), checkOrder(&r))
}
