//go:build !race

package limiter

import (
	"math/rand/v2"
	"testing"
	"time"
)

// overload is a backend that is offered more than it can serve, of which a part is critical.
type overload struct {
	workers   int
	slows     slowdown
	shares    bool
	startsAll bool
	usual     time.Duration
	takes     func(time.Duration) latency
	patience  time.Duration
	times     float64 // the capacity
	lasts     time.Duration
}

func (o overload) capacity() float64 { return float64(o.workers) / o.usual.Seconds() }

// play returns the calls of the overload. If it is warm, that follows five seconds at half of the capacity.
func (o overload) play(
	s *simulator, random *rand.Rand, warm bool, others ...traffic,
) (calls results, onset time.Duration) {
	b := &backend{workers: o.workers, slows: o.slows, shares: o.shares, startsAll: o.startsAll}
	before := traffic{rate: o.capacity() / 2, takes: o.takes(o.usual), patience: o.patience, backend: b}
	if warm {
		before.to = 5 * second
	}
	normal := before
	normal.from, normal.to, normal.rate = before.to, before.to+o.lasts, (o.times-0.5)*o.capacity()
	critical := normal
	critical.rate, critical.priority, critical.class = o.capacity()/2, Critical, 1
	for i := range others {
		if others[i].burst > 0 && others[i].class == 0 { // a burst of the same work, as the overload begins
			others[i].from, others[i].backend = normal.from, b
		}
	}
	all := s.run(random, append(others, before, normal, critical)...)
	return all.between(normal.from, normal.to).where(func(c *call) bool { return c.backend == b }), normal.from
}

// goodput is the calls that were served in time, as a share of what the backend can serve.
func (o overload) goodput(calls results) float64 {
	return float64(calls.served()) / o.lasts.Seconds() / o.capacity()
}

func isCritical(c *call) bool { return c.priority == Critical }

func atLeast(t *testing.T, what string, got, least float64) {
	t.Helper()
	t.Logf("%s: %.3f", what, got)
	if got < least {
		t.Errorf("%s: %.3f, want at least %.3f", what, got, least)
	}
}

var collapsing = overload{
	workers: 10, slows: slowsByRoot, usual: 30 * ms, takes: fixed, patience: 500 * ms, times: 3, lasts: 15 * second,
}

func (o overload) with(change func(*overload)) overload {
	change(&o)
	return o
}

func TestAnOverloadedServiceKeepsItsThroughput(t *testing.T) {
	slowCalls := collapsing.with(func(o *overload) { o.usual, o.patience = 300*ms, second })
	varied := map[string]bool{"one worker": true, "varied calls": true} // which are measured less surely
	for name, o := range map[string]overload{
		"collapsing":             collapsing,
		"collapsing gently":      collapsing.with(func(o *overload) { o.slows = slowsGently }),
		"ten times its capacity": collapsing.with(func(o *overload) { o.times = 10 }),
		"slow calls":             slowCalls,
		"slow calls, gently":     slowCalls.with(func(o *overload) { o.slows = slowsGently }),
		"shared processors": collapsing.with(func(o *overload) {
			o.workers, o.usual, o.slows, o.shares = 4, 10*ms, slowsGently, true
		}),
		"200 workers": collapsing.with(func(o *overload) { o.workers, o.usual, o.patience = 200, 200*ms, second }),
		"one worker": collapsing.with(func(o *overload) {
			o.workers, o.usual, o.takes, o.slows = 1, 5*ms, exponential, slowsGently
		}),
		"varied calls": collapsing.with(func(o *overload) { o.takes, o.slows = exponential, slowsGently }),
	} {
		for start, warm := range map[string]bool{"cold": false, "warm": true} {
			t.Run(name+"/"+start, func(t *testing.T) {
				t.Parallel()
				eachSeed(t, *seeds, func(t *testing.T, s *simulator, random *rand.Rand) {
					calls, onset := o.play(s, random, warm)
					goodput, critical := 0.85, 0.99
					if varied[name] {
						goodput, critical = 0.8, 0.97
					}
					atLeast(t, "goodput", o.goodput(calls), goodput)
					atLeast(t, "critical", calls.between(onset+2*second, time.Hour).where(isCritical).servedShare(), critical)
				})
			})
		}
	}
}

