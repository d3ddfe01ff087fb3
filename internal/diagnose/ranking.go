package diagnose

import (
	"cmp"
	"slices"
)

// ranking sums amounts by key. Ties keep the order of arrival, so that a
// diagnosis never depends on the order of a map.
type ranking[K comparable] struct {
	entries []ranked[K]
	index   map[K]int
	total   float64
}

type ranked[K comparable] struct {
	key    K
	amount float64
}

func (r *ranking[K]) add(key K, amount float64) {
	i, known := r.index[key]
	if !known {
		if r.index == nil {
			r.index = map[K]int{}
		}
		i, r.index[key] = len(r.entries), len(r.entries)
		r.entries = append(r.entries, ranked[K]{key: key})
	}
	r.entries[i].amount += amount
	r.total += amount
}

func (r *ranking[K]) of(key K) float64 {
	if i, known := r.index[key]; known {
		return r.entries[i].amount
	}
	return 0
}

// sorted lists the entries from the largest down.
func (r *ranking[K]) sorted() []ranked[K] {
	return slices.SortedStableFunc(slices.Values(r.entries), func(a, b ranked[K]) int { return cmp.Compare(b.amount, a.amount) })
}

// top is the largest entry, or a zero one.
func (r *ranking[K]) top() (top ranked[K]) {
	for _, e := range r.entries {
		if e.amount > top.amount {
			top = e
		}
	}
	return top
}
