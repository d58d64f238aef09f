//go:build real

package realtest_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"loadcell/internal/realtest"
)

func TestRealLlamaServesUntilTheTestEnds(t *testing.T) {
	var server realtest.Server
	t.Cleanup(func() { // registered first, so it runs after the server's own
		if server.PID != 0 && alive(server.PID) {
			t.Errorf("process %d outlived its test", server.PID)
		}
	})
	t.Chdir(t.TempDir())
	server = realtest.StartLlama(t, realtest.Model(t, "-dim", "128", "-layers", "2"))
	if !alive(server.PID) {
		t.Errorf("process %d is not running", server.PID)
	}

	resp, err := http.Post(server.URL+"/v1/completions", "application/json",
		strings.NewReader(`{"prompt": "the quick brown fox", "max_tokens": 12}`))
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	var reply struct {
		Model   string
		Choices []struct{ Text string }
		Usage   struct {
			PromptTokens int `json:"prompt_tokens"`
		}
	}
	if err := json.NewDecoder(resp.Body).Decode(&reply); err != nil {
		t.Fatal(err)
	}
	if reply.Model != "tiny" || len(reply.Choices) != 1 {
		t.Fatalf("got %s, %+v; want one choice from the model tiny", resp.Status, reply)
	}
	if text := reply.Choices[0].Text; len(strings.Fields(text)) != 12 {
		t.Errorf("output is %q, want 12 words", text)
	}
	if got := reply.Usage.PromptTokens; got != 5 {
		t.Errorf("prompt has %d tokens, want 5: BOS and one a word", got)
	}
	if err := realtest.Responds(server.URL + "/metrics")(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestRealLlamaThatCannotStartShowsItsLog(t *testing.T) {
	got := failureOf(t, func(t testing.TB) {
		realtest.StartLlama(t, filepath.Join(t.TempDir(), "absent.gguf"))
	})
	for _, want := range []string{"did not become ready", "exit status 1", "absent.gguf"} {
		if !strings.Contains(got, want) {
			t.Errorf("the failure lacks %q:\n%s", want, got)
		}
	}
}

func TestRealMissingProgramFailsWithAdvice(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	got := failureOf(t, func(t testing.TB) { realtest.Program(t, "llama-server") })
	if !strings.Contains(got, "llama-server") || !strings.Contains(got, ".ci/install") {
		t.Errorf("the failure is %q, want the program's name and how to install it", got)
	}
}

func alive(pid int) bool {
	process, err := os.FindProcess(pid)
	return err == nil && process.Signal(syscall.Signal(0)) == nil
}

// failureOf returns what f and its cleanups report, without failing the test.
func failureOf(t *testing.T, f func(testing.TB)) string {
	r := &recorder{}
	t.Run("failing", func(t *testing.T) {
		r.TB = t
		done := make(chan struct{})
		go func() {
			defer close(done)
			f(r)
		}()
		<-done
	})
	return r.output.String()
}

type recorder struct {
	testing.TB
	output strings.Builder
	failed bool
}

func (r *recorder) Failed() bool { return r.failed }

func (r *recorder) Logf(format string, args ...any) { fmt.Fprintf(&r.output, format+"\n", args...) }

func (r *recorder) Fatalf(format string, args ...any) {
	r.failed = true
	r.Logf(format, args...)
	runtime.Goexit()
}
