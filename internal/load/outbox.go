package load

import "time"

// Tick is how often loops report, and so how often a run's Progress is given.
const Tick = 100 * time.Millisecond

// outbox passes a loop's counts to the engine without ever making the loop wait.
type outbox struct {
	index    int
	current  *StatsDelta      // calls point into it, so it stays with the loop
	spare    chan *StatsDelta // copies, back from the engine
	posted   chan<- *StatsDelta
	tickZero time.Duration
	nextTick time.Duration
}

func newOutbox(index int, posted chan<- *StatsDelta) outbox {
	o := outbox{index: index, current: new(StatsDelta), spare: make(chan *StatsDelta, 1), posted: posted}
	o.spare <- new(StatsDelta)
	return o
}

func tickAt(sinceOrigin time.Duration) int {
	if sinceOrigin < 0 {
		sinceOrigin -= Tick - 1
	}
	return int(sinceOrigin / Tick)
}

func (o *outbox) begin(origin, now time.Duration) {
	o.tickZero = origin
	o.nextTick = origin + time.Duration(tickAt(now-origin)+1)*Tick
}

// publish posts the counts so far. If the engine still has the last delta,
// they go with the next one instead.
func (o *outbox) publish(now time.Duration, outstanding int64, final bool) {
	o.begin(o.tickZero, now)
	if !final && len(o.spare) == 0 {
		return
	}
	b := <-o.spare
	b.loop = o.index
	b.tick = tickAt(now - o.tickZero)
	b.at = now
	b.final = final
	b.outstanding = outstanding
	b.slept = o.current.slept
	b.warmup.Merge(&o.current.warmup)
	b.measured.Merge(&o.current.measured)
	o.current.reset()
	o.posted <- b
}
