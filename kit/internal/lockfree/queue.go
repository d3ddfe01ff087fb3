// Package lockfree has the queue on which the kit's flat combining rests. A goroutine that finds a lock taken leaves
// its work in the queue, and the lock's holder does it.
package lockfree

import (
	"iter"
	"sync"
	"sync/atomic"
)

// Node holds one value of a Queue.
type Node[T any] struct {
	Value T
	next  *Node[T]
}

// Queue is a list that any goroutine may add to without waiting. Its user must bound its length. The zero value is
// ready, and safe for concurrent use.
type Queue[T any] struct {
	newest atomic.Pointer[Node[T]]
	// spare is not shared between queues, since a value may hold a channel, which can't leave its synctest bubble.
	spare sync.Pool
}

// NewNode returns a node to Push. Its value is zero, or as it was when the node was recycled.
func (q *Queue[T]) NewNode() *Node[T] {
	if node, found := q.spare.Get().(*Node[T]); found {
		return node
	}
	return new(Node[T])
}

// Recycle takes a node that has left the queue, and that nothing uses any more.
func (q *Queue[T]) Recycle(node *Node[T]) {
	node.next = nil
	q.spare.Put(node)
}

// Push adds a node at the end.
func (q *Queue[T]) Push(node *Node[T]) {
	for {
		older := q.newest.Load()
		node.next = older
		if q.newest.CompareAndSwap(older, node) {
			return
		}
	}
}

// IsEmpty reports whether the queue has no node at this moment.
func (q *Queue[T]) IsEmpty() bool { return q.newest.Load() == nil }

// Drain removes all of the nodes that are there when the loop begins, and yields them, the oldest first. A node may be
// recycled as soon as it is yielded. A loop that ends early loses the rest.
func (q *Queue[T]) Drain() iter.Seq[*Node[T]] {
	return func(yield func(*Node[T]) bool) {
		for node := q.takeAll(); node != nil; {
			next := node.next
			if !yield(node) {
				return
			}
			node = next
		}
	}
}

// takeAll empties the queue, and links its nodes from the oldest to the newest.
func (q *Queue[T]) takeAll() (oldest *Node[T]) {
	if q.IsEmpty() {
		return nil
	}
	for node := q.newest.Swap(nil); node != nil; {
		older := node.next
		node.next = oldest
		oldest, node = node, older
	}
	return oldest
}
