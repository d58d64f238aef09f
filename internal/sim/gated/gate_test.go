package gated

import (
	"context"
	"strings"
	"testing"
)

func TestGateRefusesWhatItCannotSend(t *testing.T) {
	gate, err := new(Replies).Hold("key")
	if err != nil {
		t.Fatal(err)
	}
	wantError := func(err error, want string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	wantError(gate.Send(Chunk{Text: "\xc3"}), "UTF-8")
	mebibyte := Chunk{Text: strings.Repeat("x", 1<<20)}
	for range 256 {
		if err := gate.Send(mebibyte); err != nil {
			t.Fatal(err)
		}
	}
	wantError(gate.Send(Chunk{Reasoning: "x"}), "256 MiB")
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	wantError(gate.Wait(ended), `no request with "key"`)
	gate.Drop()
	wantError(gate.Send(Chunk{Text: "x"}), "cut short")
}
