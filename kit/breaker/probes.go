package breaker

import (
	"slices"
	"time"
)

// maxProbes is how many calls test a dependency at once, and how many must fail for the test to fail.
const maxProbes = 3

// probeRound follows the probes that are sent after one cool-down.
type probeRound struct {
	waiting  []ticket // up to maxProbes of those in flight, the oldest first
	lastSent time.Duration
	failures int
}

// hasRoom reports whether another probe may be sent. One more goes in each interval whatever is in flight, so that
// long polls can't hold every place.
func (r *probeRound) hasRoom(now, interval time.Duration) bool {
	return len(r.waiting)+r.failures < maxProbes || now-r.lastSent >= interval
}

func (r *probeRound) add(probe ticket) {
	r.lastSent = probe.began
	if len(r.waiting) < maxProbes {
		r.waiting = append(r.waiting, probe)
	}
}

func (r *probeRound) remove(probe ticket) {
	r.waiting = slices.DeleteFunc(r.waiting, func(other ticket) bool { return other == probe })
}

// longestWait is the age of the oldest probe in flight, or zero.
func (r *probeRound) longestWait(now time.Duration) time.Duration {
	if len(r.waiting) == 0 {
		return 0
	}
	return now - r.waiting[0].began
}
