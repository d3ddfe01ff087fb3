package hub

// fifo is a queue whose zero value is empty.
type fifo[E any] struct {
	items []E
	head  int
}

// keptRoom is the most items that an empty fifo keeps room for.
const keptRoom = 16 << 10

func (f *fifo[E]) len() int { return len(f.items) - f.head }

func (f *fifo[E]) first() E { return f.items[f.head] }

func (f *fifo[E]) push(item E) {
	if len(f.items) == cap(f.items) && f.head > len(f.items)/2 {
		n := copy(f.items, f.items[f.head:])
		clear(f.items[n:])
		f.items, f.head = f.items[:n], 0
	}
	f.items = append(f.items, item)
}

func (f *fifo[E]) pop() (item E) {
	item, f.items[f.head] = f.items[f.head], item
	f.head++
	if f.head == len(f.items) {
		f.items, f.head = f.items[:0], 0
		if cap(f.items) > keptRoom {
			f.items = nil
		}
	}
	return item
}
