package cli

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAGateOnTheCommandLineCannotReadAKey(t *testing.T) {
	t.Parallel()
	const experiment = `
variants:
  p: {matrix: {n: [1, 2]}, args: ["{n}", --api-key, "{team}"], labels: {team: made-up-7f3a9c}}
workloads:
  w: {command: echo}
`
	for command, more := range map[string]string{"run": "", "tune": "tune: {minimize: wall_s}"} {
		file, run := filepath.Join(t.TempDir(), "experiment.yaml"), newRunPath(t)
		putFile(t, file, experiment+more)
		loadcell(t, command, file, "--gate", `team != ""`, "--out", run).wantStatus(exitUsage).wantStderr("no gate or formula can read it")
		if _, err := os.Stat(run); err == nil {
			t.Errorf("%s wrote a run", command)
		}
	}
}
