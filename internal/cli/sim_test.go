package cli

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
)

func executeSim(ctx context.Context, stdout io.Writer, args ...string) error {
	cmd := newSimCommand()
	cmd.SilenceUsage = true
	cmd.SetArgs(append([]string{"--port", "0"}, args...))
	cmd.SetOut(stdout)
	cmd.SetErr(io.Discard)
	return cmd.ExecuteContext(ctx)
}

func TestSimServesItsFlagsUntilCancelled(t *testing.T) {
	t.Setenv("SIM_TEST_KEY", "secret")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	printed, stdout := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		ended <- executeSim(ctx, stdout, "--model", "tiny", "--api-key-env", "SIM_TEST_KEY", "--fault", "http-429:100%")
		_ = stdout.Close()
	}()
	url, err := bufio.NewReader(printed).ReadString('\n')
	if err != nil {
		t.Fatalf("no URL was printed: %v", <-ended)
	}
	for key, want := range map[string]int{"secret": http.StatusTooManyRequests, "wrong": http.StatusUnauthorized} {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSpace(url)+"/v1/completions",
			strings.NewReader(`{"model":"tiny","prompt":"hi"}`))
		if err != nil {
			t.Fatal(err)
		}
		request.Header.Set("Authorization", "Bearer "+key)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
		if response.StatusCode != want {
			t.Errorf("key %q: status %d, want %d", key, response.StatusCode, want)
		}
	}
	cancel()
	if err := <-ended; err != nil {
		t.Errorf("stopping gave %v", err)
	}
}

func TestSimIsOnLoopbackAndEndsWithItsLifetime(t *testing.T) {
	var stdout bytes.Buffer
	if err := executeSim(t.Context(), &stdout, "--lifetime", "1ms"); err != nil {
		t.Fatal(err)
	}
	if got := stdout.String(); !strings.HasPrefix(got, "http://127.0.0.1:") || len(strings.Fields(got)) != 1 {
		t.Errorf("printed %q, want a loopback URL alone", got)
	}
}

func TestSimRefusesBadFlags(t *testing.T) {
	t.Setenv("SIM_TEST_KEY", "")
	for flag, want := range map[string]string{
		"--fault=boom:0.1":           "the kinds are",
		"--fault=reset:5":            "from 0 to 1",
		"--max-batch=0":              "max-batch is 0",
		"--port=70000":               "--port",
		"--lifetime=-1s":             "--lifetime",
		"--api-key-env=SIM_TEST_KEY": "not set",
	} {
		err := executeSim(t.Context(), io.Discard, "--lifetime=1ms", flag)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want an error with %q", flag, err, want)
		}
	}
}
