package plan

import (
	"encoding/json"
	"strings"
	"testing"

	"loadcell/internal/kit/quantity"
	"loadcell/internal/record"
)

func FuzzMixClass(f *testing.F) {
	f.Add("short weight=3 input-tokens=200 output_tokens=1..9 slo=ttft<=1s")
	f.Add("chat preset=rag prefix-tokens=10 prefixes=2 weight=NaN")
	base := record.Shape{InputTokens: quantity.FixedLength(512), OutputTokens: quantity.FixedLength(128)}
	f.Fuzz(func(t *testing.T, text string) {
		class, err := parseClass(text, base)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "--mix") {
				t.Errorf("%q does not name the flag", err)
			}
			return
		}
		written, err := json.Marshal(class)
		if err == nil {
			err = json.Unmarshal(written, new(record.Class))
		}
		if err != nil || class.Weight <= 0 || class.InputTokens.Least() < 1 || class.OutputTokens.Least() < 1 || class.PrefixTokens < 0 || class.Prefixes < 0 {
			t.Errorf("no run can have the class %+v (%v)", class, err)
		}
	})
}
