//go:build linux || darwin

package kv

import (
	"strings"
	"testing"
)

func TestBadgerStopsBeforeTheDiskIsFull(t *testing.T) {
	s, err := Open(Badger, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	s.(*badgerStore).reserve = 1 << 62
	err = s.Write([]Change{{[]byte("k"), []byte("v")}})
	if value, _ := s.Get([]byte("k")); err == nil || !strings.Contains(err.Error(), "free") || value != nil {
		t.Errorf("it gave %v, and has %q", err, value)
	}
}
