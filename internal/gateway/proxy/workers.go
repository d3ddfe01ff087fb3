package proxy

import (
	"runtime/debug"
	"slices"
	"sync"

	"github.com/brunt-dev/brunt/internal/wire/mux"
	"github.com/brunt-dev/brunt/internal/wire/socket"
)

// workers are goroutines with their buffers, which a connection borrows while it has
// something to say. The one that finished last goes first, while its memory is in the cache.
type workers struct {
	mu        sync.Mutex // guards the rest
	idle      []*worker
	unneeded  int // the fewest that were idle since the last dismissal
	dismissed bool
}

// job is a connection that has something to read, or a new HTTP/2 stream on one.
type job struct {
	conn   *conn
	stream *mux.Stream
}

func (all *workers) assign(j job) {
	all.mu.Lock()
	last := len(all.idle) - 1
	if last < 0 {
		all.mu.Unlock()
		w := &worker{jobs: make(chan job, 1)}
		w.proxy = j.conn.proxy
		go all.run(w, j)
		return
	}
	w := all.idle[last]
	all.idle[last], all.idle, all.unneeded = nil, all.idle[:last], min(all.unneeded, last)
	all.mu.Unlock()
	w.jobs <- j
}

func (all *workers) run(w *worker, j job) {
	defer func() {
		if fault := recover(); fault != nil {
			w.proxy.log.Error("a request panicked", "panic", fault, "stack", string(debug.Stack()))
			j.conn.close()
		}
		w.retire()
	}()
	for ; j.conn != nil; j = <-w.jobs {
		if j.stream != nil {
			w.serveStream(j.conn, j.stream)
		} else {
			w.attend(j.conn)
		}
		if !all.release(w) {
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
	socket.DropIdlePipes()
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
