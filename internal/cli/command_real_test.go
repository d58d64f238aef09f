//go:build real

package cli

import (
	"fmt"
	"testing"

	"loadcell/internal/realtest"
	"loadcell/internal/record"
)

// The session file has every token and its state. Standard output would not do: llama.cpp sometimes exits before its end is written.
func TestRealCommandWithAndWithoutMapping(t *testing.T) {
	_, s := runCommands(t, fmt.Sprintf(`
variants:
  mapped: {}
  read: {args: --no-mmap}
workloads:
  generate:
    command: [%q, -m, %q, -p, the quick fox, -n, "32", --temp, "0", -t, "1", -no-cnv, --prompt-cache, session, --prompt-cache-all]
    artifacts: session
rounds: 2
sample_every: 5ms
gates: {same: identical()}
`, realtest.Program(t, "llama-completion"), realtest.Model(t)), exitOK)
	const modelMB = 23
	for _, cell := range s.Cells {
		if peak := cell.Metrics["peak_rss_mb"].Median; peak < modelMB {
			t.Errorf("%s peaked at %g MB, less than the model", cell.Variant, peak)
		}
	}
	if c := s.Comparisons[0]; c.Identical != record.Some(true) || trialNamed(t, s, "read-generate-1").Artifacts["session"].Bytes < 64<<10 {
		t.Errorf("identity: %+v", c.Identity)
	}
}
