package load

import "time"

// callList is a linked list in order of due time. All requests have the same
// timeout, so its head is the next to expire, and no request needs a timer.
type callList struct {
	head, tail *Call
	len        int
}

// insert searches from the tail, where a new call nearly always belongs.
func (l *callList) insert(c *Call) {
	after := l.tail
	for after != nil && after.Due > c.Due {
		after = after.prev
	}
	c.prev = after
	if after == nil {
		c.next, l.head = l.head, c
	} else {
		c.next, after.next = after.next, c
	}
	if c.next == nil {
		l.tail = c
	} else {
		c.next.prev = c
	}
	l.len++
}

func (l *callList) remove(c *Call) {
	if c.prev == nil {
		l.head = c.next
	} else {
		c.prev.next = c.next
	}
	if c.next == nil {
		l.tail = c.prev
	} else {
		c.next.prev = c.prev
	}
	c.prev, c.next = nil, nil
	l.len--
}

func (l *callList) firstDue() time.Duration {
	if l.head == nil {
		return never
	}
	return l.head.Due
}

// callHeap holds flows that pause, the soonest due first. It is for
// container/heap.
type callHeap []*Call

func (h callHeap) Len() int           { return len(h) }
func (h callHeap) Less(i, j int) bool { return h[i].Due < h[j].Due }
func (h callHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *callHeap) Push(c any)        { *h = append(*h, c.(*Call)) }

func (h *callHeap) Pop() any {
	last := len(*h) - 1
	c := (*h)[last]
	*h = (*h)[:last]
	return c
}

func (h callHeap) firstDue() time.Duration {
	if len(h) == 0 {
		return never
	}
	return h[0].Due
}
