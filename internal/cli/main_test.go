package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"testing"
)

// asProgramEnv makes the test binary act as loadcell, and is inherited by
// whatever that starts through os.Executable.
const asProgramEnv = "LOADCELL_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgramEnv) != "" {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		context.AfterFunc(ctx, stop)
		os.Exit(Run(ctx, os.Args[1:], os.Stdout, os.Stderr))
	}
	// A command run in this process may start "itself" too, and must not get the tests.
	if err := os.Setenv(asProgramEnv, "1"); err != nil {
		panic(err)
	}
	m.Run()
}
