package runner

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"loadcell/internal/kit/quantity"
	"loadcell/internal/record"
)

// build is how a server lists its model, and what it answers: a word, or else an embedding.
type build struct{ model, answersAs, listed, word, embedding string }

func serveBuild(t *testing.T, current *atomic.Pointer[build]) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		b := current.Load()
		model := cmp.Or(b.model, "m")
		switch {
		case r.Method == http.MethodGet:
			fmt.Fprintf(w, `{"data":[{"id":%q%s}]}`, model, b.listed)
		case b.embedding != "":
			fmt.Fprintf(w, `{"data":[{"embedding":%s}]}`, b.embedding)
		default:
			fmt.Fprintf(w, `{"model":%q,"choices":[{"message":{"content":%q},"finish_reason":"stop"}]}`, cmp.Or(b.answersAs, model), cmp.Or(b.word, "OK"))
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func inBase64(values ...float32) string {
	packed, _ := binary.Append(nil, binary.LittleEndian, values)
	text, _ := json.Marshal(base64.StdEncoding.EncodeToString(packed))
	return string(text)
}

func TestResumeChecksEveryReplica(t *testing.T) {
	t.Parallel()
	long := "[" + strings.Repeat("0.1,", 99)
	for name, c := range map[string]struct {
		before, after build
		refusal       string
	}{
		"same":           {},
		"reply":          {after: build{word: "No"}, refusal: "another reply"},
		"model":          {after: build{model: "n"}, refusal: `its model was "m" and is "n"`},
		"answers as":     {after: build{answersAs: "n"}, refusal: `answers was "m" and is "n"`},
		"weights":        {build{listed: `,"root":"/fp16"`}, build{listed: `,"root":"/awq"`}, `root was "/fp16" and is "/awq"`},
		"context":        {build{listed: `,"max_model_len":4096`}, build{listed: `,"max_model_len":8192`}, "max_model_len was"},
		"size":           {build{listed: `,"meta":{"size":9}`}, build{listed: `,"meta":{"size":5}`}, "size was"},
		"listed again":   {before: build{listed: `,"created":1,"root":null`}, after: build{listed: `,"created":2,"root":"/m"`}},
		"rounding":       {before: build{embedding: "[0.6,-0.8]"}, after: build{embedding: "[0.6002,-0.7999]"}},
		"values":         {build{embedding: "[0.6,-0.8]"}, build{embedding: "[0.62,-0.78]"}, "another embedding"},
		"last value":     {build{embedding: long + "0.1]"}, build{embedding: long + "0.3]"}, "another embedding"},
		"dimensions":     {build{embedding: long + "0]"}, build{embedding: long + "0,0]"}, "another embedding"},
		"base64":         {build{embedding: inBase64(0.6, 0.8)}, build{embedding: inBase64(0.8, 0.6)}, "another embedding"},
		"base64 rounded": {before: build{embedding: inBase64(0.6, 0.8)}, after: build{embedding: inBase64(0.6001, 0.8)}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var first, second atomic.Pointer[build]
			first.Store(&c.before)
			second.Store(&c.before)
			v := record.Variant{Name: "a", URL: serveBuild(t, &first), MoreURLs: []string{serveBuild(t, &second)}, NoStream: true, NoSample: true}
			if c.before.embedding != "" {
				v.API = "embeddings"
			}
			w := record.Workload{Name: "w", Concurrency: 1, Requests: 2, NaturalOutput: true, Timeout: quantity.Duration(time.Minute)}
			w.InputTokens = quantity.FixedLength(5)
			w.OutputTokens = quantity.FixedLength(5)
			experiment := record.Plan{Command: "run", Rounds: 1, Variants: []record.Variant{v}, Workloads: []record.Workload{w}, SampleEvery: quantity.Duration(time.Second)}
			options := Options{Out: filepath.Join(t.TempDir(), "run"), Watcher: new(transcript)}
			if _, err := Run(t.Context(), experiment, options); err != nil {
				t.Fatal(err)
			}
			second.Store(&c.after)
			options.Resume = true
			_, err := Run(t.Context(), experiment, options)
			if said := fmt.Sprint(err); (err == nil) != (c.refusal == "") || (err != nil && (!strings.Contains(said, c.refusal) || !strings.Contains(said, v.MoreURLs[0]))) {
				t.Errorf("got %v, want a refusal with %q at the second URL", err, c.refusal)
			}
		})
	}
}
