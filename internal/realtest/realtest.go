// Package realtest starts real inference servers for the tests tagged real.
//
// Servers listen on loopback and end with the test that started them. A
// missing program fails a test rather than skips it, so that a pass always
// means that the real thing ran.
package realtest

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// moduleDir is a directory within the module, noted before a test can leave it.
var moduleDir, errModuleDir = os.Getwd()

// Model generates a small GGUF model and returns its path. The flags are those
// of the tinygguf command; "-dim", "128", "-layers", "2" gives a faster model.
func Model(t testing.TB, flags ...string) string {
	t.Helper()
	if errModuleDir != nil {
		t.Fatalf("finding the module: %v", errModuleDir)
	}
	path := filepath.Join(t.TempDir(), "tiny.gguf")
	args := append([]string{"run", "loadcell/internal/realtest/tinygguf", "-o", path}, flags...)
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir = moduleDir
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("generating a model: %v\n%s", err, output)
	}
	return path
}

// Program returns the path of a program on PATH, or fails the test.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		t.Fatalf("%v\nTo install %s, run this in the repository's root: PATH=$(.ci/install):$PATH", err, name)
	}
	return path
}

// FreePort returns a loopback TCP port that was unused a moment ago.
func FreePort(t testing.TB) int {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatalf("finding a free port: %v", err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}
