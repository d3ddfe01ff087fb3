package upstream

import (
	"sync"
	"sync/atomic"
	"time"
)

// health is what is known of one address. It outlives reloads.
type health struct {
	inFlight   atomic.Int64
	down       atomic.Bool // by its active checks
	portClosed atomic.Bool // the last check that failed found nothing listening
	troubled   atomic.Bool // false spares a look at the rest

	mu        sync.Mutex // guards the rest
	evidence  evidence
	failedAt  time.Time // of the last request that failed
	lastError error
	ejection  time.Duration
	back      time.Time // when it returned to service, or will
}

// healthRank orders servers, the best first.
type healthRank uint8

const (
	fit healthRank = iota
	starting
	ejected
	// absent is down because nothing was listening. It may have restarted since, and trying it does no harm.
	absent
	unfit
)

// standing takes a request's lot, from 0 to 1. A server that is starting is fit for the lots under its share.
func (h *health) standing(lot float64, slowStart time.Duration) healthRank {
	down := h.down.Load()
	switch {
	case down && h.portClosed.Load():
		return absent
	case down:
		return unfit
	case !h.troubled.Load():
		return fit
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	since := time.Since(h.back)
	switch {
	case since < 0:
		return ejected
	case since < slowStart && lot > 0.1+0.9*float64(since)/float64(slowStart):
		return starting
	case since >= max(slowStart, h.ejection) && len(h.evidence.failures) == 0:
		h.ejection, h.evidence = 0, evidence{}
		h.troubled.Store(false)
	}
	return fit
}

func (h *health) startSlowly() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.evidence, h.back = evidence{}, time.Now()
	h.troubled.Store(true)
}

var stateNames = [...]string{fit: "up", starting: "starting", ejected: "ejected", absent: "down", unfit: "down"}

// State is "up", "starting", "ejected" or "down".
func (s *Server) State() string { return stateNames[s.standing(1, s.upstream.SlowStart)] }

// InFlight is the calls that it has now.
func (s *Server) InFlight() int64 { return s.inFlight.Load() }
