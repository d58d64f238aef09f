package cli

import (
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"loadcell/internal/record"
)

// Not parallel: it sets what the linker would.
func TestAReleaseHasOneVersionEverywhere(t *testing.T) {
	releaseVersion, releaseCommit, releaseModified = "v1.2.3", "0123abcd", "false"
	t.Cleanup(func() { releaseVersion, releaseCommit, releaseModified = "", "", "" })

	platform := runtime.Version() + " for " + runtime.GOOS + "/" + runtime.GOARCH
	if got, want := loadcell(t, "version").wantStatus(exitOK).stdout, "loadcell version v1.2.3\ncommit 0123abcd\nbuilt with "+platform+"\n"; got != want {
		t.Errorf("version printed %q, want %q", got, want)
	}
	if got := loadcell(t, "--version").wantStatus(exitOK).stdout; got != "loadcell version v1.2.3\n" {
		t.Errorf("--version printed %q", got)
	}
	loadcell(t, "version", "--json").wantStatus(exitOK).wantStdout(`{ "version": "v1.2.3", "commit": "0123abcd", "modified": false, "go": "` +
		runtime.Version() + `", "os": "` + runtime.GOOS + `", "arch": "` + runtime.GOARCH + `" }`)

	run := newRunPath(t)
	loadcell(t, "bench", startSim(t), "--requests", "1", "--output-tokens", "2", "--no-sample", "--out", run)
	dir, err := record.Open(run)
	if err != nil {
		t.Fatal(err)
	}
	if dir.Run.Version != "v1.2.3" {
		t.Errorf("run.json has version %q", dir.Run.Version)
	}
}

func TestVersionOfAnOrdinaryBuild(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ module, revision, modified, want string }{
		{"", "", "", "loadcell version devel\ncommit not recorded\n"},
		{"(devel)", "", "", "loadcell version devel\ncommit not recorded\n"},
		{"v0.1.0", "0123abcd", "false", "loadcell version v0.1.0\ncommit 0123abcd\n"},
		{"v0.1.0+dirty", "0123abcd", "true", "loadcell version v0.1.0+dirty\ncommit 0123abcd, with uncommitted changes\n"},
	} {
		facts := recordedBuild(&debug.BuildInfo{
			Main:     debug.Module{Version: c.module},
			Settings: []debug.BuildSetting{{Key: "vcs.revision", Value: c.revision}, {Key: "vcs.modified", Value: c.modified}},
		})
		if !strings.HasPrefix(facts.String(), c.want) {
			t.Errorf("%+v gives %q", c, facts)
		}
		if c.revision == "" && (facts.Commit != nil || facts.Modified != nil) {
			t.Errorf("%+v: what is not known must be null", c)
		}
	}
}
