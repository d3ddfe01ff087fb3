package target

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// Limits is a container's limits. Zero is none.
type Limits struct {
	CPUs        float64
	MemoryBytes int64
}

// cgroup is one that we made beneath our own: a folder in v2, and one for each
// controller in v1. The zero value is none.
type cgroup struct{ dirs []string }

// cgroupsMade numbers the cgroups, so that two services that run at once don't share one limit.
var cgroupsMade atomic.Int64

// cgroupHost is where this process's cgroups are.
type cgroupHost struct{ mount, membership string }

func newCgroup(limits Limits) (cgroup, error) {
	if limits == (Limits{}) {
		return cgroup{}, nil
	}
	membership, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return cgroup{}, fmt.Errorf("--cpus and --memory need cgroups, which %s doesn't have here; run the service in a container with those limits instead", runtime.GOOS)
	}
	g, err := cgroupHost{"/sys/fs/cgroup", string(membership)}.make(limits)
	if err != nil {
		g.remove()
		return cgroup{}, fmt.Errorf("--cpus and --memory need a cgroup beneath brunt's own, and none can be made: %w. "+
			"Run brunt under `systemd-run --user --scope -p Delegate=yes`, or the service in a container with those limits", err)
	}
	return g, nil
}

func (h cgroupHost) make(limits Limits) (g cgroup, err error) {
	const period = 100_000 // microseconds, as container runtimes have it
	quota, bytes := int(limits.CPUs*period), strconv.FormatInt(limits.MemoryBytes, 10)
	name := fmt.Sprintf("brunt-service-%d-%d", os.Getpid(), cgroupsMade.Add(1))
	type setting struct{ file, value string }
	for _, c := range []struct {
		controller string
		wanted     bool
		v1, v2     []setting // all but the first may be missing
	}{
		{
			"cpu", limits.CPUs > 0, []setting{{"cpu.cfs_quota_us", strconv.Itoa(quota)}},
			[]setting{{"cpu.max", fmt.Sprint(quota, period)}},
		},
		{
			"memory", limits.MemoryBytes > 0,
			[]setting{{"memory.limit_in_bytes", bytes}, {"memory.memsw.limit_in_bytes", bytes}},
			[]setting{{"memory.max", bytes}, {"memory.swap.max", "0"}},
		},
	} {
		if !c.wanted {
			continue
		}
		parent, isV1 := h.own(c.controller)
		settings := c.v1
		if !isV1 {
			settings, err = c.v2, delegate(parent, c.controller)
			if err != nil {
				return g, err
			}
		}
		dir := filepath.Join(parent, name)
		if err := os.Mkdir(dir, 0o755); err != nil && !errors.Is(err, os.ErrExist) {
			return g, err
		}
		if !slices.Contains(g.dirs, dir) {
			g.dirs = append(g.dirs, dir)
		}
		for i, s := range settings {
			if err := writeSetting(dir, s.file, s.value); err != nil && i == 0 {
				return g, err
			}
		}
	}
	return g, nil
}

// ourLeaf is where we move in v2, which allows a cgroup processes or limited
// children, but not both.
const ourLeaf = "brunt"

// own is the folder of our cgroup for a controller.
func (h cgroupHost) own(controller string) (dir string, isV1 bool) {
	var hierarchy, path string
	for line := range strings.Lines(h.membership) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 {
			continue
		}
		isV1 = slices.Contains(strings.Split(fields[1], ","), controller)
		if isV1 {
			hierarchy, path = fields[1], fields[2]
			break
		} else if fields[1] == "" {
			path = strings.TrimSuffix(fields[2], "/"+ourLeaf)
		}
	}
	dir = filepath.Join(h.mount, hierarchy, filepath.Clean("/"+path))
	// In a container the path may be the host's, with our cgroup mounted as the root.
	if _, err := os.Stat(dir); err != nil {
		dir = filepath.Join(h.mount, hierarchy)
	}
	return dir, isV1
}

// delegate lets the children of a v2 cgroup use a controller.
func delegate(dir, controller string) error {
	const control, members = "cgroup.subtree_control", "cgroup.procs"
	if writeSetting(dir, control, "+"+controller) == nil {
		return nil
	}
	self, leaf := strconv.Itoa(os.Getpid()), filepath.Join(dir, ourLeaf)
	if others, _ := os.ReadFile(filepath.Join(dir, members)); slices.ContainsFunc(strings.Fields(string(others)),
		func(pid string) bool { return pid != self }) {
		return fmt.Errorf("other processes share %s", dir)
	}
	if err := os.MkdirAll(leaf, 0o755); err != nil {
		return err
	}
	return errors.Join(writeSetting(leaf, members, self), writeSetting(dir, control, "+"+controller))
}

func writeSetting(dir, file, value string) error {
	return os.WriteFile(filepath.Join(dir, file), []byte(value), 0o644)
}

// enter makes a command join the cgroup before it starts, so that a Go runtime
// sees its limits. The shell gets the words as arguments, and expands none.
func (g cgroup) enter(command []string) []string {
	for _, dir := range g.dirs {
		command = append([]string{"/bin/sh", "-c", `echo $$ >"$0/cgroup.procs" && exec "$@"`, dir}, command...)
	}
	return command
}

// outOfMemory reports whether the kernel has killed a process here for that.
func (g cgroup) outOfMemory() bool {
	return slices.ContainsFunc(g.dirs, func(dir string) bool {
		return readCount(filepath.Join(dir, "memory.events"), "oom_kill")+
			readCount(filepath.Join(dir, "memory.oom_control"), "oom_kill") > 0
	})
}

// remove waits a little, since a killed process leaves its cgroup a moment later.
func (g cgroup) remove() {
	for _, dir := range g.dirs {
		for tries := 0; os.Remove(dir) != nil && tries < 50; tries++ {
			time.Sleep(20 * time.Millisecond)
		}
	}
}

// readCount reads a line of a kernel's table of names and counts, or gives zero.
func readCount(path, name string) uint64 {
	table, _ := os.ReadFile(path)
	_, rest, _ := strings.Cut("\n"+string(table), "\n"+name+" ")
	figure, _, _ := strings.Cut(rest, "\n")
	n, _ := strconv.ParseUint(figure, 10, 64)
	return n
}

// oomKills counts the kernel's out-of-memory kills, in any cgroup.
func oomKills() uint64 { return readCount("/proc/vmstat", "oom_kill") }
