package limiter

import (
	"math"
	"time"
)

// A service has a knee: the least work in flight that gets all its throughput.
// Below that, latency is level; above, it grows, and throughput is level or falls.
// By Little's law the knee is the best throughput times the latency with no queue.
//
// Latency alone can't tell a queue from a service that has become slower, so each
// doubt is settled by moving the limit and seeing whether throughput follows. The
// limit is moved down only once work is being refused anyway.
//
// control has no clock or lock of its own.
type control struct {
	Options
	limit, inFlight int
	phase           phase
	now             time.Duration
	window          window

	unloaded  float64 // the latency with no queue, in seconds; zero until known
	rate      float64 // completions a second, when the limit last held work back
	spread    float64 // the variance of latencies over the square of their mean
	last      measure // before the limit was moved
	best      float64 // the highest rate of this descent
	margin    float64 // of the limit over the knee, with the noise in that
	growth    float64 // of the limit, if there is still no queue in the service
	unpressed int     // the limit before there was pressure; zero without that
	windows   int
	settled   int // windows since the last descent
	spell     struct {
		began          time.Duration
		arrivals, free int
	}
}

type phase uint8

const (
	relaxed    phase = iota // the service keeps up
	rising                  // a queue stood, and the limit was doubled to see if that helps
	descending              // the limit is falling, until throughput does
	holding                 // just above the knee
)

const (
	// slack is above what chance brings to a service that is 70% busy.
	slack = 32
	// aboveKnee keeps the service busy between one piece of work and the next.
	aboveKnee      = 1.12
	firstLimit     = 128
	shortestWindow = 100 * time.Millisecond
	firstLook      = 5 // windows
	fewestDone     = 10
	descentEvery   = 25 // windows
)

// window is the work since the limit was last decided.
type window struct {
	began               time.Duration
	settling            int // completions to pass over, of work from under the old limit
	quick               int // of those done, within half of MaxWait
	abandoned           int // work whose caller gave up before it was admitted
	done, timeouts      int
	took, squares       float64 // the sums of their seconds, and of the squares of those
	occupancy, full     float64 // the integral of inFlight; seconds at the limit
	leastQueue          int
	firstQueue          int
	overflowed, pressed bool
}

// measure is what a window showed.
type measure struct {
	inFlight, rate, latency float64
	noise                   float64 // the standard error of the last two, as a share
}

func newControl(o Options) control {
	return control{Options: o, margin: aboveKnee, limit: min(max(firstLimit, o.Min), o.Max)}
}

func (c *control) overloaded() bool { return c.phase >= descending }

// advance goes before any change to inFlight or to the queue.
func (c *control) advance(now time.Duration, queued int) {
	w, seconds := &c.window, (now - c.now).Seconds()
	if w.occupancy += float64(c.inFlight) * seconds; c.inFlight >= c.limit {
		w.full += seconds
	}
	if c.now, w.leastQueue = now, min(w.leastQueue, queued); c.inFlight == 0 && seconds > 1 && c.overloaded() {
		c.endOverload()
	}
}

// arrive ends an overload once about half of the work finds a free place.
func (c *control) arrive(free, pressed bool) {
	s := &c.spell
	if pressed && c.unpressed == 0 {
		c.unpressed = c.limit
	} else if !pressed && c.unpressed > 0 {
		c.limit, c.unpressed = max(c.unpressed-slack, c.limit), 0
		c.endOverload()
	}
	if c.window.pressed = c.window.pressed || pressed; !c.overloaded() {
		return
	}
	if s.arrivals++; free && !pressed {
		s.free++
	}
	if s.arrivals < 3*fewestDone || c.now-s.began < time.Second {
		return
	}
	if s.free*100 >= s.arrivals*45 {
		c.endOverload()
	}
	s.began, s.arrivals, s.free = c.now, 0, 0
}

func (c *control) endOverload() {
	c.phase = relaxed
	c.setLimit(float64(c.limit + slack))
	c.restart(0, 0)
}

// room is how long the queue may be for work of that priority.
func (c *control) room(p Priority) int {
	if c.overloaded() && p < Critical {
		return c.shortQueue()
	}
	return c.MaxQueue
}

func (c *control) shortQueue() int {
	return min(int(c.rate*c.MaxWait.Seconds()/20)+1, c.MaxQueue)
}

// timeToServe is about how long work would take to end, behind so many others.
func (c *control) timeToServe(ahead int) time.Duration {
	if c.rate == 0 {
		return 0
	}
	return time.Duration((float64(ahead+1)/c.rate + c.unloaded) * float64(time.Second))
}

func (c *control) overdue(took time.Duration) bool {
	return took >= c.MaxWait/2 && (c.overloaded() || c.unloaded > 0 && took.Seconds() > 4*c.unloaded)
}

func (c *control) setLimit(limit float64) {
	c.limit = max(int(math.Ceil(min(limit, float64(c.Max)))), c.Min)
}

func (c *control) restart(settling, queued int) {
	c.window = window{began: c.now, settling: settling, leastQueue: queued, firstQueue: queued}
}

