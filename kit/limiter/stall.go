package limiter

import "time"

// A service may freeze for a moment, as in a long garbage collection. The work that was in flight then is late, and the
// work after it is not. That is also how a queue responds to a cut, so such work must not be measured.

const (
	// A silence is a stall if it lasts minStall, and as long as stallAnswers answers usually take to come.
	minStall     = 100 * time.Millisecond
	stallAnswers = 15
	// The work that met a stall ends within stallTail times the usual latency after it.
	stallTail = 4
)

// stall is what a lane knows of its latest one.
type stall struct {
	endedAt, tailEndsAt time.Duration
	// wasSteady says that the last answer came with about the usual load and no slowing. inFlight is the load then.
	wasSteady bool
	inFlight  int
}

// metStall takes each answer before the lane has counted it, and reports whether a stall explains its latency.
func (l *lane) metStall(now time.Duration, r *request) bool {
	s, usual := &l.stall, l.usualLatency()
	silence := now - max(l.servedAt, l.busySince)
	wasSilent := silence >= max(minStall, stallAnswers*usual/time.Duration(max(s.inFlight, 1)))
	if s.wasSteady && wasSilent && !l.isContendedSurge(now) {
		s.endedAt, s.tailEndsAt = now, now+stallTail*usual
	}
	c := &l.control
	isUsualLoad := float64(l.counted) <= suspectRatio*c.usualConcurrency+fewInFlight/2
	s.wasSteady = c.phase == open && c.calmRounds >= minCalmRounds && isUsualLoad && l.waiting == 0 &&
		!l.slowedBeforeLoss()
	s.inFlight = l.counted + 1
	return r.began < s.endedAt && now <= s.tailEndsAt
}
