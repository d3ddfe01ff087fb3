package experiment

import (
	"time"

	"github.com/brunt-dev/brunt/internal/load"
)

// stallMonitor notices that a service has stopped answering during one load: requests have waited for nearly as long as
// their timeout, and none has succeeded. A few lost requests, or a shorter pause, are no stall.
type stallMonitor struct {
	timeout time.Duration
	// These are counted from the last tick that had a success, or in which no request waited.
	silentTicks int
	scheduled   uint64
	timedOut    uint64
}

// check takes the progress of each tick, and reports whether the service has stalled.
func (m *stallMonitor) check(p *load.Progress) bool {
	const minUsers, minRequests = 2, 5
	timedOut := p.Recent.Errors[load.Timeout]
	if p.Recent.OK > 0 || p.Outstanding == 0 && timedOut == 0 {
		*m = stallMonitor{timeout: m.timeout}
		return false
	}
	m.silentTicks++
	m.scheduled += p.Recent.Scheduled
	m.timedOut += timedOut
	// A load may end at its timeout with no further tick, so the tick under way counts too.
	silence := time.Duration(m.silentTicks+1) * load.Tick
	if silence < m.timeout*8/10 {
		return false
	}
	// The requests that a load lost earlier also leave a silence at its end, but no new ones are sent in that.
	if p.Plan.Open() {
		return m.scheduled >= minRequests
	}
	unanswered := float64(p.Outstanding) + float64(m.timedOut)
	return unanswered >= max(0.9*float64(p.Plan.Users), minUsers)
}
