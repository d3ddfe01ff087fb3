// Package ledger is a log of transactions and blocks, with an index of coins and history by address.
//
// Invariants:
//   - The disk is the record of coins. A spend holds its sender's shard from its look at them until it is synced.
//     Receiving only adds keys, so it needs no lock, and a popular address is no bottleneck.
//   - One goroutine, the journal, numbers the entries and writes them.
//   - The tip moves only after a sync, and no query shows an entry beyond it.
//   - After a failed write nobody knows what the disk has, so the ledger stops for good.
package ledger

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/brunt-dev/brunt/examples/wallet/coin"
	"github.com/brunt-dev/brunt/examples/wallet/kv"
)

// Why a call failed, besides a coin.Invalid.
var (
	ErrSpent    = errors.New("a coin is spent, or is not the sender's")
	ErrUnknown  = errors.New("there is no such thing in the ledger")
	ErrStopped  = errors.New("the ledger has stopped")
	errUnsigned = coin.Invalid("the signature is wrong")
)

// Options are the differences between the first draft and the tuned ledger. None changes what is stored.
type Options struct {
	// Shards is how many locks the addresses are spread over, from 1 to 65,536.
	Shards int
	// GroupCommit has transactions that are ready together share a write.
	GroupCommit bool
	// Pool reuses the journal's jobs and buffers.
	Pool    bool
	Encoder coin.Encoder
	// OnSaved, if set, is given each entry in order once it is on disk. It may keep it, and must not block.
	OnSaved func(number uint64, entry []byte)
}

// Tip is how far a ledger has come.
type Tip struct {
	Entries uint64    `json:"entries"`
	Digest  coin.Hash `json:"digest"` // of all the entries
	Height  uint64    `json:"height"` // of the last block
	Sealed  uint64    `json:"sealed"` // the last block's entry
	Synced  uint64    `json:"synced"` // an entry that all the sealer's peers have
}

// tipState is a Tip, and a channel that is closed when there is a newer one.
type tipState struct {
	Tip
	passed chan struct{}
}

// shard is the lock of some addresses' coins.
type shard struct {
	sync.Mutex
	// change is what its last spend left its sender. That is most often the next to be spent, which then needs no read.
	sender coin.Address
	change coin.Coin
}

// Ledger is safe for concurrent use. One node calls Begin, Submit and Seal, and the others only Follow.
type Ledger struct {
	options   Options
	store     kv.Store
	shards    []shard
	following sync.Mutex
	verifier  *verifier
	jobs      chan *job
	spareJobs sync.Pool
	now       atomic.Pointer[tipState]
	written   atomic.Uint64
	// submitting counts the calls of Submit under way, but for those that wait for a shard.
	submitting atomic.Int64

	alive   context.Context
	stop    context.CancelCauseFunc
	journal sync.WaitGroup
}

// Open takes over the store, and closes it if it fails.
func Open(store kv.Store, o Options) (*Ledger, error) {
	tip, err := readTip(store)
	if err != nil {
		return nil, errors.Join(err, store.Close())
	}
	l := &Ledger{options: o, store: store, shards: make([]shard, o.Shards), jobs: make(chan *job, maxGroup)}
	l.alive, l.stop = context.WithCancelCause(context.Background())
	l.verifier = startVerifier(l.alive.Done())
	l.now.Store(&tipState{tip, make(chan struct{})})
	l.journal.Go(l.keepJournal)
	return l, nil
}

// Close waits for a write that is under way. Calls that wait get ErrStopped.
func (l *Ledger) Close() error {
	l.stop(ErrStopped)
	l.journal.Wait()
	return l.store.Close()
}

// Stopped is closed by Close, or by a failed write.
func (l *Ledger) Stopped() <-chan struct{} { return l.alive.Done() }

// Err is nil until then, and afterwards wraps ErrStopped.
func (l *Ledger) Err() error { return context.Cause(l.alive) }

// Tip is what is on disk.
func (l *Ledger) Tip() Tip { return l.now.Load().Tip }

// Written is the bytes of keys and values that were given to the store since Open.
func (l *Ledger) Written() uint64 { return l.written.Load() }

