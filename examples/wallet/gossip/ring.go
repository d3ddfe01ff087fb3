package gossip

import (
	"sync"

	"github.com/brunt-dev/brunt/examples/wallet/ledger"
)

// RingSize is how many of the newest entries are kept in memory. A peer that is further behind is served from disk.
const RingSize = 4096

// Ring holds the newest entries for all peers. Its zero value is empty, and it is safe for concurrent use.
type Ring struct {
	mu    sync.Mutex
	slots [RingSize]struct {
		number uint64
		entry  []byte
	}
}

// Put is for ledger.Options.OnSaved. It overwrites the oldest, and so never waits for a peer.
func (r *Ring) Put(number uint64, entry []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	slot := &r.slots[number%RingSize]
	slot.number, slot.entry = number, entry
}

// from is the entries from first on, or none if that one is not here.
func (r *Ring) from(first uint64) (run [][]byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for n := first; r.slots[n%RingSize].number == n && len(run) < ledger.MaxFollow; n++ {
		run = append(run, r.slots[n%RingSize].entry)
	}
	return run
}
