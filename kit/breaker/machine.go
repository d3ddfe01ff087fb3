package breaker

import (
	"cmp"
	"math/rand/v2"
	"sync/atomic"
	"time"
)

// stage is a State, with the two halves of HalfOpen told apart.
type stage uint8

const (
	closed stage = iota
	open
	probing
	recovering
)

// spell is the time from one change of stage to the next. A call belongs to the
// one in which it began, and counts only while that lasts.
type spell struct {
	stage    stage
	began    time.Duration
	inFlight atomic.Int64
}

func (s *spell) state() State { return min(State(s.stage), HalfOpen) }

const (
	buckets = 10
	probes  = 3
	// slowTimes is over 1 ÷ Ratio, so that no steady mix of quick and slow calls can trip it.
	slowTimes, leastSlow = 4, 100 * time.Millisecond
	// slowForGood is how many cool-downs show that our load is not what makes it slow.
	slowForGood = 5
	// memory is how many healthy buckets the mean is of.
	memory = 300
)

// bucket counts the calls that ended in some time.
type bucket struct {
	calls, failed, slow int
	took                time.Duration // the successes, in all
}

func (b *bucket) add(other bucket, times int) {
	*b = bucket{b.calls + times*other.calls, b.failed + times*other.failed, b.slow + times*other.slow, b.took + time.Duration(times)*other.took}
}

// machine is a breaker's decisions. It has no clock or lock of its own.
type machine struct {
	options *Options
	width   time.Duration // of a bucket
	current *spell
	reason  Reason

	ring   [buckets]bucket
	at     int
	turnAt time.Duration // when that bucket ends
	window bucket        // the sum of the ring

	wereInFlight             int           // when the bucket began
	lateProbe                time.Duration // that the last took which succeeded after we had stopped waiting
	inARow                   int           // failures
	failingSince, stuckSince time.Duration // the latter is zero unless calls seem stuck
	healthy                  struct{ calls, took float64 }
	slow                     time.Duration

	relapses, slowProbes   int
	downSince              time.Duration // when it last let more than probes through
	until                  time.Duration // the end of the cool-down, or of the wait for probes
	credit                 float64       // towards the next call while recovering
	ended, refused, opened uint64
}

func newMachine(o *Options) machine {
	return machine{options: o, width: max(o.Window/buckets, 1), current: new(spell), slow: max(o.Slow, 0)}
}

func (m *machine) enter(s stage, now time.Duration) {
	m.current, m.wereInFlight = &spell{stage: s, began: now}, 0
	m.ring, m.window, m.turnAt, m.inARow, m.stuckSince = [buckets]bucket{}, bucket{}, now+m.width, 0, 0
}

func (m *machine) trip(why Reason, now time.Duration) {
	o := m.options
	if m.current.stage == closed && now-m.current.began > o.Window {
		m.relapses, m.slowProbes = 0, 0
	}
	if m.current.stage != probing {
		m.downSince = now
	}
	// A failed probe shows no harm of our doing, and doubling for it could double the outage.
	if m.current.stage != probing || why != Errors {
		m.relapses++
	}
	doubled := float64(o.Cooldown) * float64(uint64(1)<<min(m.relapses-1, 60))
	cooldown := time.Duration(min(max(doubled, float64(now-m.downSince)/4), float64(o.MaxCooldown)))
	m.until, m.reason, m.opened = now+cooldown-rand.N(cooldown/5+1), why, m.opened+1
	m.enter(open, now)
}

func (m *machine) allow(now time.Duration) (allowed bool) {
	m.turn(now)
	switch s, o := m.current, m.options; {
	case s.stage == open && now >= m.until:
		m.enter(probing, now)
	case s.stage == probing && s.inFlight.Load() > 0 && now >= m.until, s.stage != open && o.MaxInFlight > 0 && s.inFlight.Load() >= int64(o.MaxInFlight):
		m.trip(Saturated, now)
	case s.stage == recovering && now-s.began >= o.Recovery:
		m.enter(closed, now)
	}
	switch s := m.current; s.stage {
	case closed:
		allowed = true
	case probing:
		if allowed = m.window.calls+int(s.inFlight.Load()) < probes; allowed && s.inFlight.Load() == 0 {
			m.until = now + max(m.options.Window, 2*m.slow, 2*m.lateProbe)
		}
	case recovering:
		if m.credit += 0.1 + 0.9*float64(now-s.began)/float64(m.options.Recovery); m.credit >= 1 {
			allowed, m.credit = true, m.credit-1
		}
	}
	if !allowed {
		m.refused++
	}
	return allowed
}

