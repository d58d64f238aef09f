package sim

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

var sixTokens = exact(words("a", 10), 6)

func TestFaultsThatEnd(t *testing.T) {
	for kind, want := range map[FaultKind]string{
		"":              "200 tokens=6 finish=length malformed=0 errors=0 done=true",
		FaultHTTP500:    "500 tokens=0 finish= malformed=0 errors=0 done=false",
		FaultHTTP429:    "429 tokens=0 finish= malformed=0 errors=0 done=false",
		FaultErrorFrame: "200 tokens=3 finish= malformed=0 errors=1 done=true",
		FaultTruncate:   "200 tokens=3 finish= malformed=0 errors=0 done=false",
		FaultMalformed:  "200 tokens=6 finish=length malformed=1 errors=0 done=true",
		FaultShort:      "200 tokens=3 finish=stop malformed=0 errors=0 done=true",
		FaultDrip:       "200 tokens=6 finish=length malformed=0 errors=0 done=true",
		FaultBurst:      "200 tokens=6 finish=length malformed=0 errors=0 done=true",
		"no-such-kind":  "400 tokens=0 finish= malformed=0 errors=0 done=false",
	} {
		simulate(t, roundConfig(), func(t *testing.T, e *Engine) {
			c := begin(e, completionPath, sixTokens, faulty(kind))
			s := c.stream()
			equal(t, string(kind), fmt.Sprintf("%d tokens=%d finish=%s malformed=%d errors=%d done=%t",
				c.Code, len(s.times), s.finishReason, s.malformed, s.errorFrames, s.hasEndMarker), want)
			if s.usage != nil {
				equal(t, string(kind)+": counted tokens", s.usage.CompletionTokens, len(s.times))
			}
			equal(t, string(kind)+": running", readMetric(t, e, "num_requests_running"), 0)
		})
	}
}

func TestFaultsThatLastUntilTheClientLeaves(t *testing.T) {
	for kind, tokens := range map[FaultKind]int{FaultStall: 3, FaultEndlessLine: 3, FaultNeverEnd: 9} {
		simulate(t, roundConfig(), func(t *testing.T, e *Engine) {
			c := begin(e, completionPath, sixTokens, faulty(kind))
			time.Sleep(100 * ms)
			equal(t, string(kind)+": ended", c.ended(), false)
			c.leave()
			s := c.stream()
			equal(t, string(kind)+": tokens", len(s.times), tokens)
			equal(t, string(kind)+": finish reason", s.finishReason, "")
			body := c.Body.String()
			equal(t, string(kind)+": last line is over 4 MiB", len(body)-strings.LastIndex(body, "\n") > 4<<20, kind == FaultEndlessLine)
		})
	}
}

func TestBurstIsOneWriteAtTheEnd(t *testing.T) {
	simulate(t, roundConfig(), func(t *testing.T, e *Engine) {
		c := begin(e, chatPath, chat(words("a", 6), `"stream":true,"max_tokens":1000,"ignore_eos":true`), faulty(FaultBurst)).wait()
		equal(t, "writes", len(c.writes), 1)
		equal(t, "time", c.writes[0].at, 11*time.Second)
	})
}

func TestDripIsAByteAtATime(t *testing.T) {
	cfg := roundConfig()
	cfg.DripDelay = ms
	simulate(t, cfg, func(t *testing.T, e *Engine) {
		c := begin(e, completionPath, sixTokens, faulty(FaultDrip)).wait()
		equal(t, "writes", len(c.writes), c.Body.Len())
		equal(t, "gap", c.writes[1].at-c.writes[0].at, ms)
	})
}

func TestResetReachesARealClient(t *testing.T) {
	server, err := Start(DefaultConfig(), "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+completionPath, strings.NewReader(sixTokens))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set(FaultHeader, string(FaultReset))
	response, err := http.DefaultClient.Do(request)
	if err == nil {
		_, err = io.ReadAll(response.Body)
		_ = response.Body.Close()
	}
	// Windows has a number of its own for a reset.
	if err == nil || runtime.GOOS != "windows" && !errors.Is(err, syscall.ECONNRESET) {
		t.Errorf("got %v, want a connection reset", err)
	}
}

func TestSharesAreSeeded(t *testing.T) {
	statuses := func(seed uint64) (statuses []int) {
		cfg := roundConfig()
		cfg.Seed, cfg.Faults = seed, []Fault{{FaultHTTP500, 0.1}, {FaultHTTP429, 0.3}}
		simulate(t, cfg, func(_ *testing.T, e *Engine) {
			for range 1000 {
				statuses = append(statuses, begin(e, completionPath, exact("a", 1)).wait().Code)
			}
		})
		return statuses
	}
	one := statuses(1)
	equal(t, "same seed, same faults", slices.Equal(one, statuses(1)), true)
	equal(t, "other seed, same faults", slices.Equal(one, statuses(2)), false)
	counts := map[int]int{}
	for _, status := range one {
		counts[status]++
	}
	if counts[500] < 70 || counts[500] > 130 || counts[429] < 255 || counts[429] > 345 {
		t.Errorf("statuses are %v, want about 100 of 500 and 300 of 429", counts)
	}
}

func TestParseFault(t *testing.T) {
	for text, want := range map[string]Fault{"reset:0.25": {FaultReset, 0.25}, "drip:50%": {FaultDrip, 0.5}, "stall": {FaultStall, 1}} {
		got, err := ParseFault(text)
		equal(t, text, got, want)
		equal(t, text+": error", err, nil)
	}
	for _, text := range []string{"", "boom:0.1", "reset:", "reset:x", "reset:5", "reset:-1", "reset:NaN"} {
		if _, err := ParseFault(text); err == nil {
			t.Errorf("ParseFault(%q) gave no error", text)
		}
	}
}
