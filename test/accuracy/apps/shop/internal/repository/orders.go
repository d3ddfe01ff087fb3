package repository

import (
	"context"

	"github.com/lib/pq"

	"accuracy.example/shop/internal/database"
	"accuracy.example/shop/internal/faults"
)

// Order is a purchase.
type Order struct {
	ID     int64  `db:"id" json:"id"`
	Status string `db:"status" json:"status"`
	Cents  int64  `db:"cents" json:"cents"`
	Lines  []Line `db:"-" json:"lines"`
}

// Line is a quantity of one product, in an order or a cart.
type Line struct {
	Order    int64 `db:"order_id" json:"-"`
	Product  int64 `db:"product_id" json:"product" binding:"min=1"`
	Quantity int64 `db:"quantity" json:"quantity" binding:"min=1,max=99"`
}

// Orders reads and writes orders.
type Orders struct {
	DB *database.DB
}

// Recent returns a customer's latest orders.
func (r Orders) Recent(ctx context.Context, customer int64) ([]Order, error) {
	const query = `SELECT id, status, cents FROM orders WHERE customer_id = $1 ORDER BY id DESC LIMIT 50`
	orders, err := database.All[Order](ctx, r.DB, query, customer)
	if err != nil {
		return nil, err
	}
	return orders, r.attachLines(ctx, orders)
}

// Get returns one of a customer's orders.
func (r Orders) Get(ctx context.Context, customer, id int64) (Order, error) {
	const query = `SELECT id, status, cents FROM orders WHERE id = $1 AND customer_id = $2`
	order, err := database.One[Order](ctx, r.DB, query, id, customer)
	if err != nil {
		return order, err
	}
	order.Lines, err = r.linesOf(ctx, id)
	return order, err
}

func (r Orders) linesOf(ctx context.Context, order int64) ([]Line, error) {
	const query = `SELECT l.* FROM order_lines l JOIN products p ON p.id = l.product_id
		WHERE l.order_id = $1 ORDER BY p.name`
	return database.All[Line](ctx, r.DB, query, order) // want order-lines
}

func (r Orders) attachLines(ctx context.Context, orders []Order) error {
	if faults.On("order-lines") {
		for i := range orders {
			lines, err := r.linesOf(ctx, orders[i].ID) // want order-lines
			if err != nil {
				return err
			}
			orders[i].Lines = lines
		}
		return nil
	}
	var ids []int64
	byID := make(map[int64]*Order, len(orders))
	for i := range orders {
		ids = append(ids, orders[i].ID)
		byID[orders[i].ID] = &orders[i]
	}
	const query = `SELECT * FROM order_lines l WHERE order_id = ANY($1)
		ORDER BY (SELECT name FROM products WHERE id = l.product_id)`
	lines, err := database.All[Line](ctx, r.DB, query, pq.Array(ids))
	for _, line := range lines {
		order := byID[line.Order]
		order.Lines = append(order.Lines, line)
	}
	return err
}

// Create stores an unpaid order, and returns its id and total.
func (r Orders) Create(ctx context.Context, customer int64, lines []Line) (Order, error) {
	const query = `WITH wanted AS (
			SELECT w.*, p.cents FROM unnest($2::bigint[], $3::bigint[]) w (product, quantity)
			JOIN products p ON p.id = w.product
		), placed AS (
			INSERT INTO orders (customer_id, status, cents)
			SELECT $1, 'pending', sum(cents * quantity) FROM wanted HAVING count(*) = cardinality($2)
			RETURNING id, status, cents
		), lines AS (
			INSERT INTO order_lines SELECT id, product, quantity FROM placed, wanted
		)
		SELECT * FROM placed`
	var products, quantities []int64
	for _, line := range lines {
		products = append(products, line.Product)
		quantities = append(quantities, line.Quantity)
	}
	return database.One[Order](ctx, r.DB, query, customer, pq.Array(products), pq.Array(quantities))
}

// MarkPaid records an order's payment.
func (r Orders) MarkPaid(ctx context.Context, id int64, reference string) error {
	return r.DB.Exec(ctx, `UPDATE orders SET status = 'paid', payment = $2 WHERE id = $1`, id, reference)
}
