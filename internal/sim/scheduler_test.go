package sim

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestLoneRequestFollowsTheFormula(t *testing.T) {
	simulate(t, roundConfig(), func(t *testing.T, e *Engine) {
		for _, tag := range []string{"a", "b"} {
			tokensAt(t, begin(e, completionPath, exact(words(tag, 100), 3)), "[20ms 31ms 42ms]")
			time.Sleep(1234 * ms) // an idle spell earns no credit
		}
	})
}

func TestStepGrowsWithTheBatch(t *testing.T) {
	simulate(t, roundConfig(), func(t *testing.T, e *Engine) {
		short := begin(e, completionPath, exact(words("a", 10), 2))
		long := begin(e, completionPath, exact(words("b", 10), 3))
		tokensAt(t, short, "[12ms 24ms]")
		tokensAt(t, long, "[12ms 24ms 35ms]")
	})
}

func TestChunkedPrefillDelaysEveryone(t *testing.T) {
	cfg := roundConfig()
	cfg.PrefillChunk = 200
	simulate(t, cfg, func(t *testing.T, e *Engine) {
		decoding := begin(e, completionPath, exact(words("a", 10), 4))
		time.Sleep(5 * ms)
		newcomer := begin(e, completionPath, exact(words("b", 300), 1))
		tokensAt(t, decoding, "[11ms 42ms 63ms 74ms]")
		tokensAt(t, newcomer, "[58ms]")
	})
}

func TestQueueIsFirstInFirstOutAndBounded(t *testing.T) {
	cfg := roundConfig()
	cfg.MaxBatch, cfg.MaxQueue = 1, 2
	simulate(t, cfg, func(t *testing.T, e *Engine) {
		var calls []*call
		for range 4 {
			calls = append(calls, begin(e, completionPath, exact(words("a", 10), 2)))
		}
		equal(t, "running", readMetric(t, e, "num_requests_running"), 1)
		equal(t, "waiting", readMetric(t, e, "num_requests_waiting"), 2)
		equal(t, "status", calls[3].wait().Code, http.StatusServiceUnavailable)
		tokensAt(t, calls[0], "[11ms 22ms]")
		tokensAt(t, calls[1], "[33ms 44ms]")
		tokensAt(t, calls[2], "[55ms 66ms]")
		equal(t, "prompt tokens", readMetric(t, e, "prompt_tokens_total"), 30)
		equal(t, "generated tokens", readMetric(t, e, "generation_tokens_total"), 6)
	})
}

func TestRequestsWaitForKVCacheWithoutOvertaking(t *testing.T) {
	cfg := roundConfig()
	cfg.ContextLimit, cfg.KVCacheTokens = 100, 100
	simulate(t, cfg, func(t *testing.T, e *Engine) {
		first := begin(e, completionPath, exact(words("a", 60), 2))
		large := begin(e, completionPath, exact(words("b", 60), 1))
		small := begin(e, completionPath, exact(words("c", 10), 1))
		equal(t, "KV use", readMetric(t, e, "kv_cache_usage_perc"), 0.62)
		tokensAt(t, first, "[16ms 27ms]")
		tokensAt(t, large, "[44ms]")
		tokensAt(t, small, "[44ms]")
		equal(t, "KV use", readMetric(t, e, "kv_cache_usage_perc"), 0)
	})
}

func TestPrefixCache(t *testing.T) {
	cfg := roundConfig()
	cfg.BlockTokens, cfg.PrefixCacheTokens = 10, 100
	a, b, c := words("a", 50), words("b", 50), words("c", 30)
	simulate(t, cfg, func(t *testing.T, e *Engine) {
		for _, step := range []struct {
			why, prompt string
			cached      int
			firstToken  time.Duration
		}{
			{"cold", a, 0, 15 * ms},
			{"another prompt", b, 0, 15 * ms},
			{"a repeat, whose last block is computed", a, 40, 11 * ms},
			{"a third prompt, which evicts the tail of b", c, 0, 13 * ms},
			{"a was used more recently", words("a", 50) + words("x", 5), 50, 10*ms + ms/2},
			{"the head of b is left", b, 20, 13 * ms},
			{"a nonce in front", "nonce " + words("b", 49), 0, 15 * ms},
		} {
			s := begin(e, completionPath, exact(step.prompt, 1)).stream()
			equal(t, step.why+": cached", s.usage.PromptDetails.CachedTokens, step.cached)
			equal(t, step.why+": first token", s.times[0], step.firstToken)
		}
		equal(t, "hits", readMetric(t, e, "prefix_cache_hits_total"), 110)
		equal(t, "queries", readMetric(t, e, "prefix_cache_queries_total"), 335)
	})
}

