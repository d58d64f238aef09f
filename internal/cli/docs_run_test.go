package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// taskPages need only a server, so their commands are run. Of the others, those that name a server are.
var taskPages = []string{"first-benchmark.md", "traffic.md", "compare.md", "ci.md"}

const shortWindow = "200ms"

var (
	manualServer = regexp.MustCompile(`(http://)?localhost:\d+`)
	manualEngine = regexp.MustCompile(`(loadcell|dist/\{variant\}) sim `)
	manualWindow = regexp.MustCompile(`duration: \w+`)
	manualLength = regexp.MustCompile(`output_tokens: \d+`)
)

func TestManualTasksRun(t *testing.T) {
	t.Parallel()
	for _, page := range readManual(t) {
		name, commands := filepath.Base(page.path), page.commands(t)
		if !slices.Contains(taskPages, name) {
			commands = slices.DeleteFunc(commands, func(args []string) bool { return len(args) < 2 || !manualServer.MatchString(args[1]) })
		}
		if len(commands) > 0 {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				runTask(t, page, commands)
			})
		}
	}
}

// runTask runs a page's commands in order, in one directory, with every server a simulated one.
func runTask(t *testing.T, page manualPage, commands [][]string) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	url := startSim(t)
	localise := func(text string) string {
		text = manualEngine.ReplaceAllLiteralString(text, "'"+filepath.ToSlash(self)+"' sim --prefill-per-token 0s ")
		text = manualWindow.ReplaceAllString(manualLength.ReplaceAllString(text, "output_tokens: 4"), "duration: "+shortWindow)
		return manualServer.ReplaceAllString(text, url)
	}
	dir := page.saveFiles(t, localise)
	for _, args := range commands {
		for i, arg := range args {
			if args[i] = localise(arg); strings.HasPrefix(arg, "examples/") {
				saveText(t, filepath.Join(dir, arg), localise(readFile(t, projectRoot, arg)))
			}
		}
		p := newProgram(t, shortened(args)...)
		p.Dir = dir
		// Trials this short, on a busy machine, may fail a gate or be inconclusive.
		if o := p.start().wait(); !slices.Contains([]int{exitOK, exitGateFailed, exitInconclusive}, o.status) {
			t.Fatalf("%s: exit status %d\n%s%s", p.Args[1:], o.status, o.stdout, o.stderr)
		}
	}
	wantAnsweredRuns(t, filepath.Join(dir, "runs"))
}

// shortened adds flags that make a command brief. A flag's last value counts.
func shortened(args []string) []string {
	extra := map[string][]string{
		"capacity": {"--min-requests", "5", "--max-rate", "20", "--budget", "1s", "--no-probe", "--model", "sim"},
		"compare":  {"--rounds", "1"},
		"run":      {"--rounds", "1"},
	}[args[0]]
	sendsToURL := strings.HasPrefix(args[1], "http://")
	switch {
	case args[0] != "run" && !sendsToURL:
		return args
	case sendsToURL && (!slices.Contains(args, "--data") || slices.Contains(args, "--duration")):
		extra = append(extra, "--duration", shortWindow, "--output-tokens", "4", "--no-sample")
	}
	return slices.Concat(args, extra)
}

func wantAnsweredRuns(t *testing.T, dir string) {
	t.Helper()
	runs, err := os.ReadDir(dir)
	if err != nil || len(runs) == 0 {
		t.Fatalf("the commands left no run: %v", err)
	}
	for _, run := range runs {
		for _, r := range readRequests(t, filepath.Join(dir, run.Name())) {
			if !r.Success {
				t.Fatalf("%s: a request failed: %s", run.Name(), r.Error.Value)
			}
		}
	}
}
