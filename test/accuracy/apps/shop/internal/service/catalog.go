package service

import (
	"context"
	"fmt"

	"accuracy.example/shop/internal/cache"
	"accuracy.example/shop/internal/faults"
	"accuracy.example/shop/internal/repository"
)

const pageSize = 48

// Catalog builds the pages that show products.
type Catalog struct {
	Products  repository.Catalog
	Customers repository.Customers
	Cache     *cache.Cache
	Prices    *Prices
	Related   *Related
	Featured  []repository.Product
}

// Product returns a product, followed by those most like it.
func (c *Catalog) Product(ctx context.Context, id int64) ([]Offer, error) {
	product, err := cache.Fetch(ctx, c.Cache, fmt.Sprint("product:", id), func() (repository.Product, error) {
		return c.Products.Product(ctx, id)
	})
	if err != nil {
		return nil, err
	}
	return append(c.Prices.Offers(product), c.Prices.Offers(c.Related.To(id)...)...), nil
}

// Category returns a category's first page.
func (c *Catalog) Category(ctx context.Context, id int64) ([]Offer, error) {
	products, err := c.Products.InCategory(ctx, id, pageSize)
	return c.Prices.Offers(products...), err
}

// Home returns the front page.
func (c *Catalog) Home(ctx context.Context) ([]Offer, error) {
	offers := c.Prices.Offers(c.Featured...)
	if faults.On("home-shelves") {
		for _, category := range []int64{1, 2, 3} {
			shelf, err := c.Products.InCategory(ctx, category, 2)
			if err != nil {
				return nil, err
			}
			offers = append(offers, c.Prices.Offers(shelf...)...)
		}
	}
	return offers, nil
}

// Wishlist returns the products that a customer has saved.
func (c *Catalog) Wishlist(ctx context.Context, customer int64) ([]Offer, error) {
	ids, err := c.Customers.Wishes(ctx, customer)
	if err != nil {
		return nil, err
	}
	if faults.On("wishlist-products") {
		var products []repository.Product
		for _, id := range ids {
			product, err := c.Products.Product(ctx, id) // want wishlist-products
			if err != nil {
				return nil, err
			}
			products = append(products, product)
		}
		return c.Prices.Offers(products...), nil
	}
	products, err := c.Products.Products(ctx, ids)
	return c.Prices.Offers(products...), err
}
