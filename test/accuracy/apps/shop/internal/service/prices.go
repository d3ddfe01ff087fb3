package service

import (
	"context"
	"sync"

	"accuracy.example/shop/internal/faults"
	"accuracy.example/shop/internal/partner"
	"accuracy.example/shop/internal/repository"
)

var currencies = []string{"EUR", "USD", "GBP", "CHF", "SEK", "NOK", "DKK", "PLN", "CZK", "CAD", "AUD", "NZD"}

// Offer is a product with its price in each currency.
type Offer struct {
	Product repository.Product `json:"product"`
	Prices  []Price            `json:"prices"`
}

// Price is an amount in a currency's smallest unit.
type Price struct {
	Currency string `json:"currency"`
	Net      int64  `json:"net"`
	Gross    int64  `json:"gross"`
}

// Prices converts prices at the payment provider's latest rates.
type Prices struct {
	partner *partner.Client
	mu      sync.RWMutex
	rates   map[string]float64
}

// NewPrices returns a converter that uses the list rates until its first refresh.
func NewPrices(client *partner.Client) *Prices {
	rates := map[string]float64{
		"EUR": 1, "USD": 1.1, "GBP": 0.85, "CHF": 0.95, "SEK": 11, "NOK": 12,
		"DKK": 7.5, "PLN": 4.3, "CZK": 25, "CAD": 1.5, "AUD": 1.7, "NZD": 1.8,
	}
	return &Prices{partner: client, rates: rates}
}

// Refresh loads the latest rates.
func (p *Prices) Refresh(ctx context.Context) error {
	if faults.On("rates-refresh") {
		p.mu.Lock() // want rates-refresh
		defer p.mu.Unlock()
		rates, err := p.partner.Rates(ctx) // want rates-refresh
		if err == nil {
			p.rates = rates
		}
		return err
	}
	rates, err := p.partner.Rates(ctx)
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rates = rates
	return nil
}

// Offers prices a list of products.
func (p *Prices) Offers(products ...repository.Product) []Offer {
	p.mu.RLock()
	rates := p.rates
	p.mu.RUnlock()
	offers := make([]Offer, len(products))
	for i, product := range products {
		prices := make([]Price, len(currencies))
		for j, currency := range currencies {
			net := int64(float64(product.Cents) * rates[currency])
			prices[j] = Price{Currency: currency, Net: net, Gross: net * 120 / 100}
		}
		offers[i] = Offer{Product: product, Prices: prices}
	}
	return offers
}
