//go:build !race

package limiter

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

var seeds = flag.Uint64("seeds", 4, "of each simulation; the random ones run 40 times as many")

const second = time.Second

// eachSeed plays a case as a proxy with even seeds, and in process with odd ones.
func eachSeed(t *testing.T, count uint64, play func(*testing.T, *simulator, *rand.Rand)) {
	for seed := range count {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			s := newSimulator(seed%2 == 1)
			play(t, s, rand.New(rand.NewPCG(seed, 1)))
			if stats := s.scheduler.stats(); stats.InFlight != 0 || stats.Waiting != 0 {
				t.Errorf("at the end: %+v", stats)
			}
		})
	}
}

func logUniform(r *rand.Rand, low, high float64) float64 {
	return low * math.Pow(high/low, r.Float64())
}

func someDuration(r *rand.Rand, low, high time.Duration) time.Duration {
	return time.Duration(logUniform(r, float64(low), float64(high)))
}

func TestAHealthyServiceIsLeftAlone(t *testing.T) {
	const onset, end = 5 * second, 40 * second
	quick := traffic{to: end, rate: 60, takes: fixed(20 * ms), patience: 500 * ms}
	until := func(t traffic, to time.Duration) traffic { t.to = to; return t }
	for name, c := range map[string]struct {
		light   traffic
		joins   traffic
		settles time.Duration
	}{
		"calls go from 20 ms to 2 s": {
			until(quick, onset), traffic{to: end, rate: 60, takes: fixed(2 * second), patience: 3 * second},
			6 * second,
		},
		"calls go from 20 to 150 ms": {until(quick, onset), traffic{to: end, rate: 60, takes: fixed(150 * ms), patience: 500 * ms}, 450 * ms},
		"that, at 17 times the rate": {
			until(quick, onset), traffic{to: 10 * second, rate: 1000, takes: fixed(150 * ms), patience: 500 * ms},
			600 * ms,
		},
		"100 long polls begin":        {quick, traffic{burst: 100, takes: fixed(25 * second)}, second},
		"5,000 long polls begin":      {quick, traffic{burst: 5000, takes: fixed(25 * second)}, second},
		"watches that callers end":    {quick, traffic{to: end, rate: 30, takes: fixed(time.Hour), patience: 3 * second}, second},
		"300 reports of 2 s at once":  {quick, traffic{burst: 300, takes: fixed(2 * second), patience: 5 * second}, 3 * second},
		"a fifth of calls take 2 s":   {quick, traffic{to: end, rate: 15, takes: exponential(2 * second)}, 6 * second},
		"traffic grows a hundredfold": {quick, traffic{to: 10 * second, rate: 6000, takes: exponential(20 * ms), patience: 500 * ms}, 200 * ms},
	} {
		for _, variant := range []string{"warm", "warm, one class", "cold", "cold, one class"} {
			t.Run(name+"/"+variant, func(t *testing.T) {
				t.Parallel()
				light, joins := c.light, c.joins
				joins.from, joins.class = onset, 1
				if variant[0] == 'c' {
					light.from = onset
				}
				if len(variant) > len("warm") {
					joins.class = 0
				}
				eachSeed(t, *seeds, func(t *testing.T, s *simulator, random *rand.Rand) {
					all := s.run(random, light, joins)
					servable := all.where(func(c *call) bool { return c.patience == 0 || c.work < c.patience })
					lost := len(servable) - servable.served()
					delay := all.between(onset+c.settles, end).longestDelay()
					t.Logf("%d lost; the longest delay is %s, and later %s", lost, all.longestDelay(), delay)
					if all.refused() > 0 || lost*1000 > len(servable) || delay > 100*ms {
						t.Errorf("%d of %d refused, %d lost, and a late delay of %s", all.refused(), len(all), lost, delay)
					}
				})
			})
		}
	}
}

// An overload looks the same at first, so callers who wait little longer than a call takes may give up meanwhile.
func TestNothingIsRefusedWhenRateAndLatencyRiseTogether(t *testing.T) {
	for name, c := range map[string]struct {
		after  traffic
		served float64
	}{
		"three times both":              {traffic{rate: 180, takes: fixed(300 * ms), patience: 900 * ms}, 0.99},
		"eight times both":              {traffic{rate: 480, takes: uniform(800 * ms), patience: 2400 * ms}, 0.85},
		"callers with no time to spare": {traffic{rate: 180, takes: fixed(800 * ms), patience: 1200 * ms}, 0.8},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			before, after := traffic{
				to: 5 * second, rate: 60, takes: fixed(100 * ms), patience: c.after.patience,
			}, c.after
			after.from, after.to = before.to, 20*second
			var all results
			eachSeed(t, 3**seeds, func(t *testing.T, s *simulator, random *rand.Rand) {
				all = append(all, s.run(random, before, after).between(after.from, after.to)...)
			})
			atLeast(t, "served", all.servedShare(), c.served)
			if all.refused() > 0 {
				t.Errorf("%d of %d were refused", all.refused(), len(all))
			}
		})
	}
}

