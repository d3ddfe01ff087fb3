package service

import (
	"context"
	"fmt"
	"sync"
	"time"

	"accuracy.example/shop/internal/cache"
	"accuracy.example/shop/internal/database"
	"accuracy.example/shop/internal/faults"
	"accuracy.example/shop/internal/repository"
)

const cartSlots = 8

// Cart maps a slot's number to its contents.
type Cart map[int64]repository.Line

// Carts keeps carts in Redis, and holds stock for them in the database.
type Carts struct {
	DB        *database.DB
	Customers repository.Customers
	Products  repository.Catalog
	Cache     *cache.Cache

	mu      sync.Mutex
	stripes [2048]sync.Mutex
}

// Get returns a customer's cart.
func (c *Carts) Get(ctx context.Context, customer int64) (Cart, error) {
	cart := Cart{}
	_, err := c.Cache.Get(ctx, fmt.Sprint("cart:", customer), &cart)
	return cart, err
}

// Put fills one slot of a cart. A lock keeps two changes from overwriting each other.
func (c *Carts) Put(ctx context.Context, customer, slot int64, line repository.Line) (Cart, error) {
	if slot > cartSlots {
		return nil, database.ErrNotFound
	}
	if faults.On("cart-lock") {
		c.mu.Lock() // want cart-lock
		defer c.mu.Unlock()
	} else {
		stripe := &c.stripes[customer%int64(len(c.stripes))]
		stripe.Lock()
		defer stripe.Unlock()
	}
	cart, err := c.Get(ctx, customer)
	if err != nil {
		return nil, err
	}
	if err := c.reserve(ctx, customer, slot, line); err != nil { // want cart-lock
		return nil, err
	}
	cart[slot] = line
	return cart, c.Cache.Set(ctx, fmt.Sprint("cart:", customer), cart, time.Hour)
}

func (c *Carts) reserve(ctx context.Context, customer, slot int64, line repository.Line) error {
	return c.DB.InTx(ctx, func(ctx context.Context) error { // want cart-lock
		if err := c.Customers.CountDemand(ctx, line); err != nil { // want demand-row
			return err
		}
		product, err := c.Products.Product(ctx, line.Product)
		if err != nil {
			return err
		}
		line.Quantity = min(line.Quantity, product.Stock)
		return c.Customers.Hold(ctx, customer, slot, line)
	})
}
