package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const checksumsFile = "SHA256SUMS"

// release is what the files of every platform have in common.
type release struct {
	options
	source
	scratch     string
	licence     []byte
	manual      tree // the README and what it links to
	manPages    tree // under their file names
	completions completions
}

// makeRelease writes the checksums last, so that an unfinished release has none.
func makeRelease(ctx context.Context, opts options, log io.Writer) error {
	r, err := newRelease(ctx, opts)
	if err != nil {
		return err
	}
	if r.commit == "" {
		fmt.Fprintln(log, "warning: this is not a git checkout, so the binaries will name no commit")
	} else if r.modified {
		fmt.Fprintln(log, "warning: the checkout has uncommitted changes, and the binaries will say so")
	}
	if r.scratch, err = os.MkdirTemp("", "loadcell-release-"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(r.scratch) }()

	sums := map[string][sha256.Size]byte{}
	for _, p := range r.platforms {
		fmt.Fprintf(log, "building for %s/%s\n", p.os, p.arch)
		files, err := r.artifacts(ctx, p)
		if err == nil {
			err = files.save(r.out)
		}
		if err != nil {
			return err
		}
		for name, f := range files {
			sums[name] = sha256.Sum256(f.data)
		}
	}
	var text []byte
	for _, name := range slices.Sorted(maps.Keys(sums)) {
		text = fmt.Appendf(text, "%x  %s\n", sums[name], name)
	}
	if err := (tree{checksumsFile: regular(text)}).save(r.out); err != nil {
		return err
	}
	_, err = fmt.Fprintf(log, "wrote %d files and %s\n", len(sums), filepath.Join(r.out, checksumsFile))
	return err
}

func newRelease(ctx context.Context, opts options) (r *release, err error) {
	r = &release{options: opts}
	if _, err := os.Stat(mainPackage); err != nil {
		return nil, fmt.Errorf("run this in the repository's root: %w", err)
	}
	if r.source, err = readSource(ctx); err != nil {
		return nil, err
	}
	if r.licence, err = os.ReadFile("LICENSE"); err != nil {
		return nil, err
	}
	if r.manual, err = readTree("README.md", "CONTRIBUTING.md", "docs", "examples"); err != nil {
		return nil, err
	}
	if r.completions, err = newCompletions(); err != nil {
		return nil, err
	}
	r.manPages, err = manPages(r.version, r.date)
	return r, err
}

// artifacts returns the files that are published for a platform.
func (r *release) artifacts(ctx context.Context, p platform) (tree, error) {
	binary, err := r.build(ctx, p)
	if err != nil {
		return nil, err
	}
	notices, err := licenceNotices(ctx, p)
	if err != nil {
		return nil, err
	}
	number := strings.TrimPrefix(r.version, "v")
	name := fmt.Sprintf("loadcell_%s_%s_%s", number, p.os, p.arch)
	contents := r.archiveContents(p, binary, notices).under(name)
	if p.os == "windows" {
		archive, err := contents.zip(r.date)
		return tree{name + ".zip": regular(archive)}, err
	}
	archive, err := contents.tarGz(r.date)
	files := tree{name + ".tar.gz": regular(archive)}
	if err != nil || p.os != "linux" {
		return files, err
	}
	deb, err := r.deb(ctx, p, binary, notices)
	if err != nil {
		return nil, err
	}
	files[fmt.Sprintf("loadcell_%s_%s.deb", number, p.arch)] = regular(deb)
	layer, err := r.imageContents(binary, notices).tarGz(r.date)
	// The name has no version, since the Dockerfile spells it out.
	files["rootfs_linux_"+p.arch+".tar.gz"] = regular(layer)
	return files, err
}

func (r *release) archiveContents(p platform, binary, notices []byte) tree {
	name := "loadcell"
	if p.os == "windows" {
		name += ".exe"
	}
	files := tree{
		name:                        executable(binary),
		"LICENSE":                   regular(r.licence),
		noticesFile:                 regular(notices),
		"completions/loadcell.bash": regular(r.completions.bash),
		"completions/_loadcell":     regular(r.completions.zsh),
		"completions/loadcell.fish": regular(r.completions.fish),
		"completions/loadcell.ps1":  regular(r.completions.powerShell),
	}
	maps.Copy(files, r.manual)
	if p.os != "windows" {
		maps.Copy(files, r.manPages.under("man/man1"))
	}
	return files
}
