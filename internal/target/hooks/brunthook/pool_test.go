package brunthook

import (
	"slices"
	"testing"
)

func openPool(t *testing.T) *Pool {
	p := new(Pool)
	p.Open(nil, nil)
	t.Cleanup(p.Close)
	return p
}

func borrow(p *Pool) *Conn {
	c := new(Conn)
	p.Acquired(func() (*Conn, any) { return c, nil })
	return c
}

func TestOpenPoolsAreBounded(t *testing.T) {
	first, second := openPool(t), openPool(t)
	first.Close()
	if third := openPool(t); second.Name() != "db2" || third.Name() != "db" {
		t.Errorf("the names are %q and %q", second.Name(), third.Name())
	}
	for range 2 * maxPools {
		openPool(t)
	}
	if n := len(Unreported(nil)); n != maxPools {
		t.Errorf("%d are listed", n)
	}
}

func TestOnlyTheReaderOfStateSeesTags(t *testing.T) {
	p := openPool(t)
	own, other := int64(5), int64(5)
	WithTags(func() {
		p.Tag(&own)
		done := make(chan bool)
		go func() {
			p.Tag(&other)
			close(done)
		}()
		<-done
	})
	if count, tags := SplitTags(own); count != 5 || tags != p.tag || other != 5 {
		t.Errorf("the reader saw %#x, and another goroutine %#x", own, other)
	}
}

func TestBorrowingsAreSampledOnlyInABusyPool(t *testing.T) {
	for size, firstSampled := range map[int]int{0: 16, 10: 5, 100: 16} {
		p := openPool(t)
		p.SetSize(size)
		var conns []*Conn
		for range 20 {
			conns = append(conns, borrow(p))
		}
		if got, want := len(Borrowings(-1, 32)), 20-firstSampled+1; got != want {
			t.Errorf("%d of 20 are sampled in a pool of %d, want %d", got, size, want)
		}
		for _, c := range slices.Concat(conns, conns) {
			c.Release()
		}
		if left := Borrowings(-1, 32); len(left) != 0 || p.inUse.Load() != 0 {
			t.Errorf("%d are in use, and %d sampled, after all were released", p.inUse.Load(), len(left))
		}
	}
}

func TestMoreBorrowingsAreSampledWhileOneStaysOut(t *testing.T) {
	var s sampler
	sampledIn := func(second int64) (sampled int) {
		for range 1000 {
			s.taken(second).Add(-1)
			if s.isDue(second) {
				sampled++
			}
		}
		return sampled
	}
	leaked := s.taken(100)
	got := []int{sampledIn(101), sampledIn(102), sampledIn(103)}
	leaked.Add(-1)
	got = append(got, sampledIn(104))
	if want := []int{107, 1000, 1000, 107}; !slices.Equal(got, want) {
		t.Errorf("%v of 1,000 are sampled in each second, want %v", got, want)
	}
}
