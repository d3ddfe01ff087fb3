package hooks

import (
	"bytes"
	"go/build"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func listStandard(t *testing.T, system string) []Package {
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	context := build.Default
	context.GOOS = system
	var standard []Package
	for _, path := range StandardPackages() {
		p, err := context.ImportDir(filepath.Join(strings.TrimSpace(string(goroot)), "src", path), 0)
		if err != nil {
			t.Fatal(err)
		}
		standard = append(standard, Package{Dir: p.Dir, ImportPath: path, GoFiles: p.GoFiles})
	}
	return standard
}

func TestPatchesApplyAndKeepLineNumbers(t *testing.T) {
	for _, system := range []string{"linux", "darwin", "windows"} {
		files, err := Overlay("added", listStandard(t, system))
		if err != nil {
			t.Fatalf("%s: %v", system, err)
		}
		for path, patched := range files {
			original, err := os.ReadFile(path)
			if err == nil && bytes.Count(patched, []byte("\n")) != bytes.Count(original, []byte("\n")) {
				t.Errorf("%s has other line numbers", path)
			}
		}
	}
}

func TestAPatchThatDoesNotApplyIsAnError(t *testing.T) {
	path := filepath.Join(t.TempDir(), "conn.go")
	text := "package tls\ntype Conn struct{\n}\nfunc (c *Conn) Write(b []byte) { c.lock() }\n"
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	err := packagePatch{"crypto/tls", tlsEdits}.apply([]string{path}, map[string][]byte{})
	if err == nil || !strings.Contains(err.Error(), "Conn.Write") {
		t.Errorf("got %v", err)
	}
}

func TestAllOfTheHookPackageIsEmbedded(t *testing.T) {
	embedded, _ := fs.Glob(source, "brunthook/*.go")
	want, _ := fs.Glob(os.DirFS("."), "brunthook/*.go")
	// outside.go is for brunt's own use.
	want = slices.DeleteFunc(want, func(name string) bool { return strings.HasSuffix(name, "_test.go") || name == "brunthook/outside.go" })
	if !slices.Equal(embedded, want) {
		t.Errorf("embedded %v, want %v", embedded, want)
	}
}
