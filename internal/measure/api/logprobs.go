package api

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"loadcell/internal/measure/api/toplist"
	"loadcell/internal/measure/wire"
	"loadcell/internal/record"
	"loadcell/internal/record/logprobs"
)

// mostLogprobsBytes is far beyond the longest reply with its logprobs.
const mostLogprobsBytes = logprobs.MostReplyTokens * (8 << 10)

// LogprobsAsk is a request for a whole, greedy reply with the Top likeliest tokens at each place. With 0 it asks for none.
type LogprobsAsk struct {
	Ask
	Top int
	// Given is the beginning of a reply, to go on from. With Scores, the places are those of the prompt, of Given, and of the reply.
	Given  string
	Scores bool
}

// TakesCacheSalt reports whether a server is a vLLM that cannot have the V0 engine, which refuses a salt.
func TakesCacheSalt(server record.Server) bool {
	var major, minor int
	_, unknown := fmt.Sscanf(server.EngineVersion, "%d.%d", &major, &minor)
	return server.Engine == "vllm" && (unknown != nil || major > 0 || minor >= 11)
}

// logprobsBody overrules the extra body where the pass depends on it.
func (e *Endpoint) logprobsBody(ask LogprobsAsk) []byte {
	whole := *e
	whole.noStream = true
	whole.extra = fields{}
	maps.Copy(whole.extra, e.extra)
	for _, name := range []string{"temperature", "top_p", "logprobs", "top_logprobs", "prompt_logprobs", "echo"} {
		if string(whole.extra[name]) != "null" {
			delete(whole.extra, name)
		}
	}
	switch top := json.RawMessage(strconv.Itoa(ask.Top)); {
	case ask.Top == 0:
	case e.API.Name == "completions":
		whole.extra["logprobs"] = top
	default:
		whole.extra["logprobs"] = json.RawMessage("true")
		whole.extra["top_logprobs"] = top
	}
	if ask.SkipCache {
		delete(whole.extra, "cache_prompt")
	}
	if ask.CacheSalt != "" {
		delete(whole.extra, "cache_salt")
	}
	if ask.Given != "" {
		ask.giveText(e.API, whole.extra)
	}
	return whole.Body(ask.Ask)
}

// Logprobs sends a request, unmeasured, and fills in the reply. An API that has no logprobs gives the text alone.
// It reports whether the server refused the request as it was written.
func (c *Client) Logprobs(ctx context.Context, call wire.Call, ask LogprobsAsk, into *logprobs.Reply) (refused bool) {
	if !slices.Contains([]string{"chat", "completions", "ollama"}, c.Endpoint.API.Name) {
		call.Body, call.KeepText, call.Inputs = c.Endpoint.Body(ask.Ask), true, 1+len(ask.More)
		reply := c.Do(ctx, call)
		into.Text, into.Error = string(reply.Text), reply.Error
		into.InputTokens, into.CachedTokens = reply.Usage.Input, reply.Usage.Cached
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, call.Timeout)
	defer cancel()
	call.Body = c.Endpoint.logprobsBody(ask)
	response, err := c.Post(ctx, call)
	var body []byte
	if err == nil {
		defer response.Body.Close()
		body, err = io.ReadAll(io.LimitReader(response.Body, mostLogprobsBytes))
	}
	switch {
	case err != nil:
	case response.StatusCode != http.StatusOK:
		err = fmt.Errorf("%w: %s", StatusError(response.StatusCode), body)
		refused = response.StatusCode != http.StatusTooManyRequests
	default:
		err = toplist.Decode(body, into)
	}
	if err != nil {
		into.Error = c.Endpoint.tidy(err.Error())
	}
	return refused
}
