package brunthook

import (
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

const (
	// maxPools bounds the list, since a service may open a pool for each request.
	maxPools = 32
	// firstTagBit leaves room below for any real count.
	firstTagBit = 31
)

// registry lists the open pools. It holds a pool no longer than database/sql's own goroutine does, which is
// until Close.
var registry struct {
	sync.Mutex
	pools    [maxPools]*Pool
	reserved []string // the names of the service's own pools
}

// Open lists the pool under the first free name of db, db2, db3 and so on, unless the list is full.
func (p *Pool) Open(db any, lock sync.Locker) {
	p.DB, p.Lock = db, lock
	registry.Lock()
	defer registry.Unlock()
	slot := slices.Index(registry.pools[:], nil)
	if slot < 0 {
		return
	}
	p.tag = 1 << (firstTagBit + slot)
	p.takeFreeName()
	registry.pools[slot] = p
}

// Close removes the pool from the list, and frees its name.
func (p *Pool) Close() {
	registry.Lock()
	defer registry.Unlock()
	if slot := slices.Index(registry.pools[:], p); slot >= 0 {
		registry.pools[slot] = nil
	}
}

// takeFreeName needs the registry's lock.
func (p *Pool) takeFreeName() {
	name := "db"
	hasName := func(other *Pool) bool { return other != nil && other.Name() == name }
	for n := 2; slices.Contains(registry.reserved, name) || slices.ContainsFunc(registry.pools[:], hasName); n++ {
		name = "db" + strconv.Itoa(n)
	}
	p.name.Store(&name)
}

// Unreported returns the open pools that the service does not report itself. tags has an entry for each
// pool that it does report, with the tags found in its statistics (see WithTags). A pool that is so reported
// takes the service's name for it, and the others give up any name that the service uses.
func Unreported(tags map[string]int64) []*Pool {
	registry.Lock()
	defer registry.Unlock()
	registry.reserved = registry.reserved[:0]
	for name := range tags {
		registry.reserved = append(registry.reserved, name)
	}
	slices.Sort(registry.reserved)
	var unreported []*Pool
	for _, p := range registry.pools {
		if p == nil {
			continue
		}
		i := slices.IndexFunc(registry.reserved, func(name string) bool { return tags[name]&p.tag != 0 })
		if i >= 0 {
			name := strings.Map(controlToSpace, registry.reserved[i])
			p.name.Store(&name)
			continue
		}
		if slices.Contains(registry.reserved, p.Name()) {
			p.takeFreeName()
		}
		unreported = append(unreported, p)
	}
	return unreported
}

var tagging atomic.Int32

// WithTags calls read. Any sql.DB.Stats that it calls has a high bit set in MaxIdleClosed, which identifies
// the pool. That is how to tell which pools a service reports, with any version of kit/probe.
//
//go:noinline
func WithTags(read func()) {
	tagging.Add(1)
	defer tagging.Add(-1)
	read()
}

// SplitTags separates a count that was read under WithTags from its tags.
func SplitTags(tagged int64) (count, tags int64) {
	const countMask = 1<<firstTagBit - 1
	return tagged & countMask, tagged &^ countMask
}

// Tag marks a count with the pool's tag, if this goroutine is inside WithTags.
func (p *Pool) Tag(count *int64) {
	if tagging.Load() == 0 {
		return
	}
	var callers [maxFrames]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers[:])])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if strings.HasSuffix(frame.Function, "brunthook.WithTags") {
			*count |= p.tag
			return
		}
	}
}
