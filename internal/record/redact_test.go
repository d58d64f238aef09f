package record

import (
	"encoding/json"
	"strings"
	"testing"

	"loadcell/internal/secret"
)

func TestWhatAServerSaidUnderEachModelLosesItsKeys(t *testing.T) {
	const key = "made-up-7f3a9c"
	var finder secret.Finder
	finder.Add(key)
	said := Server{Fingerprint: key, Listed: map[string]string{"root": "https://store/m?token=" + key}, Notes: []string{"it said " + key}}
	first := said
	first.ByModel = map[string]*Server{"adapter": &said}
	trial := Trial{Server: first}
	trial.Server.Replicas = []Server{first}
	written, err := json.Marshal(trial.Redacted(finder.Set()))
	if err != nil || strings.Contains(string(written), key) || !strings.Contains(string(written), `"adapter"`) {
		t.Errorf("%s (%v)", written, err)
	}
	if trial.Server.ByModel["adapter"].Fingerprint != key {
		t.Error("the caller's server was changed")
	}
}
