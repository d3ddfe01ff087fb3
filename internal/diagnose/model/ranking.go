package model

import (
	"cmp"
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
)

// Ranking sums amounts by key. Ties keep the order of arrival, so that a diagnosis never depends on the order of a
// map. The zero value is empty.
type Ranking[K comparable] struct {
	// Entries is in order of arrival.
	Entries []Entry[K]
	Total   float64
	index   map[K]int
}

// Entry is the sum for one key.
type Entry[K comparable] struct {
	Key    K
	Amount float64
}

// Add adds to the key's sum.
func (r *Ranking[K]) Add(key K, amount float64) {
	i, known := r.index[key]
	if !known {
		if r.index == nil {
			r.index = map[K]int{}
		}
		i = len(r.Entries)
		r.index[key] = i
		r.Entries = append(r.Entries, Entry[K]{Key: key})
	}
	r.Entries[i].Amount += amount
	r.Total += amount
}

// Of returns the key's sum.
func (r *Ranking[K]) Of(key K) float64 {
	if i, known := r.index[key]; known {
		return r.Entries[i].Amount
	}
	return 0
}

// Sorted lists the entries from the largest down.
func (r *Ranking[K]) Sorted() []Entry[K] {
	return slices.SortedStableFunc(slices.Values(r.Entries), func(a, b Entry[K]) int {
		return cmp.Compare(b.Amount, a.Amount)
	})
}

// Top returns the largest entry, or a zero one if none is positive.
func (r *Ranking[K]) Top() Entry[K] {
	var top Entry[K]
	for _, entry := range r.Entries {
		if entry.Amount > top.Amount {
			top = entry
		}
	}
	return top
}

// Ratio is part ÷ whole, or zero if there is no whole.
func Ratio(part, whole float64) float64 {
	if whole <= 0 {
		return 0
	}
	return part / whole
}

// Majority returns the key that has most of the total, or the zero key.
func (r *Ranking[K]) Majority() K {
	var none K
	if top := r.Top(); top.Amount >= thresholds.Majority*r.Total {
		return top.Key
	}
	return none
}
