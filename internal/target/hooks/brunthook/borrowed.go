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

	// A leak may empty a pool within a few dozen borrowings, so every one is sampled until that gets costly.
	fullSamplesPerSecond = 1000
	thenOneIn            = 32
)

// Borrowing is a connection that has not been given back.
type Borrowing struct {
	Pool    string
	Since   time.Time
	Callers []uintptr // as from runtime.Callers, starting in database/sql
}

// sampler remembers who took some of a pool's connections.
type sampler struct {
	second atomic.Int64 // of the Unix time
	count  atomic.Int64 // of the borrowings in that second

	mu   sync.Mutex
	held map[*Conn]Borrowing // guarded by mu
}

// add reports whether the borrowing was sampled. Only Pool.Acquired may call it.
func (s *sampler) add(c *Conn) bool {
	now := time.Now()
	if s.second.Load() != now.Unix() {
		s.second.Store(now.Unix())
		s.count.Store(0)
	}
	if n := s.count.Add(1); n > fullSamplesPerSecond && n%thenOneIn != 0 {
		return false
	}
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