// These backends lose most of their throughput at twice their knee, which the limit reaches before any answer shows it.
func TestAServiceThatCollapsesSteeply(t *testing.T) {
	square := collapsing.with(func(o *overload) { o.slows, o.startsAll = slowsBySquare, true })
	shared := collapsing.with(func(o *overload) {
		o.workers, o.usual, o.patience, o.slows, o.shares = 2, 50*ms, second, slowsGently, true
	})
	fewWorkers := square.with(func(o *overload) { o.workers, o.usual, o.patience = 5, 100*ms, second })
	slowCalls := square.with(func(o *overload) { o.usual, o.patience = 300*ms, second })
	slowerCalls := square.with(func(o *overload) { o.usual, o.patience, o.lasts = second, 3*second, 30*second })
	variedPool := collapsing.with(func(o *overload) {
		o.usual, o.patience, o.takes, o.slows = 300*ms, second, exponential, slowsGently
	})
	burst := traffic{burst: 200, takes: fixed(100 * ms), patience: second}
	for name, c := range map[string]struct {
		overload
		burst       traffic
		mean, worst float64
	}{
		"by the square":              {overload: square, mean: 0.95, worst: 0.95},
		"that, with five workers":    {overload: fewWorkers, mean: 0.88, worst: 0.7},
		"that, with calls of 300 ms": {overload: slowCalls, mean: 0.85, worst: 0.8},
		"that, with calls of 1 s":    {overload: slowerCalls, mean: 0.7, worst: 0.1},
		"a pool, with varied calls":  {overload: variedPool, mean: 0.65, worst: 0.3},
		"two shared processors":      {overload: shared, mean: 0.85, worst: 0.6},
		// A few quick answers and then none is also how a service looks whose calls have become slow.
		"that, with varied calls": {overload: shared.with(func(o *overload) { o.takes = exponential }), mean: 0.65},
		"five, after a burst": {
			overload: shared.with(func(o *overload) { o.workers, o.usual = 5, 100*ms }), burst: burst, mean: 0.88,
			worst: 0.8,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var sum, count float64
			worst := 1.0
			eachSeed(t, 3**seeds, func(t *testing.T, s *simulator, random *rand.Rand) {
				calls, _ := c.play(s, random, random.IntN(2) == 0, c.burst)
				sum += c.goodput(calls)
				count++
				worst = min(worst, c.goodput(calls))
			})
			atLeast(t, "the mean goodput", sum/count, c.mean)
			atLeast(t, "the worst goodput", worst, c.worst)
		})
	}
}

func TestSlowWorkJustAfterAnOverloadIsServed(t *testing.T) {
	for _, class := range []Class{0, 1} {
		eachSeed(t, *seeds, func(t *testing.T, s *simulator, random *rand.Rand) {
			busy := traffic{
				to: 6 * second, rate: 150, takes: fixed(100 * ms), patience: second,
				backend: &backend{workers: 5, slows: noSlowdown},
			}
			reports := traffic{
				from: busy.to, to: 16 * second, rate: 60, takes: fixed(second), patience: 3 * second, class: class,
			}
			atLeast(t, "served", s.run(random, busy, reports).between(busy.to+2*second, reports.to).servedShare(), 0.99)
		})
	}
}

func TestRandomOverloads(t *testing.T) {
	t.Parallel()
	var sum, good, count float64
	eachSeed(t, 40**seeds, func(t *testing.T, s *simulator, random *rand.Rand) {
		o := overload{
			usual: someDuration(random, 5*ms, 500*ms),
			slows: []slowdown{noSlowdown, slowsGently, slowsByRoot}[random.IntN(3)],
			takes: []func(time.Duration) latency{fixed, uniform, exponential}[random.IntN(3)],
			times: logUniform(random, 1.5, 5),
		}
		o.workers = int(logUniform(random, 2, min(100, 600*o.usual.Seconds())))
		o.patience = max(500*ms, time.Duration(logUniform(random, 6, 20)*float64(o.usual)))
		o.shares = random.IntN(4) == 0
		o.lasts = max(15*second, 150*o.usual)
		calls, _ := o.play(s, random, random.IntN(2) == 0)
		t.Logf("%d workers of %s, slowdown %.2f, at %.1f times, with callers who wait %s; shared: %t", o.workers, o.usual, o.slows(2, 1), o.times, o.patience, o.shares)
		t.Logf("goodput: %.3f", o.goodput(calls))
		if o.goodput(calls) >= 0.7 {
			good++
		}
		sum += o.goodput(calls)
		count++
	})
	atLeast(t, "the mean goodput", sum/count, 0.88)
	// A backend of a few workers that slows steeply can be swamped before its first answer.
	atLeast(t, "the share of cases with a goodput of 70%", good/count, 0.93)
}

