package limiter

import (
	"runtime"
	"sync/atomic"
	"time"
)

const (
	// journalSize bounds the entries that the scheduler has not seen. It should see them once there are replayCount, or
	// once maxLag has passed.
	journalSize = 128
	replayCount = 32
	maxLag      = time.Millisecond
)

// journal admits and ends work without the limiter's lock, so that the cores of a busy machine don't queue for that.
//
// While no work waits, the scheduler lends the journal its free places. A caller takes or returns one, and writes down
// that it has. Whoever next holds the lock replays the entries to the scheduler, with their own times. So the scheduler
// learns all that it would have, and the free places are normally no older than maxLag.
//
// Any goroutine may call arrive, finish, isStale and isLong. Replaying, closing and opening need the limiter's lock.
type journal struct {
	state atomic.Uint64 // a journalState
	// replayed is the position of the first entry that the scheduler has not seen, and replayedAt is when that was so.
	replayed   atomic.Uint32
	replayedAt atomic.Int64
	// classLanes has the lane of each class, as of the last time that the scheduler met the class.
	classLanes [classSlots]atomic.Int32
	entries    [journalSize]entry

	scheduler *scheduler
	now       time.Duration // the latest time that the scheduler has been given
}

// entry is the arrival or the end of a request.
type entry struct {
	isWritten atomic.Bool
	outcome   outcome // running for an arrival
	at        time.Duration
	request   *request
	// spare is the request for the next arrival that is written here.
	spare *request
}

// journalState packs what must change in one step: the position of the next entry, the places of each lane, and whether
// the journal is open. Once a lane has no places, work that ends returns none, and its arrivals go to the scheduler.
type journalState uint64

const (
	positionBits = 15
	positionMask = 1<<positionBits - 1
	openBit      = 1 << positionBits
	placesShift  = positionBits + 1
	placesBits   = (64 - placesShift) / lanes
	maxPlaces    = 1<<placesBits - 1
)

func (s journalState) isOpen() bool     { return s&openBit != 0 }
func (s journalState) position() uint32 { return uint32(s & positionMask) }

func (s journalState) next() journalState { return s&^positionMask | (s+1)&positionMask }

func (s journalState) places(lane int) int { return int(s>>(placesShift+lane*placesBits)) & maxPlaces }

func (s journalState) withPlaces(lane, places int) journalState {
	shift := placesShift + lane*placesBits
	return s&^(maxPlaces<<shift) | journalState(min(places, maxPlaces))<<shift
}

func (j *journal) load() journalState { return journalState(j.state.Load()) }

func (j *journal) backlog(s journalState) uint32 {
	return (s.position() - j.replayed.Load()) & positionMask
}

// isStale reports whether the scheduler has not been consulted for maxLag.
func (j *journal) isStale(now time.Duration) bool {
	return now-time.Duration(j.replayedAt.Load()) >= maxLag
}

// isLong reports whether it is time to replay the entries.
func (j *journal) isLong() bool { return j.backlog(j.load()) >= replayCount }

// reserve changes a lane's places by -1, 0 or 1, and returns the entry to write. It returns nil if the scheduler must
// decide instead.
func (j *journal) reserve(lane, change int) *entry {
	for {
		before := j.load()
		places := before.places(lane)
		if !before.isOpen() || places+change < 0 || j.backlog(before) >= journalSize {
			return nil
		}
		after := before.next()
		if places > 0 {
			after = after.withPlaces(lane, places+change)
		}
		if j.state.CompareAndSwap(uint64(before), uint64(after)) {
			return &j.entries[before.position()%journalSize]
		}
	}
}

// arrive returns an admitted request, or nil if the scheduler must decide.
func (j *journal) arrive(now time.Duration, a arrival) *request {
	slot := a.class % classSlots
	lane := int(j.classLanes[slot].Load())
	e := j.reserve(lane, -1)
	if e == nil {
		return nil
	}
	r := e.spare
	r.priority, r.caller, r.arrived = a.priority, a.caller, now
	r.slot, r.class, r.lane = int(slot), &j.scheduler.classes[slot], &j.scheduler.lanes[lane]
	e.write(now, r, running)
	return r
}

