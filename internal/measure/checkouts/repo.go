// Package checkouts reads a git repository's history, and checks its commits out into clones of their own.
// It only ever reads the repository: its work tree, index, refs, list of work trees and any bisection stay as they are.
package checkouts

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"loadcell/internal/record/commits"
)

// repositoryVariables tell git which repository to work on, whatever its directory. A hook or an alias has them set.
var repositoryVariables = []string{
	"GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_NAMESPACE", "GIT_CONFIG",
	"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "GIT_SHALLOW_FILE", "GIT_GRAFT_FILE",
}

// Repo is the user's repository.
type Repo struct {
	// Path is absolute.
	Path string
	// shared is the folder that has its objects, also for a linked work tree.
	shared string
}

// Open finds the repository that a folder is in. It takes the variables that would lead git elsewhere out of
// this process's environment, since a build that runs git in a checkout inherits them too.
func Open(ctx context.Context, dir string) (*Repo, error) {
	if _, err := exec.LookPath("git"); err != nil {
		return nil, errors.New("bisect needs git, which is not on the PATH")
	}
	for _, name := range repositoryVariables {
		if err := os.Unsetenv(name); err != nil {
			return nil, err
		}
	}
	path, err := filepath.Abs(dir)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	shared := ""
	if err == nil {
		shared, err = git(ctx, path, "", "rev-parse", "--git-common-dir")
	}
	if err != nil {
		return nil, fmt.Errorf("--repo %s is no git repository on this machine: %w", dir, err)
	}
	if !filepath.IsAbs(shared) {
		shared = filepath.Join(path, shared)
	}
	return &Repo{Path: path, shared: shared}, nil
}

// command is git's, without the user's hooks.
func command(ctx context.Context, dir string, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, "git", append([]string{"-C", dir, "-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor="}, args...)...)
}

// git runs a command, and returns its output without the last line end.
func git(ctx context.Context, dir, input string, args ...string) (string, error) {
	cmd := command(ctx, dir, args...)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	output, err := cmd.Output()
	if err != nil {
		return "", cmp.Or(ctx.Err(), fmt.Errorf("git %s: %s", args[0], cmp.Or(strings.TrimSpace(stderr.String()), err.Error())))
	}
	return strings.TrimSuffix(string(output), "\n"), nil
}

// Resolve returns the full hash of the commit that a revision names.
func (r *Repo) Resolve(ctx context.Context, revision string) (hash string, err error) {
	if !strings.HasPrefix(revision, "-") {
		// In two steps, since a suffix would become part of a search such as :/text.
		if hash, err = git(ctx, r.Path, "", "rev-parse", "--verify", revision); err == nil {
			hash, err = git(ctx, r.Path, "", "rev-parse", "--verify", hash+"^{commit}")
		}
	}
	if err != nil || hash == "" || strings.HasPrefix(hash, "^") {
		return "", cmp.Or(ctx.Err(), fmt.Errorf("%q names no commit in %s; give a hash, tag or branch, and fetch it if the clone is shallow", revision, r.Path))
	}
	return hash, r.checkUnambiguous(ctx, revision)
}

var ambiguousName = regexp.MustCompile(`refname '(.+)' is ambiguous`)

// checkUnambiguous refuses a revision that rests on a name which means several commits. git only warns, and takes the tag.
func (r *Repo) checkUnambiguous(ctx context.Context, revision string) error {
	cmd := command(ctx, r.Path, "-c", "core.warnAmbiguousRefs=true", "rev-parse", "--verify", revision)
	cmd.Env = append(os.Environ(), "LC_ALL=C")
	said, _ := cmd.CombinedOutput() // it has just succeeded
	match := ambiguousName.FindSubmatch(said)
	if match == nil {
		return nil
	}
	name := string(match[1])
	var meanings []string
	hashes := map[string]bool{}
	for _, ref := range []string{"refs/" + name, "refs/tags/" + name, "refs/heads/" + name, "refs/remotes/" + name, "refs/remotes/" + name + "/HEAD"} {
		if hash, err := git(ctx, r.Path, "", "rev-parse", "--verify", ref+"^{commit}"); err == nil {
			hashes[hash] = true
			meanings = append(meanings, ref+" is "+commits.Short(hash))
		}
	}
	// With one ref, its rival is the start of a hash.
	if len(meanings) > 1 && len(hashes) == 1 {
		return nil
	}
	return fmt.Errorf("%q is ambiguous in %s: %s; give the ref in full, or a longer hash", name, r.Path, strings.Join(meanings, ", and "))
}

// History returns what lies between two commits.
func (r *Repo) History(ctx context.Context, good, bad string) (*commits.History, error) {
	own, err := r.list(ctx, "--max-count=1", good)
	if err != nil {
		return nil, err
	}
	between, err := r.list(ctx, "--topo-order", bad, "^"+good)
	if err != nil {
		return nil, err
	}
	switch _, err := git(ctx, r.Path, "", "merge-base", good, bad); {
	case good == bad:
		return nil, fmt.Errorf("--good and --bad are the same commit, %s", commits.Short(good))
	case len(between) == 0:
		return nil, errors.New("--bad is an ancestor of --good; swap them, and to find when something got better, let the gates fail on the gain")
	case err != nil:
		return nil, cmp.Or(ctx.Err(), errors.New("--good and --bad have no ancestor in common; if the clone is shallow, run git fetch --unshallow"))
	}
	own[0].Parents = nil
	return &commits.History{Good: own[0], Commits: between}, nil
}

func (r *Repo) list(ctx context.Context, args ...string) (all []commits.Commit, err error) {
	output, err := git(ctx, r.Path, "", append(append([]string{"rev-list", "--encoding=UTF-8", "--format=%x00%H %P%x00%s%x00"}, args...), "--")...)
	// Each has git's own heading, and then the two fields.
	for fields := strings.Split(output, "\x00"); len(fields) > 3; fields = fields[3:] {
		hashes := strings.Fields(fields[1])
		all = append(all, commits.Commit{Hash: hashes[0], Parents: hashes[1:], Subject: strings.ToValidUTF8(fields[2], "\uFFFD")})
	}
	return all, err
}

// Halving returns the commits that bad has and no good one has, as git bisect would prefer them.
func (r *Repo) Halving(ctx context.Context, bad string, good []string) (hashes []string, err error) {
	output, err := git(ctx, r.Path, bad+"\n^"+strings.Join(good, "\n^")+"\n", "rev-list", "--bisect-all", "--stdin")
	for line := range strings.Lines(output) {
		hashes = append(hashes, strings.Fields(line)[0])
	}
	return hashes, err
}
