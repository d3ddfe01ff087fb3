package target

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brunt-dev/brunt/kit/probe"
)

func TestCgroupIsMadeBeneathOurOwn(t *testing.T) {
	for membership, want := range map[string]map[string]string{
		"0::/user/run.scope\n": {
			"user/run.scope/cgroup.subtree_control": "+memory", "user/run.scope/brunt-*/cpu.max": "50000 100000",
			"user/run.scope/brunt-*/memory.max": "8388608", "user/run.scope/brunt-*/memory.swap.max": "0",
		},
		"4:memory:/pod\n2:cpu,cpuacct:/the/hosts/path\n0::/\n": {
			"cpu,cpuacct/brunt-*/cpu.cfs_quota_us": "50000", "memory/pod/brunt-*/memory.limit_in_bytes": "8388608",
		},
	} {
		mount := t.TempDir()
		for _, dir := range []string{"user/run.scope", "memory/pod", "cpu,cpuacct"} {
			os.MkdirAll(filepath.Join(mount, dir), 0o700)
		}
		if _, err := (cgroupHost{mount, membership}).make(Limits{CPUs: 0.5, MemoryBytes: 8 << 20}); err != nil {
			t.Fatal(err)
		}
		for pattern, value := range want {
			files, _ := filepath.Glob(filepath.Join(mount, pattern))
			if got, _ := os.ReadFile(strings.Join(files, "")); string(got) != value {
				t.Errorf("%s is %q, want %q", pattern, got, value)
			}
		}
	}
}

func TestTwoServicesGetACgroupEach(t *testing.T) {
	host := cgroupHost{t.TempDir(), "0::/\n"}
	one, err := host.make(Limits{CPUs: 0.5})
	if err != nil {
		t.Fatal(err)
	}
	if other, err := host.make(Limits{CPUs: 0.5}); err != nil || other.dirs[0] == one.dirs[0] {
		t.Errorf("%v and %v: %v", one.dirs, other.dirs, err)
	}
}

func TestSharedCgroupIsLeftAlone(t *testing.T) {
	dir := t.TempDir()
	os.Mkdir(filepath.Join(dir, "cgroup.subtree_control"), 0o700) // can't be written, as the kernel would have it
	os.WriteFile(filepath.Join(dir, "cgroup.procs"), []byte("1\n"), 0o600)
	if _, err := (cgroupHost{dir, "0::/\n"}).make(Limits{CPUs: 1}); err == nil || !strings.Contains(err.Error(), "other processes") {
		t.Errorf("err = %v", err)
	}
}

// Whether this machine allows a cgroup decides which of the two outcomes is right.
func TestLimitsHoldOrAreRefused(t *testing.T) {
	gate := filepath.Join(t.TempDir(), "go on")
	s, err := Start(Command{
		Args:   []string{"sh", "-c", `echo "$1"; until [ -e "$0" ]; do sleep 0.05; done; exec dd if=/dev/zero of=/dev/null bs=200M count=1`, gate, "$HOME; *"},
		Limits: Limits{CPUs: 0.5, MemoryBytes: 32 << 20},
	})
	if err != nil {
		if !strings.Contains(err.Error(), "none can be made") {
			t.Fatal(err)
		}
		return
	}
	defer s.Stop()
	eventually(t, "its arguments arrive as they are", func() bool { return s.Output() == "$HOME; *\n" })
	if p, err := probe.ReadProcess(s.PID()); err != nil || p.QuotaCores != 0.5 || p.MemoryLimitBytes != 32<<20 {
		t.Errorf("%+v, %v", p, err)
	}
	os.WriteFile(gate, nil, 0o600)
	eventually(t, "it is killed", func() bool { return s.Death() != "" })
	if !strings.Contains(s.Death(), "memory limit") {
		t.Error("it", s.Death())
	}
	s.Stop()
	for _, dir := range s.cgroup.dirs {
		if _, err := os.Stat(dir); err == nil {
			t.Error(dir, "was left")
		}
	}
}
