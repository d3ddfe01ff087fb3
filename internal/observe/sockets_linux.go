package observe

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"
)

// listeningSockets returns the inodes of this network namespace's listeners, by port.
func listeningSockets() map[uint16][]uint64 {
	found := map[uint16][]uint64{}
	for _, path := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		if table, err := os.Open(path); err == nil {
			readListeners(table, found)
			table.Close()
		}
	}
	return found
}

// readListeners stops at the end of the listeners, which come first. procfs
// would hold the whole table, and after a load test that is tens of megabytes.
func readListeners(table io.Reader, found map[uint16][]uint64) {
	const local, state, inode, listening = 1, 3, 9, "0A"
	lines := bufio.NewScanner(table)
	for lines.Scan(); lines.Scan(); {
		fields := strings.Fields(lines.Text())
		if len(fields) <= inode || fields[state] != listening {
			return
		}
		var port uint16
		var number uint64
		_, hexPort, _ := strings.Cut(fields[local], ":")
		if _, err := fmt.Sscanf(hexPort+" "+fields[inode], "%x %d", &port, &number); err == nil {
			found[port] = append(found[port], number)
		}
	}
}
