package cli

import (
	"math"
	"path/filepath"
	"strings"
	"testing"

	"loadcell/internal/record"
	"loadcell/internal/sim"
)

type mediaSummary struct {
	Trials []struct {
		Requests    float64 `json:"request_throughput_rps"`
		Inputs      float64 `json:"inputs_per_s"`
		InputTokens float64 `json:"input_tokens_per_s"`
		Classes     []struct{ Name, Model string }
	}
}

func TestBatchesAreCountedByTheInput(t *testing.T) {
	t.Parallel()
	for api, habits := range map[string][]sim.Habit{"embeddings": nil, "rerank": {sim.HabitTEIRerank}} {
		run := newRunPath(t)
		url := startSim(t, func(c *sim.Config) { c.Habits = habits })
		loadcell(t, "bench", url, "--api", api, "--batch-size", "6", "--input-tokens", "50", "--requests", "4", "--out", run).
			wantStdout("6 inputs a request", "inputs/s", "300 tokens in a request", "none failed")
		trial := readSummary[mediaSummary](t, run).Trials[0]
		if trial.Requests == 0 || math.Abs(trial.Inputs/trial.Requests-6)+math.Abs(trial.InputTokens/trial.Requests-300) > 1e-6 {
			t.Errorf("%s: %+v", api, trial)
		}
	}
}

func TestAShortBatchIsAFailure(t *testing.T) {
	t.Parallel()
	url := startSim(t, func(c *sim.Config) { c.Faults = []sim.Fault{{Kind: sim.FaultShort, Share: 1}} })
	loadcell(t, "bench", url, "--api", "embeddings", "--batch-size", "6", "--requests", "3", "--no-probe", "--out", newRunPath(t)).
		wantStatus(4).wantStdout("results for only 3 of its 6 inputs")
}

func TestClassesHaveTheirOwnModelsAndImages(t *testing.T) {
	t.Parallel()
	run := newRunPath(t)
	url := startSim(t, func(c *sim.Config) { c.Adapters = []string{"sql", "eyes"} })
	loadcell(t, "bench", url, "--mix", "a model=sql", "--mix", "b model=eyes image-count=2", "--image-size", "128x128", "--image-format", "PNG",
		"--input-tokens", "30", "--output-tokens", "2", "--requests", "6", "--out", run).wantStdout("a (sql)", "b (eyes)", "2 png images of 128x128 in b", "8 for images")
	for _, r := range readRequests(t, run) {
		images := map[string]record.Count{"eyes": record.Some(8)}[r.Model]
		if r.ImageTokens != images || r.InputTokens.Value != 30+images.Value || r.RequestedInputTokens.Value != 30 {
			t.Errorf("%+v", r)
		}
	}
	if classes := readSummary[mediaSummary](t, run).Trials[0].Classes; len(classes) != 2 || classes[1].Model != "eyes" {
		t.Errorf("%+v", classes)
	}
	loadcell(t, "bench", url, "--mix", "a model=sql", "--mix", "b model=gone", "--out", newRunPath(t)).wantStatus(4).wantStderr(`the class b asks for the model "gone"`)
}

func TestAProfiledTrialPassesNoGateOnSpeed(t *testing.T) {
	t.Parallel()
	url := startSim(t)
	// The second would be refused its start, had the first not stopped the profiler.
	for _, flag := range []string{"--engine-profile", "--profile"} {
		run := newRunPath(t)
		loadcell(t, "bench", url, flag, "--requests", "3", "--input-tokens", "20", "--output-tokens", "2", "--gate", "e2e_ms.p50 < 1e9", "--keep-disturbed", "--out", run).
			wantStatus(3).wantStdout("the engine's profiler was on")
		if !readTrials(t, run)[0].Profiled {
			t.Error("the trial is not marked")
		}
	}
}

func TestBatchesAndImagesAreRefusedWhereTheyHaveNoPlace(t *testing.T) {
	t.Parallel()
	url := startSim(t)
	for line, want := range map[string]string{
		"bench --batch-size 2":                                                         "--batch-size is for --api embeddings or rerank",
		"bench --api embeddings --batch-size 0":                                        "from 1 to 10000",
		"bench --api embeddings --batch-size 9000":                                     "over the limit of 3000000 tokens",
		"bench --api embeddings --batch-size 2 --turns 2":                              "no turns",
		"bench --api embeddings --query-tokens 5":                                      "has no query",
		"bench --api embeddings --tools":                                               "--tools needs replies of text",
		"bench --api rerank --input-tokens 16":                                         "above --query-tokens",
		`bench --api rerank --extra-body {"query":"q"}`:                                `cannot set "query"`,
		"bench --api completions --image-count 1":                                      "takes only text",
		"bench --api rerank --image-count 1":                                           "takes only text",
		"bench --image-size 64x64":                                                     "needs --image-count",
		"bench --image-count 1 --image-size 99999x99999":                               "from 16 to 8192",
		"bench --image-count 1 --image-size 0x0":                                       "from 16 to 8192",
		"bench --image-count 200 --image-size 4096x4096":                               "million pixels",
		"bench --image-count 1 --image-format gif":                                     "png or jpeg",
		"bench --random-mm-bucket-config {(64,64,1):0.5,(9,9,1):0.5}":                  "one size of images",
		"bench --dataset-name random-mm --random-mm-limit-mm-per-prompt {\"image\":0}": "must allow the 1 images",
		"capacity --engine-profile":                                                    "profile one load",
	} {
		loadcell(t, append(strings.Fields(line), url, "--out", newRunPath(t))...).wantStatus(2).wantStderr(want)
	}
	file := putFile(t, filepath.Join(t.TempDir(), "e.yaml"), "variants: {a: "+url+"}\nworkloads:\n  w: {batch_size: 4}\n")
	loadcell(t, "run", file, "--dry-run").wantStatus(2).wantStderr("e.yaml:3", "--batch-size is for")
}

func TestVLLMFlagsForMediaStandForOurs(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"h:1 --backend vllm-rerank --dataset-name random-rerank --random-input-len 100 --random-batch-size 8": "h:1 api=rerank batch-size=8 input-tokens=100 query-tokens=49",
		"h:1 --dataset-name random-mm --random-mm-bucket-config {(720,1280,1):1.0}":                           "h:1 image-count=1 image-size=1280x720",
		"h:1 --random-mm-base-items-per-request 3 --random-mm-num-mm-items-range-ratio 0.0 --profile":         "h:1 engine-profile=true image-count=3",
	} {
		if got, err := translated(line); err != nil || got != want {
			t.Errorf("%s\ngives %s (%v)\nwant  %s", line, got, err, want)
		}
	}
	if got, err := translated("--lora-modules code sql h:1"); err != nil || !strings.HasPrefix(got, "h:1 mix=") || !strings.Contains(got, "lora:code model=code") || !strings.Contains(got, "model=sql") {
		t.Error(got, err)
	}
}

func TestEmbeddingsAndRankingsAreCheckedForEquivalence(t *testing.T) {
	t.Parallel()
	for api, by := range map[string]string{"embeddings": "cosine", "rerank": "order"} {
		for salt, verdict := range map[string]string{"": "True", "other": "False"} {
			loadcell(t, "compare", startSim(t), startSim(t, func(c *sim.Config) { c.Salt = salt }), "--api", api, "--batch-size", "2", "--input-tokens", "30",
				"--requests", "2", "--rounds", "2", "--gate", "equivalent(distance=0.02)", "--out", newRunPath(t)).wantStdout("Output, by "+by, "equivalent() is "+verdict)
		}
	}
}
