//go:build faults

package cli

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"loadcell/internal/record"
)

const memoryLimit = "over the limit of 300 MiB of memory"

// scenarioRun prepares a run of a script whose sample has those lines, and whose teardown prints.
func scenarioRun(t *testing.T, url, run string, lines ...string) *program {
	t.Helper()
	folder := folderOf(t, map[string]string{
		"s.star": "def teardown(ctx): print('torn down')\ndef sample(ctx):\n  " + strings.Join(lines, "\n  ") + "\n",
		"e.yaml": fmt.Sprintf("variants: {v: {url: %q}}\nworkloads: {w: {scenario: s.star, samples: 1000}}\nrounds: 1\n", url),
	})
	return faultProgram(t, "run", filepath.Join(folder, "e.yaml"), "--out", run)
}

func (path released) limitsScripts(t *testing.T) {
	url := serveHandler(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/endless" {
			repeatForever("", "data: "+strings.Repeat("x", 64<<10)+"\n\n")(w, r)
		}
	})
	for name, c := range map[string]struct {
		lines []string
		limit string
	}{
		"a repeat":            {[]string{`[0] * 1000000000`}, memoryLimit},
		"a growing list":      {[]string{`kept = []`, `while True: kept.append("x" * 10000)`}, memoryLimit},
		"a doubling text":     {[]string{`text = "x"`, `while True: text += text`}, memoryLimit},
		"data across samples": {[]string{`ctx.data[ctx.index] = "x" * 2000000`}, memoryLimit},
		"an unread stream":    {[]string{`kept = "x" * (100 << 20)`, `http.stream("/endless", method="POST")`, `sleep(100000)`}, memoryLimit},
		"an endless reply":    {[]string{`http.post("/endless")`}, "256 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run := newRunPath(t)
			path.run(scenarioRun(t, url, run, c.lines...)).wantStatus(exitUnmeasured).wantStderr("s.star:", c.limit)
			wantPhrases(t, readFile(t, run, record.HooksLog), "torn down")
		})
	}
	t.Run("garbage does not count", func(t *testing.T) {
		t.Parallel()
		path.run(scenarioRun(t, url, newRunPath(t), `if ctx.index == 0: ctx.data["kept"] = "x" * (200 << 20)`, `gauge("n", len("x" * 500000))`)).wantStatus(exitOK)
	})
	t.Run("one operation", func(t *testing.T) {
		t.Parallel()
		run := newRunPath(t)
		path.run(scenarioRun(t, url, run, `json.decode("[" + "{}," * 10000000 + "0]")`)).wantStatus(exitUnmeasured).wantStderr("s.star", memoryLimit)
		loadcell(t, "report", run).wantStatus(exitInconclusive).wantStdout("--resume")
	})
}

func (path released) limitsGates(t *testing.T) {
	for name, c := range map[string]struct{ gate, limit string }{
		"a repeat":        {"len([0] * 1000000000) > 0", "cannot repeat a list"},
		"a doubling text": {"len((lambda f: " + strings.Repeat("f(", 40) + `"x"` + strings.Repeat(")", 40) + ")(lambda s: s + s)) > 0", memoryLimit},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path.run(faultBench(t, startSim(t), newRunPath(t), "--requests", "1", "--gate", c.gate)).wantStdout(c.limit)
		})
	}
}
