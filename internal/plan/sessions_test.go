package plan

import (
	"strings"
	"testing"

	"loadcell/internal/kit/quantity"
)

const oneSession = `{"block_size":64,"requests":[{"in":50,"out":5,"api_time":2},{"in":60,"out":9,"api_time":2,"think_time":1},{"in":55,"out":7,"api_time":2,"think_time":95}]}`

func TestSessionsArePlayedOnceUnlessTimed(t *testing.T) {
	data := "--data " + putFile(t, oneSession)
	w := mustResolve(t, data)
	if w.IsTimed() || w.Warmup != 0 || !w.HasConversations() || w.ThinkS() != 32 || w.InputTokens != (quantity.Length{Low: 50, High: 60}) || w.OutputTokens.High != 9 || w.Data.Notes != nil {
		t.Errorf("%+v, %+v", w, w.Data)
	}
	if w = mustResolve(t, data+" --duration 60s --output-tokens 3"); !w.IsTimed() || w.Warmup.Seconds() != 10 || w.OutputTokens.High != 3 || w.Data.OwnOutput {
		t.Errorf("%+v, %+v", w, w.Data)
	}
}

func TestALimitOnPausesSaysWhatItCutAndIsAnotherLoad(t *testing.T) {
	data := "--data " + putFile(t, oneSession)
	w := mustResolve(t, data+" --max-think-time 5s")
	const want = "shortens 1 of the sessions' 2 pauses, which takes 1m30s from their recorded 1m42s"
	if w.Data.CutPauses != 1 || w.Data.CutS != 90 || w.ThinkS() != 2 || !strings.Contains(w.Data.Notes[0], want) {
		t.Errorf("%+v", w.Data)
	}
	if none := mustResolve(t, data+" --max-think-time 0"); none.ThinkS() != 0 || loadOf(none) == loadOf(mustResolve(t, data)) {
		t.Errorf("%+v", none.Data)
	}
}

func TestSettingsThatSessionsWouldIgnoreAreRefused(t *testing.T) {
	data := "--data " + putFile(t, oneSession)
	for _, flags := range []string{
		data + " --rate=1", data + " --turns=2", data + " --think-time=1s", data + " --speed=2", data + " --trace-start=1s", data + " --data-nonce=true", data + " --input-tokens=9",
		" --max-think-time=1s", "--data " + putFile(t, "a prompt") + " --max-think-time=1s",
	} {
		name, _, _ := strings.Cut(flags[strings.LastIndex(flags, "--"):], "=")
		if _, err := resolve(flags); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: %v", flags, err)
		}
	}
}
