package breaker

import (
	"cmp"
	"math"
	"sync/atomic"
)

// RetryBudget keeps retries to a share of calls, so that they can't multiply the load on a dependency that is
// failing. The zero value is ready. It is safe for concurrent use, once its fields are set.
type RetryBudget struct {
	// Ratio is the retries that each call earns; by default 0.1.
	Ratio float64
	// Burst is how many retries it starts with, and can save up; by default 10.
	Burst int

	spent atomic.Int64 // in units, of which retryCost make one retry
}

const retryCost = 1 << 20

// Earn adds a call's share to the budget. Call it for each call, but not for its retries.
func (b *RetryBudget) Earn() {
	for spent := b.spent.Load(); spent > 0; spent = b.spent.Load() {
		earned := int64(math.Round(cmp.Or(b.Ratio, 0.1) * retryCost))
		if b.spent.CompareAndSwap(spent, max(spent-earned, 0)) {
			return
		}
	}
}

// Spend takes one retry from the budget, and reports whether there was one.
func (b *RetryBudget) Spend() bool {
	limit := int64(cmp.Or(b.Burst, 10)) * retryCost
	for spent := b.spent.Load(); spent+retryCost <= limit; spent = b.spent.Load() {
		if b.spent.CompareAndSwap(spent, spent+retryCost) {
			return true
		}
	}
	return false
}
