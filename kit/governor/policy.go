package governor

import (
	"math"
	"time"
)

const (
	usualPercent = 100
	noLimit      = math.MaxInt64
	// usable leaves some of the budget, since the runtime's limit is soft.
	usable = 0.93
	// smallestHeap is what the runtime takes GOGC to be a percentage of, at least.
	smallestHeap = 4 << 20
	// unbudgeted is the most room to give a heap whose budget is not known.
	unbudgeted = 256 << 20
	// Above costly, the collector's share of the CPU is worth memory; below cheap, that memory is wasted.
	costly, cheap = 0.02, 0.004
)

// policy is a governor's decisions. It has no clock, and touches no setting.
type policy struct {
	Options
	last    reading // the reading of the latest collection that was seen
	cost    float64
	foreign float64

	room     float64 // for garbage between two collections; zero for what the usual GOGC gives
	pressure bool

	patience           time.Duration
	neededAt, shrunkAt time.Duration
	lastCycle          float64 // CPU-seconds
}

// decision has the settings as they are to be, whoever they belong to.
type decision struct {
	percent, limit   int64
	budget           float64
	pressure         bool
	collect, release bool
}

func newPolicy(o Options) policy { return policy{Options: o, patience: o.Quiet} }

// decide takes which of the settings are ours to change.
func (p *policy) decide(r reading, percent, limit bool) decision {
	d := decision{percent: r.percent, limit: r.limit, budget: p.budget(r)}
	if limit {
		d.limit = p.limitFor(r, d.budget)
	}
	fresh := p.measure(r)
	if percent {
		d.release = p.pace(r, fresh, d.limit)
		d.percent = max(int64(usualPercent*p.room/max(r.live+r.roots, smallestHeap)), usualPercent)
	}
	// The gaps between live objects count against the limit too, so the room can run out sooner.
	share, room := (r.live+r.overhead)/float64(d.limit), (r.goal-r.live)/float64(d.limit)
	pressureBegins := share > 0.9 || share > 0.6 && room < 0.02
	pressureLasts := share > 0.8 || share > 0.6 && room < 0.05
	p.pressure = pressureBegins || p.pressure && pressureLasts
	// A service that sheds allocates little, and no collection would show that the heap has shrunk.
	stale := (r.at - p.last.at).Seconds() > max(1, 20*p.lastCycle)
	d.pressure, d.collect = p.pressure, p.pressure && stale
	return d
}

// budget is zero if there is none.
func (p *policy) budget(r reading) float64 {
	if p.Budget <= 0 || r.kernel.LimitBytes > 0 && r.kernel.LimitBytes < float64(p.Budget) {
		return r.kernel.LimitBytes
	}
	return float64(p.Budget)
}

// limitFor allows at once for more memory that isn't Go's, and slowly for less.
func (p *policy) limitFor(r reading, budget float64) int64 {
	if budget == 0 {
		return noLimit
	}
	used := r.kernel.OwnBytes
	if budget == r.kernel.LimitBytes {
		used = max(used, r.kernel.GroupBytes)
	}
	p.foreign = max(used-r.mapped, 0.99*p.foreign)
	limit := max(usable*budget-p.foreign, budget/10)
	if math.Abs(limit-float64(r.limit)) < budget/200 { // each change stops the world
		return r.limit
	}
	return int64(limit)
}

// measure reports whether a collection has ended since it last did.
func (p *policy) measure(r reading) (fresh bool) {
	from := p.last
	if r.cycles == from.cycles {
		return false
	}
	collecting, seconds := r.collecting-from.collecting, (r.total-from.total)/r.procs
	// Of half a core at least: a share of next to nothing is worth no memory.
	p.cost = collecting / max(collecting+r.user-from.user, seconds/2, 1e-9)
	p.last, p.lastCycle = r, collecting/(r.cycles-from.cycles)
	return true
}

// unbudgetedRoom is the most extra room for a heap with no budget, on a machine with so much memory.
func unbudgetedRoom(machine float64) float64 {
	if machine == 0 {
		return unbudgeted
	}
	return min(machine/8, unbudgeted)
}

// pace sets the room, and reports whether memory is to be given back. The cost of
// collecting is inversely proportional to the room.
func (p *policy) pace(r reading, fresh bool, limit int64) (release bool) {
	usual := max(r.live+r.roots, smallestHeap)
	// Nearer the limit than this, the runtime keeps giving pages back and faulting them in again.
	maxRoom := 0.85*float64(limit) - r.live - r.overhead
	if limit == noLimit {
		maxRoom = usual + unbudgetedRoom(r.machine)
	}
	if fresh && p.cost > cheap {
		p.neededAt = r.at
	}
	switch {
	case fresh && p.cost > costly:
		if p.shrunkAt > 0 && r.at-p.shrunkAt < 2*p.patience {
			p.patience = min(2*p.patience, 16*p.Quiet)
		} else if p.shrunkAt > 0 {
			p.patience = p.Quiet
		}
		p.room, p.shrunkAt = max(p.room, usual)*min(1.5*p.cost/costly, 16), 0
	case p.room > 0 && r.at-p.neededAt > p.patience:
		// With no collection in all that time, the service is idle.
		p.room *= min(max(2*p.cost/costly, 0.1), 0.5)
		if p.room <= usual || r.at-p.last.at > p.patience/2 {
			p.room = 0
		}
		p.neededAt, p.shrunkAt, release = r.at, r.at, true
	}
	p.room = min(p.room, max(maxRoom, 0))
	return release
}
