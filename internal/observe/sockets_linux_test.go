package observe

import (
	"net"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/procfs"
)

func TestListenerIsTracedToItsProcess(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	fs, _ := procfs.NewDefaultFS()
	port := uint16(listener.Addr().(*net.TCPAddr).Port)
	if pids := listeners(fs, port); !slices.Contains(pids, os.Getpid()) || PinnedApart(port) {
		t.Errorf("port %d belongs to %v", port, pids)
	}
}

func FuzzSocketTable(f *testing.F) {
	f.Add("sl local_address\n 0: 0100007F:1F90 00000000:0000 0A 00000000:00000000 00:00000000 00000000 0 0 4242 1\n")
	f.Fuzz(func(t *testing.T, table string) {
		found := map[uint16][]uint64{}
		if readListeners(strings.NewReader(table), found); len(found) > strings.Count(table, "0A") {
			t.Fatalf("%v from %q", found, table)
		}
	})
}
