package prometheus

import (
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"loadcell/internal/measure/api"
	"loadcell/internal/measure/sample"
	"loadcell/internal/measure/sample/sampletest"
)

// serveMetrics gives the replies in turn; an empty one is a failed request.
func serveMetrics(replies ...string) (source sample.Source, asked *int) {
	asked = new(int)
	return NewEndpoint([]string{"http://server/metrics"}, func(context.Context, string) (io.ReadCloser, error) {
		reply := replies[*asked%len(replies)]
		*asked++
		if reply == "" {
			return nil, api.StatusError(http.StatusNotFound)
		}
		return io.NopCloser(strings.NewReader(reply)), nil
	}).Open(context.Background()), asked
}

func expectMetrics(t *testing.T, source sample.Source, notes sample.Notes, fields string) {
	t.Helper()
	got, err := source.Read(t.Context(), notes)
	if err != nil {
		t.Fatal(err)
	}
	sampletest.Expect(t, got, fields)
}

func TestMetricsUnderCommonNames(t *testing.T) {
	for name, c := range map[string]struct{ reply, want string }{
		"vLLM with two engines": {`# TYPE vllm:num_requests_waiting gauge
			vllm:num_requests_waiting{engine="0",model_name="a } b"} 1e+01
			vllm:num_requests_waiting{engine="1"} 2.0
			vllm:num_requests_waiting_by_reason{reason="capacity"} 12
			vllm:kv_cache_usage_perc{engine="0"} 0.25
			vllm:kv_cache_usage_perc{engine="1"} 0.75
			vllm:gpu_cache_usage_perc{engine="0"} 0.25`, `"requests_waiting":12,"kv_cache_usage":0.5`},
		"old vLLM": {"vllm:gpu_cache_usage_perc 0.25\nvllm:gpu_prefix_cache_hit_rate -1\n", `"kv_cache_usage":0.25`},
		"SGLang ranks": {`sglang:num_running_reqs{dp_rank="0",tp_rank="0"} 5
			sglang:num_running_reqs{dp_rank="0",tp_rank="1"} 5
			sglang:num_running_reqs{dp_rank="1",tp_rank="0"} 2
			sglang:prompt_tokens_total 900
			sglang:cache_hit_rate 0.125`, `"requests_running":7,"prefix_hit_rate":0.125`},
		"SGLang's prefill queues": {`sglang:num_queue_reqs{tp_rank="0"} 1
			sglang:num_prefill_bootstrap_queue_reqs{priority=""} 6
			sglang:num_prefill_bootstrap_queue_reqs{priority="0"} 4
			sglang:num_prefill_inflight_queue_reqs{tp_rank="0"} 2
			sglang:num_prefill_inflight_queue_reqs{tp_rank="1"} 2`, `"requests_waiting":9`},
		"both of NIM's spellings": {"num_requests_running 3\nvllm:num_requests_running 3\ngpu_cache_usage_perc 0.5\n", `"requests_running":3,"kv_cache_usage":0.5`},
		"llama.cpp":               {"llamacpp:requests_processing 4\r\nllamacpp:requests_deferred 0\r\n", `"requests_waiting":0,"requests_running":4`},
		"no value":                {"tgi_queue_size{a=\"0\"} NaN\ntgi_queue_size{a=\"1\"} 1\ntgi_batch_current_size +Inf\n", ``},
	} {
		t.Run(name, func(t *testing.T) {
			source, _ := serveMetrics(c.reply)
			expectMetrics(t, source, &sampletest.Notes{}, c.want)
		})
	}
}

func TestAnEngineMaySpeakOpenMetrics(t *testing.T) {
	source, _ := serveMetrics("vllm:num_requests_waiting{model_name=\"m\"} 3.0 1700000000.5 # {trace=\"x\"} 1\n# EOF\n")
	expectMetrics(t, source, &sampletest.Notes{}, `"requests_waiting":3`)
}

func TestARedirectIsNotBlamedOnTheEngine(t *testing.T) {
	if advice := withEngineAdvice(api.StatusError(307)).Error(); !strings.Contains(advice, "no redirect is followed") {
		t.Error(advice)
	}
}

func TestCounterCreatedByItsFirstUseCountsFromZero(t *testing.T) {
	source, _ := serveMetrics("sglang:prompt_tokens_total 6\n", "sglang:prompt_tokens_total 106\nsglang:cached_tokens_total 30\n")
	expectMetrics(t, source, &sampletest.Notes{}, ``)
	expectMetrics(t, source, &sampletest.Notes{}, `"prefix_hit_tokens":30,"prefix_query_tokens":100`)
}

func TestAbsentMetricsAreAskedForOnce(t *testing.T) {
	for reply, want := range map[string]string{
		"":                               "404",
		"<html>hello</html>":             "no metric known",
		"process_start_time_seconds 8\n": "no metric known",
		"tgi_queue_size many\n":          "not Prometheus text",
		"tgi_queue_size 1\n" + strings.Repeat("#", maxScrapeBytes): "over 16 MB",
	} {
		source, asked := serveMetrics(reply)
		notes := &sampletest.Notes{}
		for range 2 {
			if _, err := source.Read(t.Context(), notes); !errors.Is(err, sample.ErrFinished) {
				t.Errorf("%s: got %v", want, err)
			}
		}
		if *asked != 1 || !strings.Contains(notes.Missing["server metrics"], want) {
			t.Errorf("%s: asked %d times, notes %v", want, *asked, notes)
		}
	}
}

func BenchmarkMetricsRead(b *testing.B) {
	const bucket = `vllm:time_to_first_token_seconds_bucket{engine="0",le="0.25",model_name="some/model"} 12.0` + "\n"
	source, _ := serveMetrics(strings.Repeat(bucket, 550) + "vllm:num_requests_waiting 1\nvllm:num_requests_running 2\n")
	for b.Loop() {
		if _, err := source.Read(b.Context(), &sampletest.Notes{}); err != nil {
			b.Fatal(err)
		}
	}
}

func TestAPageMayBeMarkedAndOneThatIsPackedIsCalledSo(t *testing.T) {
	const plain, mark = "tgi_queue_size 7\ntgi_batch_current_size 3\n", "\xef\xbb\xbf"
	packed := func(text string) string {
		var out strings.Builder
		w := gzip.NewWriter(&out)
		_, _ = io.WriteString(w, text)
		_ = w.Close()
		return out.String()
	}
	utf16 := "\xff\xfe" + strings.Join(strings.Split(plain, ""), "\x00") + "\x00"
	for _, reply := range []string{mark + plain, utf16} {
		source, _ := serveMetrics(reply)
		expectMetrics(t, source, nil, `"requests_waiting":7,"requests_running":3`)
	}
	for _, reply := range []string{"\x28\xb5\x2f\xfd\x00\x01", packed(plain)} {
		endpoint := NewEndpoint([]string{"http://server"}, func(context.Context, string) (io.ReadCloser, error) {
			return io.NopCloser(strings.NewReader(reply)), nil
		})
		if _, err := endpoint.scrape(t.Context()); err == nil || !strings.Contains(err.Error(), "may be compressed") {
			t.Errorf("got %v for %q", err, reply)
		}
	}
}
