package load

import (
	"math"
	"math/rand/v2"
	"time"
)

// Stage is an interval in which the rate goes evenly from one value to another.
type Stage struct {
	Duration time.Duration
	From, To float64
}

// Staged returns p with the stages, which must start something. They end it,
// unless its own Duration is shorter.
func (p Plan) Staged(stages []Stage) Plan {
	var total time.Duration
	for _, s := range stages {
		total += s.Duration
	}
	p.Stages = stages
	if p.Duration == 0 || p.Duration > total {
		p.Duration = total
	}
	p.Rate = max(p.startsBy(p.Duration.Seconds())/p.Duration.Seconds(), MinRate)
	return p
}

// startsBy is how many starts are due in so many seconds. Both are negative in the warm-up.
func (p *Plan) startsBy(seconds float64) (n float64) {
	if len(p.Stages) == 0 {
		return p.Rate * seconds
	} else if seconds < 0 {
		return p.Stages[0].From * seconds
	}
	for _, s := range p.Stages {
		length := s.Duration.Seconds()
		spent := min(seconds, length)
		n += spent * (s.From + (s.To-s.From)*spent/length/2)
		seconds -= length
		if seconds <= 0 {
			break
		}
	}
	return n
}

// secondsTo is the inverse of startsBy.
func (p *Plan) secondsTo(n float64) (seconds float64) {
	if len(p.Stages) == 0 {
		return n / p.Rate
	} else if n < 0 {
		return n / p.Stages[0].From
	}
	for _, s := range p.Stages {
		length := s.Duration.Seconds()
		if all := length * (s.From + s.To) / 2; n >= all {
			n, seconds = n-all, seconds+length
		} else if n > 0 { // the root of a quadratic, in the form that holds for a level stage too
			return seconds + 2*n/(s.From+math.Sqrt(max(s.From*s.From+2*n*(s.To-s.From)/length, 0)))
		} else {
			break
		}
	}
	return seconds
}

// Arrival is one start of a plan that is given them.
type Arrival struct {
	At      time.Duration // after the warm-up began; no earlier than the one before
	Request *Request
}

const never = time.Duration(math.MaxInt64)

// schedule is one loop's part of an open plan. Starts lie along the count of
// those due so far: evenly, at whole numbers that the loops take in turn, or at
// random. Warm-up has the negative ones. Due starts wait here, as arithmetic, so
// a backlog of any length costs no memory.
type schedule struct {
	plan     *Plan
	origin   time.Duration
	position float64 // the position of the next start
	stride   float64
	left     uint64        // measured starts, by the plan's Count
	until    time.Duration // nothing is due from then on
	next     time.Duration // when the next start is due, or never
	random   *rand.Rand    // nil for even spacing
	ranOut   bool          // it has no more starts, whatever the time
	arrival  *Request      // the next, of a plan that is given them
}

func newSchedule(p Plan, origin time.Duration, loop, loops int) schedule {
	loop, loops = int(p.Share.Nth(int64(loop))), loops*p.Share.among()
	s := schedule{plan: &p, origin: origin, stride: float64(loops), left: math.MaxUint64, until: never, next: never}
	if !p.Open() {
		return s
	}
	warmup := math.Floor(-p.startsBy(-p.Warmup.Seconds()))
	s.position = float64(loop) - warmup
	if p.Count > 0 {
		s.left = share(p.Count, loop, loops)
	}
	switch {
	case p.Poisson || p.Arrivals != nil:
		s.random = rand.New(rand.NewPCG(p.Seed, uint64(loop)))
		s.position = s.stride*s.random.ExpFloat64() - warmup
		if p.Duration > 0 {
			s.until = origin + p.Duration
		}
	default: // counted, so that no rounding adds or loses the last
		s.left = share(p.Starts(), (loop+loops-int(warmup)%loops)%loops, loops)
	}
	s.find()
	return s
}

// find works out when the next start is due.
func (s *schedule) find() {
	s.next = never
	switch {
	case s.left == 0 && (s.position >= 0 || s.plan.Arrivals != nil):
		s.ranOut = true
	case s.plan.Arrivals != nil:
		a, more := <-s.plan.Arrivals
		s.ranOut = !more
		if more {
			s.next, s.arrival = s.origin-s.plan.Warmup+a.At, a.Request
		}
	default:
		s.next = s.origin + time.Duration(s.plan.secondsTo(s.position)*1e9)
	}
	s.stopAt(s.until)
}

// stopAt leaves only the starts that are due before the given time.
func (s *schedule) stopAt(until time.Duration) {
	s.until = min(s.until, until)
	if s.next >= s.until {
		s.next = never
	}
}

// backlog is how many starts are due and not taken; unless they are even, about that.
func (s *schedule) backlog(now time.Duration) int64 {
	if s.next > now {
		return 0
	}
	now = min(now, s.until)
	behind := s.plan.startsBy((now - s.origin).Seconds()) - s.position
	if s.plan.Arrivals != nil {
		behind = s.plan.Rate * (now - s.next).Seconds()
	}
	n := max(int64(behind/s.stride)+1, 1)
	if s.position >= 0 {
		return int64(min(uint64(n), s.left))
	}
	return n
}

// take passes n starts, which are all of the warm-up or all measured.
func (s *schedule) take(n int64) {
	if s.next >= s.origin {
		s.left -= uint64(n)
	}
	steps := float64(n)
	if s.random != nil {
		steps += s.random.ExpFloat64() - 1
	}
	s.position += steps * s.stride
	s.find()
}
