package brunthook

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	maxFrames  = 64
	maxSamples = 256 // for each pool

	// A leak may empty a pool within a few dozen borrowings, so the first ones of each second are all sampled. Taking
	// a stack is costly, so they are few unless some connection has been out for a second.
	usualSamplesPerSecond   = 100
	suspectSamplesPerSecond = 1000
	thenOneIn               = 128
)

// Borrowing is a connection that has not been given back.
type Borrowing struct {
	Pool    string
	Since   time.Time
	Callers []uintptr // as from runtime.Callers, starting in database/sql
}

// sampler remembers who took some of a pool's connections.
type sampler struct {
	second atomic.Int64 // the current second, in Unix time
	count  atomic.Int64 // the number of the borrowings from a busy pool in that second
	// out counts the connections that were taken in an even and in an odd second, and are not back.
	out [2]atomic.Int64
	// suspectUntil is the second at which a leak stops being suspected.
	suspectUntil atomic.Int64

	mu   sync.Mutex
	held map[*Conn]Borrowing // guarded by mu
}

// taken counts a borrowing in the given second, and returns the counter to decrease when the connection is back.
func (s *sampler) taken(second int64) *atomic.Int64 {
	out := &s.out[second&1]
	if s.second.Load() != second {
		s.second.Store(second)
		s.count.Store(0)
		if out.Load() > 0 {
			s.suspectUntil.Store(second + int64(len(s.out)))
		}
	}
	out.Add(1)
	return out
}

// isDue reports whether to sample a borrowing from a busy pool.
func (s *sampler) isDue(second int64) bool {
	limit := int64(usualSamplesPerSecond)
	if second < s.suspectUntil.Load() {
		limit = suspectSamplesPerSecond
	}
	n := s.count.Add(1)
	return n <= limit || n%thenOneIn == 0
}

// add reports whether there was room for the borrowing. Only Pool.Acquired may call it.
func (s *sampler) add(c *Conn, now time.Time) bool {
	const ownFrames = 3 // Callers, add and Acquired
	var callers [maxFrames]uintptr
	depth := runtime.Callers(ownFrames, callers[:])
	borrowing := Borrowing{Since: now, Callers: slices.Clone(callers[:depth])}

	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.held) >= maxSamples {
		return false
	}
	if s.held == nil {
		s.held = map[*Conn]Borrowing{}
	}
	s.held[c] = borrowing
	return true
}

func (s *sampler) remove(c *Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.held, c)
}

// Borrowings returns at most limit of the sampled borrowings that are older than minAge, the oldest first.
func Borrowings(minAge time.Duration, limit int) []Borrowing {
	registry.Lock()
	pools := registry.pools
	registry.Unlock()
	var old []Borrowing
	for _, p := range pools {
		if p == nil {
			continue
		}
		p.samples.mu.Lock()
		for _, b := range p.samples.held {
			if time.Since(b.Since) > minAge {
				b.Pool = p.Name()
				old = append(old, b)
			}
		}
		p.samples.mu.Unlock()
	}
	slices.SortFunc(old, func(a, b Borrowing) int { return a.Since.Compare(b.Since) })
	return old[:min(len(old), limit)]
}
