package recheck

import (
	"crypto/sha256"
	"fmt"

	"loadcell/internal/record"
	"loadcell/internal/record/journal"
	"loadcell/internal/record/logprobs"
)

// mostTimed replies fit in one line of a file.
const mostTimed = 50_000

// TimedReplies returns the greedy replies of a variant's trials: an equal number from each, if there are too many.
func TimedReplies(plan *record.Plan, trials []*record.TrialDir) (all []logprobs.Timed) {
	for _, trial := range trials {
		if trial.Round == logprobs.Round || !plan.SamplingOf(&trial.Trial).IsGreedy() {
			continue
		}
		most := len(all) + mostTimed/len(trials)
		// A trial whose records are damaged says so itself.
		_, _ = journal.EachRequest(trial.File(record.RequestsFile), func(r *record.Request) {
			// A tool call has an id that is new each time. A reply of another length is for the rules of evidence.
			if r.Success && r.CallsN == 0 && r.OutputSHA256 != "" && len(all) < most {
				request := sha256.Sum256(fmt.Appendf(nil, "%s %q %d %d", r.PromptSHA256, r.Model, r.DataLine, r.ActualOutputTokens.Value))
				all = append(all, logprobs.Timed{Request: fmt.Sprintf("%.8x", request), Output: fmt.Sprintf("%.16s", r.OutputSHA256), DataLine: r.DataLine})
			}
		})
	}
	return all
}
