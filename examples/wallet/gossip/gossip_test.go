package gossip

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/brunt-dev/brunt/examples/wallet/ledger"
)

func TestTheRingForgetsTheOldest(t *testing.T) {
	var ring Ring
	for n := uint64(1); n <= RingSize+10; n++ {
		ring.Put(n, []byte{byte(n)})
	}
	for first, want := range map[uint64]int{10: 0, 11: ledger.MaxFollow, RingSize + 1: 10, RingSize + 11: 0} {
		if run := ring.from(first); len(run) != want || want > 0 && run[0][0] != byte(first) {
			t.Errorf("from %d there are %d, want %d", first, len(run), want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 100 {
		m := message{first: random.Uint64(), synced: random.Uint64()}
		for range random.IntN(4) {
			m.entries = append(m.entries, make([]byte, random.IntN(300)))
		}
		b := m.encode()
		if back, err := decode(b); err != nil || len(back.entries) != len(m.entries) {
			f.Fatalf("%v came back as %v, %v", m, back, err)
		}
		f.Add(b)
		f.Add(b[:random.IntN(len(b))])
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		if m, err := decode(b); err == nil && !bytes.Equal(m.encode(), b) {
			t.Errorf("%x came back changed", b)
		}
	})
}
