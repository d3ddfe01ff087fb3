package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"time"

	"github.com/brunt-dev/brunt/examples/internal/service"
	"github.com/brunt-dev/brunt/examples/wallet/coin"
	"github.com/brunt-dev/brunt/examples/wallet/custody"
	"github.com/brunt-dev/brunt/examples/wallet/ledger"
)

// This file is what HTTP and gRPC have in common.

const (
	maxWrites, maxWatches = 4096, 4096 // at once
	maxWatch              = time.Minute
	usualPage, maxPage    = 50, 1000
)

var errBusy = service.Refusal{Status: http.StatusServiceUnavailable, Reason: "too many are under way; try again"}

// semaphore bounds how many do something at once.
type semaphore chan struct{}

func withSlot[T any](s semaphore, do func() (T, error)) (result T, err error) {
	select {
	case s <- struct{}{}:
		defer func() { <-s }()
		return do()
	default:
		return result, errBusy
	}
}

// write does what only the sealer may.
func write[T any](n *node, do func() (T, error)) (result T, err error) {
	if n.custody == nil {
		return result, service.Refusal{
			Status: http.StatusTemporaryRedirect,
			Reason: "this node follows; write to " + n.sealer,
		}
	}
	return withSlot(n.writes, do)
}

type newWallet struct {
	Address coin.Address `json:"address"`
	Token   string       `json:"token"`
}

func (n *node) create() (newWallet, error) {
	return write(n, func() (w newWallet, err error) {
		w.Address, w.Token, err = n.custody.Create()
		return w, err
	})
}

func (n *node) grant(ctx context.Context, key string, payment coin.Output) (ledger.Receipt, error) {
	return write(n, func() (ledger.Receipt, error) { return n.custody.Grant(ctx, key, payment) })
}

func (n *node) transfer(
	ctx context.Context, from, authorization, key string, payment coin.Output,
) (ledger.Receipt, error) {
	address, err := coin.ParseAddress(from)
	if err != nil {
		return ledger.Receipt{}, err
	}
	return write(n, func() (ledger.Receipt, error) {
		return n.custody.Transfer(ctx, address, service.Bearer(authorization), key, payment)
	})
}

func (n *node) submit(t *coin.Tx) (ledger.Receipt, error) {
	return write(n, func() (ledger.Receipt, error) { return n.ledger.Submit(t) })
}

func (n *node) audit() (ledger.Audit, error) {
	if n.ledger.Tip().Entries == 0 {
		return ledger.Audit{}, service.Refusal{
			Status: http.StatusServiceUnavailable,
			Reason: "this node has not heard from the sealer yet",
		}
	}
	return withSlot(n.audits, n.ledger.Audit)
}

// lookup names a transaction by its id, or else by its sender and idempotency key.
type lookup struct{ id, from, key string }

func (n *node) find(l lookup) (ledger.Receipt, error) {
	if l.from == "" {
		var id coin.Hash
		if err := id.UnmarshalText([]byte(l.id)); err != nil {
			return ledger.Receipt{}, err
		}
		return n.ledger.Find(id)
	}
	from, err := coin.ParseAddress(l.from)
	if err != nil {
		return ledger.Receipt{}, err
	}
	// In this order, a transfer that lands between the two looks is not missed, and a retry doesn't hide the first try.
	ref, early, underWay := coin.RefOf(l.key), ledger.Receipt{}, false
	if n.custody != nil {
		early, underWay = n.custody.UnderWay(from, ref)
	}
	receipt, _, err := n.ledger.FindByRef(from, ref)
	if underWay && errors.Is(err, ledger.ErrUnknown) {
		return early, nil
	}
	return receipt, err
}

// watch sends the present state and later ones until Synced, and then returns nil.
func (n *node) watch(ctx context.Context, l lookup, send func(ledger.Receipt) error) error {
	ctx, cancel := context.WithTimeout(ctx, maxWatch)
	defer cancel()
	defer context.AfterFunc(n.closing, cancel)()
	_, err := withSlot(n.watches, func() (sent ledger.State, err error) {
		receipt, err := n.find(l)
		for err == nil {
			if receipt.State != sent {
				sent, err = receipt.State, send(receipt)
			}
			switch {
			case err != nil || sent == ledger.Synced:
				return sent, err
			case sent == ledger.Mempool || sent == ledger.Confirmed:
				receipt, err = n.ledger.Next(ctx, receipt)
			default: // a wallet announces nothing, and these states are brief
				time.Sleep(10 * time.Millisecond)
				err = ctx.Err()
				if err == nil {
					receipt, err = n.find(l)
				}
			}
		}
		return sent, err
	})
	return err
}

// page asks for some of an address's coins or history. A zero cursor is the start, and a zero limit the usual one.
type page struct {
	address       string
	cursor, limit uint64
}

func (n *node) balance(address string) (int64, error) {
	a, err := coin.ParseAddress(address)
	if err != nil {
		return 0, err
	}
	return n.ledger.Balance(a)
}

// readPage also returns the next page's cursor, which is zero after a short page.
func readPage[T any](
	p page, read func(coin.Address, uint64, int) ([]T, error), entryOf func(T) uint64,
) (items []T, next uint64, err error) {
	address, err := coin.ParseAddress(p.address)
	if err != nil {
		return nil, 0, err
	} else if p.limit > maxPage {
		return nil, 0, service.Invalid(fmt.Sprintf("a page has %d at most", maxPage))
	} else if p.limit == 0 {
		p.limit = usualPage
	}
	items, err = read(address, p.cursor, int(p.limit))
	if len(items) >= int(p.limit) {
		next = entryOf(items[len(items)-1])
	}
	return items, next, err
}

func (n *node) coins(p page) ([]coin.Coin, uint64, error) {
	return readPage(p, n.ledger.Coins, func(c coin.Coin) uint64 { return c.Entry })
}

func (n *node) history(p page) ([]ledger.Move, uint64, error) {
	return readPage(p, n.ledger.History, func(m ledger.Move) uint64 { return m.Entry })
}

var statuses = map[error]int{
	ledger.ErrUnknown: http.StatusNotFound, ledger.ErrSpent: http.StatusConflict, ledger.ErrStopped: http.StatusServiceUnavailable,
	custody.ErrForbidden: http.StatusUnauthorized, custody.ErrKeyReused: http.StatusConflict,
	custody.ErrInsufficientFunds: http.StatusUnprocessableEntity, custody.ErrScattered: http.StatusUnprocessableEntity,
	context.Canceled: http.StatusServiceUnavailable, context.DeadlineExceeded: http.StatusGatewayTimeout,
}

// refusalOf is what a client is told of an error. Any detail of our own trouble goes to the log alone.
func refusalOf(err error) service.Refusal {
	if refusal, ok := errors.AsType[service.Refusal](err); ok {
		return refusal
	}
	if invalid, ok := errors.AsType[coin.Invalid](err); ok {
		return service.Invalid(invalid.Error())
	}
	for known, status := range statuses {
		if errors.Is(err, known) {
			return service.Refusal{Status: status, Reason: known.Error()}
		}
	}
	log.Print(err)
	return service.Refusal{Status: http.StatusInternalServerError, Reason: "the ledger could not be read"}
}
