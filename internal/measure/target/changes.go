package target

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"iter"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/floats"

	"loadcell/internal/kit/alarm"
	"loadcell/internal/kit/quantity"
	"loadcell/internal/measure/api"
	"loadcell/internal/measure/wire"
	"loadcell/internal/measure/workload"
	"loadcell/internal/record"
	"loadcell/internal/record/logprobs"
)

const (
	// embeddingSums is how many numbers are kept of an embedding.
	embeddingSums = 32
	// Two embeddings are the same but for rounding if they are no further apart than this share of their length.
	embeddingNoise = 0.01
)

// place is a URL of a variant, by its index, and the model that a class asks for there, or "" for the variant's.
type place struct {
	url   int
	model string
}

// eachPlace returns what is known of each model at each of a variant's URLs.
func eachPlace(server *record.Server) iter.Seq2[place, *record.Server] {
	return func(yield func(place, *record.Server) bool) {
		for url := range 1 + len(server.Replicas) {
			one := server
			if url > 0 {
				one = &server.Replicas[url-1]
			}
			for _, model := range append([]string{""}, slices.Sorted(maps.Keys(one.ByModel))...) {
				if !yield(place{url, model}, one.Asking(model)) {
					return
				}
			}
		}
	}
}

// at says where a change was found, if there are several places.
func (t *Target) at(p place, change string) string {
	if p.model != "" {
		change = fmt.Sprintf("for the model %q %s", p.model, change)
	}
	if len(t.Clients) == 1 {
		return change
	}
	return fmt.Sprintf("at %s %s", t.Clients[p.url].Endpoint, change)
}

// ChangesOfNames compares what two probes were both told, at each URL and of each model.
func (t *Target) ChangesOfNames(before, now record.Server) (changes []string) {
	nows := maps.Collect(eachPlace(&now))
	for p, a := range eachPlace(&before) {
		b := nows[p]
		if b == nil {
			continue
		}
		compare := func(what, was, is string) {
			if was != "" && is != "" && was != is {
				changes = append(changes, t.at(p, fmt.Sprintf("%s was %q and is %q", what, was, is)))
			}
		}
		compare("its model", a.Model, b.Model)
		compare("the model that answers", a.AnsweredAs, b.AnsweredAs)
		compare("its engine", a.Engine, b.Engine)
		compare("its version", a.EngineVersion, b.EngineVersion)
		// A hosted API's names whichever of its machines answered, where an engine's names its build.
		if !strings.HasPrefix(a.Fingerprint, "fp_") || !strings.HasPrefix(b.Fingerprint, "fp_") {
			compare("its fingerprint", a.Fingerprint, b.Fingerprint)
		}
		for _, key := range slices.Sorted(maps.Keys(a.Listed)) {
			compare("its model's "+key, a.Listed[key], b.Listed[key])
		}
	}
	return changes
}

// AddReplies adds each model's reply to a fixed prompt, at each URL, to what the probe found.
func (t *Target) AddReplies(ctx context.Context, server *record.Server, w record.Workload) {
	for p, one := range eachPlace(server) {
		one.ReplySHA256, one.Embedding = t.steadyReply(ctx, p.url, *one, w)
	}
}

// ChangesOfReplies asks again wherever the reply is known.
func (t *Target) ChangesOfReplies(ctx context.Context, before record.Server, w record.Workload) (changes []string) {
	for p, was := range eachPlace(&before) {
		if p.url >= len(t.Clients) || (was.ReplySHA256 == "" && was.Embedding == nil) {
			continue
		}
		switch hash, embedding := t.steadyReply(ctx, p.url, *was, w); {
		case hash != "" && hash != was.ReplySHA256:
			changes = append(changes, t.at(p, "it gives another reply to the same question"))
		case embedding != nil && !isSameEmbedding(was.Embedding, embedding):
			changes = append(changes, t.at(p, "it gives another embedding of the same text"))
		}
	}
	return changes
}

