// Package quantitytest checks a value that is read from text and written as text.
package quantitytest

import (
	"encoding"
	"fmt"
	"testing"
)

// Check checks how each good text is written back, that this reads the
// same again, and that each bad text is refused.
func Check[T fmt.Stringer, P interface {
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

// Fuzz checks that what is accepted is written, as in run.json, in a form that reads back the same.
func Fuzz[T fmt.Stringer, P interface {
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
