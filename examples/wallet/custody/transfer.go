package custody

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/brunt-dev/brunt/examples/wallet/coin"
	"github.com/brunt-dev/brunt/examples/wallet/ledger"
)

const maxKey = 255

// ErrKeyReused is for a retry that differs from the first try.
var ErrKeyReused = errors.New("that idempotency key was used for another payment")

// flight is a transfer that is not on disk yet.
type flight struct {
	ref     coin.Ref
	receipt ledger.Receipt // guarded by Custody.mu
}

// Transfer returns once the payment is on disk. With the same key again it pays nothing, and returns the first one's
// receipt. A wallet's transfers take turns, since each spends the change of the last. ctx bounds the wait for that.
func (c *Custody) Transfer(
	ctx context.Context, from coin.Address, token, key string, payment coin.Output,
) (ledger.Receipt, error) {
	w, err := c.unlock(from, token)
	if err != nil {
		return ledger.Receipt{}, err
	}
	if err := check(key, payment); err != nil {
		return ledger.Receipt{}, err
	}
	return c.pay(ctx, w, coin.RefOf(key), payment)
}

func check(key string, payment coin.Output) error {
	if key == "" || len(key) > maxKey {
		return coin.Invalid(fmt.Sprintf("an Idempotency-Key of 1 to %d bytes is needed, so that a retry can't pay twice", maxKey))
	}
	return payment.Check()
}

// UnderWay is the receipt of a transfer that is Pending or Signed.
func (c *Custody) UnderWay(from coin.Address, ref coin.Ref) (r ledger.Receipt, found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if w := c.busy[from]; w != nil {
		for _, f := range w.flights {
			if f.ref == ref && r.State != ledger.Signed {
				r, found = f.receipt, true
			}
		}
	}
	return r, found
}

func (c *Custody) pay(ctx context.Context, w *wallet, ref coin.Ref, payment coin.Output) (ledger.Receipt, error) {
	f := &flight{ref, ledger.Receipt{State: ledger.Pending}}
	w = c.depart(w, f)
	defer c.land(w, f)
	select {
	case w.turn <- struct{}{}:
		defer func() { <-w.turn }()
	case <-ctx.Done():
		return ledger.Receipt{}, ctx.Err()
	}
	receipt, earlier, err := c.ledger.FindByRef(w.address, ref)
	if err == nil && earlier.Outputs[0] != payment {
		return ledger.Receipt{}, ErrKeyReused
	} else if !errors.Is(err, ledger.ErrUnknown) {
		return receipt, err
	}
	receipt, err = c.spend(w, f, payment)
	if errors.Is(err, ledger.ErrSpent) { // the wallet was loaded twice, and this purse is old
		receipt, err = c.spend(w, f, payment)
	}
	return receipt, err
}

func (c *Custody) spend(w *wallet, f *flight, payment coin.Output) (ledger.Receipt, error) {
	inputs, change, err := w.coins.take(c.ledger, w.address, payment.Amount)
	if err != nil {
		return ledger.Receipt{}, err
	}
	t := &coin.Tx{
		From:    w.key.Public,
		Ref:     f.ref,
		Inputs:  inputs,
		Outputs: []coin.Output{payment, {To: w.address, Amount: change}},
	}
	if change == 0 {
		t.Outputs = t.Outputs[:1]
	}
	id := c.ledger.ID(t)
	t.Signature = w.key.Sign(id)
	c.mu.Lock()
	f.receipt = ledger.Receipt{State: ledger.Signed, ID: id}
	c.mu.Unlock()
	receipt, err := c.ledger.Submit(t)
	if err != nil {
		w.coins = coinCache{}
	} else if change > 0 {
		w.coins.put(coin.Coin{Entry: receipt.Entry, Index: 1, Amount: change})
	}
	return receipt, err
}

// depart returns the wallet to use, which is w unless another for its address is busy.
func (c *Custody) depart(w *wallet, f *flight) *wallet {
	c.mu.Lock()
	defer c.mu.Unlock()
	if other := c.busy[w.address]; other != nil {
		w = other
	}
	c.busy[w.address], w.flights = w, append(w.flights, f)
	return w
}

func (c *Custody) land(w *wallet, f *flight) {
	c.mu.Lock()
	defer c.mu.Unlock()
	w.flights = slices.DeleteFunc(w.flights, func(other *flight) bool { return other == f })
	if len(w.flights) == 0 {
		delete(c.busy, w.address)
	}
}
