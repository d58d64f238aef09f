package recheck

import (
	"encoding/json"
	"os"
	"testing"

	"loadcell/internal/record"
)

func TestOnlyGreedyRepliesOfTextAreKeptOfTheTimedOnes(t *testing.T) {
	trial := &record.TrialDir{Path: t.TempDir(), Trial: record.Trial{Variant: "a", Workload: "w", Server: record.Server{Dialect: record.Dialect{Temperature: true}}}}
	var lines []byte
	for _, r := range []record.Request{{Success: true, DataLine: 7}, {}, {Success: true, ToolCalls: record.ToolCalls{CallsN: 1}}} {
		r.ID, r.PromptSHA256, r.OutputSHA256, r.CompletedS, r.ActualOutputTokens = "x", "p", "o", 1, record.Some(1)
		line, _ := json.Marshal(r)
		lines = append(append(lines, line...), '\n')
	}
	if err := os.WriteFile(trial.File(record.RequestsFile), lines, 0o600); err != nil {
		t.Fatal(err)
	}
	plan := &record.Plan{Variants: []record.Variant{{Name: "a"}}, Workloads: []record.Workload{{Name: "w"}}}
	if got := TimedReplies(plan, []*record.TrialDir{trial}); len(got) != 1 || got[0].DataLine != 7 || got[0].Output != "o" {
		t.Errorf("got %+v", got)
	}
	plan.Workloads[0].Temperature = record.Some(0.7)
	if got := TimedReplies(plan, []*record.TrialDir{trial}); got != nil {
		t.Errorf("sampled replies are kept: %+v", got)
	}
}
