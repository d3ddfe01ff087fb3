package ledger

import (
	"bytes"
	"context"
	"time"

	"github.com/brunt-dev/brunt/examples/wallet/coin"
)

// Block confirms the transactions between the block before it and itself.
type Block struct {
	Height uint64    `json:"height"`
	Hash   coin.Hash `json:"hash"` // the ledger's digest at its entry
	Time   time.Time `json:"time"`
	First  uint64    `json:"first"` // the entry of its first transaction
	Entry  uint64    `json:"entry"`
}

// Seal adds a block, if any transaction lacks one. A sealer with no peers is alone, and its block is synced at once.
func (l *Ledger) Seal(now time.Time, alone bool) error {
	if tip := l.Tip(); tip.Entries == tip.Sealed && (!alone || tip.Synced >= tip.Sealed) {
		return nil
	}
	return l.commit(func(b *batch) error {
		if b.tip.Entries > b.tip.Sealed {
			b.addBlock(uint64(now.UnixMilli()))
		}
		if alone {
			b.tip.Synced = b.tip.Sealed
		}
		return nil
	})
}

// SetSynced records that every peer has the log up to an entry. It writes only if that makes another block synced.
func (l *Ledger) SetSynced(entry uint64) error {
	tip := l.Tip()
	entry = min(entry, tip.Entries)
	if entry <= tip.Synced {
		return nil
	}
	if _, next, err := l.blockAfter(tip.Synced, entry); err != nil || next == 0 {
		return err
	}
	return l.commit(func(b *batch) error {
		b.tip.Synced = max(b.tip.Synced, entry)
		return nil
	})
}

// blockAfter is the first block beyond one entry and no later than another, or zeros.
func (l *Ledger) blockAfter(after, until uint64) (height, entry uint64, err error) {
	err = l.scan([]byte{heights}, numberKey(heights, after+1), func(key, value []byte) bool {
		if number(key[1:]) <= until {
			height, entry = number(value), number(key[1:])
		}
		return false
	})
	return height, entry, err
}

// Block fails with ErrUnknown for a height that there isn't.
func (l *Ledger) Block(height uint64) (Block, error) {
	if height < 1 || height > l.Tip().Height {
		return Block{}, ErrUnknown
	}
	b := Block{Height: height, First: 1}
	if err := l.scan([]byte{blocks}, numberKey(blocks, height-1), func(key, value []byte) bool {
		b.Entry = number(value)
		if number(key[1:]) < height {
			b.First = b.Entry + 1
		}
		return number(key[1:]) < height
	}); err != nil {
		return Block{}, err
	}
	entry, err := l.entry(b.Entry)
	if err != nil {
		return Block{}, err
	}
	b.Hash, b.Time = coin.Hash(entry[1:]), time.UnixMilli(int64(number(entry[entryHead+8:]))).UTC()
	return b, nil
}

func (l *Ledger) entry(n uint64) ([]byte, error) {
	entry, err := l.get(numberKey(entries, n))
	if err == nil && len(entry) < entryHead+16 {
		err = damaged("an entry is missing")
	}
	return entry, err
}

// DigestAt is the digest of the first so many entries, which must be no more than the tip's.
func (l *Ledger) DigestAt(count uint64) (coin.Hash, error) {
	if count == 0 {
		return coin.Hash{}, nil
	}
	entry, err := l.entry(count)
	if err != nil {
		return coin.Hash{}, err
	}
	return coin.Hash(entry[1:]), nil
}

// Entries is up to MaxFollow of them from the first on, as Follow takes them.
func (l *Ledger) Entries(first uint64) (found [][]byte, err error) {
	last := min(l.Tip().Entries, first+MaxFollow-1)
	err = l.scan([]byte{entries}, numberKey(entries, first), func(key, value []byte) bool {
		if number(key[1:]) <= last {
			found = append(found, bytes.Clone(value))
		}
		return number(key[1:]) < last
	})
	return found, err
}

// Await returns the first tip that is wanted, or ctx's error, or the ledger's.
func (l *Ledger) Await(ctx context.Context, wanted func(Tip) bool) (Tip, error) {
	for {
		now := l.now.Load()
		if wanted(now.Tip) {
			return now.Tip, nil
		}
		select {
		case <-now.passed:
		case <-ctx.Done():
			return now.Tip, ctx.Err()
		case <-l.Stopped():
			return now.Tip, l.Err()
		}
	}
}
