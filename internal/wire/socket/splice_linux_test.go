package socket

import "testing"

func TestPipesAreBoundedAndUsedAgain(t *testing.T) {
	DropIdlePipes()
	defer DropIdlePipes()
	c := &Conn{device: new(raw), shard: int32(Shards() - 1)}
	taken := map[*Pipe]bool{}
	for p := NewPipe(c, c); p != nil && len(taken) <= maxPipes; p = NewPipe(c, c) {
		taken[p] = true
	}
	for p := range taken {
		p.Release()
	}
	if len(taken) != maxPipes {
		t.Fatalf("%d pipes were open at once", len(taken))
	}
	c.shard = 0
	for range maxPipes {
		p := NewPipe(c, c)
		if !taken[p] {
			t.Fatal("a pipe was lost, or given out twice")
		}
		delete(taken, p)
		defer p.Release()
	}
}