// Callers who give up look like a collapse. They must not keep the limit down once the work is seen to be slower.
func TestASlowdownWithImpatientCallersDoesNotStarveTheRest(t *testing.T) {
	for name, c := range map[string]struct {
		takes                  latency
		patient, impatient     time.Duration
		impatientShare, served float64
	}{
		"half leave early":        {fixed(600 * ms), 2 * second, 400 * ms, 0.5, 0.99},
		"half leave, slower":      {fixed(1500 * ms), 5 * second, second, 0.5, 0.99},
		"half leave varied calls": {exponential(600 * ms), 2 * second, 400 * ms, 0.5, 0.9},
		"half leave long calls":   {exponential(900 * ms), 3 * second, 400 * ms, 0.5, 0.85},
		"nearly all leave":        {fixed(600 * ms), 2 * second, 400 * ms, 0.9, 0.9},
		"none has time to spare":  {takes: fixed(second), patient: 1200 * ms, served: 0.95},
		"that, with varied calls": {takes: uniform(700 * ms), patient: second, served: 0.88},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const rate = 60
			before := traffic{to: 3 * second, rate: rate, takes: fixed(20 * ms), patience: c.patient}
			patient := traffic{
				from: before.to, to: 33 * second, rate: rate * (1 - c.impatientShare), takes: c.takes,
				patience: c.patient,
			}
			impatient := patient
			impatient.rate, impatient.patience = rate*c.impatientShare, c.impatient
			isServable := func(one *call) bool { return one.patience == c.patient && one.work < one.patience }
			var all results
			eachSeed(t, 3**seeds, func(t *testing.T, s *simulator, random *rand.Rand) {
				all = append(all,
					s.run(random, before, patient, impatient).between(before.to, patient.to).where(isServable)...)
			})
			atLeast(t, "served", all.servedShare(), c.served)
		})
	}
}

// randomTraffic has up to four kinds of call that start and stop at random. Callers wait at least three times as long
// as a usual call takes, and half a second.
func randomTraffic(r *rand.Rand) []traffic {
	var all []traffic
	classes := 1 + r.IntN(4)
	for i := range 1 + r.IntN(4) {
		usual := someDuration(r, ms, 10*second)
		t := traffic{
			from:     time.Duration(r.IntN(3)) * someDuration(r, second, 5*second),
			takes:    []latency{fixed(usual), uniform(usual), exponential(usual)}[r.IntN(3)],
			class:    Class(i % classes),
			priority: Priority(r.IntN(3) - 1),
		}
		t.to = t.from + someDuration(r, 3*second, 20*second)
		if r.IntN(4) > 0 {
			t.patience = max(500*ms, time.Duration(logUniform(r, 3, 30)*float64(usual)))
		}
		if r.IntN(4) == 0 {
			t.burst = int(logUniform(r, 10, 1000))
		} else {
			t.rate = logUniform(r, 2, min(1000, 2000/usual.Seconds()))
		}
		all = append(all, t)
	}
	return all
}

func TestNothingIsRefusedThatAnUnlimitedServiceCouldServe(t *testing.T) {
	t.Parallel()
	var servable, lost int
	eachSeed(t, 40**seeds, func(t *testing.T, s *simulator, random *rand.Rand) {
		all := s.run(random, randomTraffic(random)...)
		if all.refused() > 0 {
			t.Errorf("%d of %d were refused", all.refused(), len(all))
		}
		could := all.where(func(c *call) bool { return c.patience == 0 || c.work < c.patience })
		servable += len(could)
		lost += len(could) - could.served()
		if could.served() < len(could) {
			t.Logf("%d of %d gave up", len(could)-could.served(), len(could))
		}
	})
	t.Logf("%d of %d gave up because of a delay in the queue", lost, servable)
	// Impatient callers can still give up while the limit grows, if a flood of slow work begins just before them.
	if lost*100 > servable {
		t.Error("that is more than 1%")
	}
}

