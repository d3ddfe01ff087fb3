// Package custody holds users' keys, and turns "pay this address" into a signed transaction.
package custody

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"sync"

	"github.com/maypok86/otter/v2"

	"github.com/brunt-dev/brunt/examples/wallet/coin"
	"github.com/brunt-dev/brunt/examples/wallet/ledger"
)

// Past this many wallets in memory, those least in use are read from disk again.
const maxRemembered = 100_000

// ErrForbidden is for a wrong token, and for a wallet that there isn't.
var ErrForbidden = errors.New("the wallet's token is missing or wrong")

// Custody is safe for concurrent use.
type Custody struct {
	ledger     *ledger.Ledger
	remembered *otter.Cache[coin.Address, *wallet]
	faucets    []*wallet

	mu sync.Mutex
	// busy has the wallets with transfers under way, so that an address has one turn even if the cache forgets it.
	busy map[coin.Address]*wallet
}

type wallet struct {
	address   coin.Address
	key       coin.Key
	tokenHash [sha256.Size]byte

	turn  chan struct{} // full while a transfer has it
	coins coinCache     // belongs to that transfer

	flights []*flight // guarded by Custody.mu
}

// Open is for the sealer. It begins a ledger that is empty.
func Open(l *ledger.Ledger) (*Custody, error) {
	c := &Custody{ledger: l, busy: map[coin.Address]*wallet{},
		remembered: otter.Must(&otter.Options[coin.Address, *wallet]{MaximumSize: maxRemembered})}
	return c, c.openFaucets()
}

// Create returns a new wallet once its key is on disk. Only a hash of the token is kept.
func (c *Custody) Create() (address coin.Address, token string, err error) {
	key, err := coin.NewKey()
	if err != nil {
		return address, "", err
	}
	address, token = key.Public.Address(), rand.Text()
	return address, token, c.keep(address, key, token)
}

func (c *Custody) keep(name coin.Address, key coin.Key, token string) error {
	hash := sha256.Sum256([]byte(token))
	return c.ledger.StoreKey(name, append(key.Bytes(), hash[:]...))
}

// load returns nil if there is none.
func (c *Custody) load(name coin.Address) (*wallet, error) {
	kept, err := c.ledger.StoredKey(name)
	if len(kept) != coin.KeySize+sha256.Size {
		return nil, err
	}
	key := coin.KeyFrom([coin.KeySize]byte(kept))
	return &wallet{
		address:   key.Public.Address(),
		key:       key,
		tokenHash: [sha256.Size]byte(kept[coin.KeySize:]),
		turn:      make(chan struct{}, 1),
	}, nil
}

func (c *Custody) unlock(address coin.Address, token string) (w *wallet, err error) {
	w, _ = c.remembered.GetIfPresent(address)
	if w == nil {
		w, err = c.load(address)
		if err != nil {
			return nil, err
		} else if w == nil {
			return nil, ErrForbidden
		}
		w, _ = c.remembered.SetIfAbsent(address, w)
	}
	if hash := sha256.Sum256([]byte(token)); subtle.ConstantTimeCompare(hash[:], w.tokenHash[:]) != 1 {
		return nil, ErrForbidden
	}
	return w, nil
}