// finish reports false if the scheduler must be told directly.
func (j *journal) finish(now time.Duration, r *request, o outcome) bool {
	isOld := now-r.arrived >= minDetachAge
	// A context ends soon after its work. By the replay, the scheduler would take that for a caller who left.
	if isOld && r.caller != nil {
		return false
	}
	// Old work may have been detached, and abandoned work may keep its place. The replay settles those.
	returned := 0
	if !isOld && o != abandoned {
		returned = 1
	}
	e := j.reserve(int(r.lane.index), returned)
	if e != nil {
		e.write(now, r, o)
	}
	return e != nil
}

func (e *entry) write(now time.Duration, r *request, o outcome) {
	e.at, e.request, e.outcome = now, r, o
	e.isWritten.Store(true)
}

// advance returns the time to give the scheduler. Callers read the clock before they take their turn, and the
// scheduler's time must not go back.
func (j *journal) advance(now time.Duration) time.Duration {
	j.now = max(j.now, now)
	return j.now
}

// replay gives the scheduler the entries before a position.
func (j *journal) replay(end uint32) {
	position := j.replayed.Load()
	for ; position != end; position = (position + 1) & positionMask {
		e := &j.entries[position%journalSize]
		for !e.isWritten.Load() {
			runtime.Gosched() // Its writer is between two steps.
		}
		e.isWritten.Store(false)
		if e.outcome == running {
			j.scheduler.arriveAdmitted(j.advance(e.at), e.request)
			j.noteLane(e.request.slot)
			e.spare = j.scheduler.pool.get()
		} else {
			j.scheduler.finish(j.advance(e.at), e.request, e.outcome)
		}
	}
	j.replayed.Store(position)
}

// noteLane lets later arrivals of a class find their lane.
func (j *journal) noteLane(slot int) {
	if lane := int32(j.scheduler.classes[slot].lane); j.classLanes[slot].Load() != lane {
		j.classLanes[slot].Store(lane)
	}
}

// close takes the places back and replays every entry, so that the scheduler can decide.
func (j *journal) close() {
	if j.load().isOpen() {
		j.replay(journalState(j.state.And(^uint64(openBit))).position())
	}
}

// open follows close. It lends the journal the free places, if the scheduler can spare them.
func (j *journal) open() {
	j.replayedAt.Store(int64(j.now))
	if !j.scheduler.canLendPlaces() {
		return
	}
	if j.entries[0].spare == nil {
		for i := range j.entries {
			j.entries[i].spare = j.scheduler.pool.get()
		}
	}
	state := j.load() | openBit
	for lane := range lanes {
		state = state.withPlaces(lane, j.scheduler.freePlaces(lane))
	}
	j.state.Store(uint64(state))
}

// catchUp replays the entries and corrects the places, while other goroutines go on using the journal.
func (j *journal) catchUp() {
	seen := j.load()
	if !seen.isOpen() {
		return
	}
	j.replay(seen.position())
	j.correctPlaces(seen)
}

// refresh is catchUp before an arrival. It also lets the limit of the arrival's lane follow the passing of time.
func (j *journal) refresh(now time.Duration, class Class) {
	seen := j.load()
	if !seen.isOpen() {
		return
	}
	j.replay(seen.position())
	slot := int(class % classSlots)
	j.noteLane(slot)
	l := &j.scheduler.lanes[j.scheduler.classes[slot].lane]
	l.control.advance(j.advance(now), l.counted, l.waiting)
	j.correctPlaces(seen)
}

// correctPlaces follows a replay of the entries before the state that was seen.
func (j *journal) correctPlaces(seen journalState) {
	j.replayedAt.Store(int64(j.now))
	for {
		before := j.load()
		after, fits := j.withFreePlaces(seen, before)
		if !fits {
			j.close()
			j.open()
			return
		}
		if j.state.CompareAndSwap(uint64(before), uint64(after)) {
			return
		}
	}
}

// withFreePlaces gives each lane the places that the scheduler has free, less those taken since the state that it has
// seen. It reports false if more than that were taken.
func (j *journal) withFreePlaces(seen, current journalState) (corrected journalState, fits bool) {
	corrected = current
	for lane := range lanes {
		free := j.scheduler.freePlaces(lane)
		taken := seen.places(lane) - current.places(lane)
		if taken > free {
			return current, false
		}
		if free > 0 {
			free -= taken
		}
		corrected = corrected.withPlaces(lane, free)
	}
	return corrected, true
}
