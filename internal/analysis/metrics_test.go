package analysis

import (
	"testing"

	"loadcell/internal/record"
)

func TestAMetricHasOneDirectionUnderEachOfItsNames(t *testing.T) {
	s := &Summary{plan: &record.Plan{Derive: []record.Formula{{Name: "joules_per_s"}, {Name: "exposure", HigherIsBetter: true}}}}
	for name, want := range map[string]bool{
		"prefix_hit_rate": true, "resources.prefix_hit_rate": true, "resources.sys_available_min_mb": true,
		"decode_tokens_per_s.p50": true, "timings.tokens_per_s": true, "restored.pass_rate": true, "pass_n": true, "exposure": true,
		"ttft_ms.p95": false, "resources.peak_rss_mb": false, "error_rate": false, "joules_per_s": false,
	} {
		if got := s.higherIsBetter(name); got != want {
			t.Errorf("higher is better for %s: got %v, want %v", name, got, want)
		}
	}
}
