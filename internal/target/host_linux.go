package target

import (
	"os"
	"runtime"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

// minToSplit leaves the service two cores. On one it would be another
// service: no lock would be contended, and its collector would run in turn.
var minToSplit = 3

// allCores is those that we had before any split.
var allCores = sync.OnceValue(func() (all unix.CPUSet) {
	unix.SchedGetaffinity(0, &all)
	return all
})

// onItsOwnCores calls start so that what it starts gets three quarters of our
// cores, and moves this process to the rest. It returns the former.
func onItsOwnCores(start func() error) (cores []int, err error) {
	var ours, theirs unix.CPUSet
	all := allCores()
	if all.Count() < minToSplit {
		return nil, start()
	}
	for core := 0; ours.Count()+len(cores) < all.Count(); core++ {
		switch {
		case !all.IsSet(core):
		case ours.Count() < max(all.Count()/4, 1):
			ours.Set(core)
		default:
			theirs.Set(core)
			cores = append(cores, core)
		}
	}
	// A child inherits the cores of the thread that starts it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if unix.SchedSetaffinity(0, &theirs) != nil {
		return nil, start()
	}
	err = start()
	if err != nil {
		ours, cores = all, nil
	}
	threads, _ := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		if id, err := strconv.Atoi(thread.Name()); err == nil {
			unix.SchedSetaffinity(id, &ours)
		}
	}
	return cores, err
}
