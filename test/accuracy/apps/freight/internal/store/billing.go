package store

import (
	"context"
	"database/sql"
	"strconv"

	"accuracy.example/freight/internal/faults"
)

// Invoice is a bill for carriage.
type Invoice struct {
	ID     int    `json:"id"`
	Number string `json:"number"`
	Cents  int    `json:"cents"`
	Paid   int    `json:"paid"`
}

const (
	selectInvoices = `SELECT id, number, cents, paid_cents FROM invoices `
	recentPayments = `SELECT COALESCE(SUM(cents), 0) FROM (SELECT cents FROM payments ORDER BY id DESC LIMIT 500) p`
	exportPageSize = 50
)

// Billing is the repository of invoices and payments.
type Billing struct {
	DB     *sql.DB
	Faults faults.Set
}

func (b *Billing) invoices(ctx context.Context, clause string, args ...any) ([]Invoice, error) {
	rows, err := b.DB.QueryContext(ctx, selectInvoices+clause, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	list := []Invoice{}
	for rows.Next() {
		var in Invoice
		if err := rows.Scan(&in.ID, &in.Number, &in.Cents, &in.Paid); err != nil {
			return nil, err
		}
		list = append(list, in)
	}
	return list, rows.Err()
}

// ForCustomer returns a customer's latest invoices.
func (b *Billing) ForCustomer(ctx context.Context, customer int) ([]Invoice, error) {
	return b.invoices(ctx, `WHERE customer_id = ? ORDER BY id DESC LIMIT 20`, customer)
}

// ByNumber finds an invoice by its printed number.
func (b *Billing) ByNumber(ctx context.Context, number int) (Invoice, error) {
	if b.Faults[faults.NumericInvoice] {
		return first(b.invoices(ctx, `WHERE number = ?`, number)) // want numeric-invoice
	}
	return first(b.invoices(ctx, `WHERE number = ?`, strconv.Itoa(number)))
}

// Export returns the page of invoices that follows the first after. Invoice IDs have no gaps.
func (b *Billing) Export(ctx context.Context, after int) ([]Invoice, error) {
	if b.Faults[faults.ExportOffset] {
		return b.invoices(ctx, `ORDER BY id LIMIT ? OFFSET ?`, exportPageSize, after) // want export-offset
	}
	return b.invoices(ctx, `WHERE id > ? ORDER BY id LIMIT ?`, after, exportPageSize)
}

// Paid adds up the payments made against an invoice.
func (b *Billing) Paid(ctx context.Context, invoice int) (int, error) {
	const query = `SELECT COALESCE(SUM(cents), 0) FROM payments WHERE invoice_id = ?`
	var cents int
	err := b.DB.QueryRowContext(ctx, query, invoice).Scan(&cents) // want paid-per-invoice
	return cents, err
}

// Record stores a payment that has been charged.
func (b *Billing) Record(ctx context.Context, invoice, cents int) error {
	return inTransaction(ctx, b.DB, func(tx *sql.Tx) error {
		return recordPayment(ctx, tx, invoice, cents)
	})
}

// ChargeAndRecord locks an invoice, charges the card, and stores the payment.
func (b *Billing) ChargeAndRecord(ctx context.Context, invoice, cents int, charge func() error) error {
	return inTransaction(ctx, b.DB, func(tx *sql.Tx) error { // want charge-in-tx
		const lock = `SELECT id FROM invoices WHERE id = ? FOR UPDATE`
		if err := tx.QueryRowContext(ctx, lock, invoice).Scan(&invoice); err != nil { // want charge-in-tx
			return err
		}
		if err := charge(); err != nil { // want charge-in-tx
			return err
		}
		return recordPayment(ctx, tx, invoice, cents)
	})
}

func recordPayment(ctx context.Context, tx *sql.Tx, invoice, cents int) error {
	_, err := tx.ExecContext(ctx, `UPDATE invoices SET paid_cents = paid_cents + ? WHERE id = ?`, cents, invoice)
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `INSERT INTO payments (invoice_id, cents) VALUES (?, ?)`, invoice, cents)
	return err
}

// Reconcile passes the total of recent payments to confirm.
func (b *Billing) Reconcile(ctx context.Context, confirm func(cents int) error) error {
	conn, err := b.DB.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if b.Faults[faults.LockedReconcile] {
		_, err := conn.ExecContext(ctx, `LOCK TABLES invoices WRITE, payments WRITE`) // want locked-reconcile
		if err != nil {
			return err
		}
		defer conn.ExecContext(context.WithoutCancel(ctx), `UNLOCK TABLES`)
	}
	var cents int
	if err := conn.QueryRowContext(ctx, recentPayments).Scan(&cents); err != nil {
		return err
	}
	return confirm(cents)
}
