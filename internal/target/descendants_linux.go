package target

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// marker recognizes a service's descendants, even those that have left its process group and lost their parent.
// It is a random number that they inherit in two ways. The zero marker matches no process.
//
// It is in their environment from the start, but servers such as nginx and Redis overwrite that.
// So it is also their limit on file locks, which Linux shows but does not enforce. That alone
// would not do, because it can be set only once the command runs, and may have forked.
type marker uint64

func newMarker() marker { return marker(1<<61 | rand.Uint64N(1<<61)) }

// environment is what to add to the command's. The number is in the name, so that one service may start another.
func (m marker) environment() []string {
	if m == 0 {
		return nil
	}
	return []string{fmt.Sprintf("BRUNT_SERVICE_%d=1", m)}
}

// apply marks a process that has just started.
func (m marker) apply(pid int) {
	if m != 0 {
		unix.Prlimit(pid, unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: uint64(m), Max: unix.RLIM_INFINITY}, nil)
	}
}

// matches reports whether the process is marked and alive.
func (m marker) matches(pid int) bool {
	if m == 0 {
		return false
	}
	read := func(name string) []byte {
		data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
		return data
	}
	marked := bytes.Contains(read("limits"), fmt.Appendf(nil, " %d ", m)) ||
		bytes.Contains(read("environ"), []byte(m.environment()[0]))
	if !marked {
		return false
	}
	// A zombie's first thread has ended. The process is alive only if it has others.
	status := read("status")
	ended := bytes.Contains(status, []byte("\nState:\tZ")) && bytes.Contains(status, []byte("\nThreads:\t1\n"))
	return len(status) > 0 && !ended
}

// processes lists all that match.
func (m marker) processes() (pids []int) {
	if m == 0 {
		return nil
	}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && m.matches(pid) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// signal signals the process if it matches. The handle is taken first, so that a reused id can't be hit.
func (m marker) signal(pid int, signal syscall.Signal) {
	process, err := os.FindProcess(pid)
	if err != nil {
		return
	}
	defer process.Release()
	if m.matches(pid) {
		process.Signal(signal)
	}
}

// killScript is shell commands that kill all that match. They go round again for what was forked meanwhile.
func (m marker) killScript() string {
	if m == 0 {
		return ""
	}
	return fmt.Sprintf(`for round in 1 2 3; do
	for file in $(grep -ls ' %d ' /proc/[0-9]*/limits; grep -ls %s /proc/[0-9]*/environ); do
		file=${file#/proc/}
		kill -s KILL "${file%%/*}"
	done
done
`, m, m.environment()[0])
}
