package load

import "time"

// Tick is how often loops report, and so how often a run's Progress is given.
const Tick = 100 * time.Millisecond

// bulletin is what one loop counted since its last one.
type bulletin struct {
	loop             int
	tick             int // the last that has ended; tick n ends n×Tick after the origin
	at               time.Duration
	final            bool
	outstanding      int64 // requests due and not ended
	slept            time.Duration
	warmup, measured Tally
}

func (b *bulletin) reset() {
	b.slept = 0
	b.warmup.Reset()
	b.measured.Reset()
}

// outbox passes a loop's counts to the engine without ever making the loop wait.
type outbox struct {
	index    int
	current  *bulletin      // calls point into it, so it stays with the loop
	spare    chan *bulletin // copies, back from the engine
	posted   chan<- *bulletin
	tickZero time.Duration
	nextTick time.Duration
}

func newOutbox(index int, posted chan<- *bulletin) outbox {
	o := outbox{index: index, current: new(bulletin), spare: make(chan *bulletin, 1), posted: posted}
	o.spare <- new(bulletin)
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

// publish posts the counts so far. If the engine still has the last bulletin,
// they go with the next one instead.
func (o *outbox) publish(now time.Duration, outstanding int64, final bool) {
	o.begin(o.tickZero, now)
	if !final && len(o.spare) == 0 {
		return
	}
	b := <-o.spare
	b.loop, b.tick, b.at, b.final, b.outstanding = o.index, tickAt(now-o.tickZero), now, final, outstanding
	b.slept = o.current.slept
	b.warmup.Merge(&o.current.warmup)
	b.measured.Merge(&o.current.measured)
	o.current.reset()
	o.posted <- b
}
