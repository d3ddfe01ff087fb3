package source

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const program = `package store

var hook = func() {}

func (s *Store[K]) Get() {
	go func() {
		s.mu.Lock()
	}()
}
`

func TestFind(t *testing.T) {
	root := t.TempDir()
	for name, text := range map[string]string{
		"store/store.go": program, "store.go": "package other\n", "notes.txt": program,
		"saved/store.go": "\uFEFF" + strings.ReplaceAll(program, "\n", "\r\n"),
	} {
		os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700)
		os.WriteFile(filepath.Join(root, name), []byte(text), 0o600)
	}
	const get = "x.org/app/store.(*Store[go.shape.*a/b.T]).Get.func1"
	for _, c := range []struct {
		path     string
		line     int
		function string
		found    bool
	}{
		{"/build/src/store/store.go", 7, get, true},
		{"x.org/app/store/store.go", 7, get, true},
		{"C:/app/saved/store.go", 7, get, true},
		{"x.org/app/store/store.go", 3, "x.org/app/store.init.func1", true},
		{"x.org/app/store/store.go", 7, "x.org/app/store.(*Store).Put", false}, // another version
		{"x.org/app/store/store.go", 70, get, false},
		{"x.org/app/store.go", 7, get, false},
		{filepath.Join(root, "notes.txt"), 7, get, false},
	} {
		file := (&Finder{Roots: []string{root}}).Find(c.path, c.line, c.function)
		if (file != nil) != c.found || c.found && file.Lines[6] != "\t\ts.mu.Lock()" {
			t.Errorf("%+v: %v", c, file)
		}
	}
	if (&Finder{Roots: []string{filepath.Join(root, "saved")}}).Find("../store/../../store/store.go", 7, get).Path != filepath.Join(root, "saved/store.go") {
		t.Error("a path led out of the root")
	}
}
