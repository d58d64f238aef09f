package main

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestBadUsageIsRefusedBeforeAnythingIsWritten(t *testing.T) {
	refusals := map[string][]string{
		`"linux/386" is not one of`: {"-version", "v1.0.0", "-platforms", "linux/amd64,linux/386"},
		`"" is not one of`:          {"-version", "v1.0.0", "-platforms", ""},
		`unexpected argument`:       {"v1.0.0"},
		`. is not empty`:            {"-version", "v1.0.0", "-out", "."},
		`-out is empty`:             {"-version", "v1.0.0", "-out", ""},
	}
	for _, version := range []string{"", "1.0.0", "v1.0", "v01.0.0", "v1.0.0-", "v1.0.0-rc..1", "v1.0.0-rc-1", "v1.0.0-01", "v1.0.0+meta", "v1.0.0 -X a=b", "v1.0.0/../x"} {
		refusals[`-version "`+version+`": want vMAJOR.MINOR.PATCH`] = []string{"-version", version}
	}
	for want, args := range refusals {
		var log strings.Builder
		out := filepath.Join(t.TempDir(), "dist")
		if status := run(t.Context(), append([]string{"-out", out}, args...), &log); status != 2 || !strings.Contains(log.String(), want) {
			t.Errorf("%q: status %d and %q, want 2 and %q", args, status, &log, want)
		}
		if _, err := os.Stat(out); err == nil {
			t.Errorf("%q made its directory", args)
		}
	}
}

func TestAReleaseIsForSixPlatformsByDefault(t *testing.T) {
	want := []platform{{"darwin", "amd64"}, {"darwin", "arm64"}, {"linux", "amd64"}, {"linux", "arm64"}, {"windows", "amd64"}, {"windows", "arm64"}}
	for _, version := range []string{"v0.1.0", "v10.20.30", "v1.0.0-rc.1"} {
		opts, err := parseOptions([]string{"-version", version, "-out", t.TempDir()}, io.Discard)
		if err != nil || !slices.Equal(opts.platforms, want) {
			t.Errorf("%s: %v, %v", version, opts.platforms, err)
		}
	}
}

func TestOutsideTheRootItSaysWhereToRun(t *testing.T) {
	var log strings.Builder
	if status := run(t.Context(), []string{"-version", "v1.0.0"}, &log); status != 1 || !strings.Contains(log.String(), "repository's root") {
		t.Errorf("status %d: %s", status, &log)
	}
}
