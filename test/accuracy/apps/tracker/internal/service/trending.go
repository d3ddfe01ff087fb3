package service

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"accuracy.example/tracker/internal/db"
	"accuracy.example/tracker/internal/faults"
)

const trendingSize = 10

// Trending counts the views of issues, and ranks them.
type Trending struct {
	top atomic.Pointer[[]db.IssueViews]

	mu    sync.Mutex
	views map[int64]int64
}

// NewTrending starts from the stored counts.
func NewTrending(stored []db.IssueViews) *Trending {
	t := &Trending{views: make(map[int64]int64, len(stored))}
	for _, issue := range stored {
		t.views[issue.ID] = issue.Views
	}
	t.Refresh()
	return t
}

// Record counts one view of an issue that exists.
func (t *Trending) Record(id int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, ok := t.views[id]; ok {
		t.views[id]++
	}
}

// Top returns the most viewed issues.
func (t *Trending) Top() []db.IssueViews {
	if faults.On("trending-rank") {
		t.mu.Lock() // want trending-rank
		defer t.mu.Unlock()
		return rank(t.entries()) // want trending-rank
	}
	return *t.top.Load()
}

// Refresh replaces the stored ranking.
func (t *Trending) Refresh() {
	t.mu.Lock()
	entries := t.entries()
	t.mu.Unlock()
	top := rank(entries)
	t.top.Store(&top)
}

// entries copies the counts. The caller holds the lock.
func (t *Trending) entries() []db.IssueViews {
	entries := make([]db.IssueViews, 0, len(t.views))
	for id, views := range t.views {
		entries = append(entries, db.IssueViews{ID: id, Views: views})
	}
	return entries
}

func rank(entries []db.IssueViews) []db.IssueViews {
	slices.SortFunc(entries, func(a, b db.IssueViews) int { // want trending-rank
		return cmp.Or(cmp.Compare(b.Views, a.Views), cmp.Compare(a.ID, b.ID))
	})
	return slices.Clone(entries[:min(trendingSize, len(entries))])
}
