package hub

import (
	"math"
	"sync"
	"sync/atomic"
	"time"
)

const slots = 512

// wheel keeps any number of timers on one ticker. It counts ticks and not the clock, so time
// for which the process was stopped is held against nobody.
type wheel[E any] struct {
	tick    time.Duration
	ticks   atomic.Uint32 // advanced under mu; it wraps, so only differences mean anything
	stopped chan struct{}

	mu    sync.Mutex
	rings [slots]timer[E] // guarded by mu; the head of each slot's circular list
}

// timer is embedded in its owner, so setting it allocates nothing.
type timer[E any] struct {
	owner          E
	previous, next *timer[E] // nil unless it is set
	due            uint32
}

// startWheel calls expire, on one goroutine, for the owner of each timer that rings.
func startWheel[E any](tick time.Duration, expire func(E)) *wheel[E] {
	w := &wheel[E]{tick: tick, stopped: make(chan struct{})}
	for i := range w.rings {
		w.rings[i].previous, w.rings[i].next = &w.rings[i], &w.rings[i]
	}
	go func() {
		for ticker := time.Tick(tick); ; {
			select {
			case <-w.stopped:
				return
			case <-ticker:
			}
			for _, owner := range w.advance() {
				expire(owner)
			}
		}
	}()
	return w
}

func (w *wheel[E]) stop() { close(w.stopped) }

func (w *wheel[E]) now() uint32 { return w.ticks.Load() }

func (w *wheel[E]) since(then uint32) time.Duration { return time.Duration(w.now()-then) * w.tick }

func (w *wheel[E]) advance() (due []E) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := w.ticks.Add(1)
	for head, t := &w.rings[now%slots], w.rings[now%slots].next; t != head; {
		this := t
		t = t.next
		if this.due == now {
			this.unlink()
			due = append(due, this.owner)
		}
	}
	return due
}

// set makes t ring after about so long, in place of any earlier time.
func (w *wheel[E]) set(t *timer[E], after time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	t.unlink()
	t.due = w.now() + uint32(min(max(after/w.tick, 0), math.MaxInt32)) + 1
	head := &w.rings[t.due%slots]
	t.previous, t.next = head.previous, head
	t.previous.next, head.previous = t, t
}

func (w *wheel[E]) clear(t *timer[E]) {
	w.mu.Lock()
	defer w.mu.Unlock()
	t.unlink()
}

func (w *wheel[E]) isSet(t *timer[E]) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return t.next != nil
}

func (t *timer[E]) unlink() {
	if t.next != nil {
		t.previous.next, t.next.previous = t.next, t.previous
		t.previous, t.next = nil, nil
	}
}
