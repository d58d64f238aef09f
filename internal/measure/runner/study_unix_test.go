//go:build unix

package runner

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"loadcell/internal/kit/quantity"
	"loadcell/internal/record"
)

func TestEachVisitHasItsSetupAndAFailureEndsOnlyItsCell(t *testing.T) {
	t.Parallel()
	log := filepath.Join(t.TempDir(), "log")
	note := func(script string) []string { return []string{"sh", "-c", `exec >>"$0"; ` + script, log} }
	w := record.Workload{Name: "w", Kind: record.KindCommand, Command: note("printf {variant}{round}; test {variant}{round} != $FAILS")}
	w.Setup = [][]string{note("printf '('")}
	w.Teardown = [][]string{note("printf ')'")}
	experiment := record.Plan{
		Command: "run", Rounds: 3, Baseline: "a", Workloads: []record.Workload{w}, SampleEvery: quantity.Duration(time.Second),
		Variants: []record.Variant{{Name: "a", NoSample: true}, {Name: "b", NoSample: true}},
	}
	experiment.Env = map[string]string{"FAILS": "b1"}
	var said transcript
	options := Options{Out: filepath.Join(t.TempDir(), "run"), Watcher: &said}
	for _, want := range []string{
		"(a0)(b0)" + "(a0)(b0)(b1)(a1)(a2)",
		"(b1)", // only the trial that failed is redone, and fails again
	} {
		if _, err := Run(t.Context(), experiment, options); err != nil {
			t.Fatal(err)
		}
		if got, _ := os.ReadFile(log); string(got) != want || !strings.Contains(said.String(), "b under w failed") {
			t.Errorf("ran %s, want %s; it said:\n%s", got, want, &said)
		}
		if err := os.Remove(log); err != nil {
			t.Fatal(err)
		}
		said.Reset()
		options.Resume = true
	}
}
