package service

import (
	"context"

	"accuracy.example/shop/internal/database"
	"accuracy.example/shop/internal/faults"
	"accuracy.example/shop/internal/partner"
	"accuracy.example/shop/internal/repository"
)

// Checkout places orders and takes their payment.
type Checkout struct {
	DB      *database.DB
	Orders  repository.Orders
	Partner *partner.Client
}

// Place stores an order and charges for it.
func (c *Checkout) Place(ctx context.Context, customer int64, lines []repository.Line) (repository.Order, error) {
	if faults.On("checkout-tx") {
		var order repository.Order
		err := c.DB.InTx(ctx, func(ctx context.Context) (err error) {
			order, err = c.createAndPay(ctx, customer, lines) // want checkout-tx
			return err
		})
		return order, err
	}
	return c.createAndPay(ctx, customer, lines)
}

func (c *Checkout) createAndPay(ctx context.Context, id int64, lines []repository.Line) (repository.Order, error) {
	order, err := c.Orders.Create(ctx, id, lines)
	if err != nil {
		return order, err
	}
	reference, err := c.Partner.Charge(ctx, order.ID, order.Cents) // want checkout-tx
	if err != nil {
		return order, err
	}
	order.Status = "paid"
	order.Lines = lines
	return order, c.Orders.MarkPaid(ctx, order.ID, reference)
}
