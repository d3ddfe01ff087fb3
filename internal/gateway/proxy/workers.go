package proxy

import (
	"runtime/debug"
	"slices"
	"sync"

	"golang.org/x/sys/cpu"

	"github.com/brunt-dev/brunt/internal/wire/mux"
	"github.com/brunt-dev/brunt/internal/wire/socket"
)

// workers are goroutines with their buffers, which a connection borrows while it has something to read. The one that
// finished last goes first, while its memory is in the cache. A proxy has one such pool for each processor, and deals
// its connections out to them, so that no lock is shared by all.
type workers struct {
	shard int // its index in the proxy
	_     cpu.CacheLinePad

	mu        sync.Mutex // guards the rest
	idle      []*worker
	unneeded  int // the lowest number of idle workers since the last dismissal
	dismissed bool
}

func newWorkerPools() []workers {
	pools := make([]workers, socket.Shards())
	for i := range pools {
		pools[i].shard = i
	}
	return pools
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
		w.slot.Shard = all.shard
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
			w.serveUntilIdle(j.conn)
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

// stopIdle ends those that have had no work since the last time. It returns how many ended, and how many are idle
// still.
func (all *workers) stopIdle(forGood bool) (ended, idle int) {
	all.mu.Lock()
	defer all.mu.Unlock()
	ended = all.unneeded
	if forGood {
		all.dismissed = true
		ended = len(all.idle)
	}
	for _, w := range all.idle[:ended] {
		close(w.jobs)
	}
	all.idle = slices.Delete(all.idle, 0, ended)
	all.unneeded = len(all.idle)
	return ended, len(all.idle)
}

func (p *Proxy) stopIdleWorkers(forGood bool) (ended, idle int) {
	for i := range p.workers {
		shardEnded, shardIdle := p.workers[i].stopIdle(forGood)
		ended += shardEnded
		idle += shardIdle
	}
	return ended, idle
}
