package experiment

import (
	"time"

	"github.com/brunt-dev/brunt/internal/load"
)

// stallMonitor notices that a service has stopped answering during one load: most of the load's requests are waiting,
// and none has succeeded for nearly as long as their timeout. A few lost requests, or a shorter pause, are no stall.
type stallMonitor struct {
	timeout time.Duration
	// silence is for how long requests have waited with no success.
	silence time.Duration
	// previous is the load's elapsed time at the last tick, if there was one.
	previous *time.Duration
}

// check takes the progress of each tick, and reports whether the service has stalled.
func (m *stallMonitor) check(p *load.Progress) bool {
	const minWaiting = 2
	if m.previous == nil || p.Recent.OK > 0 || p.Outstanding == 0 {
		m.silence = 0
	} else {
		m.silence += p.Elapsed - *m.previous
	}
	m.previous = new(p.Elapsed)

	mostOfLoad := 0.9 * float64(p.Plan.Users)
	if p.Plan.Open() {
		mostOfLoad = 0.5 * float64(p.Total.Scheduled)
	}
	areMostWaiting := float64(p.Outstanding) >= max(mostOfLoad, minWaiting)
	return areMostWaiting && m.silence >= m.timeout*8/10
}
