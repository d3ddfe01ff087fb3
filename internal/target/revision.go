package target

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Revision is a commit's files, in a temporary folder.
type Revision struct {
	Commit string
	// Package names there what was named in the checkout.
	Package string
	scratch string
}

// Export copies a revision of the repository that holds the package in dir. It
// goes through an index of its own, so that neither the checkout nor .git
// changes. Call Remove when done.
func Export(ctx context.Context, dir, revision string) (*Revision, error) {
	git := func(dir string, environment []string, arguments ...string) (string, error) {
		output, err := tool(ctx, dir, environment, "git", arguments...)
		return strings.TrimSpace(string(output)), err
	}
	top, err := git(dir, nil, "rev-parse", "--show-toplevel")
	if err != nil {
		return nil, err
	}
	within, err := git(dir, nil, "rev-parse", "--show-prefix")
	if err != nil {
		return nil, err
	}
	r := new(Revision)
	r.Commit, err = git(top, nil, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	if err != nil {
		return nil, fmt.Errorf("%q is no revision of the repository at %s; in a shallow clone, fetch it first",
			revision, top)
	}
	r.scratch, err = os.MkdirTemp("", "brunt-")
	if err != nil {
		return nil, err
	}
	tree := filepath.Join(r.scratch, filepath.Base(top))
	aside := []string{
		"GIT_INDEX_FILE=" + filepath.Join(r.scratch, "index"),
		"GIT_CONFIG_PARAMETERS=" + strings.TrimSpace(os.Getenv("GIT_CONFIG_PARAMETERS")+
			" 'core.sparseCheckout=false' 'core.splitIndex=false'"),
	}
	_, err = git(top, aside, "read-tree", r.Commit)
	if err == nil {
		_, err = git(top, aside, "checkout-index", "--all", "--prefix="+filepath.ToSlash(tree)+"/")
	}
	r.Package = filepath.Join(tree, within)
	if _, missing := os.Stat(r.Package); err == nil && missing != nil {
		err = fmt.Errorf("%s has no folder %s", revision, within)
	}
	if err != nil {
		r.Remove()
		return nil, err
	}
	return r, nil
}

// Remove deletes the copy. r may be nil.
func (r *Revision) Remove() {
	if r != nil {
		os.RemoveAll(r.scratch)
	}
}
