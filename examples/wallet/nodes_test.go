package main

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/examples/wallet/coin"
	"github.com/brunt-dev/brunt/examples/wallet/gossip"
	"github.com/brunt-dev/brunt/examples/wallet/kv"
	"github.com/brunt-dev/brunt/examples/wallet/ledger"
	"github.com/brunt-dev/brunt/internal/backend"
)

// payer pays the shop 1 again and again. One that got no answer it tries again, as a client should.
type payer struct {
	newWallet
	paid []ledger.Receipt
}

func (s site) payers(count int) (all []*payer) {
	for range count {
		all = append(all, &payer{newWallet: s.wallet(1_000_000)})
	}
	return all
}

// load goes on while more says so, or until there is no answer.
func (s site) load(payers []*payer, more func() bool) {
	var paying sync.WaitGroup
	for _, p := range payers {
		paying.Go(func() {
			for more() {
				receipt, status := s.transfer(p.newWallet, fmt.Sprint(len(p.paid)), payment(shop, 1))
				if status == 0 {
					return
				} else if p.paid = append(p.paid, receipt); status != 200 {
					s.t.Errorf("a transfer gave %d", status)
					return
				}
			}
		})
	}
	paying.Wait()
}

func times(count int64) func() bool {
	var done atomic.Int64
	return func() bool { return done.Add(1) <= count }
}

func freeOrigin(t *testing.T) (address, origin string) {
	address, err := backend.FreeAddress()
	must(t, err)
	return address, "http://" + address
}

func TestFiftyKillsLoseNothingThatWasAcknowledged(t *testing.T) {
	eachPreset(t, func(t *testing.T, preset string) {
		t.Parallel()
		folder, random := t.TempDir(), rand.New(rand.NewPCG(5, 0))
		address, origin := freeOrigin(t)
		s := site{t: t, origin: origin}
		var payers []*payer
		for range 50 {
			var said bytes.Buffer
			child := command(t, preset, "--listen", address, "--data", folder, "--seal-every=5ms")
			child.Stderr = &said
			must(t, child.Start())
			ended := make(chan error, 1)
			go func() { ended <- child.Wait() }()
			backend.Eventually(t, "a start", func() bool { return len(ended) > 0 || s.call("GET", "/healthz", "", nil) == 200 })
			if len(ended) > 0 {
				t.Fatalf("it did not start again:\n%s", &said)
			} else if payers == nil {
				payers = s.payers(16)
			}
			lives := times(20 + random.Int64N(60))
			s.load(payers, func() bool {
				if !lives() {
					child.Process.Kill()
				}
				return true
			})
			<-ended
		}
		// Not in this process: the other preset's next fork would inherit the store's lock, and hold it past our close.
		if said, err := command(t, "audit", "--data", folder).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, said)
		}
		s, _ = start(t, preset, "--data", folder)
		var total int64
		for _, p := range payers {
			for _, receipt := range p.paid {
				if now := get[ledger.Receipt](s, "/v1/transactions/"+receipt.ID.String()); now.Entry != receipt.Entry {
					t.Fatalf("%+v became %+v", receipt, now)
				}
			}
			s.load([]*payer{p}, times(1)) // settles the one that was in doubt
			total += int64(len(p.paid))
			if s.balance(p.Address) != 1_000_000-int64(len(p.paid)) {
				t.Errorf("%d payments left %d", len(p.paid), s.balance(p.Address))
			}
		}
		s.checkConserved()
		if s.balance(shop) != total || total < 500 {
			t.Errorf("the shop has %d of %d", s.balance(shop), total)
		}
	})
}

func converge(t *testing.T, sealer site, others ...site) {
	t.Helper()
	backend.Eventually(t, "one ledger", func() bool {
		tip := get[ledger.Tip](sealer, "/v1/status")
		return tip.Synced == tip.Entries &&
			!slices.ContainsFunc(others, func(s site) bool { return get[ledger.Tip](s, "/v1/status") != tip })
	})
	for _, s := range others {
		s.checkConserved()
		if s.balance(shop) != sealer.balance(shop) {
			t.Errorf("the shop has %d and %d", s.balance(shop), sealer.balance(shop))
		}
	}
}

