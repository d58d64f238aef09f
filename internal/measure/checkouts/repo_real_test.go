//go:build real

package checkouts

import (
	"strings"
	"testing"
)

func TestRealANameOfTwoCommitsIsRefused(t *testing.T) {
	repo := &Repo{Path: t.TempDir()}
	for _, line := range []string{
		"init -q", "config user.name A", "config user.email a@example.com", "config commit.gpgSign false", "config core.warnAmbiguousRefs false",
		"commit --allow-empty -m 1", "commit --allow-empty -m 2", "tag two", "commit --allow-empty -m 3", "branch two", "tag -m note one", "branch one",
	} {
		if _, err := git(t.Context(), repo.Path, "", strings.Fields(line)...); err != nil {
			t.Fatal(err)
		}
	}
	for revision, isRefused := range map[string]bool{"two": true, "two~1": true, "refs/tags/two": false, "heads/two": false, "one": false, "HEAD": false} {
		_, err := repo.Resolve(t.Context(), revision)
		if (err != nil) != isRefused || (isRefused && !strings.Contains(err.Error(), "refs/heads/two is")) {
			t.Errorf("%s: %v", revision, err)
		}
	}
}
