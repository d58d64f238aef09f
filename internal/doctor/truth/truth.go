// Package truth checks a load client against a server that knows what really
// happened: one that paces its tokens by the clock, and logs when it wrote them.
package truth

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"strings"
	"sync"
	"time"

	"loadcell/internal/judge/score"
	"loadcell/internal/judge/stats"
	"loadcell/internal/judge/summary"
	"loadcell/internal/kit/lists"
	"loadcell/internal/record"
)

// Entry is what happened to one request. Times are Unix seconds, and a token's is from just before its write.
type Entry struct {
	ID      string  `json:"id"`
	Arrived float64 `json:"arrived"`
	First   float64 `json:"first"`
	Last    float64 `json:"last"`
	Tokens  int     `json:"tokens"`
}

// Server answers chat and completion requests with max_tokens tokens, and GET /truth with its log.
type Server struct {
	// TTFT is the wait for the first token, and ITL that for each further one.
	TTFT, ITL time.Duration

	mu  sync.Mutex
	log []Entry
}

const (
	eventStart = `data: {"id":"truth-1","object":"chat.completion.chunk","created":1700000000,"model":"truth","choices":[`
	chatToken  = eventStart + `{"index":0,"delta":{"content":" tok"},"logprobs":null,"finish_reason":null}]}` + "\n\n"
	chatEnd    = eventStart + `{"index":0,"delta":{},"finish_reason":"length"}]}` + "\n\n"
	textToken  = eventStart + `{"index":0,"text":" tok","logprobs":null,"finish_reason":null}]}` + "\n\n"
	textEnd    = eventStart + `{"index":0,"text":"","finish_reason":"length"}]}` + "\n\n"
)

func unixNow() float64 { return float64(time.Now().UnixMicro()) / 1e6 }

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/completions"):
		s.stream(w, r)
	case r.URL.Path == "/truth":
		s.mu.Lock()
		defer s.mu.Unlock()
		_ = json.NewEncoder(w).Encode(s.log) // the reader sees a failure
	case r.URL.Path != "/health":
		http.NotFound(w, r)
	}
}

func (s *Server) stream(w http.ResponseWriter, r *http.Request) {
	start, entry := time.Now(), Entry{ID: r.Header.Get("X-Request-Id"), Arrived: unixNow()}
	var request struct {
		Messages            []struct{ Content json.RawMessage }
		Prompt              json.RawMessage
		MaxTokens           int `json:"max_tokens"`
		MaxCompletionTokens int `json:"max_completion_tokens"`
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 64<<20))
	if err != nil || json.Unmarshal(body, &request) != nil || (len(request.Messages) == 0 && request.Prompt == nil) {
		http.Error(w, "want messages or a prompt", http.StatusBadRequest)
		return
	}
	token, end := chatToken, chatEnd
	if request.Prompt != nil {
		token, end = textToken, textEnd
	}
	words := bytes.Count(request.Prompt, []byte(" "))
	for _, message := range request.Messages {
		words += bytes.Count(message.Content, []byte(" "))
	}
	entry.Tokens = max(request.MaxTokens, request.MaxCompletionTokens, 1)
	w.Header().Set("Content-Type", "text/event-stream")
	flusher := http.NewResponseController(w)
	for i := range entry.Tokens {
		time.Sleep(time.Until(start.Add(s.TTFT + time.Duration(i)*s.ITL)))
		if entry.Last = unixNow(); i == 0 {
			entry.First = entry.Last
		}
		_, err := io.WriteString(w, token)
		if err != nil || flusher.Flush() != nil {
			return
		}
	}
	s.mu.Lock()
	s.log = append(s.log, entry)
	s.mu.Unlock()
	// The counts have an event of their own, as from vLLM, whose client reads them nowhere else.
	fmt.Fprint(w, end)
	fmt.Fprintf(w, `%s],"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`+"\n\ndata: [DONE]\n\n", eventStart, words, entry.Tokens)
}

// Fetch returns the log of the Server at url.
func Fetch(client *http.Client, url string) (log []Entry, err error) {
	response, err := client.Get(url + "/truth")
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	err = json.NewDecoder(response.Body).Decode(&log)
	return log, err
}

// TTFT describes the log's times to first token, in milliseconds.
func TTFT(log []Entry) stats.Series {
	values := lists.Mapped(log, func(entry Entry) float64 { return (entry.First - entry.Arrived) * 1000 })
	return stats.Describe(values)
}

// TPOT describes the log's times for each token after the first, in milliseconds.
func TPOT(log []Entry) stats.Series {
	var values []float64
	for _, entry := range log {
		if entry.Tokens > 1 {
			values = append(values, (entry.Last-entry.First)*1000/float64(entry.Tokens-1))
		}
	}
	return stats.Describe(values)
}

// Rate is the requests that arrived in a second, from the first of them to the last.
func Rate(log []Entry) float64 {
	first, last := math.Inf(1), math.Inf(-1)
	for _, entry := range log {
		first = min(first, entry.Arrived)
		last = max(last, entry.Arrived)
	}
	return float64(len(log)-1) / (last - first)
}

// Tokens counts the tokens that were served.
func Tokens(log []Entry) (n int) {
	for _, entry := range log {
		n += entry.Tokens
	}
	return n
}

// Check scores a run's one trial, and holds its requests against the log of the server that it ran on.
func Check(run *record.Dir, log []Entry) (*score.Trial, summary.Accuracy, error) {
	trials, err := run.Trials()
	if err != nil {
		return nil, summary.Accuracy{}, err
	}
	trial := trials[0]
	scored, scoreErr := score.Of(trial, &run.Run.Experiment)
	byID := map[string]Entry{}
	for _, entry := range log {
		byID[entry.ID] = entry
	}
	var distances, recorded []float64
	var matched []Entry
	_, err = score.EachRequest(trial, func(r *record.Request) {
		if entry, ok := byID[r.ID]; ok && r.FirstTokenS.Known {
			distances = append(distances, math.Abs(trial.StartedUnixS+r.FirstTokenS.Value-entry.First)*1000)
			recorded = append(recorded, score.LatencyOf(r).TTFT.Value)
			matched = append(matched, entry)
		}
	})
	if err = cmp.Or(scoreErr, err); err == nil && len(matched) == 0 {
		err = errors.New("the server's log has none of the trial's requests")
	}
	return scored, summary.Accuracy{FirstToken: stats.Describe(distances), MedianTTFT: stats.Describe(recorded).P50.Value - TTFT(matched).P50.Value}, err
}