// askAlone sends one short, greedy request outside any trial.
func askAlone(ctx context.Context, client *api.Client, server record.Server, timeout quantity.Duration, prompt string) *wire.Reply {
	client.Endpoint.Adopt(server.Dialect)
	body := client.Endpoint.Body(api.Ask{Model: server.Model, Dialect: server.Dialect, Prompt: prompt, Query: probeQuestion, OutputTokens: probeTokens})
	return client.Do(ctx, wire.Call{ID: "probe-alone", Body: body, Timeout: time.Duration(timeout), MaxChunks: 2 * probeTokens, KeepText: true})
}

// steadyReply returns the hash of a URL's greedy reply to a fixed prompt, or its embedding, if it gives the same twice.
func (t *Target) steadyReply(ctx context.Context, url int, server record.Server, w record.Workload) (string, *record.Embedding) {
	client := t.Clients[url]
	if t.Variant.NoProbe || (client.Endpoint.Generates() && !server.Dialect.Temperature) {
		return "", nil
	}
	var replies [2]*wire.Reply
	for i := range replies {
		replies[i] = askAlone(ctx, client, server, w.Timeout, workload.ProbePrompt(questionWords, "steady", 1))
		if replies[i].ErrorKind != "" {
			return "", nil
		}
	}
	if first := embeddingOf(replies[0].Vector); isSameEmbedding(first, embeddingOf(replies[1].Vector)) {
		return "", first
	}
	if replies[0].OutputSHA256 != replies[1].OutputSHA256 {
		return "", nil
	}
	return hex.EncodeToString(replies[0].OutputSHA256[:]), nil
}

// embeddingOf reads a list of numbers, or 32-bit floats in base64. It returns nil for anything else.
func embeddingOf(vector []byte) *record.Embedding {
	values, err := logprobs.ReadVector(vector)
	if err != nil {
		return nil
	}
	sums := make([]float64, min(len(values), embeddingSums))
	for i, value := range values {
		sums[i%embeddingSums] += value
	}
	if total := floats.Sum(sums); math.IsNaN(total) || math.IsInf(total, 0) {
		return nil
	}
	return &record.Embedding{Dimensions: len(values), Sums: sums}
}

func isSameEmbedding(a, b *record.Embedding) bool {
	return a != nil && b != nil && a.Dimensions == b.Dimensions && len(a.Sums) == len(b.Sums) &&
		floats.Distance(a.Sums, b.Sums, 2) <= embeddingNoise*floats.Norm(a.Sums, 2)
}

const (
	// outagePatience is how long a server may fail lone requests after a trial before it counts as gone.
	outagePatience = 5 * time.Second
	// backlogPatience is the least time that such a request gets: the server may be working off those that timed out.
	backlogPatience = quantity.Duration(30 * time.Second)
)

// WhyGone returns how a server keeps failing short requests that come alone, or "". Their prompts begin with the nonce.
func (t *Target) WhyGone(ctx context.Context, server record.Server, timeout quantity.Duration, nonce string) string {
	// Over several URLs, any one that is gone fails its share of every round.
	for _, client := range t.Clients {
		cause := ""
		for try, began := 1, time.Now(); ; try++ {
			reply := askAlone(ctx, client, server, max(timeout, backlogPatience), workload.ProbePrompt(questionWords, nonce, try)+probeQuestion)
			// Whoever sees the failures may not wait for this.
			if ctx.Err() != nil {
				return cause
			}
			if !isOutage(reply.ErrorKind, reply.Status) {
				break
			}
			cause = cmp.Or(reply.Error, string(reply.ErrorKind))
			if time.Since(began) >= outagePatience || alarm.Pause(ctx, SettleTime) != nil {
				return cause
			}
		}
	}
	return ""
}

// isOutage reports whether a short question, asked alone, failed as it would on no server that works.
func isOutage(kind record.ErrorKind, status int) bool {
	if kind == record.ErrHTTPStatus {
		return status >= http.StatusInternalServerError || status == http.StatusNotFound || status == http.StatusUnauthorized
	}
	return kind == record.ErrConnect || kind == record.ErrTimeout || kind == record.ErrTruncated || kind == record.ErrServerError
}
