package proc

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"io"
	"net/netip"
	"os"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// Listeners returns the TCP listeners of this network namespace that belong to
// processes we may inspect, each once for every process that holds it.
func Listeners() (found []Listener) {
	byLink := map[string]netip.AddrPort{}
	for _, path := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		if table, err := os.Open(path); err == nil {
			readListeners(table, byLink)
			table.Close()
		}
	}
	processes, _ := procfs.AllProcs()
	for _, p := range processes {
		links, _ := p.FileDescriptorTargets()
		for _, link := range links {
			if address, listens := byLink[link]; listens {
				stat, _ := p.Stat()
				found = append(found, Listener{Address: address, PID: p.PID, Group: stat.PGRP})
			}
		}
	}
	return found
}

// readListeners maps a descriptor's link to its address. It stops at the end of
// the listeners, which come first: procfs would hold the whole table, and after
// a load test that is tens of megabytes.
func readListeners(table io.Reader, found map[string]netip.AddrPort) {
	const local, state, inode, listening = 1, 3, 9, "0A"
	lines := bufio.NewScanner(table)
	for lines.Scan(); lines.Scan(); {
		fields := strings.Fields(lines.Text())
		if len(fields) <= inode || fields[state] != listening {
			return
		}
		hexIP, hexPort, _ := strings.Cut(fields[local], ":")
		raw, _ := hex.DecodeString(hexIP)
		for word := raw; len(word) >= 4; word = word[4:] { // each is printed as the host's own integer
			binary.NativeEndian.PutUint32(word, binary.BigEndian.Uint32(word))
		}
		ip, valid := netip.AddrFromSlice(raw)
		if port, err := strconv.ParseUint(hexPort, 16, 16); valid && err == nil {
			found["socket:["+fields[inode]+"]"] = netip.AddrPortFrom(ip.Unmap(), uint16(port))
		}
	}
}