func TestNothingIsRefusedThatALimitedServiceCouldServe(t *testing.T) {
	t.Parallel()
	eachSeed(t, 40**seeds, func(t *testing.T, s *simulator, random *rand.Rand) {
		usual := someDuration(random, 5*ms, 500*ms)
		b := &backend{workers: int(logUniform(random, 1, min(200, 2000*usual.Seconds()))), slows: noSlowdown}
		capacity := float64(b.workers) / usual.Seconds()
		steady := traffic{to: 20 * second, rate: logUniform(random, 0.2, 0.8) * capacity, backend: b}
		steady.takes = []latency{fixed(usual), uniform(usual), exponential(usual)}[random.IntN(3)]
		burst := steady
		burst.from, burst.rate = time.Duration(random.IntN(2))*5*second, 0
		burst.burst = int(logUniform(random, 0.1, 3) * capacity)
		// Callers wait twice as long as the slowest of them would with nothing in front of the service.
		seed := random.Uint64()
		direct := newSimulator(false)
		direct.scheduler = newScheduler(Options{Min: 100_000}.withDefaults(), nil)
		var slowest time.Duration
		for _, c := range direct.run(rand.New(rand.NewPCG(seed, 2)), steady, burst) {
			slowest = max(slowest, c.ended-c.arrived)
		}
		steady.patience, burst.patience = 2*slowest, 2*slowest
		all := s.run(rand.New(rand.NewPCG(seed, 2)), steady, burst)
		if all.refused() > 0 || all.servedShare() < 0.95 {
			t.Errorf("%d workers of %s: of %d, %d were refused and %d served", b.workers, usual, len(all), all.refused(), all.served())
		}
	})
}

// mostly returns calls that take long, but for a share that are answered sooner.
func mostly(long time.Duration, share float64, sooner latency) latency {
	return func(r *rand.Rand) time.Duration {
		if r.Float64() < share {
			return sooner(r)
		}
		return long
	}
}

func TestCallersWhoGiveUpCostTheOthersNothing(t *testing.T) {
	const end = 30 * second
	quick := traffic{to: end, rate: 30, takes: fixed(50 * ms), patience: second}
	rare := traffic{to: end, rate: 0.5, takes: fixed(50 * ms), patience: second}
	leaving := func(rate float64, takes latency, patience time.Duration) traffic {
		return traffic{from: 3 * second, to: end, rate: rate, takes: takes, patience: patience, class: 1}
	}
	stalled := traffic{from: 10 * second, to: 11 * second, rate: 100, takes: uniform(second), patience: 500 * ms}
	before := traffic{to: stalled.from, rate: 100, takes: fixed(50 * ms), patience: 500 * ms}
	after := before
	after.from, after.to = stalled.to+500*ms, end
	for name, all := range map[string][]traffic{
		"an impatient client":             {quick, leaving(150, fixed(100*ms), 80*ms)},
		"that, beside rare calls":         {rare, leaving(150, fixed(100*ms), 80*ms)},
		"a route that hangs":              {quick, leaving(50, fixed(10*second), second)},
		"that, beside rare calls too":     {rare, leaving(50, fixed(10*second), second)},
		"polls of which few are answered": {quick, leaving(30, mostly(25*second, 0.15, fixed(300*ms)), 3*second)},
		"those, answered at any time":     {quick, leaving(30, mostly(25*second, 0.15, uniform(1500*ms)), 3*second)},
		"only those":                      {leaving(30, mostly(25*second, 0.15, fixed(300*ms)), 3*second)},
		"only event streams":              {leaving(30, fixed(time.Minute), 2*second)},
		"a stall":                         {before, stalled, after},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			eachSeed(t, 4**seeds, func(t *testing.T, s *simulator, random *rand.Rand) {
				calls := s.run(random, all...)
				servable := calls.where(func(c *call) bool { return c.work < c.patience*2/3 })
				if lost := len(servable) - servable.served(); calls.refused() > 0 || lost*50 > len(servable) {
					t.Errorf("%d of %d were refused, and %d of %d lost", calls.refused(), len(calls), lost, len(servable))
				}
			})
		})
	}
}

func TestLatencyThatDriftsUp(t *testing.T) {
	var all []traffic
	for step := range time.Duration(150) {
		from := step * 100 * ms
		all = append(all, traffic{
			from: from, to: from + 100*ms, rate: 60, takes: fixed(20*ms + step*10*ms), patience: 3 * second,
		})
	}
	eachSeed(t, *seeds, func(t *testing.T, s *simulator, random *rand.Rand) {
		atLeast(t, "served", s.run(random, all...).servedShare(), 0.97)
	})
}

