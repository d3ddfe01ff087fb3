package limiter

import "math"

// contention compares the latency of work that met more than the usual concurrency with that of the rest. Work that
// shares a few processors shows a difference long before it is overloaded, and work that only waits shows none.
type contention struct{ light, heavy average }

// average is a moving mean.
type average struct {
	mean    float64
	samples int
}

func (a *average) add(value float64) {
	const memory = 64
	a.samples = min(a.samples+1, memory)
	a.mean += (value - a.mean) / float64(a.samples)
}

func (c *contention) record(s sample, usualConcurrency float64) {
	latency := s.took.Seconds() / s.scale
	if float64(s.concurrency) > usualConcurrency {
		c.heavy.add(latency)
	} else {
		c.light.add(latency)
	}
}

// isEvident reports whether the difference is large, and more than the usual spread would give by chance.
func (c *contention) isEvident(spread float64) bool {
	const minRatio, standardErrors = 1.2, 1.5
	if min(c.light.samples, c.heavy.samples) < minSamples {
		return false
	}
	noise := math.Sqrt(spread/float64(c.light.samples) + spread/float64(c.heavy.samples))
	return c.heavy.mean > c.light.mean*(minRatio+standardErrors*noise)
}
