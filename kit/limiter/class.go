package limiter

import (
	"math"
	"strings"
	"time"
)

// Class tells apart kinds of work that may take very different times, such as the routes of a service. Any number will
// do. Classes let the limiter hold back a slow kind of work that is overloaded, while a quick kind goes on.
type Class uint32

// ClassOf returns the class of an HTTP request or a gRPC call. It goes by the method, the first three segments of the
// path that don't look like ids, and the name of the query's first parameter. The query may be empty.
func ClassOf(method, path, query string) Class {
	const maxSegments = 3
	class := Class(0).with(method)
	for segments := 0; path != "" && segments < maxSegments; {
		var segment string
		segment, path, _ = strings.Cut(path, "/")
		if segment != "" && !looksLikeID(segment) {
			class = class.with(segment)
			segments++
		}
	}
	parameter, _, _ := strings.Cut(query, "=")
	if !looksLikeID(parameter) {
		class = class.with(parameter)
	}
	return class
}

func looksLikeID(text string) bool {
	const maxWordLength = 40
	if len(text) > maxWordLength {
		return true
	}
	for i := range len(text) {
		if text[i] >= '0' && text[i] <= '9' {
			return true
		}
	}
	return false
}

// with adds text to the class, as the FNV-1a hash does.
func (c Class) with(text string) Class {
	const prime = 16777619
	for i := range len(text) {
		c = (c ^ Class(text[i])) * prime
	}
	return c
}

// classSlots is the size of the table of classes. Classes that share a slot are treated as one.
const classSlots = 1021

// votesToMove is how many more of a class's requests must suit another lane than suit its own, for it to move there.
const votesToMove = 6

// classStats is what is known of a class.
type classStats struct {
	// latency is a moving average. It is zero until some of the class's work has been served.
	latency            time.Duration
	inFlight, measured int
	// unserved is a moving average of the share of its work that was not served, while nothing showed a queue.
	unserved float64
	// ratio is a moving average of its latency over that of the work around it, from so many samples with no queue.
	ratio   float64
	samples int
	differs bool
	// fitsBaseline says that some of its work has gone into a baseline, or has been as quick as one.
	fitsBaseline bool
	lane         int8
	// votes is positive for a slower lane, and negative for a quicker one.
	votes int8
}

func (c *classStats) recordLatency(took time.Duration) {
	if c.latency == 0 {
		c.latency = max(took, 1)
	}
	c.latency += (took - c.latency) / 8
}

func (c *classStats) recordOutcome(served bool) {
	const memory = 32
	c.unserved -= c.unserved / memory
	if !served {
		c.unserved += 1.0 / memory
	}
}

func (c *classStats) isUsuallyServed() bool { return c.latency > 0 && c.unserved < 0.5 }

// isUnfamiliar reports whether the baseline is likely to be that of other work.
func (c *classStats) isUnfamiliar() bool { return !c.fitsBaseline && c.measured <= 2*minSamples }

// scale is how many times its lane's baseline the class takes. It is 1 unless the class is clearly different.
func (c *classStats) scale() float64 {
	if !c.differs {
		return 1
	}
	return min(max(c.ratio, 1.0/demoteRatio), demoteRatio)
}

// recordRatio takes the lane's spread, which says how far a few samples can be trusted.
func (c *classStats) recordRatio(ratio, spread float64) {
	const memory, minDifference = 128, 1.3
	c.samples = min(c.samples+1, memory)
	c.ratio += (ratio - c.ratio) / float64(c.samples)
	margin := minDifference + (3+6*min(spread, 1))/math.Sqrt(float64(c.samples))
	c.differs = c.ratio > margin || c.ratio*margin < 1
}

// vote takes 1 for a slower lane, -1 for a quicker one, and 0 for the present one. It reports whether the class moved.
func (c *classStats) vote(direction int8) bool {
	switch {
	case direction != 0:
		c.votes += direction
	case c.votes > 0:
		c.votes--
	case c.votes < 0:
		c.votes++
	}
	if c.votes != votesToMove && c.votes != -votesToMove {
		return false
	}
	c.lane += direction
	c.votes, c.samples, c.differs = 0, 0, false
	return true
}

// mix follows the classes in a lane, and compares them with each other.
type mix struct {
	// These are moving averages of the work's scale, and of its latency in seconds.
	scale, latency float64
	samples        int
	lastClass      *classStats
}

// record takes work in the order of its admission. Its class is compared with the rest only while there is no queue,
// and while there is a rest to compare it with.
func (m *mix) record(r *request, noQueue bool, spread float64) {
	const memory = 32
	took := max(r.took, 1).Seconds()
	if noQueue && m.lastClass != nil && r.class != m.lastClass {
		r.class.recordRatio(took/m.latency, spread)
	}
	m.lastClass = r.class
	m.samples = min(m.samples+1, memory)
	m.scale += (r.class.scale() - m.scale) / float64(m.samples)
	m.latency += (took - m.latency) / float64(m.samples)
}
