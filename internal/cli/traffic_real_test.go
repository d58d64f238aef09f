//go:build real

package cli

import (
	"testing"

	"loadcell/internal/realtest"
)

func TestRealSharedPrefixShowsInCachedTokens(t *testing.T) {
	url := realtest.StartLlama(t, realtest.Model(t, "-dim", "128", "-layers", "2")).URL
	load := []string{"--requests", "6", "--input-tokens", "400", "--output-tokens", "4"}
	if _, trial, _ := benchTraffic(t, url, exitOK, load...); trial.CachedTokens.Max.Value > 10 {
		t.Errorf("without a prefix, up to %g tokens were cached", trial.CachedTokens.Max.Value)
	}
	if _, trial, _ := benchTraffic(t, url, exitOK, append(load, "--prefix-tokens", "300")...); trial.CachedTokens.P50.Value < 300 || trial.CachedTokens.Max.Value > 310 {
		t.Errorf("with a prefix of 300, cached: %+v", trial.CachedTokens)
	}
}
