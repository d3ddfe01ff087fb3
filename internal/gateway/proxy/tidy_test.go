package proxy

import "testing"

func TestMemoryIsGivenBackOnceAfterABurst(t *testing.T) {
	var b burst
	for i, look := range []struct {
		ended, idle int
		connections int64
		want        bool
	}{
		{0, 2, 500, false}, {0, 2, 3000, false}, {0, 50, 3000, false}, {48, 2, 3010, true}, {0, 2, 3010, false},
		{0, 2, 100, false}, {0, 2, 1200, false}, {0, 2, 1200, true},
		{150, 100, 1200, false}, {100, 0, 1200, true}, {0, 0, 1200, false},
	} {
		if got := b.isOver(look.ended, look.idle, look.connections); got != look.want {
			t.Errorf("look %d: %v", i, got)
		}
	}
}
