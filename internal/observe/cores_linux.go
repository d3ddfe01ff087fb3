package observe

import (
	"slices"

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
	listening := slices.DeleteFunc(Listeners(), func(l Listener) bool { return l.Address.Port() != port })
	for _, l := range listening {
		if unix.SchedGetaffinity(l.PID, &theirs) != nil {
			return false
		}
		for i := range ours {
			if ours[i]&theirs[i] != 0 {
				return false
			}
		}
	}
	return len(listening) > 0
}
