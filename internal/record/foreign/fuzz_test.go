package foreign

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"loadcell/internal/kit/textfile"
)

func writeInput(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// wantSound checks that an import is refused by its file's name, or can be written down and has its times in order.
func wantSound(t *testing.T, folder string, imported *Imported, err error) {
	t.Helper()
	if err != nil {
		if !strings.Contains(err.Error(), folder) {
			t.Errorf("%q does not name the file", err)
		}
		return
	}
	if _, err := json.Marshal(imported.Plan()); err != nil {
		t.Errorf("the plan cannot be written: %v", err)
	}
	for _, trial := range imported.Trials {
		if _, err := json.Marshal(trial); err != nil {
			t.Errorf("a trial cannot be written: %v", err)
		}
		for _, r := range trial.Requests {
			if r.CompletedS < r.AdmittedS || r.FirstTokenS.Or(r.AdmittedS) < r.AdmittedS || r.InputTokens.Value < 0 || r.ActualOutputTokens.Value < 0 {
				t.Errorf("no request can be %+v", r)
			}
		}
	}
}

// fuzzResults starts from a sound file, so that the fuzzer gets past the first checks.
func fuzzResults(f *testing.F, read func(path string) (*Imported, error), seed string) {
	path := filepath.Join(f.TempDir(), "results")
	f.Add(seed)
	f.Fuzz(func(t *testing.T, text string) {
		imported, err := read(writeInput(t, path, text))
		if text == seed && err != nil {
			t.Fatal(err)
		}
		wantSound(t, path, imported, err)
	})
}

func FuzzVLLM(f *testing.F) {
	fuzzResults(f, readVLLM, `{"request_rate": Infinity, "burstiness": 1.0, "max_concurrency": 2, "duration": 3.5, "completed": 1, "input_lens": [5, 6],
"output_lens": [3, 0], "ttfts": [0.1, 0], "itls": [[0.01, 0.02], []], "start_times": [10, 11], "errors": ["", "refused"]}`)
}

func FuzzAIPerf(f *testing.F) {
	fuzzResults(f, readAIPerf, `{"metadata": {"request_start_ns": 1000, "request_end_ns": 9001000, "benchmark_phase": "profiling", "turn_index": 0, "conversation_id": "c"}, `+
		`"metrics": {"request_latency": {"value": 9, "unit": "ms"}, "time_to_first_token": {"value": 2, "unit": "ms"}, `+
		`"inter_chunk_latency": {"value": [3, 4], "unit": "ms"}, "output_sequence_length": {"value": 3}}}
{"metadata": {"request_start_ns": 2000, "request_end_ns": 3000, "benchmark_phase": "profiling"}, "error": {"code": 500, "message": "no"}}`)
}

func FuzzGuideLLM(f *testing.F) {
	fuzzResults(f, readGuideLLM, `{"benchmarks": [{"config": {"strategy": {"type_": "constant", "rate": 2, "streams": 1}},
"scheduler_metrics": {"measure_start_time": 10, "measure_end_time": 20}, "metrics": {"request_totals": {"successful": 1}},
"requests": {"successful": [{"prompt_tokens": 4, "output_tokens": 2, "info": {"timings":
{"targeted_start": 10, "request_start": 11, "first_token_iteration": 12, "last_token_iteration": 13, "request_end": 14}}}],
"errored": [{"info": {"error": "no", "timings": {"request_start": 15, "resolve_end": 16}}}]}}]}`)
}

func FuzzTouchstone(f *testing.F) {
	const samples = `{"ts": 1, "server_rss_mb": 5, "sys_used_mb": 9}` + "\n" + `{"ts": 2, "gpu_power_w": 100}`
	f.Add(`{"t_start": 1, "t_end": 2, "ttft_s": 0.5, "actual_prompt_tokens": 9, "completion_tokens": 4, "target_ctx": 4096, "error": false}`, samples)
	f.Add(`{"t_start": -1e308, "t_end": 1e308}`, samples)
	f.Add(`{"t_start": 1, "t_end": 2, "completion_tokens": 1e300}`, samples)
	folder := f.TempDir()
	f.Fuzz(func(t *testing.T, records, samples string) {
		imported, err := readTouchstone(Inputs{
			Path: writeInput(t, filepath.Join(folder, "records"), records), Samples: writeInput(t, filepath.Join(folder, "samples"), samples),
		})
		wantSound(t, folder, imported, err)
	})
}

// FuzzMarvin goes through Read, and so also tries how a format is recognised.
func FuzzMarvin(f *testing.F) {
	f.Add("title\n0,10,0,0,0,0,0\n1,50.5,0,1048.576,0,0,0\n", `{"train": 1}`)
	f.Add("0;1,5;0;;0;0;0\r\n", `{}`)
	folder := f.TempDir()
	f.Fuzz(func(t *testing.T, rows, marks string) {
		writeInput(t, filepath.Join(folder, "poi_1.json"), marks)
		imported, err := Read(Inputs{Path: writeInput(t, filepath.Join(folder, "benchmark_1.csv"), rows)})
		wantSound(t, folder, imported, err)
	})
}

func FuzzGNUTime(f *testing.F) {
	const start = "Maximum resident set size (kbytes): 2048\n\tElapsed (wall clock) time (h:mm:ss or m:ss): "
	f.Add(start + "1:02,50\n\tUser time (seconds): 1.5\n\tSystem time (seconds): 0.1\n\tExit status: 0\nCommand terminated by signal 9\n")
	f.Add(start + strings.Repeat("9", 400) + ":00:00\n")
	path := filepath.Join(f.TempDir(), "stderr.txt")
	f.Fuzz(func(t *testing.T, text string) {
		stage, err := readGNUTime(writeInput(t, path, text))
		if err != nil {
			wantSound(t, path, nil, err)
		} else if _, err := json.Marshal(stage); err != nil || !stage.EndS.Known || stage.EndS.Value < 0 || stage.Usage.MaxRSSMB.Value < 0 {
			t.Errorf("no report can give %+v (%v)", stage, err)
		}
	})
}

func FuzzPythonJSON(f *testing.F) {
	f.Add(`{"a": "NaN \" Infinity", "b": [1, null]}`)
	f.Add(`[NaN, -Infinity]`)
	f.Fuzz(func(t *testing.T, text string) {
		if strict := string(textfile.StrictJSON([]byte(text))); json.Valid([]byte(text)) && strict != text {
			t.Errorf("valid JSON became %q", strict)
		}
	})
}
