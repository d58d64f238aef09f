package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// Tests of real engines rely on what these models say, so their bytes are pinned.
func TestModelBytesAreStable(t *testing.T) {
	for _, c := range []struct {
		shape  shape
		seed   uint64
		sha256 string
	}{
		{shape{layers: 2, dim: 128, ctx: 4096}, 1, "2229ba847c11d60d3776d021cee5e91fd684068d912c2df60a5b97390561860e"},
		{shape{layers: 1, dim: 128, ctx: 512, experts: 4}, 2, "6f16602bec1524ada1e8c29154389763afbb14f79dd35920a6b12a9db3c17496"},
	} {
		path := filepath.Join(t.TempDir(), "tiny.gguf")
		if err := build(c.shape, c.seed).save(path); err != nil {
			t.Fatal(err)
		}
		file, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprintf("%x", sha256.Sum256(file)); got != c.sha256 {
			t.Errorf("%+v, seed %d: SHA-256 is %s, want %s", c.shape, c.seed, got, c.sha256)
		}
	}
}
