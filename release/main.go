// Command release builds loadcell's archives, Debian packages, image layers and
// their checksums. Run it in the repository's root:
//
//	go run ./release -version v0.1.0 -out dist
//
// The same commit, version and Go toolchain give the same bytes.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

const allPlatforms = "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64,windows/arm64"

// validVersion is a semantic version that can also be a Debian version and part of a file name.
var validVersion = regexp.MustCompile(`^v(0|[1-9]\d*)(\.(0|[1-9]\d*)){2}(-` + suffixPart + `(\.` + suffixPart + `)*)?$`)

const suffixPart = `(0|[1-9]\d*|\d*[A-Za-z][0-9A-Za-z]*)`

type platform struct{ os, arch string }

type options struct {
	version   string
	out       string
	platforms []platform
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	status := run(ctx, os.Args[1:], os.Stderr)
	stop()
	os.Exit(status)
}

// run carries out a command line and returns its exit status: 2 for bad usage, 1 for a failure.
func run(ctx context.Context, args []string, log io.Writer) int {
	opts, err := parseOptions(args, log)
	if errors.Is(err, flag.ErrHelp) {
		return 0
	}
	status := 2
	if err == nil {
		status, err = 1, makeRelease(ctx, opts, log)
	}
	if err == nil {
		return 0
	}
	fmt.Fprintln(log, "release:", err)
	return status
}

func parseOptions(args []string, log io.Writer) (options, error) {
	var opts options
	flags := flag.NewFlagSet("go run ./release", flag.ContinueOnError)
	flags.SetOutput(log)
	flags.StringVar(&opts.version, "version", "", "the release's version, such as v0.1.0 or v0.2.0-rc.1")
	flags.StringVar(&opts.out, "out", "dist", "a new or empty `directory` for the results")
	platforms := flags.String("platforms", allPlatforms, "the platforms to build for, separated by commas")
	if err := flags.Parse(args); err != nil {
		return opts, err
	}
	if flags.NArg() > 0 {
		return opts, fmt.Errorf("unexpected argument %q; use flags, as in -version v0.1.0 -out dist", flags.Arg(0))
	}
	if !validVersion.MatchString(opts.version) {
		return opts, fmt.Errorf("-version %q: want vMAJOR.MINOR.PATCH with an optional suffix, as in v0.1.0 or v0.2.0-rc.1", opts.version)
	}
	for _, name := range slices.Compact(slices.Sorted(strings.SplitSeq(*platforms, ","))) {
		if !slices.Contains(strings.Split(allPlatforms, ","), name) {
			return opts, fmt.Errorf("-platforms: %q is not one of %s", name, allPlatforms)
		}
		goos, goarch, _ := strings.Cut(name, "/")
		opts.platforms = append(opts.platforms, platform{goos, goarch})
	}
	return opts, checkOut(opts.out)
}

// checkOut keeps the files of two releases from being published as one.
func checkOut(dir string) error {
	entries, err := os.ReadDir(dir)
	switch {
	case dir == "":
		return errors.New("-out is empty; name a directory, as in -out dist")
	case err != nil && !errors.Is(err, os.ErrNotExist):
		return fmt.Errorf("-out: %w", err)
	case len(entries) > 0:
		return fmt.Errorf("-out: %s is not empty; remove it, or name another directory", dir)
	}
	return nil
}
