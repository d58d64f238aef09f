package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/spf13/pflag"

	"loadcell/internal/cli"
)

var testDate = time.Date(2026, time.March, 4, 5, 6, 8, 0, time.UTC)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantPhrases(t *testing.T, what, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%s lacks %q", what, phrase)
		}
	}
}

func TestTarHasFixedOrderModesOwnersAndDates(t *testing.T) {
	data, err := tree{"b/c/text": regular([]byte("t")), "b/bin": executable([]byte("x")), "a/": {mode: 0o1777}}.tarGz(testDate)
	check(t, err)
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	check(t, err)
	var got []string
	for r := tar.NewReader(unzipped); ; {
		h, err := r.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		check(t, err)
		text, err := io.ReadAll(r)
		check(t, err)
		got = append(got, fmt.Sprintf("%v %s %s", h.FileInfo().Mode(), h.Name, text))
		if !h.ModTime.Equal(testDate) || h.Uid != 0 || h.Gid != 0 {
			t.Errorf("%+v", h)
		}
	}
	if want := []string{"dtrwxrwxrwx a/ ", "drwxr-xr-x b/ ", "-rwxr-xr-x b/bin x", "drwxr-xr-x b/c/ ", "-rw-r--r-- b/c/text t"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWindowsArchive(t *testing.T) {
	t.Chdir("..")
	r, err := newRelease(t.Context(), options{version: "v1.0.0"})
	check(t, err)
	data, err := r.archiveContents(platform{"windows", "amd64"}, []byte("binary"), []byte("notices")).under("top").zip(testDate)
	check(t, err)
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	check(t, err)
	for name, phrase := range map[string]string{
		"loadcell.exe": "binary", noticesFile: "notices", "LICENSE": "Apache License", "README.md": "# loadcell",
		"docs/install.md": "# Installing", "completions/loadcell.ps1": "Register-ArgumentCompleter",
	} {
		text, err := fs.ReadFile(archive, "top/"+name)
		check(t, err)
		wantPhrases(t, name, string(text), phrase)
	}
	for _, f := range archive.File {
		if !f.Modified.Equal(testDate) {
			t.Errorf("%s is dated %v", f.Name, f.Modified)
		}
	}
}

func TestManPagesKeepEveryWordOfTheHelp(t *testing.T) {
	pages, err := manPages("v1.0.0", testDate)
	check(t, err)
	wantPhrases(t, "loadcell.1", string(pages["loadcell.1"].data), `"Mar 2026" "loadcell v1.0.0"`, "loadcell demo: ", "--version")
	wantPhrases(t, "loadcell-bench.1", string(pages["loadcell-bench.1"].data), "runs/<time>")
	unroff := strings.NewReplacer(`\&`, "", `\\`, `\`)
	for _, cmd := range listedCommands(cli.Commands()) {
		name := strings.ReplaceAll(cmd.CommandPath(), " ", "-") + ".1"
		phrases := append(strings.Fields(cmd.Long+" "+cmd.Example), cmd.Use, cmd.Short)
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if _, usage := pflag.UnquoteUsage(flag); !flag.Hidden {
				phrases = append(phrases, "--"+flag.Name, usage)
			}
		})
		wantPhrases(t, name, unroff.Replace(string(pages[name].data)), phrases...)
	}
}

func TestLicencesAreThoseInAndAboveWhatIsLinked(t *testing.T) {
	files := fstest.MapFS{}
	want := []string{"License.txt", "NOTICE", "THIRD_PARTY_LICENSES/Sun", "a/COPYING", "a/b/LICENSE", "licenses/ftl.txt"}
	for _, name := range append([]string{"README", "license.go", "licenses/gpl.txt", "a/b/testdata/LICENSE", "a/bc/LICENSE", "unused/LICENSE"}, want...) {
		files[name] = &fstest.MapFile{}
	}
	if got, err := (component{"m", files, []string{"a/b"}}).licenceFiles(); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
	if _, err := (component{name: "m", files: fstest.MapFS{"README": {}}}).licenceFiles(); err == nil {
		t.Error("a module with no licence was accepted")
	}
}

func TestNoticesFollowThePlatform(t *testing.T) {
	t.Chdir("..")
	for goos, hasWMI := range map[string]bool{"linux": false, "darwin": false, "windows": true} {
		notices, err := licenceNotices(t.Context(), platform{goos, "arm64"})
		check(t, err)
		wantPhrases(t, goos, string(notices), "The Go Authors", "uPlot: LICENSE", "github.com/spf13/cobra v", "SIL OPEN FONT LICENSE", ": NOTICE")
		if bytes.Contains(notices, []byte("yusufpapurcu/wmi")) != hasWMI {
			t.Errorf("%s: a notice for wmi is wanted: %v", goos, hasWMI)
		}
	}
}