func TestPollsThatWereAnsweredOnlyAtFirstAreNotHeldForGood(t *testing.T) {
	eachSeed(t, *seeds, func(t *testing.T, s *simulator, random *rand.Rand) {
		first := traffic{to: second, rate: 100, takes: fixed(5 * ms)}
		polls := traffic{from: second, to: 60 * second, rate: 30, takes: fixed(time.Minute), patience: 3 * second}
		calls := s.run(random, first, polls)
		if delay := calls.between(35*second, polls.to).longestDelay(); calls.refused() > 0 || delay > 100*ms {
			t.Errorf("%d were refused, and the delay is still %s", calls.refused(), delay)
		}
	})
}

func TestABusyClassIsNotHeldBackWhenAQuickerOneAppears(t *testing.T) {
	eachSeed(t, *seeds, func(t *testing.T, s *simulator, random *rand.Rand) {
		pages := traffic{to: 10 * second, rate: 1000, takes: exponential(150 * ms), patience: second}
		cacheHits := traffic{from: 5 * second, to: pages.to, rate: 500, takes: fixed(ms), patience: second, class: 1}
		calls := s.run(random, pages, cacheHits).between(cacheHits.from, pages.to)
		if delay := calls.longestDelay(); delay > 50*ms {
			t.Errorf("a call was delayed by %s", delay)
		}
	})
}

func TestNothingIsRefusedAfterAStallWhereLatencyVaries(t *testing.T) {
	for _, usual := range []time.Duration{50 * ms, 300 * ms} {
		t.Run(usual.String(), func(t *testing.T) {
			t.Parallel()
			before := traffic{to: 10 * second, rate: 200, takes: exponential(usual), patience: max(500*ms, 7*usual)}
			stalled, after := before, before
			stalled.from, stalled.to, stalled.takes = before.to, 13*second, fixed(30*second)
			after.from, after.to = stalled.to, 28*second
			eachSeed(t, *seeds, func(t *testing.T, s *simulator, random *rand.Rand) {
				calls := s.run(random, before, after, stalled).between(after.from, after.to)
				if calls.refused() > 0 {
					t.Errorf("%d of %d were refused", calls.refused(), len(calls))
				}
			})
		})
	}
}

func TestAFreezeIsNotTakenForAQueue(t *testing.T) {
	for name, takes := range map[string]func(time.Duration) latency{"even": fixed, "varied": exponential} {
		for _, usual := range []time.Duration{10 * ms, 50 * ms, 300 * ms} {
			for _, rate := range []float64{20, 200} {
				t.Run(fmt.Sprint(name, " calls of ", usual, " at ", rate), func(t *testing.T) {
					t.Parallel()
					eachSeed(t, 2**seeds, func(t *testing.T, s *simulator, random *rand.Rand) {
						s.frozenFrom, s.frozenTo = 15*second, 16*second
						steady := traffic{
							to: 30 * second, rate: rate, takes: takes(usual), patience: 2*second + 6*usual,
						}
						calls := s.run(random, steady).between(s.frozenFrom, steady.to)
						delay := calls.between(s.frozenTo+max(3*usual, 200*ms), steady.to).longestDelay()
						if calls.servedShare() < 1 || delay > max(usual, 50*ms) {
							t.Errorf("%d of %d were served, with a later delay of %s", calls.served(), len(calls), delay)
						}
					})
				})
			}
		}
	}
}

func TestLatencyThatRisesAndFallsAgain(t *testing.T) {
	for _, rate := range []float64{20, 200} {
		var all []traffic
		for step := range 60 {
			from := time.Duration(step) * 500 * ms
			// It goes from 50 ms to 500 ms and back, between the tenth second and the twentieth.
			usual := 50*ms + time.Duration(max(10-math.Abs(float64(step-30)), 0))*45*ms
			all = append(all, traffic{
				from: from, to: from + 500*ms, rate: rate, takes: exponential(usual), patience: 5 * second,
			})
		}
		eachSeed(t, 2**seeds, func(t *testing.T, s *simulator, random *rand.Rand) {
			if calls := s.run(random, all...); calls.refused() > 0 {
				t.Errorf("at %g a second, %d of %d were refused", rate, calls.refused(), len(calls))
			}
		})
	}
}
