package lockfree

import (
	"runtime"
	"testing"
)

func TestEachWritersValuesArriveOnceAndInOrder(t *testing.T) {
	const writers, each = 4, 5000
	type item struct{ writer, number int }
	var q Queue[item]
	for writer := range writers {
		go func() {
			for number := range each {
				node := q.NewNode()
				node.Value = item{writer, number}
				q.Push(node)
			}
		}()
	}
	var next [writers]int
	for seen := 0; seen < writers*each; runtime.Gosched() {
		for node := range q.Drain() {
			got := node.Value
			q.Recycle(node)
			if got.number != next[got.writer] {
				t.Fatalf("got %+v in place of number %d", got, next[got.writer])
			}
			next[got.writer]++
			seen++
		}
	}
	if !q.IsEmpty() {
		t.Error("the queue has more than was pushed")
	}
}
