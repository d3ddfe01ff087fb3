package repo

import (
	"context"
	"database/sql"
	"strconv"

	"accuracy.example/library/internal/faults"
	"accuracy.example/library/internal/store"
)

// Entry is a fine or, if its amount is negative, a payment.
type Entry struct {
	ID    int64  `json:"id"`
	Kind  string `json:"kind"`
	Pence int64  `json:"pence"`
}

func entryFields(e *Entry) []any { return []any{&e.ID, &e.Kind, &e.Pence} }

// Accounts holds what members owe and have paid.
type Accounts struct {
	DB     *sql.DB
	Faults faults.Set
}

// Entries returns the latest ledger entries for a card.
func (a Accounts) Entries(ctx context.Context, card string) ([]Entry, error) {
	const query = `SELECT id, kind, pence FROM ledger WHERE card_no = ? ORDER BY id DESC LIMIT 10`
	if !a.Faults.On("numeric-card") {
		return store.Select(ctx, a.DB, entryFields, query, card)
	}
	number, err := strconv.ParseInt(card, 10, 64)
	if err != nil {
		return nil, err
	}
	return store.Select(ctx, a.DB, entryFields, query, number) // want numeric-card
}

// Credit records a payment in the member's balance and the ledger.
func (a Accounts) Credit(ctx context.Context, tx *sql.Tx, member Member, pence int64) error {
	_, err := tx.ExecContext(ctx, `UPDATE accounts SET balance = balance - ? WHERE member_id = ?`, pence, member.ID)
	if err != nil {
		return err
	}
	const insert = `INSERT INTO ledger (card_no, kind, pence) VALUES (?, 'payment', ?)`
	_, err = tx.ExecContext(ctx, insert, member.Card, -pence)
	return err
}

// Owed returns the sum of all balances.
func (a Accounts) Owed(ctx context.Context) (int64, error) {
	var pence int64
	err := a.DB.QueryRowContext(ctx, `SELECT SUM(balance) FROM accounts`).Scan(&pence)
	return pence, err
}

// OwedForUpdate is like Owed, but the sum stays true until tx ends.
func (a Accounts) OwedForUpdate(ctx context.Context, tx *sql.Tx) (int64, error) {
	const query = `SELECT SUM(balance) FROM accounts FOR UPDATE`
	var pence int64
	err := tx.QueryRowContext(ctx, query).Scan(&pence) // want reconcile-locked
	return pence, err
}

// RecordReconciliation notes a total that was reported to the council.
func (a Accounts) RecordReconciliation(ctx context.Context, tx *sql.Tx, pence int64) error {
	_, err := tx.ExecContext(ctx, `INSERT INTO reconciliations (pence) VALUES (?)`, pence)
	return err
}
