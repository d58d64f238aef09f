package api

import (
	"strings"
	"testing"

	"loadcell/internal/record"
)

func TestALogprobsRequestIsWholeAndGreedyWhateverTheExtraBody(t *testing.T) {
	ask := LogprobsAsk{Top: 20, Ask: Ask{Dialect: record.Dialect{CapField: MaxTokens, Temperature: true}, OutputTokens: 2, SkipCache: true}}
	for name, want := range map[string]string{"chat": `"logprobs":true,"seed":1,"top_logprobs":20}`, "completions": `"logprobs":20,"seed":1}`} {
		e, err := NewEndpoint(record.Variant{URL: "localhost:1", API: name, ExtraBody: `{"temperature":1,"cache_prompt":true,"seed":1}`})
		if err != nil {
			t.Fatal(err)
		}
		if got := string(e.logprobsBody(ask)); !strings.HasSuffix(got, `"stream":false,"temperature":0,"cache_prompt":false,`+want) || len(e.extra) != 3 {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestGivenTextFollowsThePromptInChat(t *testing.T) {
	e, err := NewEndpoint(record.Variant{URL: "localhost:1"})
	if err != nil {
		t.Fatal(err)
	}
	got := string(e.logprobsBody(LogprobsAsk{Top: 5, Given: "b", Scores: true, Ask: Ask{Dialect: record.Dialect{CapField: MaxTokens}, Prompt: "a", OutputTokens: 1}}))
	for _, want := range []string{
		`[{"content":"a","role":"user"},{"content":"b","role":"assistant"}]`, `"add_generation_prompt":false`, `"continue_final_message":true`, `"prompt_logprobs":5`,
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%s lacks %s", got, want)
		}
	}
}

func TestNoCacheSaltGoesToAVLLMThatMayRefuseIt(t *testing.T) {
	for version, want := range map[string]bool{"0.10.2": false, "0.11.0rc1": true, "1.0.0": true, "": true} {
		if TakesCacheSalt(record.Server{Engine: "vllm", EngineVersion: version}) != want || TakesCacheSalt(record.Server{EngineVersion: version}) {
			t.Errorf("%q: want %v", version, want)
		}
	}
}
