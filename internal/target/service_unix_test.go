//go:build unix

package target

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it never came about that", what)
		}
	}
}

func start(t *testing.T, script string) *Service {
	s, err := Start(Command{Args: []string{"sh", "-c", script}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Stop)
	return s
}

func isDrained(s *Service) bool {
	select {
	case <-s.drained:
		return true
	default:
		return false
	}
}

// The pipe stays open for as long as any process of the group lives.
const stubbornFamily = `trap '' TERM; sleep 600 & echo ready; wait`

func TestStopEndsTheWholeGroup(t *testing.T) {
	t.Parallel()
	s := start(t, stubbornFamily)
	eventually(t, "it is ready", func() bool { return s.Output() == "ready\n" })
	s.Stop()
	if !isDrained(s) {
		t.Error("something is still running")
	}
}

func TestGroupEndsIfWeDie(t *testing.T) {
	t.Parallel()
	s := start(t, stubbornFamily)
	eventually(t, "it is ready", func() bool { return s.Output() == "ready\n" })
	s.group.parentPipe.Close() // as the kernel would
	eventually(t, "the group has ended", func() bool { return isDrained(s) })
}

func TestDeathBeforeAnswering(t *testing.T) {
	t.Parallel()
	err := start(t, "exit 7").Await(t.Context(), time.Minute, func(context.Context) bool { return false })
	if err == nil || !strings.Contains(err.Error(), "status 7") {
		t.Errorf("err = %v", err)
	}
}

func TestOutputIsBoundedAndKeepsBothEnds(t *testing.T) {
	t.Parallel()
	s := start(t, `echo first; yes 0123456789 | head -n 1000000; echo last >&2`)
	eventually(t, "it has ended", func() bool { return isDrained(s) })
	if out := s.Output(); len(out) > 1<<20+100 || !strings.HasPrefix(out, "first\n") ||
		!strings.HasSuffix(out, "\nlast\n") || !strings.Contains(out, "bytes left out") {
		t.Errorf("%d bytes", len(out))
	}
}

func TestBuildLeavesAVendoredModuleAndAWorkspaceAlone(t *testing.T) {
	t.Parallel()
	for _, prepare := range [][]string{{"mod", "vendor"}, {"work", "init", ".", "./lib"}} {
		dir := t.TempDir()
		for name, text := range map[string]string{
			"go.mod":     "module app\n\ngo 1.21\n\nrequire lib.test v0.0.0\n\nreplace lib.test => ./lib\n",
			"lib/go.mod": "module lib.test\n\ngo 1.21\n",
			"lib/lib.go": "package lib\n\nconst Name = \"ours\"\n",
			// It has a name that the probe might, and looks for the probe's socket.
			"cmd/server/main.go": "package main\n\nimport (\n\t\"os\"\n\n\tlib \"lib.test\"\n)\n\nvar probe = lib.Name\n\nfunc main() { _, err := os.Stat(os.Args[1]); println(probe, err == nil) }\n",
		} {
			os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700)
			os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)
		}
		if _, err := goCommand(t.Context(), dir, prepare...); err != nil {
			t.Fatal(err)
		}
		fingerprint := func() string {
			out, _ := exec.Command("find", dir, "-type", "f", "-exec", "cksum", "{}", "+").Output()
			return string(out)
		}
		before := fingerprint()
		built, err := Build(t.Context(), filepath.Join(dir, "cmd/server"))
		if err != nil {
			t.Fatal(err)
		}
		defer built.Remove()
		s, err := Start(built.Command([]string{built.Socket}))
		if err != nil {
			t.Fatal(err)
		}
		eventually(t, "it has ended", func() bool { return isDrained(s) })
		s.Stop()
		if s.Output() != "ours true\n" || before == "" || fingerprint() != before {
			t.Errorf("after go %v it printed %q, or its files changed", prepare, s.Output())
		}
		if _, err := Build(t.Context(), filepath.Join(dir, "lib")); err == nil {
			t.Error("a library was built as a service")
		}
	}
}
