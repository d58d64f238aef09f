package plan

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"loadcell/internal/record"
)

func TestRedact(t *testing.T) {
	variant := record.Variant{
		URL: "https://hunter2:hunter2@h/v1?key=hunter2", Headers: []string{"X-Key: hunter2", "Bearer hunter2"},
		ExtraBody: `{"auth":{"API_key" : "hunter2\"hunter2"},"stop_token_ids":"kept"}`,
	}
	redacted := redact(record.Plan{Variants: []record.Variant{variant}}).Variants[0]
	if text := fmt.Sprint(redacted); strings.Contains(text, "hunter2") || !strings.Contains(text, "kept") || !strings.Contains(text, "X-Key") || !json.Valid([]byte(redacted.ExtraBody)) {
		t.Error(text)
	}
	if variant.Headers[0] != "X-Key: hunter2" {
		t.Error("the caller's headers were changed")
	}
}

func TestAStandInForAKeyLeavesSettingsAlone(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "ollama")
	t.Setenv("HF_TOKEN", "made-up-7f3a9c")
	v := redact(record.Plan{Variants: []record.Variant{{
		Name: "a-h100-pool", Serve: []string{"ollama", "serve", "made-up-7f3a9c"}, Headers: []string{"X-Pool: h100-pool"}, Labels: map[string]string{"key": "h100-pool"},
	}}}).Variants[0]
	if got := fmt.Sprint(v.Serve, v.Labels); got != "[ollama serve REDACTED] map[key:h100-pool]" {
		t.Error(got)
	}
}

func TestAKeyThatCannotBeRedactedIsRefused(t *testing.T) {
	const key = "made-up-7f3a9c"
	for want, c := range map[string]struct{ name, when string }{
		"a part of a name": {"a-" + key, ""},
		"no gate":          {"a", `team != ""`},
		"<nil>":            {"a", `variant == "a"`},
	} {
		got := fmt.Sprint(CheckSecrets(record.Plan{
			Variants: []record.Variant{{Name: c.name, Serve: []string{"serve", "--api-key", key}, Labels: map[string]string{"team": key}}},
			Gates:    []record.Gate{{When: c.when}},
		}))
		if !strings.Contains(got, want) || strings.Contains(got, key) {
			t.Errorf("%+v gave %s", c, got)
		}
	}
}

func TestAKeyThatNoCommandUsesIsRefusedToo(t *testing.T) {
	const known = "sk-madeupmadeupmadeup1234"
	for _, c := range []struct{ variant, label, value, when, want string }{
		{"a", "api_key", "made-up-7f3a9c", `api_key != ""`, "no gate"},
		{"a", "team", known, `team != ""`, "no gate"},
		{"a-" + known, "team", known, "", "a part of a name"},
		{"a-h100-pool", "key", "h100-pool", "", "<nil>"},
		{"a", "pool", "h100-pool", `pool != ""`, "<nil>"},
		{"a", "api_key", known, "", "<nil>"},
	} {
		got := fmt.Sprint(CheckSecrets(record.Plan{
			Variants: []record.Variant{{Name: c.variant, Labels: map[string]string{c.label: c.value}}},
			Gates:    []record.Gate{{When: c.when}},
		}))
		if !strings.Contains(got, c.want) || strings.Contains(got, c.value) {
			t.Errorf("%+v gave %s", c, got)
		}
	}
}

func TestOnlyAHeaderThatIsTheConversationAloneIsKept(t *testing.T) {
	for header, want := range map[string]string{
		"X-Session-Key: {conversation}":                "X-Session-Key: {conversation}",
		"X-Session-Key: made-up-7f3a9c.{conversation}": "X-Session-Key: REDACTED",
	} {
		whole := record.Plan{Variants: []record.Variant{{Headers: []string{header}}}}
		if got, err := redact(whole).Variants[0].Headers[0], CheckForShards(&whole); got != want || (err == nil) != (got == header) {
			t.Errorf("%q is written as %q, and for shards gives %v", header, got, err)
		}
	}
}