func TestThreeNodesConverge(t *testing.T) {
	t.Parallel()
	addressA, a := freeOrigin(t)
	addressB, b := freeOrigin(t)
	addressC, c := freeOrigin(t)
	flagsA := []string{"--listen", addressA, "--data", t.TempDir(), "--peer", b, "--peer", c}
	flagsC := []string{"--listen", addressC, "--data", t.TempDir(), "--sealer", a}
	sealer, _ := start(t, flagsA...)
	steady, _ := start(t, "--listen", addressB, "--sealer", a, "--peer", c, "--preset=first-draft") // c hears everything twice
	flaky, _ := start(t, flagsC...)
	payers := steady.payers(32) // a follower sends writers on
	sealer.load(payers, times(200))
	converge(t, sealer, steady, flaky)

	must(t, flaky.stop())
	sealer.load(payers, times(gossip.RingSize+100))
	if last := payers[0].paid[len(payers[0].paid)-1]; get[ledger.Receipt](sealer,
		"/v1/transactions/"+last.ID.String()).State == ledger.Synced {
		t.Error("it is synced while a peer is away")
	}
	flaky, _ = start(t, flagsC...)
	converge(t, sealer, steady, flaky)

	must(t, sealer.stop())
	sealer, _ = start(t, flagsA...)
	sealer.load(payers, times(100))
	converge(t, sealer, steady, flaky)
	if flaky.balance(shop) != gossip.RingSize+400 {
		t.Errorf("the shop has %d", flaky.balance(shop))
	}
}

func TestBadPeersHoldUpNobody(t *testing.T) {
	stalled, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer stalled.Close()
	good, _ := start(t, "--sealer=http://127.0.0.1:1")
	foreign, _ := start(t, "--sealer=http://127.0.0.1:1")
	otherSealer, _ := start(t, "--peer", foreign.origin)
	converge(t, otherSealer, foreign)
	if status := good.call("POST", gossip.Path, "", nil, "Authorization", "Bearer guess"); status != 401 {
		t.Errorf("a wrong secret gave %d", status)
	}
	sealer, _ := start(t, "--peer", foreign.origin, "--peer", "http://"+stalled.Addr().String(), "--peer", good.origin)
	sealer.load(sealer.payers(4), times(100))
	backend.Eventually(t, "the good peer, and a word on the foreign one", func() bool {
		return good.balance(shop) == 100 &&
			strings.Contains(get[statusResponse](sealer, "/v1/status").Peers[0].Trouble, ledger.ErrForked.Error())
	})
	if tip := get[ledger.Tip](sealer, "/v1/status"); tip.Synced != 0 ||
		get[statusResponse](good, "/v1/status").Heard == nil || foreign.balance(shop) != 0 {
		t.Errorf("%+v", tip)
	}
}

// Each engine's folder in the archive has a wallet that was granted 1,000 and paid the shop 1, 2 and 3, with those as
// keys.
func TestDataOfFormat1Opens(t *testing.T) {
	archive, err := zip.OpenReader("testdata/format1.zip")
	must(t, err)
	defer archive.Close()
	root := t.TempDir()
	must(t, os.CopyFS(root, archive))
	for _, engine := range []string{kv.Bolt, kv.Badger} {
		var w newWallet
		text, err := os.ReadFile(filepath.Join(root, engine, "wallet.json"))
		must(t, err)
		must(t, json.Unmarshal(text, &w))
		s, _ := start(t, "--data", filepath.Join(root, engine))
		retried, _ := s.transfer(w, "2", payment(shop, 2))
		_, status := s.transfer(w, "4", payment(shop, 4))
		s.grant(coin.Address{9}, "the faucet's keys are there", 1)
		moves := get[historyResponse](s, "/v1/addresses/"+w.Address.String()+"/history").Moves
		if retried.State != ledger.Synced || status != 200 || len(moves) != 5 || moves[2].ID != retried.ID ||
			moves[0].Balance != 990 || s.balance(shop) != 10 {
			t.Errorf("%s: %+v, %d, %+v", engine, retried, status, moves)
		}
		s.checkConserved()
		if get[ledger.Block](s, "/v1/blocks/1").Time.Format(time.DateOnly) != "2026-12-26" {
			t.Error("the first block's time is wrong")
		}
		must(t, s.stop())
	}
}
