package limiter

import "time"

// waiter is a place in the queue. It is reused, with its channel and timer.
type waiter struct {
	prev, next       *waiter
	priority         Priority
	queued, admitted bool
	began            time.Duration // when it was admitted
	answered         chan struct{}
	timer            *time.Timer
}

// line is the waiters of one priority, the oldest first.
type line struct {
	head, tail *waiter
	len        int
}

type queue struct {
	lines [Critical - Low + 1]line
	len   int
	spare *waiter // linked by next
}

// ahead is how many would go before a newcomer.
func (q *queue) ahead(p Priority) (n int) {
	for _, l := range q.lines[p-Low:] {
		n += l.len
	}
	return n
}

func (q *queue) push(p Priority) *waiter {
	w, l := q.spare, &q.lines[p-Low]
	if w == nil {
		w = &waiter{answered: make(chan struct{}, 1), timer: time.NewTimer(time.Hour)}
	}
	q.spare = w.next
	if w.prev, w.next, w.priority, w.queued = l.tail, nil, p, true; l.tail == nil {
		l.head = w
	} else {
		l.tail.next = w
	}
	l.tail, l.len, q.len = w, l.len+1, q.len+1
	return w
}

// answer takes w out of the queue, and wakes it.
func (q *queue) answer(w *waiter, admitted bool) {
	l := &q.lines[w.priority-Low]
	if w.prev == nil {
		l.head = w.next
	} else {
		w.prev.next = w.next
	}
	if w.next == nil {
		l.tail = w.prev
	} else {
		w.next.prev = w.prev
	}
	l.len, q.len, w.queued, w.admitted = l.len-1, q.len-1, false, admitted
	w.answered <- struct{}{}
}

// recycle is for a waiter that has been answered, whether or not it saw that.
func (q *queue) recycle(w *waiter) {
	select {
	case <-w.answered:
	default:
	}
	w.next, q.spare = q.spare, w
}

// lowest is the oldest of the lowest priority, or nil.
func (q *queue) lowest() *waiter {
	for _, l := range &q.lines {
		if l.head != nil {
			return l.head
		}
	}
	return nil
}

// highest is the oldest of the highest priority. Someone must be waiting.
func (q *queue) highest() *waiter {
	for i := len(q.lines) - 1; ; i-- {
		if w := q.lines[i].head; w != nil {
			return w
		}
	}
}
