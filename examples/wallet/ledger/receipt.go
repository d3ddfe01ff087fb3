package ledger

import (
	"context"

	"github.com/brunt-dev/brunt/examples/wallet/coin"
)

// State is how far a transaction has come.
type State string

// The states, in order. The first two are a wallet's, and a crash forgets them.
const (
	Pending   State = "pending"   // it waits for its wallet's turn
	Signed    State = "signed"    // it waits to be verified and written
	Mempool   State = "mempool"   // it is on disk, and its outputs can be spent
	Confirmed State = "confirmed" // it is in a block
	Synced    State = "synced"    // all the sealer's peers have that block
)

// Receipt is a transaction's state. What it doesn't have yet is zero.
type Receipt struct {
	State  State     `json:"state"`
	ID     coin.Hash `json:"id,omitzero"`
	Entry  uint64    `json:"entry,omitzero"`
	Height uint64    `json:"height,omitzero"`

	blockEntry uint64
}

// Find fails with ErrUnknown for a transaction that is not on disk.
func (l *Ledger) Find(id coin.Hash) (Receipt, error) {
	entry, err := l.entryAt(append([]byte{ids}, id[:]...))
	if err != nil {
		return Receipt{}, err
	}
	return l.receipt(id, entry)
}

// FindByRef is Find by the sender's own name for it.
func (l *Ledger) FindByRef(sender coin.Address, ref coin.Ref) (Receipt, *coin.Tx, error) {
	entry, err := l.entryAt(append(addressKey(make([]byte, 0, slotSize), refs, sender), ref[:]...))
	if err != nil {
		return Receipt{}, nil, err
	}
	t, id, err := l.tx(entry)
	if err != nil {
		return Receipt{}, nil, err
	}
	receipt, err := l.receipt(id, entry)
	return receipt, t, err
}

func (l *Ledger) entryAt(key []byte) (uint64, error) {
	value, err := l.get(key)
	if err != nil {
		return 0, err
	} else if value == nil || number(value) > l.Tip().Entries {
		return 0, ErrUnknown
	}
	return number(value), nil
}

func (l *Ledger) tx(n uint64) (*coin.Tx, coin.Hash, error) {
	entry, err := l.entry(n)
	if err != nil {
		return nil, coin.Hash{}, err
	}
	t, err := coin.Decode(entry[entryHead:])
	if err != nil {
		return nil, coin.Hash{}, damaged(err.Error())
	}
	return t, coin.IDOf(entry[entryHead:]), nil
}

func (l *Ledger) receipt(id coin.Hash, entry uint64) (r Receipt, err error) {
	r, tip := Receipt{State: Mempool, ID: id, Entry: entry}, l.Tip()
	if entry < tip.Sealed {
		r.Height, r.blockEntry, err = l.blockAfter(entry, tip.Sealed)
		r.State = Confirmed
		if r.blockEntry <= tip.Synced {
			r.State = Synced
		}
	}
	return r, err
}

// Next waits for the state after that of a receipt from this ledger, which is Mempool or Confirmed.
func (l *Ledger) Next(ctx context.Context, r Receipt) (Receipt, error) {
	if r.State == Confirmed {
		_, err := l.Await(ctx, func(tip Tip) bool { return tip.Synced >= r.blockEntry })
		r.State = Synced
		return r, err
	}
	if _, err := l.Await(ctx, func(tip Tip) bool { return tip.Sealed > r.Entry }); err != nil {
		return r, err
	}
	r, err := l.receipt(r.ID, r.Entry)
	r.State = Confirmed
	return r, err
}
