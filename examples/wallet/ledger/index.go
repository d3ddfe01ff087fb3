package ledger

import "github.com/brunt-dev/brunt/examples/wallet/coin"

// Move is what one transaction did to one address.
type Move struct {
	Entry   uint64    `json:"entry"`
	ID      coin.Hash `json:"id"`
	Change  int64     `json:"change"`
	Balance int64     `json:"balance"` // after it
}

// Balance takes one seek, however many coins there are.
func (l *Ledger) Balance(a coin.Address) (int64, error) {
	moves, err := l.moves(a, 0, 1)
	if len(moves) == 0 {
		return 0, err
	}
	return moves[0].Balance, err
}

// History is up to limit moves from before an entry, the newest first. Zero means from the newest.
func (l *Ledger) History(a coin.Address, before uint64, limit int) ([]Move, error) {
	moves, err := l.moves(a, before, limit)
	for i := 0; i < len(moves) && err == nil; i++ {
		_, moves[i].ID, err = l.tx(moves[i].Entry)
	}
	return moves, err
}

func (l *Ledger) moves(a coin.Address, before uint64, limit int) ([]Move, error) {
	prefix, moves := addressKey(nil, history, a), []Move{}
	newest := min(before-1, l.Tip().Entries)
	err := l.scan(prefix, appendNumber(prefix, ^newest), func(key, value []byte) bool {
		moves = append(moves, Move{
			Entry:   ^number(key[len(prefix):]),
			Balance: int64(number(value)),
			Change:  int64(number(value[8:])),
		})
		return len(moves) < limit
	})
	return moves, err
}

// Coins is an address's unspent ones from after an entry, the oldest first. It stops at the first
// new entry once it has limit, so the last one's entry is where to go on from.
func (l *Ledger) Coins(a coin.Address, after uint64, limit int) ([]coin.Coin, error) {
	prefix, found, newest := addressKey(nil, coins, a), []coin.Coin{}, l.Tip().Entries
	err := l.scan(prefix, appendNumber(prefix, min(after, newest)+1), func(key, value []byte) bool {
		c := coin.Coin{Entry: number(key[len(prefix):]), Index: key[len(key)-1], Amount: int64(number(value))}
		if c.Entry > newest || len(found) >= limit && c.Entry != found[len(found)-1].Entry {
			return false
		}
		found = append(found, c)
		return true
	})
	return found, err
}

// Audit is a count of every unspent coin.
type Audit struct {
	Coins     uint64 `json:"coins"`
	Value     int64  `json:"value"`
	Conserved bool   `json:"conserved"` // the value is coin.Supply
}

// Audit reads all the coins as they were at one moment. It is for a ledger that has begun.
func (l *Ledger) Audit() (a Audit, err error) {
	err = l.scan([]byte{coins}, []byte{coins}, func(_, value []byte) bool {
		a.Coins, a.Value = a.Coins+1, a.Value+int64(number(value))
		return a.Value <= coin.Supply
	})
	a.Conserved = a.Value == coin.Supply
	return a, err
}
