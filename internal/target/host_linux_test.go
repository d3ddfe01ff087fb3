package target

import (
	"os"
	"runtime"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"
)

func TestCoresAreSplit(t *testing.T) {
	if runtime.NumCPU() < 2 {
		t.Skip("there is one core")
	}
	var all, ours, theirs unix.CPUSet
	unix.SchedGetaffinity(0, &all)
	defer func(was int) {
		minToSplit = was
		threads, _ := os.ReadDir("/proc/self/task")
		for _, thread := range threads {
			id, _ := strconv.Atoi(thread.Name())
			unix.SchedSetaffinity(id, &all)
		}
	}(minToSplit)
	minToSplit = 2

	s := start(t, "sleep 600")
	unix.SchedGetaffinity(os.Getpid(), &ours)
	unix.SchedGetaffinity(s.PID(), &theirs)
	if theirs.Count() != len(s.Cores) || ours.Count()+theirs.Count() != all.Count() || ours.IsSet(s.Cores[0]) {
		t.Errorf("of %d cores, we have %d and it has %v", all.Count(), ours.Count(), s.Cores)
	}
}
