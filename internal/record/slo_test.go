package record

import (
	"testing"

	"loadcell/internal/kit/quantity/quantitytest"
)

func TestSLOText(t *testing.T) {
	quantitytest.Check[SLO](t, map[string]string{
		"TPOT <= 50ms, ttft<=2s": "ttft<=2s,tpot<=50ms,pass>=95%",
		"e2e<=0.5s,pass>=0.99":   "e2e<=500ms,pass>=99%",
		"ttft<=6s,ttft<=2s@4096": "ttft<=2s@4096,ttft<=6s,pass>=95%",
	}, "", "ttft", "ttft<=2", "ttft<=0s", "ttft>=2s", "itl<=2s", "ttft<=2s,ttft<=3s", "ttft<=2s@4096", "ttft<=2s@0,ttft<=3s",
		"pass>=0%", "pass>=95", "pass>=9%,pass>=9%")
}

func TestDefaultSLOTiersIncludeTheirEnds(t *testing.T) {
	for tokens, want := range map[int]float64{1: 2000, 4096: 2000, 4097: 4000, 32768: 4000, 32769: 6000} {
		if got, ok := DefaultSLO().TTFT.Milliseconds(tokens); !ok || got != want {
			t.Errorf("%d tokens: %v ms, want %v", tokens, got, want)
		}
	}
}

func FuzzSLO(f *testing.F) {
	quantitytest.Fuzz[SLO](f, "ttft<=2s,tpot<=50ms,e2e<=30s,pass>=95%", "ttft<=1s@512,ttft<=4s", "e2e<=1s,pass>=1e-20", DefaultSLO().String())
}
