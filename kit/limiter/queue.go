package limiter

import "time"

// lastingOverload is how long a queue must have been overloaded, and still be growing, before it refuses work quickly.
const lastingOverload = time.Second

// queue is the waiting work of one priority in one lane. It is served oldest first, until it is overloaded: its oldest
// work can no longer be served in time. Then it is served newest first, so that what is served is still wanted.
type queue struct {
	requestList
	overloaded bool
	// lasting says that, while it was overloaded, more came in the last second than could be served.
	lasting bool

	refusedAt          time.Duration
	countingSince      time.Duration
	arrivals, admitted int
}

// add puts a request last. One that comes from another lane may be older than those before it, and waits its turn.
func (q *queue) add(r *request) {
	q.push(r)
	q.arrivals++
}

// next returns the request to serve, or nil.
func (q *queue) next() *request {
	if q.overloaded {
		return q.newest
	}
	return q.oldest
}

func (q *queue) startOverload(now time.Duration) {
	if !q.overloaded {
		q.overloaded = true
		q.restartCounts(now)
	}
}

// endOverload is for when there was a place that the queue had no work for. That means nothing just after a refusal,
// since a queue that is kept short is empty now and then by chance.
func (q *queue) endOverload(now time.Duration) {
	if !q.lasting || now-q.refusedAt > minShortWait {
		q.overloaded, q.lasting = false, false
	}
}

func (q *queue) restartCounts(now time.Duration) {
	q.countingSince, q.arrivals, q.admitted = now, 0, 0
}

// updateLasting compares arrivals with admissions once a second.
func (q *queue) updateLasting(now time.Duration) {
	const excess = 1.2
	if !q.overloaded || now-q.countingSince < lastingOverload {
		return
	}
	q.lasting = float64(q.arrivals) > excess*float64(q.admitted)
	q.restartCounts(now)
}
