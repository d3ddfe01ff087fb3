package ledger

import (
	"slices"

	"github.com/brunt-dev/brunt/examples/wallet/coin"
	"github.com/brunt-dev/brunt/examples/wallet/kv"
)

const (
	// maxBalances bounds all that the ledger remembers of addresses. Past it, they are read from disk again.
	maxBalances = 200_000
	// slotSize holds any key, or any value in the index.
	slotSize = 40
)

// batch turns entries into the changes of one write. Only the journal touches it.
type batch struct {
	ledger   *Ledger
	tip      Tip // after the changes so far
	changes  []kv.Change
	size     uint64
	entries  [][]byte
	balances map[coin.Address]int64 // has every address that the changes touch
	slots    []byte                 // nil unless they are pooled
}

func (b *batch) reset(tip Tip, pooled bool) {
	b.tip, b.size = tip, 0
	if len(b.balances) > maxBalances {
		clear(b.balances)
	}
	if !pooled {
		b.changes, b.entries = nil, nil
		return
	}
	b.changes = b.changes[:0]
	b.entries = b.entries[:0]
	b.slots = b.slots[:0]
	if b.slots == nil {
		b.slots = make([]byte, 0, 16*slotSize*maxGroup)
	}
}

// slot is empty room that lasts until the next reset.
func (b *batch) slot() []byte {
	used := len(b.slots)
	if used+slotSize > cap(b.slots) {
		return make([]byte, 0, slotSize)
	}
	b.slots = b.slots[:used+slotSize]
	return b.slots[used : used : used+slotSize]
}

func (b *batch) key(kind byte) []byte   { return append(b.slot(), kind) }
func (b *batch) number(n uint64) []byte { return appendNumber(b.slot(), n) }

func (b *batch) set(key, value []byte) {
	b.changes = append(b.changes, kv.Change{Key: key, Value: value})
	b.size += uint64(len(key) + len(value))
}

func (b *batch) addEntry(kind byte, body []byte) uint64 {
	b.tip.Entries++
	b.tip.Digest = chain(b.tip.Digest, kind, body)
	entry := slices.Concat([]byte{kind}, b.tip.Digest[:], body)
	b.entries = append(b.entries, entry)
	b.set(appendNumber(b.key(entries), b.tip.Entries), entry)
	return b.tip.Entries
}

func (b *batch) addBlock(unixMilli uint64) {
	b.tip.Height++
	b.tip.Sealed = b.addEntry(blockKind, appendNumber(b.number(b.tip.Height), unixMilli))
	b.set(appendNumber(b.key(blocks), b.tip.Height), b.number(b.tip.Sealed))
	b.set(appendNumber(b.key(heights), b.tip.Sealed), b.number(b.tip.Height))
}

func (b *batch) addTx(t *coin.Tx, id coin.Hash, encoded []byte) error {
	entry, sender := b.addEntry(txKind, encoded), t.From.Address()
	b.set(append(b.key(ids), id[:]...), b.number(entry))
	if t.Ref != (coin.Ref{}) {
		b.set(append(addressKey(b.slot(), refs, sender), t.Ref[:]...), b.number(entry))
	}
	// Each address gets one line of history, for its net change.
	moves := make([]coin.Output, 0, coin.MaxOutputs+1)
	move := func(a coin.Address, amount int64) {
		if i := slices.IndexFunc(moves, func(m coin.Output) bool { return m.To == a }); i >= 0 {
			moves[i].Amount += amount
		} else {
			moves = append(moves, coin.Output{To: a, Amount: amount})
		}
	}
	for _, input := range t.Inputs {
		b.set(coinKey(b.slot(), sender, input), nil)
		move(sender, -input.Amount)
	}
	for i, output := range t.Outputs {
		b.set(coinKey(b.slot(), output.To, coin.Coin{Entry: entry, Index: uint8(i)}), b.number(uint64(output.Amount)))
		move(output.To, output.Amount)
	}
	for _, m := range moves {
		balance, known := b.balances[m.To]
		if !known {
			var err error
			balance, err = b.ledger.Balance(m.To)
			if err != nil {
				return err
			}
		}
		balance += m.Amount
		b.balances[m.To] = balance
		b.set(appendNumber(addressKey(b.slot(), history, m.To), ^entry),
			appendNumber(b.number(uint64(balance)), uint64(m.Amount)))
	}
	return nil
}
