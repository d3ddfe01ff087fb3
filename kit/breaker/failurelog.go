package breaker

import (
	"fmt"
	"hash/maphash"
	"net/http"
	"sync"
	"time"
)

// failureLog remembers which requests failed lately. A new entry may push out an old one, which only lets that
// request be tried again sooner. The zero value is ready, and it is safe for concurrent use.
type failureLog struct {
	mu      sync.Mutex
	entries [256]failure
}

type failure struct {
	fingerprint uint64
	at          time.Time
}

// add notes that r has failed. A request with a body is left out, since the body can't be compared without being read.
func (l *failureLog) add(r *http.Request) {
	if hasBody(r) {
		return
	}
	sum := fingerprint(r)
	l.mu.Lock()
	defer l.mu.Unlock()
	*l.slot(sum) = failure{sum, time.Now()}
}

// has reports whether a request identical to r failed within the given time.
func (l *failureLog) has(r *http.Request, within time.Duration) bool {
	if hasBody(r) {
		return false
	}
	sum := fingerprint(r)
	l.mu.Lock()
	defer l.mu.Unlock()
	entry := l.slot(sum)
	return entry.fingerprint == sum && time.Since(entry.at) < within
}

func (l *failureLog) slot(sum uint64) *failure { return &l.entries[sum%uint64(len(l.entries))] }

var fingerprintSeed = maphash.MakeSeed()

// fingerprint covers a request's method, host, URL and headers.
func fingerprint(r *http.Request) uint64 {
	var hash maphash.Hash
	hash.SetSeed(fingerprintSeed)
	fmt.Fprintln(&hash, r.Method, r.Host, r.URL)
	r.Header.Write(&hash)
	return hash.Sum64()
}

func hasBody(r *http.Request) bool { return r.Body != nil && r.Body != http.NoBody }
