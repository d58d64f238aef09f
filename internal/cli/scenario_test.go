package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAttachExample(t *testing.T) {
	example, err := filepath.Abs("../../examples/attach")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	shorten := strings.NewReplacer("rounds: 20", "rounds: 2", "{here}", "'"+example+"'")
	for _, name := range []string{"experiment.yaml", "attach.star"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(shorten.Replace(readFile(t, example, name))), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	file := filepath.Join(dir, "experiment.yaml")
	loadcell(t, "run", file, "--out", newRunPath(t)).wantStatus(0).wantStdout(
		"text-16k", "reasoning-16k", "exactly-64k", "escaped-48k", "multibyte-96k", "text-1m",
		"median p95 ratio", "restored, passed 0% 100%", "spill_before_commit 0 0 998,790")

	t.Setenv("ATTACH_DROP_BYTE", "1")
	loadcell(t, "run", file, "--out", newRunPath(t)).wantStatus(1).wantStdout("FAIL: gate restores")
}
