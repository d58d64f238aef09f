package equivalence

import (
	"fmt"

	"loadcell/internal/record"
	"loadcell/internal/record/logprobs"
)

// areExact reports whether some checks found not even rounding between their replies.
func areExact(checks ...*Check) bool {
	for _, c := range checks {
		if c.SameText != record.Some(1.0) || c.KL.Value > 0 {
			return false
		}
	}
	return true
}

// timedDoubt tells of greedy replies in the timed trials that differ between two servers. Only their hashes
// are kept, so that means something only of a baseline that was seen to repeat itself.
func timedDoubt(baseline, variant []logprobs.Timed) string {
	outputs, repeats := map[string]string{}, false
	for _, t := range baseline {
		earlier, seen := outputs[t.Request]
		if seen && earlier != t.Output {
			return ""
		}
		outputs[t.Request], repeats = t.Output, repeats || seen
	}
	var both, differing, line int
	for _, t := range variant {
		if want, has := outputs[t.Request]; has {
			if both++; want != t.Output {
				differing, line = differing+1, t.DataLine
			}
		}
	}
	if !repeats || differing == 0 {
		return ""
	}
	doubt := fmt.Sprintf("%d of %d replies to the same requests differ, though the pass found no rounding that would explain it", differing, both)
	if line > 0 {
		doubt += fmt.Sprintf("; one is to line %d of the data", line)
	}
	return doubt
}
