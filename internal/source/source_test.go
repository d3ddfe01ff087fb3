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

func TestEditedFunctionIsAnotherVersion(t *testing.T) {
	const built = "package p\n\nfunc f() {\n\tmu.Lock()\n\tdefer mu.Unlock()\n\ttime.Sleep(1)\n\tnext()\n}\n"
	calls := map[int][]string{4: {"sync.(*Mutex).Lock"}, 6: {"time.Sleep"}, 7: {"p.g.func1"}, 8: {"sync.(*Mutex).Unlock"}}
	for text, same := range map[string]bool{built: true, strings.Replace(built, "{\n", "{\n\tlog.Println()\n", 1): false} {
		root := t.TempDir()
		os.WriteFile(filepath.Join(root, "f.go"), []byte(text), 0o600)
		finder := Finder{Roots: []string{root}, Calls: func(string) map[int][]string { return calls }}
		if found := finder.Find("app/f.go", 4, "p.f") != nil; found != same {
			t.Errorf("found is %v for\n%s", found, text)
		}
	}
}

func TestAFilePastTheLimitIsNotShown(t *testing.T) {
	for size, want := range map[int]bool{maxFile: true, maxFile + 1: false} {
		path := filepath.Join(t.TempDir(), "store.go")
		os.WriteFile(path, []byte(program+strings.Repeat(" ", size-len(program))), 0o600)
		if found := new(Finder).Find(path, 7, "store.(*Store).Get") != nil; found != want {
			t.Errorf("%d bytes: found is %v", size, found)
		}
	}
}
