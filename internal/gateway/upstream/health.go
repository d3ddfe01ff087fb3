package upstream

import (
	"sync/atomic"
	"time"
)

// health is what is known of one address. It outlives reloads. Every request to the server uses it, so it has no lock.
type health struct {
	inFlight   atomic.Int64
	down       atomic.Bool // by its active checks
	portClosed atomic.Bool // the last check that failed found nothing listening
	// evidence is nil unless a request has failed since the last success.
	evidence atomic.Pointer[evidence]
	// recovery is nil unless the server is ejected or has returned lately.
	recovery atomic.Pointer[recovery]
	// failedAt is when a request last failed, or nil.
	failedAt atomic.Pointer[time.Time]
}

// recovery is a server's way back into service. It never changes.
type recovery struct {
	back     time.Time     // when it returned, or will
	ejection time.Duration // how long it was out; zero for a server that is new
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
	}
	r := h.recovery.Load()
	if r == nil {
		return fit
	}
	since := time.Since(r.back)
	switch {
	case since < 0:
		return ejected
	case since < slowStart && lot > 0.1+0.9*float64(since)/float64(slowStart):
		return starting
	case since >= max(slowStart, r.ejection):
		h.endRecovery(r)
	}
	return fit
}

// endRecovery forgets the ejection, unless the server is failing again.
func (h *health) endRecovery(r *recovery) {
	e := h.evidence.Load()
	isFailing := e != nil && len(e.failures) > 0
	if !isFailing && h.recovery.CompareAndSwap(r, nil) {
		h.evidence.CompareAndSwap(e, nil)
	}
}

// lastEjection is zero for the nil recovery of a server that has recovered.
func (r *recovery) lastEjection() time.Duration {
	if r == nil {
		return 0
	}
	return r.ejection
}

func (h *health) startSlowly() {
	h.evidence.Store(nil)
	for {
		before := h.recovery.Load()
		if h.recovery.CompareAndSwap(before, &recovery{back: time.Now(), ejection: before.lastEjection()}) {
			return
		}
	}
}

var stateNames = [...]string{fit: "up", starting: "starting", ejected: "ejected", absent: "down", unfit: "down"}

// State is "up", "starting", "ejected" or "down".
func (s *Server) State() string { return stateNames[s.standing(1, s.upstream.SlowStart)] }

// InFlight is the calls that it has now.
func (s *Server) InFlight() int64 { return s.inFlight.Load() }
