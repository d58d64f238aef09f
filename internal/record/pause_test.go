package record

import (
	"encoding/json"
	"strings"
	"testing"

	"loadcell/internal/kit/quantity"
)

func TestAFixedPauseIsWrittenAsADurationAndNoneNotAtAll(t *testing.T) {
	fixed, _ := json.Marshal(Workload{ThinkTime: quantity.FixedPause(2e9)})
	none, _ := json.Marshal(Workload{})
	if !strings.Contains(string(fixed), `"think_time":"2s"`) || strings.Contains(string(none), "think") {
		t.Errorf("%s and %s", fixed, none)
	}
}
