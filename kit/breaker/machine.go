package breaker

import (
	"math/rand/v2"
	"time"
)

// machine makes a breaker's decisions. It has no clock or lock of its own.
//
// It goes from closed to open on evidence, from open to probing after a cool-down, and from there back to open or
// on to recovering. Recovering ends in closed, unless there is new evidence.
type machine struct {
	options *Options
	current *generation
	reason  Reason

	evidence evidence   // while closed or recovering
	round    probeRound // while probing
	credit   float64    // while recovering: progress towards the next call

	cooldown        time.Duration // the first of the latest outage; zero before any
	lastFailure     outcome
	lastFailureTook time.Duration
	bypassing       int // calls in flight that bypass let through
	opened          uint64
}

func (m *machine) enter(next phase, now time.Duration) {
	m.current = &generation{phase: next, began: now, reason: m.reason, opened: m.opened}
	m.evidence = evidence{options: m.options, generation: m.current, window: newWindow(m.options.Window)}
	m.round = probeRound{}
	m.credit = 1
}

// trip opens the breaker.
func (m *machine) trip(why Reason, now time.Duration) {
	o := m.options
	wait := o.Cooldown
	// Probes are too few to harm a dependency, so their failure is no reason to wait longer.
	if m.current.phase != probing {
		isRelapse := m.current.phase == recovering || now-m.current.began <= o.Window
		if isRelapse {
			wait = min(max(2*m.cooldown, wait), o.MaxCooldown)
		}
		m.cooldown = wait
	}
	m.reason = why
	m.opened++
	m.enter(open, now)
	m.current.reopenAt = now + wait - rand.N(wait/5+1)
}

// allow decides on a new call.
func (m *machine) allow(now time.Duration) (ticket, bool) {
	m.advance(now)
	if !m.hasRoom(now) {
		return ticket{}, false
	}
	call := m.current.admit(now)
	if m.current.phase == probing {
		m.round.add(call)
	} else if m.options.watchesStuck() {
		m.evidence.noteBacklog(now)
	}
	return call, true
}

// advance makes the change of phase, if any, that is due to time or to the calls in flight.
func (m *machine) advance(now time.Duration) {
	o, current := m.options, m.current
	isFull := o.MaxInFlight > 0 && current.inFlight() >= o.MaxInFlight
	switch {
	case isFull || m.evidence.isStuck(now):
		m.trip(Saturated, now)
	case current.phase == open && now >= current.reopenAt:
		m.enter(probing, now)
	case current.phase == probing && m.probeOutlastedFailures(now):
		m.enter(recovering, now)
	case current.phase == recovering && now-current.began >= o.Recovery:
		m.enter(closed, now)
	}
}

// probeOutlastedFailures reports whether a probe would have failed by now if the outage still lasted. It may be a
// long poll, whose success would come too late to wait for.
func (m *machine) probeOutlastedFailures(now time.Duration) bool {
	return m.reason == Errors && m.round.longestWait(now) > max(2*m.lastFailureTook, m.options.Cooldown)
}

func (m *machine) hasRoom(now time.Duration) bool {
	switch m.current.phase {
	case open:
		return false
	case probing:
		return m.round.hasRoom(now, m.options.Cooldown)
	case recovering:
		m.credit += m.current.share(now, m.options.Recovery)
		if m.credit < 1 {
			return false
		}
		m.credit--
	}
	return true
}

// mayBeLocal reports whether the breaker is refusing calls over failures that may be peculiar to some requests.
func (m *machine) mayBeLocal() bool {
	return m.current.phase != closed && m.reason == Errors && m.lastFailure != failed
}

// bypass lets through a call that is unlike those that failed, if their failures may say nothing about it.
// While calls go unanswered it lets through only a few at a time, so that they can't pile up.
func (m *machine) bypass(now time.Duration) (ticket, bool) {
	if !m.mayBeLocal() || m.lastFailure == unanswered && m.bypassing >= maxProbes {
		return ticket{}, false
	}
	m.bypassing++
	return ticket{began: now}, true
}

// end takes the end of a call that no run has counted.
func (m *machine) end(e callEnd) {
	m.endRun()
	m.record(e.ticket, e.result, e.at)
	if e.result == succeeded && e.ticket.generation == m.current {
		m.beginRun(e.at)
	}
}

func (m *machine) record(call ticket, result outcome, now time.Duration) {
	switch call.generation {
	case nil:
		m.recordBypass(call, result, now)
	case m.current:
		m.current.ended++
		m.noteFailure(call, result, now)
		if m.current.phase == probing {
			m.recordProbe(call, result, now)
		} else if why := m.evidence.add(call, result, now); why != "" {
			m.trip(why, now)
		}
	}
}

func (m *machine) noteFailure(call ticket, result outcome, now time.Duration) {
	if result != succeeded && result != canceled {
		m.lastFailure = result
		m.lastFailureTook = now - call.began
	}
}

func (m *machine) recordBypass(call ticket, result outcome, now time.Duration) {
	m.bypassing--
	if !m.mayBeLocal() {
		return
	}
	m.noteFailure(call, result, now)
	if result == succeeded {
		m.enter(closed, now)
	}
}

func (m *machine) recordProbe(probe ticket, result outcome, now time.Duration) {
	m.round.remove(probe)
	why := Errors
	switch result {
	case canceled:
		return
	case succeeded:
		if !m.options.isSlow(now - probe.began) {
			m.enter(recovering, now)
			return
		}
		why = Slow
	}
	m.round.failures++
	if m.round.failures >= maxProbes {
		m.trip(why, now)
	}
}
