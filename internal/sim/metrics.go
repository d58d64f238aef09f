package sim

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

type metric struct {
	name, kind, help string
	value            float64
}

var labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// metrics reads the scheduler at one instant, under vLLM's names.
func (s *scheduler) metrics() []metric {
	s.mu.Lock()
	defer s.mu.Unlock()
	return []metric{
		{"vllm:num_requests_waiting", "gauge", "Requests waiting for a slot or for KV cache.", float64(len(s.waiting))},
		{"vllm:num_requests_running", "gauge", "Requests in the batch.", float64(len(s.running))},
		{"vllm:kv_cache_usage_perc", "gauge", "Share of the KV cache in use, from 0 to 1.", float64(s.kvUsed) / float64(s.cfg.KVCacheTokens)},
		{"vllm:prefix_cache_queries_total", "counter", "Prompt tokens looked up in the prefix cache.", float64(s.totals.prefixQueries)},
		{"vllm:prefix_cache_hits_total", "counter", "Prompt tokens found in the prefix cache.", float64(s.totals.prefixHits)},
		{"vllm:prompt_tokens_total", "counter", "Prompt tokens processed, cached or not.", float64(s.totals.prompt)},
		{"vllm:generation_tokens_total", "counter", "Tokens generated.", float64(s.totals.generated)},
	}
}

func (e *Engine) serveMetrics(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	model := labelEscaper.Replace(e.cfg.Model)
	for _, m := range e.scheduler.metrics() {
		_, _ = fmt.Fprintf(w, "# HELP %[1]s %[2]s\n# TYPE %[1]s %[3]s\n%[1]s{model_name=\"%[4]s\"} %[5]s\n",
			m.name, m.help, m.kind, model, strconv.FormatFloat(m.value, 'f', -1, 64))
	}
}
