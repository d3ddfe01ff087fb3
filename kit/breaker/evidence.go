package breaker

import "time"

// evidence judges the calls of one generation, and says when they show that the breaker should open.
type evidence struct {
	options    *Options
	generation *generation
	window     window
	inFlight   int // when the last call ended

	// streak is the failures since the last success.
	streak      counts
	streakBegan time.Duration

	// backlog is how many calls had started at backlogSeen, when MinCalls were in flight. A success clears it.
	backlog     int64
	backlogSeen time.Duration
}

// add counts a call that has ended, and returns the reason to open, if there is one.
func (e *evidence) add(call ticket, result outcome, now time.Duration) Reason {
	inFlight := e.generation.inFlight()
	c := counts{growth: inFlight - e.inFlight}
	e.inFlight = inFlight
	if result != canceled {
		c.calls = 1
	}
	switch result {
	case succeeded:
		c.succeeded = 1
		if e.options.isSlow(now - call.began) {
			c.slow = 1
		}
	case failed:
		c.failed = 1
	}
	e.window.add(c, now)

	if result == succeeded {
		e.streak = counts{}
		e.backlog = 0
		return e.judgeSlowness()
	}
	if e.streak.calls == 0 {
		e.streakBegan = now
	}
	e.streak.add(c)
	if result == canceled {
		return ""
	}
	return e.judgeFailures(call, now)
}

func (e *evidence) judgeSlowness() Reason {
	total := e.window.total
	if total.calls >= e.options.MinCalls && e.reachesRatio(total.slow, total.calls) {
		return Slow
	}
	return ""
}

// judgeFailures takes the call that has just failed.
func (e *evidence) judgeFailures(call ticket, now time.Duration) Reason {
	// While slow calls pile up, those that have ended are not a fair sample, since failures tend to be quick.
	// So the calls that have piled up count as good ones, as far as they have outlasted this failure.
	outlasting := e.generation.inFlightAmongFirst(call.number)
	isEnough := func(failures int, among counts) bool {
		pending := min(outlasting, max(among.growth, 0))
		return among.calls >= e.options.MinCalls && e.reachesRatio(failures, among.calls+pending)
	}
	total := e.window.total
	streakHasLasted := now-e.streakBegan >= e.window.width || total.succeeded == 0
	if isEnough(total.failed, total) || streakHasLasted && isEnough(e.streak.calls, e.streak) {
		return Errors
	}
	return ""
}

func (e *evidence) reachesRatio(part, whole int) bool {
	return float64(part) >= e.options.Ratio*float64(whole)
}

// noteBacklog is called as a call starts. It begins to time the calls in flight once there are MinCalls of them.
func (e *evidence) noteBacklog(now time.Duration) {
	if e.backlog == 0 && e.generation.inFlight() >= e.options.MinCalls {
		e.backlog = e.generation.started.Load()
		e.backlogSeen = now
	}
}

// isStuck reports whether MinCalls have outlasted Slow, with no success in that time.
func (e *evidence) isStuck(now time.Duration) bool {
	if e.generation.inFlightAmongFirst(e.backlog) < e.options.MinCalls {
		e.backlog = 0
		return false
	}
	return now-e.backlogSeen > e.options.Slow
}
