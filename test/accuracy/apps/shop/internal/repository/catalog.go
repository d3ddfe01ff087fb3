// Package repository holds the shop's SQL.
package repository

import (
	"context"

	"github.com/lib/pq"

	"accuracy.example/shop/internal/database"
	"accuracy.example/shop/internal/faults"
)

// Product is an item for sale. Its price is in euro cents.
type Product struct {
	ID       int64  `db:"id" json:"id"`
	Category int64  `db:"category_id" json:"category"`
	Name     string `db:"name" json:"name"`
	Brand    string `db:"brand" json:"brand"`
	Summary  string `db:"summary" json:"summary"`
	Cents    int64  `db:"cents" json:"cents"`
	Stock    int64  `db:"stock" json:"stock"`
	Grams    int64  `db:"grams" json:"grams"`
}

// Review is a customer's opinion of a product.
type Review struct {
	ID    int64  `db:"id" json:"id"`
	Stars int    `db:"stars" json:"stars"`
	Body  string `db:"body" json:"body"`
}

// Catalog reads products, reviews and coupons.
type Catalog struct {
	DB *database.DB
}

// Product returns one product.
func (r Catalog) Product(ctx context.Context, id int64) (Product, error) {
	return database.One[Product](ctx, r.DB, `SELECT * FROM products WHERE id = $1`, id)
}

// Products returns the products with the given ids.
func (r Catalog) Products(ctx context.Context, ids []int64) ([]Product, error) {
	return database.All[Product](ctx, r.DB, `SELECT * FROM products WHERE id = ANY($1)`, pq.Array(ids))
}

// Everything returns the whole catalog.
func (r Catalog) Everything(ctx context.Context) ([]Product, error) {
	return database.All[Product](ctx, r.DB, `SELECT * FROM products ORDER BY id`)
}

// InCategory returns a category's first products.
func (r Catalog) InCategory(ctx context.Context, category int64, limit int) ([]Product, error) {
	const query = `SELECT * FROM products WHERE category_id = $1 ORDER BY id LIMIT $2`
	return database.All[Product](ctx, r.DB, query, category, limit)
}

// LowStock counts the products that need reordering.
func (r Catalog) LowStock(ctx context.Context) (int, error) {
	return database.One[int](ctx, r.DB, `SELECT count(*) FROM products WHERE stock < 10`)
}

// Reviews returns a product's reviews, best first.
func (r Catalog) Reviews(ctx context.Context, product int64) ([]Review, error) {
	const query = `SELECT id, stars, body FROM reviews WHERE product_id = $1 ORDER BY stars DESC LIMIT 30`
	return database.All[Review](ctx, r.DB, query, product) // want review-index
}

// Discount adds up a coupon's rules, in percent. An expired coupon is worth nothing.
func (r Catalog) Discount(ctx context.Context, code string) (int, error) {
	const query = `SELECT percent, expired FROM coupon_rules WHERE code = $1 ORDER BY step`
	cursor, err := r.DB.Query(ctx, query, code) // want coupon-rows
	if err != nil {
		return 0, err
	}
	if !faults.On("coupon-rows") {
		defer cursor.Close()
	}
	total := 0
	for cursor.Rows.Next() {
		var percent int
		var expired bool
		if err := cursor.Rows.Scan(&percent, &expired); err != nil {
			return 0, err
		}
		if expired {
			return 0, nil // want coupon-rows
		}
		total += percent
	}
	err = cursor.Rows.Err()
	cursor.Close()
	return total, err
}
