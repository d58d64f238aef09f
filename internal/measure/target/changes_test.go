package target

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"loadcell/internal/kit/quantity"
	"loadcell/internal/record"
)

func TestAChangeOfAClassesModelIsSeen(t *testing.T) {
	var isRetrained atomic.Bool
	url := serveSim(t, simWith(), func(w http.ResponseWriter, _ *http.Request, body string) bool {
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":{\"content\":\"%v\"},\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n",
			isRetrained.Load() && strings.Contains(body, `"lora"`))
		return true
	})
	up := NewWorkspace(new(record.Dir), nil, func(string) {}).NewTarget(record.Variant{URL: url})
	if err := up.Connect(); err != nil {
		t.Fatal(err)
	}
	w := record.Workload{Timeout: quantity.Duration(time.Minute)}
	found := func(root string) record.Server {
		dialect := up.assumedServer(w).Dialect
		lora := &record.Server{Model: "lora", Dialect: dialect, Listed: map[string]string{"root": root}}
		return record.Server{Model: "base", Dialect: dialect, ByModel: map[string]*record.Server{"lora": lora}}
	}
	before := found("v1")
	up.AddReplies(t.Context(), &before, w)
	if changes := append(up.ChangesOfNames(before, found("v1")), up.ChangesOfReplies(t.Context(), before, w)...); changes != nil {
		t.Errorf("nothing changed, but got %q", changes)
	}
	isRetrained.Store(true)
	got := fmt.Sprint(up.ChangesOfNames(before, found("v2")), up.ChangesOfReplies(t.Context(), before, w))
	if want := `[for the model "lora" its model's root was "v1" and is "v2"] [for the model "lora" it gives another reply to the same question]`; got != want {
		t.Errorf("got %s", got)
	}
}
