package ledger

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/examples/wallet/coin"
	"github.com/brunt-dev/brunt/examples/wallet/kv"
)

type setup struct {
	engine string
	Options
}

var setups = map[string]setup{
	"first-draft": {kv.Bolt, Options{Shards: 1, Encoder: coin.Reflect}},
	"tuned":       {kv.Badger, Options{Shards: 4096, GroupCommit: true, Pool: true, Encoder: coin.Append}},
	"tuned-bbolt": {kv.Bolt, Options{Shards: 4096, GroupCommit: true, Pool: true, Encoder: coin.Append}},
}

var keys = func() (all []coin.Key) {
	for range 6 {
		key, _ := coin.NewKey()
		all = append(all, key)
	}
	return all
}()

// faulty lets a test stand between the ledger and its disk.
type faulty struct {
	kv.Store
	instead atomic.Pointer[func([]kv.Change) error]
}

func (f *faulty) Write(changes []kv.Change) error {
	if instead := f.instead.Swap(nil); instead != nil {
		return (*instead)(changes)
	}
	return f.Store.Write(changes)
}

func (s setup) open(t testing.TB, folder string) (*Ledger, *faulty) {
	store, err := kv.Open(s.engine, folder)
	must(t, err)
	disk := &faulty{Store: store}
	l, err := Open(disk, s.Options)
	must(t, err)
	t.Cleanup(func() { l.Close() })
	return l, disk
}

var everything = coin.Coin{Entry: 1, Amount: coin.Supply}

