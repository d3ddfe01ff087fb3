package breaker

import (
	"cmp"
	"sync/atomic"
)

// RetryBudget keeps retries to a share of calls, so that they can't multiply the
// load on a dependency that is failing. The zero value is ready. It is safe for
// concurrent use, once its fields are set.
type RetryBudget struct {
	// Ratio is the retries that each call earns; by default 0.1.
	Ratio float64
	// Burst is how many it starts with, and can save up; by default 10.
	Burst int

	spent atomic.Int64 // in parts
}

const parts = 1 << 20 // of a retry

// Earn is for each call, but not for its retries.
func (b *RetryBudget) Earn() {
	for spent := b.spent.Load(); spent > 0; spent = b.spent.Load() {
		if b.spent.CompareAndSwap(spent, max(spent-int64(cmp.Or(b.Ratio, 0.1)*parts+0.5), 0)) {
			return
		}
	}
}

// Spend reports whether there may be a retry.
func (b *RetryBudget) Spend() bool {
	for spent := b.spent.Load(); spent+parts <= int64(cmp.Or(b.Burst, 10))*parts; spent = b.spent.Load() {
		if b.spent.CompareAndSwap(spent, spent+parts) {
			return true
		}
	}
	return false
}
