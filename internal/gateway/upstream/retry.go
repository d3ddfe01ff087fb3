package upstream

import (
	"sync/atomic"

	"github.com/brunt-dev/brunt/kit/breaker"
)

// retryReserve is a second retry budget, closed to requests whose retries have not helped. So a path that
// always fails can use up the first budget without taking the retries of other requests.
type retryReserve struct {
	budget breaker.RetryBudget
	futile [64]atomic.Uint64 // the shapes whose last retry failed, each in the place that its value picks
}

func (r *retryReserve) place(shape uint64) *atomic.Uint64 {
	return &r.futile[shape%uint64(len(r.futile))]
}

// EarnRetries must be called once for each request.
func (u *Upstream) EarnRetries() {
	u.Budget.Earn()
	u.reserve.budget.Earn()
}

// SpendRetry reports whether the budgets allow a request to be retried.
func (u *Upstream) SpendRetry(a *Attempt) bool {
	if u.Budget.Spend() {
		return true
	}
	shape := a.shape()
	return u.reserve.place(shape).Load() != shape && u.reserve.budget.Spend()
}

// ReportRetry takes the outcome of a retry that SpendRetry allowed.
func (u *Upstream) ReportRetry(a *Attempt, o Outcome) {
	shape := a.shape()
	switch o {
	case Good:
		u.reserve.place(shape).CompareAndSwap(shape, 0)
	case Failed, Overloaded:
		u.reserve.place(shape).Store(shape)
	}
}
