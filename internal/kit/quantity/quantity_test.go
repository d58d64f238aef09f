package quantity

import (
	"testing"

	"loadcell/internal/kit/quantity/quantitytest"
)

func TestDurationText(t *testing.T) {
	quantitytest.Check[Duration](t, map[string]string{"90": "1m30s", "0.5": "500ms", "0": "0s", "1h": "1h0m0s"},
		"", "-1s", "-1", "nan", "inf", "1d", "soon", "9999999h")
}

func TestLengthText(t *testing.T) {
	quantitytest.Check[Length](t, map[string]string{"512": "512", "100 .. 900": "100..900", "5..5": "5", "Normal: 512, 64.5": "normal:512,64.5"},
		"", "0", "-1", "1.5", "9..1", "1..", "..9", "3000001", "normal:512", "normal:0,1", "normal:5,-1", "normal:nan,1", "normal:5,inf")
}

func TestArrivalText(t *testing.T) {
	quantitytest.Check[Arrival](t, map[string]string{"Poisson": "poisson", "constant": "constant", "gamma:0.5": "gamma:0.5", "gamma:1": "poisson"},
		"", "gamma", "gamma:0", "gamma:inf", "gamma:nan", "2")
}

func TestShareText(t *testing.T) {
	quantitytest.Check[Share](t, map[string]string{"0.95": "95%", "99.9%": "99.9%", "1": "100%", "0.07": "7%"}, "", "%", "95", "101%", "-1%", "nan")
}

func TestPausesAreReadAndWritten(t *testing.T) {
	for typed, want := range map[string]struct{ text, mean string }{
		"2": {"2s", "2s"}, "1500ms": {"1.5s", "1.5s"}, "1s .. 3s": {"1s..3s", "2s"}, "0..0.5": {"0s..500ms", "250ms"}, "2s..2s": {"2s", "2s"}, "EXP:8s": {"exp:8s", "8s"},
	} {
		var p Pause
		if err := p.UnmarshalText([]byte(typed)); err != nil || p.String() != want.text || p.Mean().String() != want.mean {
			t.Errorf("%q is %v with a mean of %v (%v)", typed, p, p.Mean(), err)
		}
	}
	for _, typed := range []string{"", "soon", "-1s", "3s..1s", "1s..", "1...3", "exp:", "exp:0", "exp:1s..2s", "normal:2,1", "25h"} {
		if err := new(Pause).UnmarshalText([]byte(typed)); err == nil {
			t.Errorf("%q was taken", typed)
		}
	}
}

func FuzzDuration(f *testing.F) { quantitytest.Fuzz[Duration](f, "1m30s", "0.5", "1e3", "NaN") }

func FuzzLength(f *testing.F) { quantitytest.Fuzz[Length](f, "512", "100..900", "normal:512,64") }

func FuzzArrival(f *testing.F) { quantitytest.Fuzz[Arrival](f, "poisson", "constant", "gamma:0.5") }

func FuzzShare(f *testing.F) { quantitytest.Fuzz[Share](f, "95%", "0.05", "1e-20") }
