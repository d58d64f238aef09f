package sample

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"loadcell/internal/record"
)

const (
	metricsFloor   = 500 * time.Millisecond
	metricsTimeout = 10 * time.Second
)

// The names of each reading. The first that a scrape has is used, since vLLM
// gave old and new names side by side for some releases.
var (
	waitingMetrics = []string{
		"vllm:num_requests_waiting", "sglang:num_queue_reqs", "llamacpp:requests_deferred",
		"tgi_queue_size", "trtllm_num_requests_waiting",
	}
	runningMetrics = []string{
		"vllm:num_requests_running", "sglang:num_running_reqs", "llamacpp:requests_processing",
		"tgi_batch_current_size", "trtllm_num_requests_running",
	}
	kvUsageMetrics = []string{
		"vllm:kv_cache_usage_perc", "vllm:gpu_cache_usage_perc", "sglang:token_usage",
		"llamacpp:kv_cache_usage_ratio", "trtllm_kv_cache_utilization",
	}
	prefixHitMetrics = []string{
		"vllm:prefix_cache_hits_total", "vllm:gpu_prefix_cache_hits_total", "sglang:cached_tokens_total",
	}
	prefixQueryMetrics = []string{
		"vllm:prefix_cache_queries_total", "vllm:gpu_prefix_cache_queries_total", "sglang:prompt_tokens_total",
	}
	hitRateMetrics = []string{
		"vllm:gpu_prefix_cache_hit_rate", "sglang:cache_hit_rate", "trtllm_kv_cache_hit_rate",
	}
)

// Prometheus returns a source for a server's metrics endpoint. name is its URL,
// for messages. fetch returns the body of a reply, or an error for any status
// but 200. An endpoint whose first answer is of no use is not asked again.
func Prometheus(name string, fetch func(ctx context.Context) (io.ReadCloser, error)) Source {
	return &metricsSource{url: name, fetch: fetch}
}

type metricsSource struct {
	url            string
	fetch          func(context.Context) (io.ReadCloser, error)
	worked, absent bool
	hits, queries  counterSum
}

func (m *metricsSource) Name() string         { return "metrics" }
func (m *metricsSource) Floor() time.Duration { return metricsFloor }
func (m *metricsSource) Close() error         { return nil }

func (m *metricsSource) Read(ctx context.Context, notes Notes) (record.Sample, error) {
	if m.absent {
		return record.Sample{}, ErrFinished
	}
	ctx, cancel := context.WithTimeout(ctx, metricsTimeout)
	defer cancel()
	found, err := m.scrape(ctx)
	switch {
	case err == nil:
		m.worked = true
		return m.sample(found), nil
	case m.worked || ctx.Err() != nil: // a slow endpoint is not an absent one
		notes.Unavailable("server metrics at times", fmt.Errorf("%s: %w", m.url, err))
		return record.Sample{}, nil
	}
	m.absent = true
	notes.Unavailable("server metrics", fmt.Errorf(
		"%s: %w; llama.cpp needs --metrics, SGLang needs --enable-metrics, and Ollama has none", m.url, err))
	return record.Sample{}, ErrFinished
}

func (m *metricsSource) scrape(ctx context.Context) (scrape, error) {
	body, err := m.fetch(ctx)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	found, err := parseScrape(body)
	if err == nil && len(found) == 0 {
		err = errors.New("it has no metric known from vLLM, SGLang, llama.cpp, TGI or TensorRT-LLM")
	}
	return found, err
}

func (m *metricsSource) sample(found scrape) record.Sample {
	s := record.Sample{
		RequestsWaiting: found.first(waitingMetrics).sum(),
		RequestsRunning: found.first(runningMetrics).sum(),
		KVCacheUsage:    found.first(kvUsageMetrics).mean(),
	}
	hits, queries := m.hits.add(found.first(prefixHitMetrics)), m.queries.add(found.first(prefixQueryMetrics))
	if hits.Known && queries.Known {
		s.PrefixHitTokens, s.PrefixQueryTokens = hits, queries
	} else {
		s.PrefixHitRate = found.first(hitRateMetrics).mean()
	}
	return s
}
