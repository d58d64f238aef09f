package record

import (
	"testing"

	"loadcell/internal/kit/quantity"
)

func TestTwoSweepsShareTheLoadsThatBothList(t *testing.T) {
	own := &Sweep{Concurrency: quantity.Loads{1, 4, 16}}
	if shared := own.SharedWith(&Sweep{Concurrency: quantity.Loads{4, 8, 16}}); shared.Concurrency.String() != "4,16" || len(own.Concurrency) != 3 {
		t.Errorf("they share %v, and the first has %v", shared.Concurrency, own.Concurrency)
	}
}
