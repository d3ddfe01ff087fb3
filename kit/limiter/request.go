package limiter

import (
	"sync/atomic"
	"time"
)

// outcome is how admitted work ended.
type outcome uint8

const (
	running outcome = iota // it has not ended
	served
	abandoned // its caller gave up, or it timed out
	errored   // in a way that may or may not be due to load
	ignored   // its time says nothing about the service
)

// arrival is what a caller asks for.
type arrival struct {
	priority      Priority
	class         Class
	budget        time.Duration // until its deadline, or zero
	underPressure bool
	caller        caller // or nil, if the context may end before the work does
}

// request is one piece of work. It is first in a queue, if it must wait, and then in its lane's list of admitted work.
// Requests are reused.
type request struct {
	// generation changes when a Permit is used, which voids the Permit.
	generation atomic.Uint64
	// isEnding says that its work has ended, and that the scheduler is about to be told.
	isEnding atomic.Bool
	answered chan struct{}
	requestState
}

// requestState is the part of a request that is cleared for each use.
type requestState struct {
	prev, next *request

	priority Priority
	caller   caller
	slot     int // the slot of the request's class
	class    *classStats
	lane     *lane

	queued  bool // it had to wait
	waiting bool // it still does
	refused bool
	// extra says that it was admitted past the limit, and detached that it no longer counts toward the limit.
	extra, detached bool
	// lingers says that it was abandoned, but keeps its place while the service is likely to be still doing it.
	lingers bool
	outcome outcome
	stalled bool // it was in flight while the service was frozen
	failed  bool // it went unserved because the service was slow

	arrived, began, took time.Duration
	release              uint64 // for unwanted work: its lane's count of releases when its caller left
	sequence             uint64 // the request's number among the admissions in its lane
	admission            uint64 // the request's number among the admissions in all lanes
	endsBefore           uint64 // how much work had ended in its lane when it was admitted
	concurrency          int    // the work that counted when it was admitted, itself included
}

// waitedLong reports whether much of the time of work that has ended went in the limiter's own queue.
func (r *request) waitedLong() bool { return r.began-r.arrived > r.took/4 }

// caller is the part of a context that says whether work in this process is still wanted.
type caller interface{ Err() error }

// hasLostCaller reports whether running work is no longer wanted. Young work is not asked, to keep this cheap.
func (r *request) hasLostCaller(now time.Duration) bool {
	if r.caller == nil || now-r.began < minDetachAge {
		return false
	}
	// A context ends soon after its work, so it must be read before the flag.
	return r.caller.Err() != nil && !r.isEnding.Load()
}

// requestList is a doubly linked list, the oldest first.
type requestList struct {
	oldest, newest *request
	len            int
}

func (l *requestList) push(r *request) {
	r.prev, r.next = l.newest, nil
	if l.newest == nil {
		l.oldest = r
	} else {
		l.newest.next = r
	}
	l.newest = r
	l.len++
}

func (l *requestList) remove(r *request) {
	if r.prev == nil {
		l.oldest = r.next
	} else {
		r.prev.next = r.next
	}
	if r.next == nil {
		l.newest = r.prev
	} else {
		r.next.prev = r.prev
	}
	r.prev, r.next = nil, nil
	l.len--
}

// requestPool keeps requests for reuse.
type requestPool struct {
	free *request // linked by next
	len  int
}

// maxPooled bounds the memory that a past burst keeps.
const maxPooled = 16 << 10

func (p *requestPool) get() *request {
	r := p.free
	if r == nil {
		return &request{answered: make(chan struct{}, 1)}
	}
	p.free = r.next
	p.len--
	r.requestState = requestState{}
	return r
}

func (p *requestPool) put(r *request) {
	r.caller = nil
	if p.len < maxPooled {
		r.next = p.free
		p.free = r
		p.len++
	}
}
