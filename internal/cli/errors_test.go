package cli

import (
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"loadcell/internal/sim"
)

// refusingAddress returns a port that nothing listens on, and that no other test can take.
func refusingAddress(t *testing.T) string {
	t.Helper()
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}}
	conn, err := dialer.DialContext(t.Context(), "tcp", strings.TrimPrefix(startSim(t), "http://"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn.LocalAddr().String()
}

// wantOneComplaint checks that the command gave one error message, with those phrases.
func (o outcome) wantOneComplaint(phrases ...string) {
	o.t.Helper()
	if n := strings.Count("\n"+o.stderr, "\nloadcell: "); n != 1 {
		o.t.Errorf("%d messages, want one:\n%s", n, o.stderr)
	}
	o.wantStderr(phrases...)
}

// filesUnder returns the content of every file under a directory, by path.
func filesUnder(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path] = readFile(t, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestBenchSaysWhyItCannotMeasure(t *testing.T) {
	t.Parallel()
	url := startSim(t, func(c *sim.Config) { c.ContextLimit = 1000 })
	locked := startSim(t, func(c *sim.Config) { c.APIKey = "letmein" })
	for name, c := range map[string]struct {
		url         string
		flags       []string
		cause, next string
	}{
		"no server":               {refusingAddress(t), nil, "refused", "Start the server"},
		"wrong path":              {url + "/nowhere", nil, "404", "Check the URL's path"},
		"no key":                  {locked, nil, "401", "--api-key-env"},
		"unknown model":           {url, []string{"--model", "nope"}, "nope", "--model"},
		"prompt over the context": {url, []string{"--input-tokens", "2000"}, "context length is 1000", "Lower --input-tokens"},
		"reply over the context":  {url, []string{"--output-tokens", "2000"}, "context length is 1000", "--output-tokens"},
	} {
		for mode, flags := range map[string][]string{"probed": nil, "unprobed": {"--no-probe", "--model", "sim"}} {
			t.Run(name+", "+mode, func(t *testing.T) {
				t.Parallel()
				out, _ := benchFew(t, c.url, append(flags, c.flags...)...)
				out.wantStatus(exitUnmeasured).wantOneComplaint(c.cause, c.next)
			})
		}
	}
}

func TestBenchRefusesBadFlagsBeforeItWritesOrSends(t *testing.T) {
	t.Parallel()
	url := serveHandler(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was requested", r.URL) })
	for flags, want := range map[string]string{
		"--rat 3":                  "did you mean --rate?",
		"--rate fast":              "want a number",
		"--rate -1":                "--rate must be above 0",
		"--duration 5s":            "--duration or --requests, not both",
		"--input-tokens 900..100":  "100..900",
		"--slo ttft<=2":            "with its unit",
		"--arrival constant":       "--arrival needs --rate",
		"--api grpc":               "chat, completions",
		"--extra-body [1]":         "must be a JSON object",
		"--header nocolon":         "'Name: value'",
		"--api-key-env NO_SUCH_42": "export it first",
		"--sample-every 1us":       "at least 1ms",
		"second-argument":          "loadcell bench URL",
	} {
		out, run := benchFew(t, url, strings.Fields(flags)...)
		out.wantStatus(exitUsage).wantOneComplaint(want)
		if _, err := os.Stat(run); err == nil || out.stdout != "" {
			t.Errorf("%s left a directory, or printed %q", flags, out.stdout)
		}
	}
}

func TestBenchOverwritesNoRun(t *testing.T) {
	t.Parallel()
	url, run := startSim(t), newRunPath(t)
	failed, _ := benchFew(t, url, "--out", run, "--model", "nope")
	failed.wantStatus(exitUnmeasured)
	first, _ := benchFew(t, url, "--out", run) // a failed probe leaves the name free
	first.wantStatus(exitOK)
	before := filesUnder(t, run)
	second, _ := benchFew(t, url, "--out", run)
	second.wantStatus(exitUsage).wantOneComplaint("already holds a run", "choose another --out")
	if !maps.Equal(before, filesUnder(t, run)) {
		t.Error("the first run's files changed")
	}
}

func TestNoKeyReachesTheDiskOrTheTerminal(t *testing.T) {
	t.Parallel()
	const key = "sk-7f3a9c1e5b2d8f4a"
	for name, c := range map[string]struct {
		user, query string
		flags       []string
	}{
		"environment":     {flags: []string{"--api-key-env", "SERVER_KEY"}},
		"bearer header":   {flags: []string{"--header", "Authorization: Bearer " + key}},
		"other header":    {flags: []string{"--header", "X-Gateway:" + key}},
		"URL password":    {user: "me:" + key + "@"},
		"URL user":        {user: key + "@"},
		"URL query":       {query: "/v1?code=" + key},
		"extra body":      {flags: []string{"--extra-body", `{"api_key": "` + key + `"}`}},
		"nested in extra": {flags: []string{"--extra-body", `{"auth": {"accessToken": "` + key + `"}}`}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var echoed atomic.Bool
			url := startSimBehind(t, func(w http.ResponseWriter, r *http.Request) bool {
				body, _ := io.ReadAll(r.Body) // a short read fails the check on echoed
				user, password, _ := r.BasicAuth()
				echo := fmt.Sprint("rejected ", user, ":", password, " ", r.URL, r.Header["Authorization"], r.Header["X-Gateway"], string(body[max(0, len(body)-60):]))
				echoed.Store(strings.Contains(echo, key))
				refuseRequest(w, http.StatusUnauthorized, echo)
				return true
			})
			url = strings.Replace(url, "://", "://"+c.user, 1) + c.query
			bench := newProgram(t, append([]string{"bench", url, "--no-probe", "--requests", "2", "--out", "run"}, c.flags...)...)
			bench.Env = append(bench.Env, "SERVER_KEY="+key)
			out := bench.start().wait().wantStatus(exitUnmeasured)
			if !echoed.Load() {
				t.Fatal("the key did not reach the server")
			}
			wantPhrases(t, readRequests(t, filepath.Join(bench.Dir, "run"))[0].Error.Value, "rejected", "REDACTED")
			texts := filesUnder(t, bench.Dir)
			texts["the terminal"] = out.stdout + out.stderr
			for place, text := range texts {
				if strings.Contains(text, key) {
					t.Errorf("the key is in %s:\n%s", place, text)
				}
			}
		})
	}
}
