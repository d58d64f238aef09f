//go:build real

package cli

import (
	"strconv"
	"testing"

	"loadcell/internal/realtest"
	"loadcell/internal/record"
)

func TestRealBenchLlamaGivesExactUncachedLengths(t *testing.T) {
	// The tokens that open every prompt, and the space before its first word.
	templateTokens := map[string]int{"chat": 4, "completions": 2}
	server := realtest.StartLlama(t, realtest.Model(t, "-dim", "128", "-layers", "2"))
	// bench wants no prompt to have more of its first words in the cache.
	bench := func(t *testing.T, api string, words int, flags ...string) (outcome, []record.Request) {
		out, run := benchFew(t, server.URL, append(flags, "--api", api, "--requests", "16", "--concurrency", "2",
			"--input-tokens", "30..900", "--output-tokens", "1..48", "--pid", strconv.Itoa(server.PID))...)
		out.wantStatus(exitOK)
		requests := readRequests(t, run)
		if len(requests) != 16 {
			t.Errorf("%d requests, want 16", len(requests))
		}
		for _, r := range requests {
			if template := templateTokens[api]; !r.CachedTokens.Known || r.CachedTokens.Value > template+words {
				t.Errorf("%s: request %d has %+v cached tokens, want the template's %d and at most %d more", api, r.Index, r.CachedTokens, template, words)
			}
		}
		return out, requests
	}
	// Before any probe, whose words are random, the server has seen only prompts that the nonce fixes.
	for api := range templateTokens {
		bench(t, api, 0, "--no-probe", "--nonce", api)
	}
	for api := range templateTokens {
		t.Run(api, func(t *testing.T) {
			// Of 96 words, an earlier prompt has the same first two about once in a hundred runs, and the same five once in 10⁸.
			out, requests := bench(t, api, 4)
			out.wantStdout("model tiny", "exactly as asked")
			wantExactLengths(t, requests)
		})
	}
}

func TestRealBenchLlamaExplainsRefusals(t *testing.T) {
	server := realtest.StartLlama(t, realtest.Model(t, "-dim", "128", "-layers", "2"))
	out, _ := benchFew(t, server.URL, "--model", "nope")
	out.wantStatus(exitOK).wantStdout("model nope (answered as tiny), llama.cpp b")
	out, _ = benchFew(t, server.URL, "--input-tokens", "5000")
	out.wantStatus(exitUnmeasured).wantOneComplaint("context size", "Lower --input-tokens")
	out, _ = benchFew(t, server.URL+"/nowhere")
	out.wantStatus(exitUnmeasured).wantOneComplaint("404", "Check the URL's path")
}
