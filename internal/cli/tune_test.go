//go:build unix

package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"loadcell/internal/judge/summary"
	"loadcell/internal/judge/tuning"
	"loadcell/internal/record/bouts"
	"loadcell/internal/sim"
)

// The program's speed is its size, it crashes at 9, and in the sloppy mode it is faster and wrong.
const tunedProgram = `
variants:
  p:
    args: ["{size}", "{mode}", --api-key, sk-abcdefghijklmnop1234]
    matrix: {size: [1, 2, 3, 9], mode: [exact mode, sloppy]}
workloads:
  w:
    command: [sh, -c, '[ $0 != 9 ] || exit 1; echo "$1" > answer; [ "$1" = sloppy ] && echo speed=${0}0 > out || echo speed=$0 > out']
    counters: out
    artifacts: answer
tune: {maximize: speed}
rounds: 2
keep_disturbed: true
`

func TestTuneEndsInTheBestSoundCommandAndResumes(t *testing.T) {
	t.Parallel()
	file, run := filepath.Join(t.TempDir(), "tune.yaml"), newRunPath(t)
	putFile(t, file, tunedProgram)
	loadcell(t, "run", file).wantStatus(exitUsage).wantStderr("loadcell tune")
	loadcell(t, "tune", file, "--dry-run").wantStatus(exitOK).wantStdout("8 combinations")
	o := newProgram(t, "tune", file, "--out", run).start().wait().wantStatus(exitOK)
	check := func() *tuning.Tuning {
		t.Helper()
		found := readSummary[summary.Summary](t, run).Tuning
		if c := found.Confirmed; found.Best["size"] != "3" || found.Best["mode"] != "exact mode" || c.Verdict != "better" || c.Ratio.Value != 3 || len(found.Tried) != 8 {
			t.Fatalf("%v is best after %d starts, by %+v", found.Best, len(found.Tried), c)
		}
		return found
	}
	if command := check().Command.Value; !strings.HasSuffix(command, " 3 'exact mode' --api-key REDACTED") || !strings.HasSuffix(o.stdout, "\n"+command+"\n") {
		t.Errorf("the command is %s, and the output:\n%s", command, o.stdout)
	}
	if strings.Contains(readFile(t, run, bouts.File), "sk-abc") {
		t.Error("the key is written down")
	}
	loadcell(t, "tune", file, "--dry-run", "--out", run).wantStatus(exitOK).wantStdout("Expected time", "It goes by")
	loadcell(t, "report", run, "--format", "markdown").wantStatus(exitOK).wantStdout("beats your baseline", "gave wrong output")
	loadcell(t, "report", run, "--gate", "speed > 100").wantStatus(exitGateFailed)

	// As if it had been killed once it had chosen its final.
	var log bouts.Log
	if err := json.Unmarshal([]byte(readFile(t, run, bouts.File)), &log); err != nil {
		t.Fatal(err)
	}
	log.Ended, log.Bouts[len(log.Bouts)-1].Done = false, false
	text, _ := json.Marshal(log)
	putFile(t, filepath.Join(run, bouts.File), string(text))
	loadcell(t, "report", run).wantStatus(exitInconclusive).wantStdout("--resume")
	putFile(t, file, strings.Replace(tunedProgram, `"{size}"`, `"1"`, 1))
	newProgram(t, "tune", file, "--out", run, "--resume").start().wait().wantStatus(exitUsage).wantStderr("has changed")
	putFile(t, file, tunedProgram)
	if o := newProgram(t, "tune", file, "--out", run, "--resume").start().wait().wantStatus(exitOK); strings.Contains(o.stderr, "Start ") {
		t.Errorf("it searched again:\n%s", o.stderr)
	}
	check()
}

func TestTuneRulesOutAServerWithWrongOutput(t *testing.T) {
	t.Parallel()
	serve := func(salt string) string {
		return startSim(t, func(c *sim.Config) { c.Salt, c.StepBase = salt, time.Millisecond })
	}
	file, run, wrong := filepath.Join(t.TempDir(), "tune.yaml"), newRunPath(t), serve("other")
	putFile(t, file, fmt.Sprintf(`
variants: {s: {url: "{server}", matrix: {server: [%q, %q]}}}
workloads: {w: {concurrency: 2, requests: 20, input_tokens: 16, output_tokens: 8}}
tune: {maximize: '2 if server == %[2]q else 1'}
keep_disturbed: true`, serve(""), wrong))
	newProgram(t, "tune", file, "--out", run).start().wait().wantStatus(exitOK).wantStdout("Nothing beat your baseline")
	found := readSummary[summary.Summary](t, run).Tuning
	if !slices.ContainsFunc(found.Tried, func(s *tuning.Start) bool { return strings.Contains(s.Because, tuning.WrongOutput) }) || found.Best["server"] == wrong {
		t.Errorf("%v is best, after %+v", found.Best, found.Tried[1])
	}
}

func TestADryRunSendsNothing(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("it asked for %s", r.URL) }))
	defer server.Close()
	for _, args := range [][]string{{"bench"}, {"capacity"}, {"sweep"}, {"compare", server.URL}} {
		run := newRunPath(t)
		loadcell(t, append(args, server.URL, "--dry-run", "--out", run)...).wantStatus(exitOK).wantStdout("at 10 ms a token")
		if _, err := os.Stat(run); err == nil {
			t.Errorf("%s made %s", args[0], run)
		}
	}
}
