package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const mainPackage = "./cmd/loadcell"

// source says what a release is built from.
type source struct {
	commit   string // empty outside a git checkout
	modified bool
	date     time.Time // given to every file, in place of the time of the build
}

// readSource asks git. The go command's own stamp would make a binary depend on the checkout's tags.
func readSource(ctx context.Context) (source, error) {
	if _, err := os.Stat(".git"); errors.Is(err, fs.ErrNotExist) {
		return source{date: time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)}, nil
	}
	head, err := output(exec.CommandContext(ctx, "git", "log", "-1", "--no-show-signature", "--format=%H %ct"))
	if err != nil {
		return source{}, err
	}
	commit, seconds, _ := strings.Cut(head, " ")
	unix, err := strconv.ParseInt(seconds, 10, 64)
	if err != nil {
		return source{}, fmt.Errorf("the time of commit %s: %w", commit, err)
	}
	changes, err := output(exec.CommandContext(ctx, "git", "status", "--porcelain"))
	return source{commit, changes != "", time.Unix(unix, 0).UTC()}, err
}

// build returns the static binary for a platform.
func (r *release) build(ctx context.Context, p platform) ([]byte, error) {
	const variable = " -X loadcell/internal/cli."
	ldflags := "-s -w" + variable + "releaseVersion=" + r.version + variable + "releaseCommit=" + r.commit +
		variable + "releaseModified=" + strconv.FormatBool(r.modified)
	path := filepath.Join(r.scratch, p.os+"_"+p.arch)
	if _, err := output(goFor(ctx, p, "build", "-trimpath", "-ldflags", ldflags, "-o", path, mainPackage)); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// goFor returns a go command for a platform, with the user's own build settings overridden.
func goFor(ctx context.Context, p platform, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+p.os, "GOARCH="+p.arch, "GOAMD64=v1", "GOARM64=v8.0",
		"GOFLAGS=-buildvcs=false", "GOEXPERIMENT=", "GOFIPS140=off", "GOWORK=off")
	return cmd
}

// output runs a command. Its error has what the command said.
func output(cmd *exec.Cmd) (string, error) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%v: %w\n%s%s", cmd, err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout)), nil
}