// turn moves on to the bucket that now is in.
func (m *machine) turn(now time.Duration) {
	s := m.current
	if now < m.turnAt || s.stage == open || s.stage == probing {
		return
	}
	passed := (now-m.turnAt)/m.width + 1
	// Calls are stuck if no more come back than pile up.
	patience, inFlight, last := max(m.width, cmp.Or(m.slow, m.options.Window)), int(s.inFlight.Load()), m.ring[m.at]
	piled := inFlight - m.wereInFlight
	switch m.wereInFlight = inFlight; {
	case inFlight < m.options.MinCalls || last.calls > max(piled, 0):
		// While calls pile up at all, those that have ended are only the quick ones.
		if m.stuckSince = 0; piled <= 1+last.calls/50 || m.slow > 0 {
			m.learn(last)
		}
	case m.stuckSince == 0:
		m.stuckSince = now
	case now-m.stuckSince >= patience && !m.options.IgnoreStuck:
		m.trip(Saturated, now)
		return
	}
	for range min(passed, buckets) {
		m.at = (m.at + 1) % buckets
		m.window.add(m.ring[m.at], -1)
		m.ring[m.at] = bucket{}
	}
	m.turnAt += passed * m.width
}

// learn takes a bucket into the mean only if it and the window were well, or the
// threshold would follow an outage up.
func (m *machine) learn(b bucket) {
	well := func(b bucket) bool { return (b.failed+b.slow)*slowTimes <= b.calls }
	if h := &m.healthy; b.calls > 0 && m.current.stage == closed && well(b) && well(m.window) {
		const kept = 1 - 1.0/memory
		h.calls, h.took = h.calls*kept+float64(b.calls-b.failed), h.took*kept+float64(b.took)
		if h.calls >= float64(min(m.options.MinCalls, memory/10)) && m.options.Slow <= 0 {
			m.slow = max(time.Duration(slowTimes*h.took/h.calls), leastSlow)
		}
	}
}

// record takes a call of the current spell.
func (m *machine) record(now, took time.Duration, failed bool) {
	s := m.current
	if m.turn(now); m.current != s {
		return
	}
	call := bucket{calls: 1, failed: 1}
	if !failed {
		if call, m.inARow = (bucket{calls: 1, took: took}), 0; m.slow > 0 && took > m.slow {
			call.slow = 1
		}
	} else if m.inARow++; m.inARow == 1 {
		m.failingSince = now
	}
	m.ring[m.at].add(call, 1)
	m.window.add(call, 1)
	o, w := m.options, m.window
	switch enough := o.Ratio * float64(w.calls); {
	case s.stage == probing:
		m.judgeProbes(now)
	case m.inARow >= o.MinCalls && now-m.failingSince >= m.width, w.calls >= o.MinCalls && float64(w.failed) >= enough:
		m.trip(Errors, now)
	case w.calls >= o.MinCalls && float64(w.slow) >= enough:
		m.trip(Slow, now)
	}
}

func (m *machine) judgeProbes(now time.Duration) {
	w := m.window
	switch {
	case w.failed > 0:
		m.slowProbes = 0
		m.trip(Errors, now)
		return
	case w.calls < probes:
		return
	case w.slow*2 > w.calls:
		if m.slowProbes++; m.slowProbes < slowForGood || m.options.Slow > 0 {
			m.trip(Slow, now)
			return
		}
		fallthrough
	case m.slow == 0:
		m.healthy.calls, m.healthy.took, m.slow = probes, float64(w.took), max(slowTimes*w.took/probes, leastSlow)
	}
	m.slowProbes, m.lateProbe, m.credit = 0, 0, 1
	m.enter(recovering, now)
}
