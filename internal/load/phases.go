package load

import "time"

// Phase is a stretch of a plan that is counted apart. It lasts until the next.
//
// A request belongs to the phase in which it was due, however late it ended: one
// that a fault holds up until the fault is gone is still the fault's. So is one
// that was due earlier, and was under way when the fault began.
type Phase struct {
	From   time.Duration
	Faulty bool
}

// TickStats counts the requests of one Tick of a plan with phases.
type TickStats struct {
	Starts uint64
	// These count the requests that belong to the tick, by the same rule as for a Phase. OK includes Degraded.
	OK, NotOK, Degraded uint64
	Waited              time.Duration // the total latency of the OK requests
	// Answered counts the successful requests that ended during the tick.
	Answered uint64
}

// Add returns the sum of m and other.
func (m TickStats) Add(other TickStats) TickStats {
	return TickStats{
		m.Starts + other.Starts, m.OK + other.OK, m.NotOK + other.NotOK, m.Degraded + other.Degraded,
		m.Waited + other.Waited, m.Answered + other.Answered,
	}
}

func (t *Tally) addTickStats(tick int, m TickStats) {
	if t.Ticks == nil {
		t.Ticks = map[int]TickStats{}
	}
	t.Ticks[tick] = t.Ticks[tick].Add(m)
}

func (l *loop) phased(t *Tally) bool { return len(l.plan.Phases) > 0 && t == &l.current.measured }

func (l *loop) placeStart(t *Tally, due time.Duration) {
	if l.phased(t) {
		t.addTickStats(tickAt(due-l.origin), TickStats{Starts: 1})
	}
}

// place counts n requests that ended as c did in their phase and tick.
func (l *loop) place(t *Tally, c *Completion, n uint64) {
	if !l.phased(t) {
		return
	}
	phases, due, done := l.plan.Phases, c.Due-l.origin, c.Done-l.origin
	in := 0
	for i, p := range phases {
		metNewFault := p.From <= done && p.Faulty && !phases[in].Faulty
		if p.From <= due || metNewFault {
			in, due = i, max(due, p.From)
		}
	}
	took, ok := c.Done-c.Due, c.Cause == NoError
	groupAt(&t.Phases, in).record(took, n, ok, c.Cause == Timeout)
	m := TickStats{NotOK: n}
	if ok {
		m = (TickStats{OK: 1, Waited: took})
		if c.Degraded {
			m.Degraded = 1
		}
		t.addTickStats(tickAt(done), TickStats{Answered: 1})
	}
	t.addTickStats(tickAt(due), m)
}

// placeLost is place for requests that we gave up on.
func (l *loop) placeLost(t *Tally, due, now time.Duration, n uint64, expired bool) {
	c := Completion{Due: due, Done: now, Cause: Local}
	if expired {
		c.Cause = Timeout
	}
	l.place(t, &c, n)
}
