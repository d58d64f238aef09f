package sim

import (
	"slices"
	"testing"
)

func FuzzParseFault(f *testing.F) {
	f.Add("reset:10%")
	f.Add("stall:NaN")
	f.Fuzz(func(t *testing.T, text string) {
		if fault, err := ParseFault(text); err == nil && (!slices.Contains(FaultKinds(), fault.Kind) || !(fault.Share >= 0 && fault.Share <= 1)) {
			t.Errorf("%q gives %+v", text, fault)
		}
	})
}
