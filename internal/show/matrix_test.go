package show

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"loadcell/internal/kit/quantity"
	"loadcell/internal/record"
)

// writeMatrix writes a run of four axes, in which one cell runs out of memory, one variant never starts, and one cell fails a gate.
func writeMatrix(t *testing.T) *record.Dir {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	plan := record.Plan{Command: "run", Rounds: 4, Baseline: "small-Q8", Gates: []record.Gate{{Name: "fits", Expr: "peak_rss_mb <= 9000"}}}
	for _, labels := range [][2]string{{"small", "Q8"}, {"small", "Q4"}, {"large", "Q8"}, {"large", "Q4"}, {"huge", "Q4"}} {
		plan.Variants = append(plan.Variants, record.Variant{
			Name: labels[0] + "-" + labels[1], Labels: map[string]string{"size": labels[0], "quant": labels[1]},
			URL: "http://127.0.0.1:{port}", Serve: []string{"server"}, CostPerHour: 0.5,
		})
	}
	for _, context := range []string{"4k", "32k"} {
		for _, users := range []int{1, 2} {
			w := record.Workload{Name: fmt.Sprint(context, "x", users), Concurrency: users, Requests: 20, Timeout: quantity.Duration(time.Minute)}
			w.Labels = map[string]string{"context": context, "users": fmt.Sprint(users)}
			check(w.InputTokens.UnmarshalText([]byte("16")))
			check(w.OutputTokens.UnmarshalText([]byte("11")))
			plan.Workloads = append(plan.Workloads, w)
		}
	}
	host := record.Host{OS: "linux", Arch: "arm64", CPU: "Some CPU", Cores: 8, MemoryMB: record.Some(16384.0)}
	dir, err := record.Create(filepath.Join(t.TempDir(), "matrix"), record.Run{Format: record.Format, Created: "2026-01-02T03:04:05Z", Version: "test", Host: host, Experiment: plan})
	check(err)
	for i, w := range plan.Workloads {
		for n := range plan.Rounds * len(plan.Variants) {
			round := n / len(plan.Variants)
			v := (n + round) % len(plan.Variants)
			header := record.Trial{Variant: plan.Variants[v].Name, Workload: w.Name, Round: round, Role: record.RoleMeasure, Concurrency: w.Concurrency, Requests: w.Requests}
			failure := map[bool]string{true: "the server exited with status 1: it ended before it was ready"}[v == 4]
			if v == 2 && i == 3 {
				failure = "the server exited with status 1: it ended before it was ready\nE graph_reserve: failed to allocate compute buffers"
			}
			if failure != "" && round > 0 {
				continue
			}
			trial, err := dir.NewTrial(header)
			check(err)
			if failure != "" {
				trial.Role, trial.Status, trial.Error = record.RoleCold, record.Failed, failure
				check(trial.Save())
				continue
			}
			// The two small ones are equal under a long context.
			each := 0.1 * []float64{1.5 - float64(i/2)*0.5, 1, 4, 3}[v] * (1 + float64(n*7%5)/200)
			trial.Server = record.Server{Model: plan.Variants[v].Labels["size"], Engine: "llama.cpp", EngineVersion: "b1"}
			trial.Status, trial.SentN, trial.EndedS = record.Complete, record.Some(w.Requests), record.Some(each*float64(w.Requests/w.Concurrency))
			check(trial.Save())
			writeLines(t, trial.File(record.SamplesFile), 2, func(j int) record.Sample {
				return record.Sample{TimeS: float64(j) / 2, Readings: record.Readings{record.ServerRSSMB: record.Some([]float64{2000, 1200, 8000, 5000}[v] + 600*float64(i))}}
			})
			writeLines(t, trial.File(record.RequestsFile), w.Requests, func(j int) record.Request {
				sent := each * float64(j/w.Concurrency)
				return record.Request{
					Index: j, AdmittedS: sent, FirstTokenS: record.Some(sent + each/4), LastTokenS: record.Some(sent + each), CompletedS: sent + each,
					Success: true, InputTokens: record.Some(16), ActualOutputTokens: record.Some(11),
				}
			})
		}
	}
	return dir
}

func TestGoldenMatrix(t *testing.T) { wantAllGolden(t, "matrix", writeMatrix(t)) }
