package store

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestManyShareAStore(t *testing.T) {
	dir, now := filepath.Join(t.TempDir(), "runs"), time.Now()
	var all sync.WaitGroup
	for i := range 16 {
		all.Go(func() {
			s, err := Open(dir)
			if err == nil {
				_, err = s.Save(&Run{
					Format: Format, ID: NewID(now), Started: now.Add(time.Duration(i) * time.Millisecond),
				}, "")
			}
			entries, damaged, _ := s.List()
			if err != nil || damaged != nil {
				t.Error(err, damaged)
			}
			for _, e := range Surplus(entries, 4, 0, now) {
				if err := s.Remove(e); err != nil {
					t.Error(err)
				}
			}
		})
	}
	all.Wait()
	entries, _, _ := At(dir).List()
	if len(entries) != 4 || !entries[0].Started.Equal(now.Add(12*time.Millisecond)) {
		t.Errorf("%d are left", len(entries))
	}
}

func TestFind(t *testing.T) {
	s, _ := Open(t.TempDir())
	for i, id := range []string{"20260101-000000-zzzz", "20260101-000000-abcd", "20260102-000000-wxyz"} {
		s.Save(&Run{Format: Format, ID: id, Started: time.Unix(int64(i), 0)}, "")
	}
	os.WriteFile(filepath.Join(s.Dir("20260102-000000-wxyz"), runFile), []byte("{"), 0o600)
	for name, want := range map[string]string{
		"latest": "abcd", "previous": "zzzz", "abcd": "abcd", "20260102": "wxyz", s.Dir("20260101-000000-zzzz"): "zzzz",
		"20260101": "any of 2", "d": "no run", "": "no run", "../x": "no run",
	} {
		if dir, err := s.Find(name); !strings.HasSuffix(dir, want) &&
			(err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%q: %s, %v", name, dir, err)
		}
	}
}
