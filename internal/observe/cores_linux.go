package observe

import (
	"fmt"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// PinnedApart reports whether the local process that listens on port is known
// to run on none of our cores.
func PinnedApart(port uint16) bool {
	var ours, theirs unix.CPUSet
	fs, err := procfs.NewDefaultFS()
	if err != nil || unix.SchedGetaffinity(0, &ours) != nil {
		return false
	}
	if host, err := fs.Stat(); err != nil || len(host.CPU) <= ours.Count() {
		return false
	}
	pids := listeners(fs, port)
	for _, pid := range pids {
		if unix.SchedGetaffinity(pid, &theirs) != nil {
			return false
		}
		for i := range ours {
			if ours[i]&theirs[i] != 0 {
				return false
			}
		}
	}
	return len(pids) > 0
}

// listeners returns the processes that we may inspect and that hold a socket
// listening on port.
func listeners(fs procfs.FS, port uint16) (pids []int) {
	sockets := map[string]bool{}
	for _, inode := range listeningSockets()[port] {
		sockets[fmt.Sprintf("socket:[%d]", inode)] = true
	}
	processes, _ := fs.AllProcs()
	for _, p := range processes {
		files, _ := p.FileDescriptorTargets()
		for _, file := range files {
			if sockets[file] {
				pids = append(pids, p.PID)
				break
			}
		}
	}
	return pids
}
