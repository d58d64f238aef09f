package wire

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"loadcell/internal/record"
)

func FuzzURL(f *testing.F) {
	f.Add("localhost:8000")
	f.Add(" https://me:pw@[::1]:8443/a%2Fb/v1/chat/completions?x=1#top")
	f.Fuzz(func(t *testing.T, typed string) {
		address, err := ParseURL(typed)
		if err != nil {
			return
		}
		// This is the form that run.json holds.
		written := RedactURL(typed)
		again, err := ParseURL(written)
		if err != nil || again.Scheme != address.Scheme || again.Host != address.Host || again.Path != address.Path {
			t.Fatalf("%q is written as %q, which reads as %v (%v)", typed, written, again, err)
		}
		if (again.User != nil && again.User.String() != Redacted) || (again.RawQuery != "" && again.RawQuery != Redacted) {
			t.Errorf("%q may hold a credential", written)
		}
	})
}

// FuzzRedaction puts a secret among any text, in each place from which it must be removed.
func FuzzRedaction(f *testing.F) {
	const secret = "sk7f3a9c1e5b2d8f4a"
	f.Add(`a "b" \`, `{"x": [1, {"y": "z"}]}`)
	f.Fuzz(func(t *testing.T, text, other string) {
		if strings.Contains(text+other, secret[:6]) {
			return
		}
		quoted, _ := json.Marshal(text + secret) // a string always encodes
		if !json.Valid([]byte(other)) {
			other = "null"
		}
		body := fmt.Sprintf(`{"other": %s, "api_key": %s}`, other, quoted)
		variant := Redact(record.Variant{Headers: []string{"X-Gateway: " + text + secret}, ExtraBody: body})
		command := RedactCommand([]string{text, "--api-key", text + secret, "HF_TOKEN=" + secret + text, body})
		echo := newEchoes([]string{secret, text}).remove(other + " " + secret + " " + text)
		if all := fmt.Sprint(variant, command, echo); strings.Contains(all, secret) || !json.Valid([]byte(variant.ExtraBody)) {
			t.Errorf("the secret is left, or the body broken, in %s", all)
		}
	})
}
