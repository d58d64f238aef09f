package record

import (
	"encoding"
	"fmt"
	"testing"
)

// checkSetting checks how each good text is written back, that this reads the
// same again, and that each bad text is refused.
func checkSetting[T fmt.Stringer, P interface {
	*T
	encoding.TextUnmarshaler
}](t *testing.T, good map[string]string, bad ...string) {
	t.Helper()
	for typed, want := range good {
		for _, text := range []string{typed, want} {
			var setting T
			if err := P(&setting).UnmarshalText([]byte(text)); err != nil || setting.String() != want {
				t.Errorf("%q gave %q, %v; want %q", text, setting, err, want)
			}
		}
	}
	for _, text := range bad {
		var setting T
		if P(&setting).UnmarshalText([]byte(text)) == nil {
			t.Errorf("%q was taken, as %q", text, setting)
		}
	}
}

func TestDurationText(t *testing.T) {
	checkSetting[Duration](t, map[string]string{"90": "1m30s", "0.5": "500ms", "0": "0s", "1h": "1h0m0s"},
		"", "-1s", "-1", "nan", "inf", "1d", "soon", "9999999h")
}

func TestLengthText(t *testing.T) {
	checkSetting[Length](t, map[string]string{"512": "512", "100 .. 900": "100..900", "5..5": "5", "Normal: 512, 64.5": "normal:512,64.5"},
		"", "0", "-1", "1.5", "9..1", "1..", "..9", "3000001", "normal:512", "normal:0,1", "normal:5,-1", "normal:nan,1", "normal:5,inf")
}

func TestArrivalText(t *testing.T) {
	checkSetting[Arrival](t, map[string]string{"Poisson": "poisson", "constant": "constant", "gamma:0.5": "gamma:0.5", "gamma:1": "poisson"},
		"", "gamma", "gamma:0", "gamma:inf", "gamma:nan", "2")
}

func TestShareText(t *testing.T) {
	checkSetting[Share](t, map[string]string{"0.95": "95%", "99.9%": "99.9%", "1": "100%", "0.07": "7%"}, "", "%", "95", "101%", "-1%", "nan")
}

func TestSLOText(t *testing.T) {
	checkSetting[SLO](t, map[string]string{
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
