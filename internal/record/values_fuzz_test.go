package record

import (
	"encoding"
	"fmt"
	"testing"
)

// fuzzSetting checks that what is accepted is written, as in run.json, in a form that reads back the same.
func fuzzSetting[T fmt.Stringer, P interface {
	*T
	encoding.TextUnmarshaler
}](f *testing.F, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var first, second T
		if P(&first).UnmarshalText([]byte(text)) != nil {
			return
		}
		if err := P(&second).UnmarshalText([]byte(first.String())); err != nil || second.String() != first.String() {
			t.Errorf("%q is written as %q, which reads as %q (%v)", text, first, second, err)
		}
	})
}

func FuzzDuration(f *testing.F) { fuzzSetting[Duration](f, "1m30s", "0.5", "1e3", "NaN") }
func FuzzLength(f *testing.F)   { fuzzSetting[Length](f, "512", "100..900", "normal:512,64") }
func FuzzArrival(f *testing.F)  { fuzzSetting[Arrival](f, "poisson", "constant", "gamma:0.5") }
func FuzzShare(f *testing.F)    { fuzzSetting[Share](f, "95%", "0.05", "1e-20") }

func FuzzSLO(f *testing.F) {
	fuzzSetting[SLO](f, "ttft<=2s,tpot<=50ms,e2e<=30s,pass>=95%", "ttft<=1s@512,ttft<=4s", "e2e<=1s,pass>=1e-20", DefaultSLO().String())
}
