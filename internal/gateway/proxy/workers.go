package proxy

import (
	"runtime/debug"
	"slices"
	"sync"
)

// workers are goroutines with their buffers, which a connection borrows while it has
// something to say. The one that finished last goes first, while its memory is in the cache.
type workers struct {
	mu        sync.Mutex // guards the rest
	idle      []*worker
	unneeded  int // the fewest that were idle since the last dismissal
	dismissed bool
}

func (all *workers) assign(c *conn) {
	all.mu.Lock()
	last := len(all.idle) - 1
	if last < 0 {
		all.mu.Unlock()
		w := &worker{jobs: make(chan *conn, 1)}
		w.proxy, w.client = c.proxy, w
		go all.run(w, c)
		return
	}
	w := all.idle[last]
	all.idle[last], all.idle, all.unneeded = nil, all.idle[:last], min(all.unneeded, last)
	all.mu.Unlock()
	w.jobs <- c
}

func (all *workers) run(w *worker, c *conn) {
	defer func() {
		if fault := recover(); fault != nil {
			w.proxy.log.Error("a request panicked", "panic", fault, "stack", string(debug.Stack()))
			c.close()
		}
		w.retire()
	}()
	for ; c != nil; c = <-w.jobs {
		if w.attend(c); !all.release(w) {
			return
		}
	}
}

func (all *workers) release(w *worker) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	if !all.dismissed {
		all.idle = append(all.idle, w)
	}
	return !all.dismissed
}

// dismiss ends those that have had no work since the last time, and returns how many.
func (all *workers) dismiss(forGood bool) int {
	all.mu.Lock()
	defer all.mu.Unlock()
	count := all.unneeded
	if all.dismissed = all.dismissed || forGood; forGood {
		count = len(all.idle)
	}
	for _, w := range all.idle[:count] {
		close(w.jobs)
	}
	all.idle = slices.Delete(all.idle, 0, count)
	all.unneeded = len(all.idle)
	return count
}

// Tidy is to be called every second or so. It gives back what a burst of requests took.
func (p *Proxy) Tidy() {
	const burst = 200
	if p.dismissed += p.workers.dismiss(false); p.dismissed >= burst && p.workers.calm() {
		p.dismissed = 0
		debug.FreeOSMemory()
	}
}

// calm reports whether there is no more to dismiss, as there always is under load.
func (all *workers) calm() bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	return len(all.idle) < 16
}
