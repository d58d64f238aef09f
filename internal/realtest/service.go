package realtest

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

const (
	readyTimeout = 2 * time.Minute
	readyPoll    = 20 * time.Millisecond
	stopGrace    = 15 * time.Second // between SIGTERM and SIGKILL
)

// Service describes a program that runs in the background of a test.
type Service struct {
	Program string // looked up on PATH
	Args    []string
	Env     []string                    // KEY=value, added to the test's environment
	Ready   func(context.Context) error // polled until it returns nil
}

// Start runs a service, waits until it is ready and returns its process id.
// The test's cleanup stops it, and prints its output if the test has failed.
func Start(t testing.TB, s Service) int {
	t.Helper()
	program := Program(t, s.Program)
	log := createLog(t, s.Program)

	// The test's context ends before cleanups run, and those may still need the service.
	ctx, stop := context.WithCancel(context.WithoutCancel(t.Context()))
	cmd := exec.CommandContext(ctx, program, s.Args...)
	cmd.Env = append(os.Environ(), s.Env...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = stopGrace
	if err := cmd.Start(); err != nil {
		stop()
		t.Fatalf("starting %s: %v", s.Program, err)
	}

	running, exited := context.WithCancelCause(context.WithoutCancel(ctx))
	go func() {
		_ = cmd.Wait() // ProcessState tells how it ended
		exited(fmt.Errorf("it ended with %v", cmd.ProcessState))
	}()
	t.Cleanup(func() {
		stop()
		<-running.Done()
	})

	if err := await(running, s.Ready); err != nil {
		t.Fatalf("%s did not become ready: %v", s.Program, err)
	}
	return cmd.Process.Pid
}

// Responds returns a readiness check that passes once a GET of url gives 200.
func Responds(url string) func(context.Context) error {
	return func(ctx context.Context) error {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return err
		}
		req.Close = true // an idle connection would hold one of the server's threads
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		if resp.StatusCode != http.StatusOK {
			return fmt.Errorf("GET %s: %s", url, resp.Status)
		}
		return nil
	}
}

// await polls ready until it passes, ctx ends or readyTimeout is over.
func await(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, readyTimeout, fmt.Errorf("gave up after %v", readyTimeout))
	defer cancel()
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w (last check: %w)", context.Cause(ctx), err)
		case <-time.After(readyPoll):
		}
	}
}

// createLog returns a file for a program's output, printed if the test fails.
func createLog(t testing.TB, program string) *os.File {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "output.log"))
	if err != nil {
		t.Fatalf("creating the log of %s: %v", program, err)
	}
	t.Cleanup(func() {
		defer log.Close()
		if !t.Failed() {
			return
		}
		output, err := os.ReadFile(log.Name())
		if err != nil {
			t.Errorf("reading the log of %s: %v", program, err)
			return
		}
		t.Logf("output of %s:\n%s", program, output)
	})
	return log
}
