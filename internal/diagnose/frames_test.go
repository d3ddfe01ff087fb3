package diagnose

import (
	"slices"
	"testing"

	"github.com/brunt-dev/brunt/internal/observe"
)

func TestLibraryFiles(t *testing.T) {
	for file, want := range map[string]bool{
		"a.io/b@v1.2.0/c.go": true, "/me@vm/b@v0.1.0/c.go": true, "vendor/a/b.go": true, "/go/pkg/mod/a/b.go": true, "/usr/share/gocode/src/a.go": true,
		"/me@vm/a.go": false, "/myvendor/a.go": false, "a@v": false,
	} {
		if isLibraryFile(file) != want {
			t.Errorf("%s: not %v", file, want)
		}
	}
}

func TestFindingASiteAllocatesNothingForAFrame(t *testing.T) {
	stack := slices.Repeat(observe.Stack{{Func: "example.com/a/long/path/to/a/package.F", File: "/src/app/f.go", Line: 1}}, 64)
	if n := testing.AllocsPerRun(1, func() { siteOf(stack) }); n > 0 {
		t.Errorf("%g allocations", n)
	}
}
