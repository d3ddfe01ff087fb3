package custody

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/brunt-dev/brunt/examples/wallet/coin"
	"github.com/brunt-dev/brunt/examples/wallet/ledger"
)

// MaxGrant is the most that one Grant gives.
const MaxGrant = 1_000_000_000

// openFaucets shares the supply among several wallets, since each pays only once in a write.
func (c *Custody) openFaucets() error {
	var shares []coin.Output
	empty := c.ledger.Tip().Entries == 0
	for i := range coin.MaxOutputs {
		name := coin.Address{byte(i)} // no key has such an address
		if empty {
			key, err := coin.NewKey()
			if err != nil {
				return err
			}
			if err := c.keep(name, key, rand.Text()); err != nil {
				return err
			}
		}
		w, err := c.load(name)
		if err != nil {
			return err
		} else if w == nil {
			return errors.New("this is a follower's data, which has no keys: start it with --sealer")
		}
		c.faucets = append(c.faucets, w)
		shares = append(shares, coin.Output{
			To:     w.address,
			Amount: coin.Supply / coin.MaxOutputs,
		})
	}
	shares[0].Amount += coin.Supply % coin.MaxOutputs
	if empty {
		return c.ledger.Begin(shares)
	}
	return nil
}

// Grant is Transfer from the faucet, which pays whoever asks. Each recipient has its own keys.
func (c *Custody) Grant(ctx context.Context, key string, payment coin.Output) (ledger.Receipt, error) {
	if err := check(key, payment); err != nil {
		return ledger.Receipt{}, err
	} else if payment.Amount > MaxGrant {
		return ledger.Receipt{}, coin.Invalid(fmt.Sprintf("a grant is %d at most", MaxGrant))
	}
	ref := coin.RefOf(payment.To.String() + key)
	return c.pay(ctx, c.faucets[int(ref[0])%len(c.faucets)], ref, payment)
}
