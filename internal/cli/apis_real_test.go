//go:build real

package cli

import (
	"testing"

	"loadcell/internal/realtest"
)

// wantCapsFilled suits the generated model, which never ends a reply by itself.
func wantCapsFilled(t *testing.T, url, api string) {
	t.Helper()
	hashes := map[string]bool{}
	for _, flags := range [][]string{{"--api", api}, {"--api", api, "--no-stream"}} {
		out, run := benchFew(t, url, flags...)
		out.wantStatus(exitOK)
		requests := readRequests(t, run)
		wantExactLengths(t, requests)
		for _, r := range requests {
			if streamed := len(flags) == 2; r.FirstTokenS.Known != streamed || (len(r.ChunkGapsUS) > 0) != streamed || !r.FinishReason.Known {
				t.Errorf("%v gave %+v", flags, r)
			}
			hashes[r.OutputSHA256] = true
		}
	}
	if len(hashes) < 2 {
		t.Errorf("every reply has the same hash: %v", hashes)
	}
}

func TestRealOllamaWorksAndItsCutPromptsAreCaught(t *testing.T) {
	server := realtest.StartOllama(t, realtest.Model(t, "-dim", "128", "-layers", "2"))
	for _, api := range []string{"ollama", "chat"} {
		t.Run(api, func(t *testing.T) {
			wantCapsFilled(t, server.URL, api)
			for _, length := range []string{"2150", "4000"} {
				out, run := benchFew(t, server.URL, "--api", api, "--requests", "2", "--input-tokens", length)
				if got := readTrials(t, run)[0].Server.CutsAt; got != 2048 {
					t.Errorf("prompts of %s tokens are said to be cut at %d, want 2048", length, got)
				}
				out.wantStatus(exitInconclusive).wantStdout("cut")
			}
		})
	}
	for _, api := range []string{"anthropic", "responses"} {
		t.Run(api, func(t *testing.T) { wantCapsFilled(t, server.URL, api) })
	}
}

func TestRealLlamaSpeaksEachAPI(t *testing.T) {
	model := realtest.Model(t, "-dim", "128", "-layers", "2")
	server := realtest.StartLlama(t, model)
	for _, api := range []string{"chat", "completions", "anthropic", "responses"} {
		t.Run(api, func(t *testing.T) { wantCapsFilled(t, server.URL, api) })
	}
	t.Run("embeddings", func(t *testing.T) {
		out, run := benchFew(t, realtest.StartLlama(t, model, "--embeddings", "--pooling", "mean").URL, "--api", "embeddings")
		out.wantStatus(exitOK)
		for _, r := range readRequests(t, run) {
			if !r.Success || r.TokensEstimated || r.InputTokens.Value != 64 || r.ActualOutputTokens.Value != 0 || r.FirstTokenS.Known {
				t.Errorf("%+v", r)
			}
		}
	})
}
