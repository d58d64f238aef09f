package cli

import (
	"os"
	"path/filepath"
	"testing"
)

func TestBisectRefusesWhatItCannotSearch(t *testing.T) {
	t.Parallel()
	const variant, gate = `variants: {a: {serve: "{checkout}/server {port}"}}` + "\n", "gates: {same: identical()}\n"
	for experiment, want := range map[string]string{
		variant:                               "no gate to say what is bad",
		variant + gate:                        "--good v1.2.0 --bad HEAD",
		"variants: {a: localhost:1}\n" + gate: "no command has {checkout}",
		"variants: {a: localhost:1, b: localhost:2}\n" + gate:                                     "it has 2 variants",
		variant + gate + "setup: ls {checkout}":                                                   "in the commands and env of a variant or workload",
		`variants: {a: {serve: "{checkout}/server {port}", labels: {checkout: .}}}` + "\n" + gate: "remove the label",
	} {
		file := filepath.Join(t.TempDir(), "experiment.yaml")
		if err := os.WriteFile(file, []byte(experiment), 0o600); err != nil {
			t.Fatal(err)
		}
		loadcell(t, "bisect", file, "--out", newRunPath(t)).wantStatus(exitUsage).wantStderr(want)
		if experiment == variant {
			loadcell(t, "run", file, "--dry-run").wantStatus(exitUsage).wantStderr("only by `loadcell bisect`")
		}
	}
}
