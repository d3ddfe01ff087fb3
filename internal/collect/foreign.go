package collect

import (
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/evidence"
)

// markForeign is for a program that was built as distributions do it, from one
// tree in which no library's path has a version. There, only the repository
// that holds main.main is the program's own.
func markForeign(o *evidence.Observation) {
	stacks, home := o.Stacks(), ""
	for _, stack := range stacks {
		for _, f := range stack {
			if strings.Contains(f.File, "@v") ||
				strings.Contains(f.File, "vendor/") && !strings.Contains(f.File, "vendor/golang.org/x/") {
				return
			}
			if f.Func == "main.main" {
				home = f.File
			}
		}
	}
	ours := func(f evidence.Frame) bool {
		return repositoryOf(f.Func) != "" && strings.Contains(home, repositoryOf(f.Func)+"/")
	}
	if !slices.ContainsFunc(stacks, func(s evidence.Stack) bool { return slices.ContainsFunc(s, ours) }) {
		return
	}
	for _, stack := range stacks {
		for i, f := range stack {
			// A workspace's other modules are not in folders named by their import paths.
			repository := repositoryOf(f.Func)
			stack[i].Foreign = repository != "" && !ours(f) && strings.Contains(f.File, repository+"/")
		}
	}
}

// repositoryOf is "github.com/a/b" or "a.io/b", or empty for a package with no host.
func repositoryOf(function string) string {
	function, _, _ = strings.Cut(function, "[")
	parts := strings.Split(function, "/")
	if len(parts) < 2 || !strings.Contains(parts[0], ".") {
		return ""
	}
	parts[len(parts)-1], _, _ = strings.Cut(parts[len(parts)-1], ".")
	length := 2
	if slices.Contains([]string{"github.com", "gitlab.com", "bitbucket.org", "golang.org"}, parts[0]) {
		length = 3
	}
	return strings.Join(parts[:min(length, len(parts))], "/")
}
