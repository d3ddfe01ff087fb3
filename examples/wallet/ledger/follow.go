package ledger

import (
	"errors"
	"fmt"

	"github.com/brunt-dev/brunt/examples/wallet/coin"
)

// MaxFollow is the most entries in one call of Follow.
const MaxFollow = maxGroup

// ErrForked is for entries of another ledger.
var ErrForked = errors.New("the two nodes have different ledgers")

// Follow adds another node's entries, numbered from first, and checks each as the sealer did. If one is wrong, none is
// added. It skips those that it has, and ignores a run that would leave a gap: Tip then says where to go on from.
func (l *Ledger) Follow(first uint64, run [][]byte) error {
	l.following.Lock()
	defer l.following.Unlock()
	tip := l.Tip()
	if len(run) > MaxFollow {
		return coin.Invalid("there are too many entries")
	} else if first == 0 || first > tip.Entries+1 || tip.Entries+1-first >= uint64(len(run)) {
		return nil
	}
	r := trialApply{ledger: l, tip: tip, coins: map[place]int64{}}
	for _, entry := range run[tip.Entries+1-first:] {
		if err := r.try(entry); err != nil {
			return fmt.Errorf("entry %d: %w", r.tip.Entries, err)
		}
	}
	if err := l.verifier.verify(r.signed...); err != nil {
		return err
	}
	return l.commit(func(b *batch) (err error) {
		for i := 0; i < len(r.stages) && err == nil; i++ {
			err = r.stages[i](b)
		}
		return err
	})
}

type place struct {
	owner coin.Address
	entry uint64
	index uint8
}

// trialApply checks a run of entries, of which one may spend what another made, and changes nothing.
type trialApply struct {
	ledger *Ledger
	tip    Tip
	coins  map[place]int64 // zero for one that the run has spent
	signed []signed
	stages []func(*batch) error
}

func (r *trialApply) try(entry []byte) error {
	r.tip.Entries++
	if len(entry) < entryHead {
		return coin.Invalid("it is short")
	}
	kind, body := entry[0], entry[entryHead:]
	r.tip.Digest = chain(r.tip.Digest, kind, body)
	if r.tip.Digest != coin.Hash(entry[1:]) {
		return ErrForked
	}
	if kind == txKind {
		return r.tryTx(body)
	}
	r.tip.Height++
	isNextBlock := kind == blockKind && len(body) == 16 && number(body) == r.tip.Height
	if !isNextBlock || r.tip.Entries == 1 {
		return coin.Invalid("it is neither a transaction nor the next block")
	}
	r.stages = append(r.stages, func(b *batch) error {
		b.addBlock(number(body[8:]))
		return nil
	})
	return nil
}

func (r *trialApply) tryTx(encoded []byte) error {
	t, err := coin.Decode(encoded)
	if err != nil {
		return err
	}
	id, sender := coin.IDOf(encoded), t.From.Address()
	if r.tip.Entries == 1 {
		err = checkFirst(t)
	} else {
		err, r.signed = t.Check(), append(r.signed, signed{t, id})
	}
	if err != nil {
		return err
	}
	for _, input := range t.Inputs {
		at := place{sender, input.Entry, input.Index}
		amount, inRun := r.coins[at]
		has := amount == input.Amount
		if !inRun {
			has, err = r.ledger.has(sender, input)
		}
		if err != nil {
			return err
		}
		r.coins[at] = 0
		if !has {
			return ErrSpent
		}
	}
	for i, output := range t.Outputs {
		r.coins[place{output.To, r.tip.Entries, uint8(i)}] = output.Amount
	}
	r.stages = append(r.stages, func(b *batch) error { return b.addTx(t, id, encoded) })
	return nil
}
