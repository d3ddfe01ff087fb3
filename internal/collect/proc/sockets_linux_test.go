package proc

import (
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func TestListenerIsTracedToItsProcess(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	want := Listener{Address: listener.Addr().(*net.TCPAddr).AddrPort(), PID: os.Getpid(), Group: syscall.Getpgrp()}
	if all := Listeners(); !slices.Contains(all, want) || PinnedApart(want.Address.Port()) {
		t.Errorf("%v is not among %v", want, all)
	}
}

func FuzzSocketTable(f *testing.F) {
	f.Add("sl local_address\n 0: 0100007F:1F90 00000000:0000 0A 00000000:00000000 00:00000000 00000000 0 0 4242 1\n")
	f.Fuzz(func(t *testing.T, table string) {
		found := map[string]netip.AddrPort{}
		readListeners(strings.NewReader(table), found)
		if len(found) > strings.Count(table, "0A") {
			t.Fatalf("%v from %q", found, table)
		}
	})
}
