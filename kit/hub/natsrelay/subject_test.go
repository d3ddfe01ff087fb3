package natsrelay

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/backend/natsd"
)

func build(t *testing.T, source string) (binary string) {
	t.Helper()
	binary = filepath.Join(t.TempDir(), "service.exe")
	output, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, source).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return binary
}

// process is a running program from testdata.
type process struct {
	input  io.Writer
	output *bufio.Scanner
}

func startProcess(t *testing.T, binary, url string) process {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	command := exec.CommandContext(ctx, binary, url)
	input, _ := command.StdinPipe()
	output, _ := command.StdoutPipe()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { command.Wait() })
	p := process{input, bufio.NewScanner(output)}
	p.expect(t, "ready")
	return p
}

func (p process) expect(t *testing.T, want string) {
	t.Helper()
	p.output.Scan()
	if got := p.output.Text(); got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestOnlyReplicasShareRoomsByDefault(t *testing.T) {
	programs := map[string]string{"shop": build(t, "./testdata/shop"), "forum": build(t, "./testdata/forum")}
	url := natsd.For(t).URL()
	replicas := map[string][]process{}
	for name, binary := range programs {
		replicas[name] = []process{startProcess(t, binary, url), startProcess(t, binary, url)}
	}
	// A message that leaked would come before the next one that is expected.
	for _, name := range []string{"shop", "forum", "shop"} {
		fmt.Fprintln(replicas[name][0].input, "for the "+name)
		for _, replica := range replicas[name] {
			replica.expect(t, "for the "+name)
		}
	}
}

func TestAProgramWithNoImportPathNeedsASubject(t *testing.T) {
	binary := build(t, "testdata/shop/main.go")
	output, err := exec.Command(binary, natsd.For(t).URL()).CombinedOutput()
	if err == nil || !strings.Contains(string(output), "set Options.Subject") {
		t.Errorf("%v: %s", err, output)
	}
}

func TestProgramPath(t *testing.T) {
	for _, c := range []struct{ module, main, want string }{
		{"acme.dev/shop", "acme.dev/shop/cmd/server", "acme.dev/shop/cmd/server"},
		{"acme.dev/shop/v2", "acme.dev/shop/v2/cmd/server", "acme.dev/shop/cmd/server"},
		{"acme.dev/shop/v13", "acme.dev/shop/v13", "acme.dev/shop"},
		{"acme.dev/shop", "acme.dev/shop/cmd/v2", "acme.dev/shop/cmd/v2"},
		{"gopkg.in/shop.v3", "gopkg.in/shop.v3", "gopkg.in/shop"},
		{"shop", "shop", "shop"},
		{"app", "app/cmd/server", ""},
		{"example.com/m/v2", "example.com/m/v2", ""},
		{"", "command-line-arguments", ""},
		{"", "", ""},
	} {
		got, err := programPath(&debug.BuildInfo{Path: c.main, Main: debug.Module{Path: c.module}})
		if got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%s gives %q, %v", c.main, got, err)
		}
	}
	if _, err := programPath(nil); err == nil {
		t.Error("a program with no build information has a path")
	}
}
