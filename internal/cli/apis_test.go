package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

// startOllamaLike serves Ollama's API with one model, and counts a prompt's words with count.
func startOllamaLike(t *testing.T, model string, count func(words int) int) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, q *http.Request) {
		var ask struct {
			Model    string
			Messages []struct{ Content string }
		}
		switch {
		case q.URL.Path == "/api/tags":
			fmt.Fprintf(w, `{"models":[{"name":%q}]}`, model)
		case json.NewDecoder(q.Body).Decode(&ask) != nil || ask.Model != model:
			http.NotFound(w, q)
		default:
			fmt.Fprintf(w, `{"model":%q,"message":{"content":"OK"}}`+"\n", model)
			fmt.Fprintf(w, `{"done":true,"prompt_eval_count":%d,"eval_count":1}`+"\n", count(len(strings.Fields(ask.Messages[0].Content))))
		}
	}))
	t.Cleanup(server.Close)
	return server.URL + "/api/chat"
}

func TestProbeTellsACutFromATokenizersDrift(t *testing.T) {
	for name, test := range map[string]struct {
		count  func(words int) int
		cutsAt int
	}{
		"not cut":               {func(words int) int { return words + 13 }, 0},
		"drift":                 {func(words int) int { return words + 13 - words/500 }, 0},
		"cut a little":          {func(words int) int { return min(words+13, 2048) }, 2048},
		"cut, uneven tokenizer": {func(words int) int { return min(words*13/10, 2100) }, 2100},
		"cut very short":        {func(words int) int { return min(words+13, 256) }, 256},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			out, run := benchFew(t, startOllamaLike(t, "m", test.count), "--input-tokens", "2150")
			server := readTrials(t, run)[0].Server
			if server.CutsAt != test.cutsAt || !strings.Contains(server.NaturalOutput, "Ollama") {
				t.Errorf("the probe found %+v, want a cut at %d", server, test.cutsAt)
			}
			if test.cutsAt == 0 {
				out.wantStatus(exitOK)
			} else {
				out.wantStatus(exitInconclusive).wantStdout("cut")
			}
		})
	}
}

func wantNowhere(t *testing.T, secret string, out outcome, dir string) {
	t.Helper()
	files := filesUnder(t, dir)
	files["the terminal"] = out.stdout + out.stderr
	for path, text := range files {
		if strings.Contains(text, secret) {
			t.Errorf("%s holds the key", path)
		}
	}
}

func TestKeyInAModelsNameIsNotWritten(t *testing.T) {
	t.Parallel()
	address := startOllamaLike(t, "ft:hunter2", func(words int) int { return words })
	out, run := benchFew(t, address, "--extra-body", `{"auth":"hunter2"}`)
	wantNowhere(t, "hunter2", out.wantStatus(exitOK), run)
}

func TestEscapedKeyInAnErrorIsNotWritten(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"why":"hunter2\/a `+url.QueryEscape("hunter2/b")+`"}`, http.StatusInternalServerError)
	}))
	t.Cleanup(server.Close)
	out, run := benchFew(t, server.URL, "--no-probe", "--header", "Cookie: session=hunter2/a", "--extra-body", `{"api_keys":["hunter2/b"]}`)
	wantPhrases(t, readRequests(t, run)[0].Error.Value, "REDACTED REDACTED")
	wantNowhere(t, "hunter2", out, run)
}