func begin(t testing.TB, l *Ledger) {
	must(t, l.Begin([]coin.Output{{To: keys[0].Public.Address(), Amount: coin.Supply}}))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// pay leaves the change with the sender.
func pay(from coin.Key, input coin.Coin, to coin.Address, amount int64) *coin.Tx {
	tx := &coin.Tx{From: from.Public, Inputs: []coin.Coin{input}, Outputs: []coin.Output{{To: to, Amount: amount}}}
	if amount < input.Amount {
		tx.Outputs = append(tx.Outputs, coin.Output{To: from.Public.Address(), Amount: input.Amount - amount})
	}
	tx.Signature = from.Sign(coin.IDOf(coin.Append(nil, tx)))
	return tx
}

func eachSetup(t *testing.T, test func(*testing.T, setup)) {
	for name, s := range setups {
		t.Run(name, func(t *testing.T) { test(t, s) })
	}
}

func TestOneOfAThousandSpendsOfACoinWins(t *testing.T) {
	eachSetup(t, func(t *testing.T, s setup) {
		l, _ := s.open(t, t.TempDir())
		begin(t, l)
		var won, lost atomic.Int64
		var spenders sync.WaitGroup
		start := make(chan struct{})
		for i := range int64(1000) {
			tx := pay(keys[0], everything, coin.Address{1}, i+1)
			spenders.Go(func() {
				<-start
				if _, err := l.Submit(tx); err == nil {
					won.Add(1)
				} else if errors.Is(err, ErrSpent) {
					lost.Add(1)
				}
			})
		}
		close(start)
		spenders.Wait()
		if audit, _ := l.Audit(); won.Load() != 1 || lost.Load() != 999 || !audit.Conserved || audit.Coins != 2 {
			t.Errorf("%d won and %d lost; %+v", won.Load(), lost.Load(), audit)
		}
	})
}

// trade plays one seeded list of payments, and returns who should then own what.
func trade(t testing.TB, l *Ledger, payments int) map[coin.Address][]coin.Coin {
	begin(t, l)
	random, owned := rand.New(rand.NewPCG(7, 7)), map[coin.Address][]coin.Coin{keys[0].Public.Address(): {everything}}
	for done := 0; done < payments; {
		from, to := keys[random.IntN(len(keys))], keys[random.IntN(len(keys))].Public.Address()
		mine := owned[from.Public.Address()]
		if len(mine) == 0 {
			continue
		}
		i := random.IntN(len(mine))
		tx := pay(from, mine[i], to, 1+random.Int64N(mine[i].Amount))
		receipt, err := l.Submit(tx)
		must(t, err)
		if again, err := l.Submit(tx); err != nil || again.Entry != receipt.Entry {
			t.Fatalf("a retry gave %+v, %v", again, err)
		}
		owned[from.Public.Address()] = slices.Delete(mine, i, i+1)
		for index, output := range tx.Outputs {
			owned[output.To] = append(owned[output.To], coin.Coin{
				Entry: receipt.Entry, Index: uint8(index), Amount: output.Amount,
			})
		}
		done++
		if done%10 == 0 {
			must(t, l.Seal(time.UnixMilli(int64(done)), true))
		}
	}
	return owned
}

func checkIndex(t *testing.T, l *Ledger, owned map[coin.Address][]coin.Coin) {
	for address, want := range owned {
		var coins []coin.Coin
		for page, _ := l.Coins(address, 0, 3); len(page) > 0; page, _ = l.Coins(address, page[len(page)-1].Entry, 3) {
			coins = append(coins, page...)
		}
		var held, moved int64
		for _, c := range want {
			held += c.Amount
		}
		for page, _ := l.History(address, 0, 7); len(page) > 0; page, _ = l.History(address, page[len(page)-1].Entry, 7) {
			for _, move := range page {
				if receipt, _ := l.Find(move.ID); receipt.Entry != move.Entry || move.Balance != held-moved {
					t.Fatalf("%+v does not fit %+v", move, receipt)
				}
				moved += move.Change
			}
		}
		if balance, _ := l.Balance(address); !slices.Equal(coins, want) || balance != held || moved != held {
			t.Errorf("%v has %d in %v after moves of %d; want %d in %v", address, balance, coins, moved, held, want)
		}
	}
}

func TestEverySetupKeepsTheSameLedger(t *testing.T) {
	tips := map[Tip]bool{}
	eachSetup(t, func(t *testing.T, s setup) {
		folder := t.TempDir()
		l, _ := s.open(t, folder)
		owned := trade(t, l, 200)
		must(t, l.Close())
		l, _ = s.open(t, folder)
		checkIndex(t, l, owned)
		if block, err := l.Block(20); err != nil || block.First != 211 || block.Entry != 221 ||
			block.Hash != l.Tip().Digest || block.Time.UnixMilli() != 200 {
			t.Errorf("the last block is %+v, %v", block, err)
		}
		follower, _ := s.open(t, t.TempDir())
		run, _ := l.Entries(1)
		must(t, follower.Follow(1, run[:50]))
		must(t, follower.Follow(60, run[59:])) // a gap
		must(t, follower.Follow(40, run[39:]))
		run, _ = l.Entries(MaxFollow + 1)
		must(t, follower.Follow(MaxFollow+1, run))
		must(t, follower.SetSynced(l.Tip().Synced))
		checkIndex(t, follower, owned)
		tips[l.Tip()], tips[follower.Tip()] = true, true
	})
	if len(tips) != 1 {
		t.Errorf("they differ: %v", slices.Collect(maps.Keys(tips)))
	}
}

func TestAFailedWriteOrSyncIsNeverAcknowledged(t *testing.T) {
	eachSetup(t, func(t *testing.T, s setup) {
		for _, reachedTheFile := range []bool{false, true} {
			folder, broken := t.TempDir(), errors.New("input/output error")
			l, disk := s.open(t, folder)
			begin(t, l)
			tx := pay(keys[0], everything, coin.Address{1}, 5)
			disk.instead.Store(new(func(changes []kv.Change) error {
				if reachedTheFile {
					disk.Store.Write(changes)
				}
				// The sync is still under way.
				_, err := l.Find(l.ID(tx))
				balance, _ := l.Balance(coin.Address{1})
				if coins, _ := l.Coins(coin.Address{1}, 0, 1); !errors.Is(err, ErrUnknown) || balance != 0 ||
					len(coins) > 0 {
					t.Error("it shows before it is synced")
				}
				return broken
			}))
			_, first := l.Submit(tx)
			_, retry := l.Submit(tx)
			if _, poll := l.Find(l.ID(tx)); !errors.Is(first, broken) || !errors.Is(retry, ErrStopped) ||
				!errors.Is(poll, ErrStopped) {
				t.Errorf("it gave %v, then %v and %v", first, retry, poll)
			}
			must(t, l.Close())
			l, _ = s.open(t, folder)
			if receipt, err := l.Submit(tx); err != nil || receipt.Entry != 2 || l.Tip().Entries != 2 {
				t.Errorf("after a restart it gave %+v, %v", receipt, err)
			}
		}
	})
}

// forge chains bodies on to a ledger's tip, as a sealer that checks nothing would.
func forge(l *Ledger, kind byte, bodies ...[]byte) (run [][]byte) {
	digest := l.Tip().Digest
	for _, body := range bodies {
		digest = chain(digest, kind, body)
		run = append(run, slices.Concat([]byte{kind}, digest[:], body))
	}
	return run
}

func TestAFollowerChecksEverything(t *testing.T) {
	l, _ := setups["tuned"].open(t, t.TempDir())
	begin(t, l)
	good, rival := coin.Append(nil,
		pay(keys[0], everything, coin.Address{1}, 5)), coin.Append(nil, pay(keys[0], everything, coin.Address{2}, 5))
	unsigned, unchained := slices.Clone(good), forge(l, txKind, good)
	unsigned[len(good)-1]++
	unchained[0][1]++
	for name, run := range map[string][][]byte{
		"a double spend":  forge(l, txKind, good, rival),
		"a bad signature": forge(l, txKind, unsigned),
		"another's coin":  forge(l, txKind, coin.Append(nil, pay(keys[1], everything, coin.Address{1}, 5))),
		"a second supply": forge(l, txKind,
			coin.Append(nil, &coin.Tx{Outputs: []coin.Output{{To: coin.Address{1}, Amount: coin.Supply}}})),
		"a wrong height": forge(l, blockKind, appendNumber(appendNumber(nil, 2), 0)),
		"another chain":  unchained,
	} {
		if err := l.Follow(2, run); err == nil || l.Tip().Entries != 1 {
			t.Fatalf("%s was accepted", name)
		}
	}
	if err := l.Follow(2, forge(l, txKind, good)); err != nil || l.Tip().Entries != 2 {
		t.Errorf("a good one gave %v", err)
	}
}

func FuzzFollow(f *testing.F) {
	l, _ := setups["tuned-bbolt"].open(f, f.TempDir())
	begin(f, l)
	random, good := rand.New(rand.NewPCG(3, 3)), coin.Append(nil, pay(keys[0], everything, coin.Address{1}, 5))
	for range 200 {
		bent := slices.Clone(good)
		bent[random.IntN(len(bent))] ^= 1 << random.IntN(8)
		f.Add(byte(txKind), bent)
	}
	f.Add(byte(blockKind), appendNumber(appendNumber(nil, 1), 0))
	f.Fuzz(func(t *testing.T, kind byte, body []byte) {
		err := l.Follow(l.Tip().Entries+1, forge(l, kind, body))
		if audit, _ := l.Audit(); !audit.Conserved || l.Err() != nil ||
			err == nil && kind != blockKind && !slices.Equal(body, good) {
			t.Errorf("%c %x gave %v and %+v", kind, body, err, audit)
		}
	})
}

func TestALaterFormatIsRefused(t *testing.T) {
	store, err := kv.Open(kv.Bolt, t.TempDir())
	must(t, err)
	must(t, store.Write([]kv.Change{{Key: []byte{summit}, Value: []byte{Format + 1}}}))
	if _, err := Open(store, setups["tuned"].Options); err == nil {
		t.Error("it was opened")
	}
}

func TestTheLargestGroupFitsInAWrite(t *testing.T) {
	l, _ := setups["tuned"].open(t, t.TempDir())
	must(t, l.commit(func(b *batch) error {
		for i := range maxGroup {
			tx := &coin.Tx{Ref: coin.Ref{1}, From: coin.PublicKey{byte(i)}}
			for j := range coin.MaxInputs {
				tx.Inputs = append(tx.Inputs, coin.Coin{Entry: uint64(j)})
			}
			for j := range coin.MaxOutputs {
				tx.Outputs = append(tx.Outputs, coin.Output{To: coin.Address{byte(j)}})
			}
			must(t, b.addTx(tx, coin.Hash{byte(i)}, coin.Append(nil, tx)))
		}
		return nil
	}))
}
