//go:build faults

package cli

import (
	"fmt"
	"os"
	"testing"
)

// A limit on a file's size, in blocks of 512 bytes, stands for a full disk. The
// sizes stop run.json, trial.json, a log, and the derived files in turn.

func TestFaultFullDiskInBench(t *testing.T) {
	t.Parallel()
	for _, blocks := range []int{1, 3, 8, 33, 129, 300} {
		t.Run(fmt.Sprint(blocks, " blocks"), func(t *testing.T) {
			t.Parallel()
			server, run := newLedger(t, fastSim()), newRunPath(t)
			faultBench(t, serveHandler(t, server.ServeHTTP), run, "--requests", "20000", "--concurrency", "4").
				under(fmt.Sprint("-f ", blocks)).start().wait().wantStatus(exitUnmeasured).wantOneComplaint("the disk is full", "free some space")
			if len(server.requests(t)) == 0 {
				if _, err := os.Stat(run); err == nil {
					loadcell(t, "report", run).wantStatus(exitUnmeasured)
				}
				return
			}
			loadcell(t, "report", run).wantStatus(exitUnmeasured).wantOneComplaint("the disk is full")
			if got := wantAccounted(t, run, server); got[""] == 0 || len(got) != 1 {
				t.Errorf("want successes alone, got %v", got)
			}
		})
	}
}

func TestFaultFullDiskAfterTheLoadLosesNothing(t *testing.T) {
	t.Parallel()
	server, run := newLedger(t, fastSim()), newRunPath(t)
	faultBench(t, serveHandler(t, server.ServeHTTP), run, "--requests", "10", "--sample-every", "1m").
		under("-f 40").start().wait().wantStatus(exitUnmeasured).wantStdout("TTFT").wantOneComplaint("the disk is full")
	loadcell(t, "report", run).wantStatus(exitOK)
	if got := wantAccounted(t, run, server); got[""] != 10 {
		t.Errorf("want 10 successes, got %v", got)
	}
}

func TestFaultFullDiskInRunIsResumed(t *testing.T) {
	t.Parallel()
	run := newRunPath(t)
	args := []string{"run", launchedExperiment(t), "--out", run, "--resume"}
	kept := map[string]string{}
	for _, blocks := range []int{1, 8, 2, 10, 64} {
		faultProgram(t, args...).under(fmt.Sprint("-f ", blocks)).start().wait().wantStatus(exitUnmeasured).wantStderr("the disk is full")
		eventually(t, "the servers to end", func() bool { return processesOf(t, run) == 0 })
		wantKept(t, kept)
		kept = completeFiles(t, run)
	}
	faultProgram(t, args...).start().wait().wantStatus(exitOK)
	wantKept(t, kept)
	wantEveryTrialOnce(t, run)
}