func TestPrefixCacheOff(t *testing.T) {
	cfg := roundConfig()
	cfg.PrefixCacheTokens = 0
	simulate(t, cfg, func(t *testing.T, e *Engine) {
		for range 2 {
			tokensAt(t, begin(e, completionPath, exact(words("a", 100), 1)), "[20ms]")
		}
	})
}

func TestLeavingFreesTheSlotAndTheQueue(t *testing.T) {
	cfg := roundConfig()
	cfg.MaxBatch = 1
	simulate(t, cfg, func(t *testing.T, e *Engine) {
		running := begin(e, completionPath, exact(words("a", 10), 1000))
		queued := begin(e, completionPath, exact(words("b", 10), 1000))
		patient := begin(e, completionPath, exact(words("c", 10), 1))
		time.Sleep(15 * ms)
		queued.leave()
		queued.wait()
		running.leave()
		tokensAt(t, patient, "[33ms]") // the step under way ends at 22ms
		equal(t, "KV use", readMetric(t, e, "kv_cache_usage_perc"), 0)
	})
}

func TestSlowReaderHoldsUpNobody(t *testing.T) {
	cfg := roundConfig()
	cfg.MaxBatch = 1
	simulate(t, cfg, func(t *testing.T, e *Engine) {
		slow := begin(e, completionPath, exact(words("a", 10), 3), func(c *call, _ *http.Request) { c.writeDelay = time.Hour })
		tokensAt(t, begin(e, completionPath, exact(words("b", 10), 2)), "[44ms 55ms]")
		equal(t, "tokens of the slow reader", len(slow.stream().times), 3)
	})
}

// Virtual sleeps never overshoot, so this starts the loop late instead.
func TestLateSchedulerCatchesUpButServesNobodyEarly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScheduler(roundConfig())
		early := newSequence(make([]token, 10), 100, 16)
		late := newSequence(make([]token, 10), 100, 16)
		s.submit(early)
		time.Sleep(50 * ms)
		s.submit(late)
		stop := make(chan struct{})
		defer close(stop)
		go s.run(stop)
		time.Sleep(17 * ms) // five steps of 11ms, then a shared one of 12ms
		synctest.Wait()
		equal(t, "tokens of the early request", early.generated.Load(), 6)
		equal(t, "tokens of the late request", late.generated.Load(), 1)
	})
}

func TestNoiseIsSeededAndBounded(t *testing.T) {
	gaps := func(seed uint64) (gaps []time.Duration) {
		cfg := roundConfig()
		cfg.Noise, cfg.Seed = 0.5, seed
		simulate(t, cfg, func(_ *testing.T, e *Engine) {
			times := begin(e, completionPath, exact("a", 200)).stream().times
			for i := 1; i < len(times); i++ {
				gaps = append(gaps, times[i]-times[i-1])
			}
		})
		return gaps
	}
	one := gaps(1)
	equal(t, "same seed, same steps", slices.Equal(one, gaps(1)), true)
	equal(t, "other seed, same steps", slices.Equal(one, gaps(2)), false)
	if low, high := slices.Min(one), slices.Max(one); low < 11*ms/2 || low > 6*ms || high < 16*ms || high > 33*ms/2 {
		t.Errorf("steps range from %v to %v, want nearly 5.5ms to 16.5ms", low, high)
	}
}

func TestDefaultsGiveTheDocumentedFigures(t *testing.T) {
	simulate(t, DefaultConfig(), func(t *testing.T, e *Engine) {
		tokensAt(t, begin(e, completionPath, exact(words("a", 512), 2)), "[25.48ms 30.53ms]")
		const requests = 640
		began := time.Now()
		var last *call
		for i := range requests {
			last = begin(e, completionPath, fmt.Sprintf(`{"prompt":%q,"max_tokens":128,"ignore_eos":true}`, words(fmt.Sprint(i, "-"), 512)))
		}
		last.wait()
		equal(t, "requests per second", fmt.Sprintf("%.0f", requests/time.Since(began).Seconds()), "27")
	})
}

func TestCloseEndsRepliesAndRefusesNewOnes(t *testing.T) {
	simulate(t, roundConfig(), func(t *testing.T, e *Engine) {
		c := begin(e, completionPath, exact("a", 1000))
		time.Sleep(50 * ms)
		e.Close()
		equal(t, "finish reason", c.stream().finishReason, "")
		equal(t, "status", begin(e, "/health", "").wait().Code, http.StatusServiceUnavailable)
	})
}