func TestAnOverloadBesideOtherWork(t *testing.T) {
	const end = 20 * second
	for name, other := range map[string]traffic{
		"long polls":       {to: end, rate: 20, burst: 100, takes: fixed(25 * second), class: 2},
		"quick cache hits": {to: end, rate: 500, takes: exponential(ms), patience: 500 * ms, class: 2},
	} {
		for calls, o := range map[string]overload{
			"quick": collapsing,
			"slow":  collapsing.with(func(o *overload) { o.workers, o.usual, o.patience = 50, 300*ms, 2*second }),
		} {
			t.Run(name+" and "+calls+" calls", func(t *testing.T) {
				t.Parallel()
				eachSeed(t, *seeds, func(t *testing.T, s *simulator, random *rand.Rand) {
					calls, _ := o.play(s, random, true, other)
					atLeast(t, "goodput", o.goodput(calls), 0.8)
					atLeast(t, "the others",
						results(s.calls).where(func(c *call) bool { return c.class == 2 }).servedShare(), 0.99)
				})
			})
		}
	}
}

func TestALastingOverloadIsRefusedQuickly(t *testing.T) {
	for patience, after := range map[time.Duration]time.Duration{500 * ms: 3 * second, 0: 18 * second} {
		o := collapsing.with(func(o *overload) { o.patience, o.lasts = patience, 30*second })
		eachSeed(t, *seeds, func(t *testing.T, s *simulator, random *rand.Rand) {
			calls, _ := o.play(s, random, false)
			late := calls.between(after, o.lasts-second).where(func(c *call) bool { return !isCritical(c) })
			if delay := late.longestDelay(); delay > 50*ms || late.refused() < len(late)/2 {
				t.Errorf("with callers who wait %s, %d of %d were refused, after up to %s", patience, late.refused(), len(late), delay)
			}
		})
	}
}

func TestNothingIsRefusedOnceAnOverloadHasPassed(t *testing.T) {
	eachSeed(t, *seeds, func(t *testing.T, s *simulator, random *rand.Rand) {
		b := &backend{workers: 10, slows: slowsGently}
		busy := traffic{to: 10 * second, rate: 1000, takes: fixed(30 * ms), patience: 500 * ms, backend: b}
		calm := busy
		calm.from, calm.to, calm.rate = busy.to, 60*second, 230
		patientBurst := traffic{from: 50 * second, burst: 500, takes: busy.takes, backend: b}
		calm.to = patientBurst.from
		atLeast(t, "served", s.run(random, busy, calm, patientBurst).between(11*second, time.Hour).servedShare(), 1)
	})
}

func TestATenfoldLossAndItsReturn(t *testing.T) {
	for name, degrade := range map[string]func(*traffic){
		"fewer workers": func(t *traffic) { t.backend = &backend{workers: 2, slows: noSlowdown} },
		"slower calls":  func(t *traffic) { t.takes = fixed(200 * ms) },
	} {
		for _, rate := range []float64{700, 2000} {
			t.Run(name, func(t *testing.T) {
				eachSeed(t, *seeds, func(t *testing.T, s *simulator, random *rand.Rand) {
					well := traffic{
						to: 8 * second, rate: rate, takes: fixed(20 * ms), patience: second,
						backend: &backend{workers: 20, slows: noSlowdown},
					}
					degraded, again := well, well
					degraded.from, degraded.to, again.from, again.to = well.to, 23*second, 23*second, 33*second
					degrade(&degraded)
					calls := s.run(random, well, degraded, again)
					atLeast(t, "goodput from 5 s after the loss", float64(calls.between(13*second, degraded.to).served())/10/100, 0.75)
					atLeast(t, "from 3 s after the return", float64(calls.between(26*second, again.to).served())/7/min(rate, 1000), 0.9)
				})
			})
		}
	}
}

func TestAPoolWhoseCallsBecomeTenTimesSlowerIsNotFlooded(t *testing.T) {
	t.Parallel()
	const capacity, rounds = 50, 20
	var served int
	for seed := range uint64(rounds) {
		pool := &backend{workers: 10, slows: slowsGently}
		before := traffic{to: 5 * second, rate: 250, takes: exponential(20 * ms), patience: 2 * second, backend: pool}
		after := before
		after.from, after.to, after.takes = before.to, 35*second, exponential(200*ms)
		all := newSimulator(false).run(rand.New(rand.NewPCG(seed, 9)), before, after)
		served += all.between(after.from, after.to).served()
	}
	atLeast(t, "mean goodput", float64(served)/(rounds*30*capacity), 0.8)
}
