package repository

import (
	"context"

	"accuracy.example/shop/internal/database"
	"accuracy.example/shop/internal/faults"
)

// Customer is an account, with its latest order.
type Customer struct {
	ID        int64  `db:"id"`
	Digest    []byte `db:"secret_digest"`
	LastOrder int64  `db:"last_order"`
}

// Customers reads accounts, and records what they want.
type Customers struct {
	DB *database.DB
}

// ByEmail finds an account.
func (r Customers) ByEmail(ctx context.Context, email string) (Customer, error) {
	const query = `SELECT id, secret_digest,
		(SELECT coalesce(max(id), 0) FROM orders WHERE customer_id = c.id) AS last_order
		FROM customers c WHERE email = $1`
	return database.One[Customer](ctx, r.DB, query, email)
}

// ResellerKey returns the hash of a reseller's API key.
func (r Customers) ResellerKey(ctx context.Context, name string) (string, error) {
	return database.One[string](ctx, r.DB, `SELECT key_hash FROM resellers WHERE name = $1`, name)
}

// Wishes returns the ids of the products on a customer's wishlist.
func (r Customers) Wishes(ctx context.Context, customer int64) ([]int64, error) {
	return database.All[int64](ctx, r.DB, `SELECT product_id FROM wishes WHERE customer_id = $1`, customer)
}

// Hold sets stock aside for one slot of a customer's cart.
func (r Customers) Hold(ctx context.Context, customer, slot int64, line Line) error {
	const query = `INSERT INTO holds VALUES ($1, $2, $3, $4)
		ON CONFLICT (customer_id, slot) DO UPDATE SET product_id = $3, quantity = $4`
	return r.DB.Exec(ctx, query, customer, slot, line.Product, line.Quantity)
}

// CountDemand adds a cart's line to the totals that the buyers watch.
func (r Customers) CountDemand(ctx context.Context, line Line) error {
	if faults.On("demand-row") {
		const query = `UPDATE demand SET units = units + $2 WHERE product_id IN (0, $1)`
		return r.DB.Exec(ctx, query, line.Product, line.Quantity) // want demand-row
	}
	return r.DB.Exec(ctx, `UPDATE demand SET units = units + $2 WHERE product_id = $1`, line.Product, line.Quantity)
}
