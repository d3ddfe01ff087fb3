package hub

import (
	"runtime"
	"sync"
)

// workerPool works through a line of jobs, with goroutines that last only while there are some.
//
// While a job waits and the pool is below its limit, one spare goroutine is ready to run. So a job
// that blocks holds up no other, and jobs that don't block are all done by a few goroutines.
type workerPool[E any] struct {
	do         func(E)
	limit      int
	processors int

	mu      sync.Mutex // guards the rest
	line    fifo[E]
	working int
	spare   bool
}

func newWorkerPool[E any](limit int, do func(E)) *workerPool[E] {
	return &workerPool[E]{do: do, limit: limit, processors: runtime.GOMAXPROCS(0)}
}

func (c *workerPool[E]) add(job E) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.line.push(job)
	c.ensureSpare()
}

// load is the jobs in hand, and those that wait.
func (c *workerPool[E]) load() (working, waiting int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.working, c.line.len()
}

// ensureSpare keeps the promise of a spare. mu is held.
func (c *workerPool[E]) ensureSpare() {
	if !c.spare && c.working < c.limit && c.line.len() > 0 {
		c.spare = true
		go c.work(c.working > 0)
	}
}

func (c *workerPool[E]) work(yield bool) {
	// A new goroutine runs before all that wait, so a chain of spares could starve them.
	if yield {
		runtime.Gosched()
	}
	c.mu.Lock()
	c.spare = false
	c.working++
	locked := true
	defer func() { // also if a job ends the goroutine
		if !locked {
			c.mu.Lock()
		}
		c.working--
		c.ensureSpare()
		c.mu.Unlock()
	}()
	for c.line.len() > 0 {
		job := c.line.pop()
		c.ensureSpare()
		locked = false
		c.mu.Unlock()
		c.do(job)
		c.mu.Lock()
		// Without this, each preemption would add a worker for as long as the line lasts.
		locked = true
		if c.spare && c.working > c.processors {
			return
		}
	}
}
