package service

import (
	"crypto/rand"
	"slices"
	"strings"
	"sync"

	"accuracy.example/shop/internal/database"
	"accuracy.example/shop/internal/faults"
	"accuracy.example/shop/internal/repository"
)

const maxCursors = 64

// Search finds products by a word of their name. It keeps recent results, so that their later pages are stable.
type Search struct {
	prices *Prices
	byWord map[string][]repository.Product

	mu      sync.Mutex
	cursors map[string][]repository.Product
	order   []string
}

// Results is one page of a search.
type Results struct {
	Cursor string  `json:"cursor"`
	Total  int     `json:"total"`
	Offers []Offer `json:"offers"`
}

// NewSearch indexes the products.
func NewSearch(products []repository.Product, prices *Prices) *Search {
	byWord := map[string][]repository.Product{}
	for _, product := range products {
		for word := range strings.FieldsSeq(product.Name) {
			byWord[word] = append(byWord[word], product)
		}
	}
	return &Search{prices: prices, byWord: byWord, cursors: map[string][]repository.Product{}}
}

// Find returns the first page of the products in stock that match a word.
func (s *Search) Find(word string) Results {
	matches := slices.Clone(s.byWord[strings.ToLower(word)]) // want search-cursors
	matches = slices.DeleteFunc(matches, func(p repository.Product) bool { return p.Stock == 0 })
	cursor := rand.Text()
	s.remember(cursor, matches) // want search-cursors
	return s.results(cursor, matches, 0)
}

// Page returns a later page of a search. The first page is 0.
func (s *Search) Page(cursor string, page int64) (Results, error) {
	s.mu.Lock()
	matches, ok := s.cursors[cursor]
	s.mu.Unlock()
	if !ok || page > int64(len(matches)/pageSize) {
		return Results{}, database.ErrNotFound
	}
	return s.results(cursor, matches, int(page)*pageSize), nil
}

func (s *Search) results(cursor string, matches []repository.Product, start int) Results {
	page := matches[start:min(start+pageSize, len(matches))]
	return Results{Cursor: cursor, Total: len(matches), Offers: s.prices.Offers(page...)}
}

func (s *Search) remember(cursor string, matches []repository.Product) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cursors[cursor] = matches // want search-cursors
	if faults.On("search-cursors") {
		return
	}
	s.order = append(s.order, cursor)
	if len(s.order) > maxCursors {
		delete(s.cursors, s.order[0])
		s.order = s.order[1:]
	}
}
