//go:build real && linux

package main

import (
	"bytes"
	"crypto/x509"
	"debug/buildinfo"
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"loadcell/internal/realtest"
	"loadcell/internal/record"
)

const (
	testVersion = "v0.1.0-rc.1"
	nobody      = 65534
)

// shortTour does in a second what the demo does in a minute. Its engine must be found on PATH.
const shortTour = `variants:
  sim: {serve: "loadcell sim --port {port}"}
workloads:
  chat: {requests: 2, input_tokens: 16, output_tokens: 4}
rounds: 1
`

func TestRealRelease(t *testing.T) {
	t.Chdir("..")
	checkout := openDir(t)
	dist := filepath.Join(checkout, "dist")
	releaseInto(t, dist)
	archive := "loadcell_0.1.0-rc.1_linux_" + runtime.GOARCH
	deb := filepath.Join(dist, "loadcell_0.1.0-rc.1_"+runtime.GOARCH+".deb")

	t.Run("checksums", func(t *testing.T) {
		wantPhrases(t, "sha256sum's output", tool(t, dist, "sha256sum", "--strict", "-c", checksumsFile),
			archive+".tar.gz: OK", filepath.Base(deb)+": OK", "rootfs_linux_"+runtime.GOARCH+".tar.gz: OK")
	})
	t.Run("reproducible", func(t *testing.T) {
		again := t.TempDir()
		defer syscall.Umask(syscall.Umask(0o077))
		t.Setenv("TZ", "Asia/Tokyo")
		releaseInto(t, again)
		tool(t, again, "sha256sum", "-c", filepath.Join(dist, checksumsFile))
	})
	t.Run("archive", func(t *testing.T) {
		root := filepath.Join(openDir(t), archive)
		tool(t, dist, "tar", "-xzf", archive+".tar.gz", "-C", filepath.Dir(root))
		tool(t, root, "ls", "LICENSE", "README.md", "man/man1/loadcell.1", "completions/loadcell.bash", "completions/_loadcell", "completions/loadcell.fish")
		wantStaticAndCredited(t, filepath.Join(root, "loadcell"), filepath.Join(root, noticesFile))
		tourAsNobody(t, root)
	})
	t.Run("deb", func(t *testing.T) {
		root := openDir(t)
		wantPhrases(t, "the control file", tool(t, root, "dpkg-deb", "--field", deb), "Version: 0.1.0~rc.1\n", "Architecture: "+runtime.GOARCH)
		tool(t, root, "dpkg-deb", "--extract", deb, root)
		share := filepath.Join(root, "usr/share")
		tool(t, share, "ls", "bash-completion/completions/loadcell", "zsh/vendor-completions/_loadcell", "fish/vendor_completions.d/loadcell.fish")
		wantPhrases(t, "the man page", tool(t, share, "gzip", "-dc", "man/man1/loadcell.1.gz"), `.TH "LOADCELL"`, testVersion)
		wantStaticAndCredited(t, filepath.Join(root, "usr/bin/loadcell"), filepath.Join(share, "doc/loadcell/copyright"))
		tourAsNobody(t, filepath.Join(root, "usr/bin"))
	})
	t.Run("image", func(t *testing.T) {
		tool(t, ".", "cp", "Dockerfile", ".dockerignore", checkout)
		tourInImage(t, checkout)
	})
}

func releaseInto(t *testing.T, dir string) {
	t.Helper()
	var log strings.Builder
	if status := run(t.Context(), []string{"-version", testVersion, "-platforms", "linux/" + runtime.GOARCH, "-out", dir}, &log); status != 0 {
		t.Fatalf("exit status %d\n%s", status, &log)
	}
}

// openDir returns an empty directory that any user may write to.
func openDir(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	check(t, os.Chmod(filepath.Dir(dir), 0o755))
	check(t, os.Chmod(dir, 0o777))
	return dir
}

// tool runs a program in a directory, and returns its output.
func tool(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), realtest.Program(t, program), args...)
	cmd.Dir = dir
	text, err := output(cmd)
	check(t, err)
	return text
}

func wantStaticAndCredited(t *testing.T, binary, noticesPath string) {
	t.Helper()
	program, err := elf.Open(binary)
	check(t, err)
	defer program.Close()
	if slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP || p.Type == elf.PT_DYNAMIC }) {
		t.Error("the binary is linked dynamically")
	}
	info, err := buildinfo.ReadFile(binary)
	check(t, err)
	wantPhrases(t, "the build's settings", info.String(), "-trimpath=true", "dep\tgithub.com/spf13/cobra")
	notices, err := os.ReadFile(noticesPath)
	check(t, err)
	for _, module := range info.Deps {
		wantPhrases(t, noticesPath, string(notices), module.Path+" "+module.Version+": ")
	}
}

// tourAsNobody runs the loadcell in bin, in a new directory and with no environment but PATH.
func tourAsNobody(t *testing.T, bin string) {
	t.Helper()
	dir := openDir(t)
	check(t, os.WriteFile(filepath.Join(dir, "tour.yaml"), []byte(shortTour), 0o644))
	cmd := exec.CommandContext(t.Context(), filepath.Join(bin, "loadcell"), "run", "tour.yaml", "--out", "run")
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + bin}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	_, err := output(cmd)
	check(t, err)
	wantTour(t, filepath.Join(dir, "run"))
}

func tourInImage(t *testing.T, checkout string) {
	t.Helper()
	realtest.StartDocker(t)
	realtest.Docker(t, "build", "--build-arg", "TARGETARCH="+runtime.GOARCH, "--tag", "loadcell", checkout)
	if user := realtest.Docker(t, "inspect", "--format", "{{.Config.User}}", "loadcell"); user != "65532:65532" {
		t.Errorf("the image runs as %q", user)
	}
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "tour.yaml"), []byte(shortTour), 0o644))
	realtest.Docker(t, "run", "--name", "tour", "--network", "none", "--memory", "512m",
		"--volume", filepath.Join(dir, "tour.yaml")+":/tour.yaml:ro", "loadcell", "run", "/tour.yaml", "--out", "run")
	realtest.Docker(t, "cp", "tour:/work/run", dir)
	wantTour(t, filepath.Join(dir, "run"))

	realtest.Docker(t, "cp", "tour:/etc/ssl/certs/ca-certificates.crt", dir)
	roots, err := os.ReadFile(filepath.Join(dir, "ca-certificates.crt"))
	check(t, err)
	if n := bytes.Count(roots, []byte("BEGIN CERTIFICATE")); n < 50 || !x509.NewCertPool().AppendCertsFromPEM(roots) {
		t.Errorf("the image has %d CA certificates, or they cannot be read", n)
	}
}

func wantTour(t *testing.T, run string) {
	t.Helper()
	dir, err := record.Open(run)
	check(t, err)
	if dir.Run.Version != testVersion {
		t.Errorf("run.json has version %q, want %s", dir.Run.Version, testVersion)
	}
	tool(t, run, "ls", record.SummaryFile, "report.html")
}
