// Package internal_test holds the rules of docs/architecture.md.
package internal_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/brunt-dev/brunt/"
const prefix = module + "internal/"

// mayImport lists, for each package, the others of ours that it may use. A
// package's own sub-packages go with it.
var mayImport = map[string][]string{
	"units":      {}, // Any package may use it.
	"wire":       {},
	"stats":      {},
	"evidence":   {},
	"sqltext":    {},
	"plan":       {"diagnose", "stats"},
	"collect":    {"sqltext", "target", "redact", "evidence", "diagnose", "kit/probe"},
	"demo":       {"kit/probe"},
	"source":     {"evidence"},
	"shell":      {},
	"input":      {},
	"redact":     {},
	"release":    {},
	"gateway":    {"redact", "wire", "input", "release", "kit/probe", "kit/governor", "kit/limiter", "kit/breaker"},
	"target":     {"collect", "kit/probe"},
	"backend":    {"target"},
	"doctor":     {"stats", "kit/probe"},
	"load":       {"wire", "stats"},
	"chaos":      {"input", "stats"},
	"fleet":      {"redact", "scenario", "load"},
	"scenario":   {"redact", "chaos", "input", "wire", "load", "stats", "shell"},
	"webhook":    {"redact", "scenario"},
	"flame":      {"evidence"},
	"diagnose":   {"sqltext", "evidence", "stats"},
	"store":      {"plan", "chaos", "diagnose", "evidence", "load", "stats"},
	"report":     {"plan", "chaos", "shell", "flame", "collect", "evidence", "doctor", "store", "diagnose", "load", "stats"},
	"experiment": {"plan", "redact", "fleet", "chaos", "shell", "source", "target", "store", "diagnose", "collect", "evidence", "scenario", "load", "stats", "kit/probe"},
	"cli":        {"plan", "release", "fleet", "chaos", "input", "shell", "webhook", "experiment", "doctor", "report", "demo", "store", "collect", "evidence", "scenario", "load", "stats"},
}

// pure is what a package that does no I/O may import besides.
var pure = strings.Fields("bytes cmp encoding/binary errors fmt iter maps math math/bits path regexp slices strconv strings time")

func TestImportRules(t *testing.T) {
	for _, system := range []string{"linux", "darwin", "windows"} {
		list := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "../...")
		list.Env = append(os.Environ(), "GOOS="+system)
		output, err := list.Output()
		if err != nil || len(output) == 0 {
			t.Fatalf("go list: %v", err)
		}
		for line := range strings.Lines(string(output)) {
			imports := strings.Fields(line)
			if name, ours := strings.CutPrefix(imports[0], prefix); ours {
				checkImports(t, name, imports[1:])
			}
			if name, ours := strings.CutPrefix(imports[0], module+"kit/"); ours {
				checkKit(t, name, imports[1:])
			}
			if imports[0] == module+"kit/probe" &&
				(strings.Contains(strings.Join(imports[1:], " "), ".") || slices.Contains(imports, "net/http/pprof")) {
				t.Errorf("kit/probe uses the standard library alone, and not net/http/pprof: %s", line)
			}
		}
	}
}

// A program that links text/template must keep every exported method of every library, and grpc-go imports it.
func TestTheGatewayLinksNoTemplates(t *testing.T) {
	output, err := exec.Command("go", "list", "-deps", "../cmd/brunt-gateway").Output()
	packages := strings.Fields(string(output))
	if err != nil || !slices.Contains(packages, prefix+"gateway") {
		t.Fatalf("go list: %v", err)
	}
	if slices.Contains(packages, "text/template") {
		t.Error("the gateway links text/template")
	}
}

func checkImports(t *testing.T, name string, imports []string) {
	family, _, _ := strings.Cut(name, "/")
	allowed, known := mayImport[family]
	if !known {
		t.Errorf("%s has no rule", name)
	}
	doesNoIO := family == "diagnose" || slices.Contains(strings.Fields("units stats sqltext plan evidence flame wire/http1 wire/http2 wire/sse"), name)
	for _, path := range imports {
		other, ours := strings.CutPrefix(path, prefix)
		other, _, _ = strings.Cut(other, "/")
		if strings.HasPrefix(path, module+"kit/") {
			other, ours = strings.TrimPrefix(path, module), true
		}
		switch {
		case ours && other != family && other != "units" && !slices.Contains(allowed, other):
			t.Errorf("%s must not import %s", name, other)
		case family == "collect" && other == "diagnose" && path != prefix+"diagnose/golang":
			t.Errorf("%s may use only diagnose/golang, and not %s", name, path)
		case family == "collect" && other == "target" && path != prefix+"target/hooks/brunthook":
			t.Errorf("%s may use only the hooks' reading of SQL, and not %s", name, path)
		case !ours && doesNoIO && !slices.Contains(pure, path):
			t.Errorf("%s does no I/O, and must not import %s", name, path)
		case name == "load/transport" && ours && other != "wire", name == "wire/wsframe" && slices.Contains([]string{"net", "os", "syscall"}, path):
			t.Errorf("%s must not import %s", name, path)
		case path == "unsafe" && family != "wire":
			t.Errorf("%s imports unsafe, which stays in wire", name)
		}
	}
}

// checkKit lets only adapters use another's library, and only the hub use wire.
func checkKit(t *testing.T, name string, imports []string) {
	adapter := strings.HasPrefix(name, "pool/") || name == "hub/natsrelay"
	for _, path := range imports {
		host, _, _ := strings.Cut(path, "/")
		switch {
		case path == module+"kit/probe", strings.HasPrefix(path, module+"kit/internal/"):
		case name == "hub" && strings.HasPrefix(path, prefix+"wire/"):
		case strings.HasPrefix(path, prefix), path == "unsafe", strings.Contains(host, ".") && !adapter:
			t.Errorf("kit/%s must not import %s", name, path)
		}
	}
}
