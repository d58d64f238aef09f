package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"loadcell/internal/sim"
)

// serveHandler serves a handler on loopback until the test ends, and returns its URL.
func serveHandler(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// startSimBehind serves fastSim behind a filter, which sees each POST first and
// reports whether it has answered it.
func startSimBehind(t *testing.T, answered func(http.ResponseWriter, *http.Request) bool) string {
	t.Helper()
	engine := sim.New(fastSim())
	t.Cleanup(engine.Close)
	return serveHandler(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost || !answered(w, r) {
			engine.ServeHTTP(w, r)
		}
	})
}

func isProbe(r *http.Request) bool { return strings.HasPrefix(r.Header.Get("X-Request-Id"), "probe") }

func refuseRequest(w http.ResponseWriter, status int, message string) {
	quoted, _ := json.Marshal(message) // a string always encodes
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"error":{"message":%s}}`, quoted)
}

// quirkyServer is a chat server with habits that the simulated engine lacks.
type quirkyServer struct {
	tokensPerWord float64 // 0 means 1
	// maxTokens is what becomes of that field; max_completion_tokens is always obeyed.
	maxTokens sim.EOSPolicy
	// needsMinTokens makes it stop after two tokens unless min_tokens says otherwise.
	needsMinTokens bool
	// cutsPromptsAt silently shortens longer prompts, as Ollama does.
	cutsPromptsAt int
}

func (s quirkyServer) serve(w http.ResponseWriter, r *http.Request) {
	const templateTokens, uncappedTokens = 7, 200
	var ask struct {
		Messages            []struct{ Content string } `json:"messages"`
		MaxTokens           int                        `json:"max_tokens"`
		MaxCompletionTokens int                        `json:"max_completion_tokens"`
		MinTokens           int                        `json:"min_tokens"`
	}
	if json.NewDecoder(r.Body).Decode(&ask) != nil || len(ask.Messages) != 1 {
		http.NotFound(w, r)
		return
	}
	if ask.MaxTokens > 0 && s.maxTokens == sim.EOSReject {
		refuseRequest(w, http.StatusBadRequest, "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")
		return
	}
	if s.maxTokens == sim.EOSIgnore {
		ask.MaxTokens = 0
	}
	output := cmp.Or(ask.MaxCompletionTokens, ask.MaxTokens, uncappedTokens)
	if s.needsMinTokens {
		output = min(output, max(ask.MinTokens, 2))
	}
	input := templateTokens + int(cmp.Or(s.tokensPerWord, 1)*float64(len(strings.Fields(ask.Messages[0].Content))))
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprint(w, strings.Repeat(`data: {"choices":[{"index":0,"delta":{"content":" x"}}]}`+"\n\n", output))
	fmt.Fprint(w, `data: {"choices":[{"index":0,"delta":{},"finish_reason":"length"}]}`+"\n\n")
	fmt.Fprintf(w, `data: {"choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`+"\n\ndata: [DONE]\n\n",
		min(input, cmp.Or(s.cutsPromptsAt, input)), output)
}
