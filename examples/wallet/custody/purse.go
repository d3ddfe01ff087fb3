package custody

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/brunt-dev/brunt/examples/wallet/coin"
	"github.com/brunt-dev/brunt/examples/wallet/ledger"
)

// Why a wallet can't pay.
var (
	ErrInsufficientFunds = errors.New("the wallet does not have that much")
	ErrScattered         = fmt.Errorf("that would take more than %d coins: first pay smaller amounts to the wallet itself, which joins them", coin.MaxInputs)
)

// coinCache is a few of a wallet's coins, so that most payments don't search the index.
type coinCache struct {
	coins []coin.Coin // the largest first, and no more than a transaction can spend
	// spent is an entry up to which the wallet has no coins. Badger would otherwise step over all their tombstones.
	spent uint64
}

func (p *coinCache) put(more ...coin.Coin) {
	p.coins = append(p.coins, more...)
	slices.SortStableFunc(p.coins, func(a, b coin.Coin) int { return cmp.Compare(b.Amount, a.Amount) })
	if len(p.coins) > coin.MaxInputs {
		p.coins = slices.Clone(p.coins[:coin.MaxInputs])
	}
}

// covering is how many coins it takes to pay, and the change; or zeros.
func (p *coinCache) covering(amount int64) (count int, change int64) {
	for i, c := range p.coins {
		amount -= c.Amount
		if amount <= 0 {
			return i + 1, -amount
		}
	}
	return 0, 0
}

func (p *coinCache) take(
	l *ledger.Ledger, owner coin.Address, amount int64,
) (inputs []coin.Coin, change int64, err error) {
	count, change := p.covering(amount)
	if count == 0 {
		if err := p.refill(l, owner, amount); err != nil {
			return nil, 0, err
		}
		count, change = p.covering(amount)
	}
	inputs, p.coins = p.coins[:count:count], p.coins[count:]
	return inputs, change, nil
}

func (p *coinCache) refill(l *ledger.Ledger, owner coin.Address, amount int64) error {
	if balance, err := l.Balance(owner); err != nil {
		return err
	} else if balance < amount {
		return ErrInsufficientFunds
	}
	p.coins = nil
	for after := p.spent; ; {
		page, err := l.Coins(owner, after, 4*coin.MaxInputs)
		if err != nil {
			return err
		} else if len(page) == 0 {
			return ErrScattered
		} else if p.coins == nil {
			p.spent = page[0].Entry - 1
		}
		p.put(page...)
		if count, _ := p.covering(amount); count > 0 {
			return nil
		}
		after = page[len(page)-1].Entry
	}
}
