package golang

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/brunt-dev/brunt/internal/evidence"
)

// stackOf takes frames as "FUNCTION FILE; ...", and numbers their lines from one.
func stackOf(text string) evidence.Stack {
	var stack evidence.Stack
	for i, frame := range strings.Split(text, "; ") {
		function, file, _ := strings.Cut(frame, " ")
		if file == "" && Package(function) == "main" {
			file = "/app/main.go"
		} else if file == "" {
			file = "/go/pkg/mod/lib.go"
		}
		stack = append(stack, evidence.Frame{Func: function, File: file, Line: i + 1})
	}
	return stack
}

func TestLibraryFiles(t *testing.T) {
	for file, want := range map[string]bool{
		"a.io/b@v1.2.0/c.go": true, "/me@vm/b@v0.1.0/c.go": true, "vendor/a/b.go": true, "/go/pkg/mod/a/b.go": true,
		"/usr/share/gocode/src/a.go": true, "/me@vm/a.go": false, "/myvendor/a.go": false, "a@v": false,
	} {
		if isLibraryFile(file) != want {
			t.Errorf("%s: not %v", file, want)
		}
	}
}

func TestFindingTheUsersFrameAllocatesNothing(t *testing.T) {
	stack := slices.Repeat(evidence.Stack{{Func: "example.com/a/long/path/to/a/package.F", File: "/src/app/f.go", Line: 1}}, 64)
	if n := testing.AllocsPerRun(1, func() { OwnIndex(stack) }); n > 0 {
		t.Errorf("%g allocations", n)
	}
}

func TestTheDeepestFrameOfTheUsersOwnCode(t *testing.T) {
	for _, c := range []struct{ want, stack string }{
		{"store.go:2", "sync.(*Mutex).Lock /go/src/sync/mutex.go; main.get /app/store.go; main.handle /app/main.go"},
		{"store.go:3", "sync.(*Mutex).Lock /go/src/sync/mutex.go; x.org/l.F /home/u/go/pkg/mod/x.org/l@v1.0.0/l.go; app/store.Get /app/store.go"},
		{"chat.go:3", "github.com/brunt-dev/brunt/internal/wire/poll.F /brunt/internal/wire/poll/s.go; github.com/brunt-dev/brunt/kit/hub.F /brunt/kit/hub/c.go; main.say /app/chat.go"},
		{"store.go:2", "x.org/l.F /app/vendor/x.org/l/l.go; main.get /app/store.go"},
		{"store.go:3", "sync.(*Mutex).Lock sync/mutex.go; x.org/l.F x.org/l@v1.0.0/l.go; app/store.Get app/store/store.go"},
		{"store.go:2", "sync.(*Mutex).Lock /go/src/sync/mutex.go; database/store.Get /app/store/store.go"},
		{"main.go:3", "os.Open /go/src/os/file.go; main.main.StripPrefix.func2 /go/src/net/http/server.go; main.log /app/main.go"},
		{"store.go:2", "sync.(*Mutex).Lock C:/Program/Go/src/sync/mutex.go; main.get[go.shape.*a/b.T] C:/app/store.go"},
		{"app.go:2", "x.org/l.F x.org/l@v1.0.0/l.go; x.org/app.F x.org/app@v1.0.0/app.go; x.org/app.G x.org/app@v1.0.0/app.go; github.com/gin-gonic/gin.F gin@v1.0.0/gin.go"},
		{"store.go:2", "brunthook.Write brunthook/wire.go; app/store.Get app/store/store.go"},
	} {
		stack := stackOf(c.stack)
		frame := stack[OwnIndex(stack)]
		if got := fmt.Sprintf("%s:%d", path.Base(frame.File), frame.Line); got != c.want {
			t.Errorf("%s: %s, want %s", c.stack, got, c.want)
		}
	}
}

func TestPathInModule(t *testing.T) {
	for frame, want := range map[string]string{
		"a.io/shop/users.Find a.io/shop/users/models.go":          "users/models.go",
		"a.io/shop/articles.Find /home/u/shop/articles/models.go": "articles/models.go",
		"a.io/shop.Run /home/u/shop/run.go":                       "run.go",
		"main.main a.io/shop/cmd/server/main.go":                  "cmd/server/main.go",
		"main.main /home/u/shop/cmd/server/main.go":               "",
		"a.io/shopping.Run /home/u/shopping/run.go":               "",
	} {
		if got := PathInModule(stackOf(frame)[0], "a.io/shop"); got != want {
			t.Errorf("%s: %q, want %q", frame, got, want)
		}
	}
}
