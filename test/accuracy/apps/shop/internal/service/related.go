package service

import (
	"context"
	"math"
	"sync"
	"sync/atomic"

	"accuracy.example/shop/internal/faults"
	"accuracy.example/shop/internal/repository"
)

const (
	relatedCount   = 12
	relatedWorkers = 2
	relatedBatch   = 20
)

// Related suggests products that are like a given one.
type Related struct {
	products []repository.Product
	lists    map[int64]*atomic.Pointer[[]repository.Product]
	next     int // Where the next batch starts. Only Update uses it.
}

// NewRelated suggests the featured products until a product's own list has been computed.
func NewRelated(products []repository.Product) *Related {
	r := &Related{products: products, lists: map[int64]*atomic.Pointer[[]repository.Product]{}}
	featured := products[:relatedCount]
	for _, product := range products {
		r.lists[product.ID] = new(atomic.Pointer[[]repository.Product])
		r.lists[product.ID].Store(&featured)
	}
	return r
}

// To returns the suggestions for a product.
func (r *Related) To(id int64) []repository.Product {
	if list, ok := r.lists[id]; ok {
		return *list.Load()
	}
	return nil
}

// Update recomputes suggestions.
func (r *Related) Update(context.Context) error {
	if faults.On("related-rebuild") {
		var workers sync.WaitGroup
		share := len(r.products) / relatedWorkers
		for i := range relatedWorkers {
			workers.Go(func() {
				r.rank(r.products[i*share : (i+1)*share]) // want related-rebuild
			})
		}
		workers.Wait()
		return nil
	}
	end := min(r.next+relatedBatch, len(r.products))
	r.rank(r.products[r.next:end])
	r.next = end % len(r.products)
	return nil
}

// rank picks the closest product from each of several slices of the catalog, which keeps the suggestions varied.
func (r *Related) rank(batch []repository.Product) {
	for _, product := range batch {
		list := make([]repository.Product, relatedCount)
		var scores [relatedCount]float64
		for i := range r.products {
			other := &r.products[i]
			score := similarity(&product, other) // want related-rebuild
			slot := i % relatedCount
			if other.ID != product.ID && score > scores[slot] {
				scores[slot] = score
				list[slot] = *other
			}
		}
		r.lists[product.ID].Store(&list)
	}
}

func similarity(a, b *repository.Product) float64 {
	price := math.Log(float64(a.Cents) / float64(b.Cents))
	weight := math.Log(float64(a.Grams) / float64(b.Grams))
	return math.Exp(-price*price - weight*weight)
}
