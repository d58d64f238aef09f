package realtest

import (
	"net"
	"strconv"
	"testing"
)

// Server is a running inference server.
type Server struct {
	URL string // scheme, host and port, with no trailing slash
	PID int
}

// StartLlama serves a model with llama.cpp under the name "tiny", with
// /metrics and four slots of 2048 tokens each. The flags are llama-server's,
// and override those defaults.
func StartLlama(t testing.TB, modelPath string, flags ...string) Server {
	t.Helper()
	host, port := "127.0.0.1", strconv.Itoa(FreePort(t))
	url := "http://" + net.JoinHostPort(host, port)
	args := []string{
		"-m", modelPath, "--alias", "tiny", "--host", host, "--port", port,
		"-c", "8192", "-np", "4", "--metrics",
		"-t", "1", // more threads are slower when the cores are shared with the client
	}
	pid := Start(t, Service{Program: "llama-server", Args: append(args, flags...), Ready: Responds(url + "/health")})
	return Server{URL: url, PID: pid}
}
