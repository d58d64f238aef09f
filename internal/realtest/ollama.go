package realtest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// StartOllama serves a model with Ollama under the name "tiny", with a context
// of 2048 tokens. The first request starts the child process that holds it.
func StartOllama(t testing.TB, modelPath string) Server {
	t.Helper()
	home := t.TempDir()
	address := fmt.Sprintf("127.0.0.1:%d", FreePort(t))
	url := "http://" + address
	env := []string{"HOME=" + home, "OLLAMA_HOST=" + address, "OLLAMA_MODELS=" + filepath.Join(home, "models"), "OLLAMA_NO_CLOUD=1"}
	pid := Start(t, Service{Program: "ollama", Args: []string{"serve"}, Env: env, Ready: Responds(url + "/api/version")})

	modelfile := filepath.Join(home, "Modelfile")
	recipe := "FROM " + modelPath + "\nPARAMETER num_thread 1\nPARAMETER num_ctx 2048\n"
	if err := os.WriteFile(modelfile, []byte(recipe), 0o600); err != nil {
		t.Fatalf("writing the Modelfile: %v", err)
	}
	create := exec.CommandContext(t.Context(), "ollama", "create", "tiny", "-f", modelfile)
	create.Env = append(os.Environ(), env...)
	if output, err := create.CombinedOutput(); err != nil {
		t.Fatalf("ollama create: %v\n%s", err, output)
	}
	return Server{URL: url, PID: pid}
}