func (c *control) complete(took time.Duration, timedOut bool, queued int) {
	w := &c.window
	if c.inFlight--; w.settling > 0 {
		c.restart(w.settling-1, queued)
		return
	}
	w.took, w.squares = w.took+took.Seconds(), w.squares+took.Seconds()*took.Seconds()
	if took < c.MaxWait/2 {
		w.quick++
	}
	if w.done++; timedOut {
		w.timeouts++
	}
	seconds := (c.now - w.began).Seconds()
	if c.now-w.began < shortestWindow || w.done < fewestDone || w.occupancy == 0 {
		return
	}
	// All that was in flight must have had its turn; and twice, unless that takes long.
	m := measure{inFlight: w.occupancy / seconds, rate: float64(w.done-w.timeouts) / seconds}
	if turns := float64(w.done) / m.inFlight; turns < 1 || turns < 3 && seconds < 0.4 {
		return
	}
	// A short window may happen to have none of the slow work.
	spread := max(w.squares*float64(w.done)/max(w.took*w.took, 1e-18)-1, c.spread/2)
	if m.noise = math.Sqrt(spread / float64(w.done)); m.noise > 0.06 && seconds < 1 {
		return
	}
	c.spread = spread
	// Work that all takes alike ends in batches, which a window cuts unevenly. Its own times are then the better guide.
	if spread < 0.25 && w.took > 0 && c.overloaded() {
		m.rate = m.inFlight * float64(w.done-w.timeouts) / w.took
	}
	before := c.limit
	if m.latency = m.inFlight / m.rate; w.timeouts*2 > w.done || w.pressed {
		c.overload(holding)
		c.rate, c.growth, c.settled = m.rate, 1, descentEvery
		c.setLimit(math.Floor(min(float64(c.limit), m.inFlight) / 2))
	} else {
		c.decide(m, w.full > seconds/2, queued)
	}
	if change := float64(c.limit) / float64(before); c.phase != relaxed && (change < 0.8 || change > 1.25) {
		c.restart(c.inFlight, queued)
	} else {
		c.restart(0, queued)
	}
}

func (c *control) overload(p phase) {
	if !c.overloaded() {
		c.spell.began, c.spell.arrivals, c.spell.free = c.now, 0, 0
	}
	c.phase = p
}

// decide takes whether the limit held work back for most of the window.
func (c *control) decide(m measure, bound bool, queued int) {
	if bound {
		c.rate = m.rate
	}
	if c.windows++; c.unloaded == 0 {
		c.unloaded = m.latency
	}
	w := &c.window
	// Callers who give up keep a queue from growing, and so hide it.
	losing := w.abandoned*fewestDone > w.done
	standing := bound && (w.overflowed || losing || w.leastQueue > 0 && queued >= w.firstQueue) || c.phase == rising && losing && !c.followed(m)
	switch c.phase {
	case relaxed, rising:
		c.relax(m, standing)
	case descending:
		c.best = max(c.best, m.rate)
		if !c.followed(m) && m.rate > (0.85-2*m.noise)*c.best && c.limit > c.Min && bound {
			c.descend(m)
			return
		}
		if c.settled = 0; m.latency > 2*c.unloaded && m.noise > 0.05 { // a surprise that may be chance is looked into again soon
			c.settled = descentEvery * 4 / 5
		}
		c.phase, c.unloaded, c.rate, c.growth = holding, m.latency, c.best, 1
		c.margin = aboveKnee + 2*m.noise
		c.setLimit(c.margin * c.best * c.unloaded)
	case holding:
		c.hold(m, bound)
	}
}

// followed reports whether throughput went with the limit's last move, more than latency did.
func (c *control) followed(m measure) bool {
	halfway := c.last.rate * math.Sqrt(m.inFlight/c.last.inFlight)
	return (m.rate > halfway) == (m.inFlight > c.last.inFlight)
}

func (c *control) relax(m measure, standing bool) {
	helped := c.phase == rising && c.followed(m)
	switch {
	case helped:
		c.unloaded = m.latency
	case c.windows < firstLook && c.window.full == 0:
		c.unloaded += (m.latency - c.unloaded) / 2
	default: // it must not follow a backlog up
		c.unloaded += min(m.latency*(1+2*m.noise)-c.unloaded, 0) / 4
	}
	switch {
	case !standing:
		c.phase = relaxed
		// Work that stays long takes places too. It earns them only while the rest is as quick as ever.
		inUse := 1.5*m.inFlight + slack
		if c.window.took > 2*c.unloaded*float64(c.window.done) {
			inUse = min(inUse, float64(c.limit))
		}
		c.setLimit(max(2*m.rate*c.unloaded+slack, 0.9*float64(c.limit), inUse))
	case (c.phase == relaxed || helped) && (c.window.quick*2 > c.window.done || m.latency < 2*c.unloaded) && c.limit < c.Max:
		// Finding out takes little time, or nothing says that the service has a queue.
		c.phase, c.last = rising, m
		c.setLimit(2 * float64(c.limit))
	default:
		c.best = m.rate
		c.descend(m)
	}
}

func (c *control) descend(m measure) {
	c.overload(descending)
	// To beneath where the knee was, and far enough for the change to show through the noise.
	c.last = m
	c.setLimit(math.Floor(max(min(0.8*m.rate*c.unloaded, (0.65-2*m.noise)*m.inFlight), m.inFlight/8)))
}

func (c *control) hold(m measure, bound bool) {
	c.settled, c.unloaded = c.settled+1, min(c.unloaded, m.latency*(1+2*m.noise))
	atKnee := m.rate * c.unloaded
	switch queueing := m.latency / c.unloaded; {
	case !bound:
	case queueing < (1+c.margin)/2:
		c.growth = min(max(c.growth*c.growth, c.margin), 2)
		c.setLimit(float64(c.limit) * c.growth)
	case c.settled > descentEvery || m.inFlight > (1.5+2*m.noise)*c.margin*atKnee+1:
		c.best = m.rate
		c.descend(m)
	case c.growth > 1:
		c.growth = 1
		c.setLimit(c.margin * atKnee)
	}
}