// ID is what a transaction's sender must sign.
func (l *Ledger) ID(t *coin.Tx) coin.Hash { return coin.IDOf(l.options.Encoder.Encode(t)) }

// Begin makes the first entry of an empty ledger, whose outputs come to coin.Supply.
func (l *Ledger) Begin(outputs []coin.Output) error {
	t := &coin.Tx{Outputs: outputs}
	if err := checkFirst(t); err != nil {
		return err
	}
	encoded := l.options.Encoder.Encode(t)
	return l.commit(func(b *batch) error {
		if b.tip.Entries > 0 {
			return errors.New("it was begun twice")
		}
		return b.addTx(t, coin.IDOf(encoded), encoded)
	})
}

func checkFirst(t *coin.Tx) error {
	if len(t.Inputs) > 0 {
		return coin.Invalid("the first transaction has no inputs")
	}
	return (&coin.Tx{Inputs: []coin.Coin{{Amount: coin.Supply}}, Outputs: t.Outputs}).Check()
}

// Submit returns once the transaction is on disk. One that was there already gets its receipt again.
// After ErrStopped it may or may not be there when the ledger is next opened.
func (l *Ledger) Submit(t *coin.Tx) (Receipt, error) {
	if err := t.Check(); err != nil {
		return Receipt{}, err
	}
	encoded := l.options.Encoder.Encode(t)
	id, sender := coin.IDOf(encoded), t.From.Address()
	l.submitting.Add(1)
	err := l.verifier.verify(signed{t, id})
	l.submitting.Add(-1)
	if err != nil {
		return Receipt{}, err
	}
	shard := &l.shards[int(binary.BigEndian.Uint16(sender[:]))%len(l.shards)]
	shard.Lock()
	defer shard.Unlock()
	l.submitting.Add(1)
	defer l.submitting.Add(-1)
	for _, input := range t.Inputs {
		if sender == shard.sender && input == shard.change {
			continue
		}
		if has, err := l.has(sender, input); err != nil {
			return Receipt{}, err
		} else if !has {
			receipt, err := l.Find(id)
			if errors.Is(err, ErrUnknown) {
				err = ErrSpent
			}
			return receipt, err
		}
	}
	receipt := Receipt{State: Mempool, ID: id}
	if err := l.commit(func(b *batch) error {
		receipt.Entry = b.tip.Entries + 1
		return b.addTx(t, id, encoded)
	}); err != nil {
		return Receipt{}, err
	}
	shard.sender, shard.change = sender, coin.Coin{}
	if last := len(t.Outputs) - 1; t.Outputs[last].To == sender {
		shard.change = coin.Coin{Entry: receipt.Entry, Index: uint8(last), Amount: t.Outputs[last].Amount}
	}
	return receipt, nil
}

func (l *Ledger) has(owner coin.Address, c coin.Coin) (bool, error) {
	value, err := l.get(coinKey(make([]byte, 0, 32), owner, c))
	return len(value) == 8 && int64(binary.BigEndian.Uint64(value)) == c.Amount, err
}

// get fails once the ledger has stopped, since the store may then show what it never synced.
func (l *Ledger) get(key []byte) ([]byte, error) {
	if err := l.Err(); err != nil {
		return nil, err
	}
	return l.store.Get(key)
}

func (l *Ledger) scan(prefix, start []byte, visit func(key, value []byte) bool) error {
	if err := l.Err(); err != nil {
		return err
	}
	return l.store.Scan(prefix, start, visit)
}

// StoreKey stores something that is this node's alone, outside the log.
func (l *Ledger) StoreKey(name coin.Address, secret []byte) error {
	return l.commit(func(b *batch) error {
		b.set(append(b.key(secrets), name[:]...), secret)
		return nil
	})
}

// StoredKey returns what StoreKey stored, or nil.
func (l *Ledger) StoredKey(name coin.Address) ([]byte, error) {
	return l.get(append([]byte{secrets}, name[:]...))
}

func damaged(what string) error { return fmt.Errorf("the ledger's data is damaged: %s", what) }
