package repo

import (
	"context"
	"errors"
	"math/rand/v2"
	"strconv"

	"github.com/jmoiron/sqlx"

	"example.com/voltway/internal/config"
	"example.com/voltway/internal/model"
)

const walletTotal = "SELECT COALESCE(SUM(balance_cents), 0) FROM wallets"

// Billing reads and writes the MariaDB tables.
type Billing struct {
	DB       *sqlx.DB
	Switches config.Switches
}

// Tariff returns one price plan.
func (r *Billing) Tariff(ctx context.Context, id int64) (model.Tariff, error) {
	var tariff model.Tariff
	err := r.DB.GetContext(ctx, &tariff, "SELECT name, cents_per_kwh FROM tariffs WHERE id = ?", id) // want tariff-index
	return tariff, translate(err)
}

// Card finds a card by the number that a reader sent.
func (r *Billing) Card(ctx context.Context, number int64) (model.Card, error) {
	var key any = strconv.FormatInt(number, 10)
	if r.Switches.On("card-number-type") {
		key = number
	}
	var card model.Card
	err := r.DB.GetContext(ctx, &card, "SELECT card_number, driver_id, blocked FROM cards WHERE card_number = ?", key) // want card-number-type
	return card, translate(err)
}

// LatestInvoices returns the newest invoices of all drivers.
func (r *Billing) LatestInvoices(ctx context.Context) ([]model.Invoice, error) {
	const query = "SELECT id, driver_id, total_cents, issued_at FROM invoices ORDER BY issued_at DESC LIMIT 15"
	var invoices []model.Invoice
	err := r.DB.SelectContext(ctx, &invoices, query) // want invoice-sort-index
	return invoices, err
}

// RandomOffer picks one offer.
func (r *Billing) RandomOffer(ctx context.Context) (model.Offer, error) {
	var offer model.Offer
	if r.Switches.On("offer-shuffle") {
		err := r.DB.GetContext(ctx, &offer, "SELECT id, title FROM offers ORDER BY RAND() LIMIT 1") // want offer-shuffle
		return offer, translate(err)
	}
	var last int64
	if err := r.DB.GetContext(ctx, &last, "SELECT COALESCE(MAX(id), 1) FROM offers"); err != nil {
		return offer, err
	}
	err := r.DB.GetContext(ctx, &offer, "SELECT id, title FROM offers WHERE id > ? ORDER BY id LIMIT 1", rand.Int64N(last))
	return offer, translate(err)
}

// Wallet returns a driver's balance.
func (r *Billing) Wallet(ctx context.Context, driverID int64) (model.Wallet, error) {
	var wallet model.Wallet
	err := r.DB.GetContext(ctx, &wallet, "SELECT driver_id, balance_cents FROM wallets WHERE driver_id = ?", driverID)
	return wallet, translate(err)
}

// Credit adds money to a wallet and records the entry.
func (r *Billing) Credit(ctx context.Context, driverID, cents int64) error {
	tx, err := r.DB.BeginTxx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	_, err = tx.ExecContext(ctx, "UPDATE wallets SET balance_cents = balance_cents + ? WHERE driver_id = ?", cents, driverID) // want audit-table-lock
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, "INSERT INTO wallet_entries (driver_id, cents) VALUES (?, ?)", driverID, cents)
	if err != nil {
		return err
	}
	return tx.Commit()
}

// WalletTotal sums the money that is held for drivers.
func (r *Billing) WalletTotal(ctx context.Context) (int64, error) {
	var total int64
	err := r.DB.GetContext(ctx, &total, walletTotal)
	return total, err
}

// WithFrozenTotal keeps every balance unchanged until use returns.
func (r *Billing) WithFrozenTotal(ctx context.Context, use func(total int64) error) (err error) {
	conn, err := r.DB.Connx(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = conn.ExecContext(ctx, "LOCK TABLES wallets READ") // want audit-table-lock
	if err != nil {
		return err
	}
	defer func() {
		_, unlockErr := conn.ExecContext(context.WithoutCancel(ctx), "UNLOCK TABLES")
		err = errors.Join(err, unlockErr)
	}()
	var total int64
	if err := conn.GetContext(ctx, &total, walletTotal); err != nil {
		return err
	}
	return use(total)
}
