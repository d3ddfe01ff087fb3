package target_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/brunt-dev/brunt/internal/target"
)

// oldService is valid in every version of Go.
const oldService = `package main

import (
	"net/http"
	"os"
)

func main() { http.ListenAndServe(os.Getenv("ADDRESS"), nil) }
`

const (
	usesLibrary = "package main\n\nimport _ \"example.com/library\"\n"
	library     = "package library\n\nconst Route = \"/shelves/:shelf\"\n"
)

func writeTree(t *testing.T, files map[string]string) string {
	dir := must(filepath.EvalSymlinks(t.TempDir()))
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestBuildTakesAnyModule(t *testing.T) {
	for name, files := range map[string]map[string]string{
		"go 1.15":    {"app/go.mod": "module app\n\ngo 1.15\n"},
		"no go line": {"app/go.mod": "module app\n"},
		"vendored": {
			"app/go.mod":                                "module app\n\ngo 1.17\n\nrequire example.com/library v1.0.0\n",
			"app/cmd/library.go":                        usesLibrary,
			"app/vendor/modules.txt":                    "# example.com/library v1.0.0\n## explicit\nexample.com/library\n",
			"app/vendor/example.com/library/library.go": library,
		},
		"workspace": {
			"go.work":            "go 1.22\n\nuse ./app\nuse ./library\n",
			"app/go.mod":         "module app\n\ngo 1.20\n",
			"app/cmd/library.go": usesLibrary,
			"library/go.mod":     "module example.com/library\n\ngo 1.22\n",
			"library/library.go": library,
		},
	} {
		t.Run(name, func(t *testing.T) {
			files["app/cmd/main.go"] = oldService
			module := filepath.Join(writeTree(t, files), "app")
			service := buildAndStart(t, filepath.Join(module, "cmd"))
			service.requireHooks(t)
			if got := service.state().Module; got != "app" || service.ModuleDir != module {
				t.Errorf("the module is %q, in %s", got, service.ModuleDir)
			}
			hasRoute := strings.Contains(string(must(os.ReadFile(service.Binary))), "/shelves/{shelf}")
			if hasRoute != (name == "workspace") {
				t.Errorf("the library's routes were read: %t", hasRoute)
			}
		})
	}
}

func TestBuildWithAToolchainInTheModuleCache(t *testing.T) {
	goroot := strings.TrimSpace(string(must(exec.Command("go", "env", "GOROOT").Output())))
	cache := t.TempDir()
	toolchain := filepath.Join(cache, "toolchain@v0.0.1")
	if err := os.Symlink(goroot, toolchain); err != nil {
		t.Skip(err)
	}
	t.Setenv("GOMODCACHE", cache)
	t.Setenv("GOROOT", toolchain)
	dir := writeTree(t, map[string]string{"go.mod": "module app\n", "main.go": oldService})
	buildAndStart(t, dir).requireHooks(t)
}

func TestBuildGoesOnWithoutHooks(t *testing.T) {
	// A constant that is too large only once the hooks have added their field.
	const breaksHooks = `package main

import (
	"net/http"
	"unsafe"
)

const _ = %d - unsafe.Sizeof(http.Request{})
`
	dir := writeTree(t, map[string]string{
		"go.mod":  "module app\n\ngo 1.15\n",
		"main.go": oldService,
		"size.go": fmt.Sprintf(breaksHooks, reflect.TypeFor[http.Request]().Size()),
	})
	service := buildAndStart(t, dir)
	if len(service.Warnings) != 1 || !strings.Contains(service.Warnings[0], "overflows") {
		t.Errorf("warnings: %q", service.Warnings)
	}
	if got := service.state().Module; got != "app" {
		t.Errorf("the probe gives the module %q", got)
	}
}

func TestBuildReportsTheServicesOwnError(t *testing.T) {
	const broken = "package main\n\nfunc main() { typo() }\n"
	dir := writeTree(t, map[string]string{"go.mod": "module app\n", "main.go": broken})
	_, err := target.Build(t.Context(), dir)
	if err == nil || !strings.Contains(err.Error(), "undefined: typo") {
		t.Errorf("got %v", err)
	}
}
