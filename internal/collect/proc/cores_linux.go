package proc

import (
	"slices"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// PinnedApart reports whether the local process that listens on port is known
// to run on none of our cores.
func PinnedApart(port uint16) bool {
	var ours unix.CPUSet
	fs, err := procfs.NewDefaultFS()
	if err != nil || unix.SchedGetaffinity(0, &ours) != nil {
		return false
	}
	if host, err := fs.Stat(); err != nil || len(host.CPU) <= ours.Count() {
		return false
	}
	listening := slices.DeleteFunc(Listeners(), func(l Listener) bool { return l.Address.Port() != port })
	shares := func(l Listener) bool { return shareCores(0, l.PID) }
	return len(listening) > 0 && !slices.ContainsFunc(listening, shares)
}
