package limiter

import (
	"context"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

const ms = time.Millisecond

var seeds = flag.Uint64("seeds", 2, "of each simulation")

// world is a service and its traffic for some seconds.
type world struct {
	seconds  int
	rate     float64 // of Poisson arrivals
	workers  int
	each     func(*rand.Rand) time.Duration
	collapse bool // work is slower when more is in flight than there are workers
	timesOut bool
	critical float64 // the share of arrivals
}

func fixed(d time.Duration) func(*rand.Rand) time.Duration {
	return func(r *rand.Rand) time.Duration { return d*95/100 + time.Duration(r.Int64N(int64(d/10))) }
}

func exponential(d time.Duration) func(*rand.Rand) time.Duration {
	return func(r *rand.Rand) time.Duration { return time.Duration(r.ExpFloat64() * float64(d)) }
}

// mixed takes 22 ms on average.
func mixed(r *rand.Rand) time.Duration {
	return map[bool]time.Duration{true: 202 * ms, false: 2 * ms}[r.IntN(10) == 0]
}

// tally is of the work that arrived in some seconds.
type tally struct{ arrived, refused, timely, criticalRefused, limit float64 }

type history []tally

// over is the mean of each figure.
func (h history) over(from, to int) (t tally) {
	n := float64(to - from)
	for _, s := range h[from:to] {
		t = tally{t.arrived + s.arrived/n, t.refused + s.refused/n, t.timely + s.timely/n, t.criticalRefused + s.criticalRefused/n, t.limit + s.limit/n}
	}
	return t
}

// simulate plays the worlds in turn, for each seed. Work is timely if it took no more than allowed beyond its own time.
func simulate(t *testing.T, allowed time.Duration, worlds []world, check func(*testing.T, history)) {
	for seed := range *seeds {
		play := func(t *testing.T) {
			l, random := New(Options{Remote: true}), rand.New(rand.NewPCG(seed, 1))
			var mu sync.Mutex
			var all sync.WaitGroup
			var h history
			var now world
			busy, inside, tickets, served, vacancy := 0, 0, 0, 0, sync.NewCond(&mu)
			serve := func(second int, p Priority, takes time.Duration) {
				began := time.Now()
				permit, err := l.Acquire(context.Background(), p)
				mu.Lock()
				defer mu.Unlock()
				if h[second].arrived++; err != nil {
					h[second].refused++
					h[second].criticalRefused += float64(p)
					return
				}
				inside, tickets = inside+1, tickets+1
				for ticket := tickets; busy >= now.workers || ticket > served+1; {
					vacancy.Wait()
				}
				served++
				vacancy.Broadcast()
				slowed := takes
				if busy++; now.collapse {
					slowed = time.Duration(float64(takes) * math.Sqrt(max(float64(inside)/float64(now.workers), 1)))
				} else if now.timesOut {
					err = context.DeadlineExceeded
				}
				mu.Unlock()
				time.Sleep(slowed)
				mu.Lock()
				if busy, inside = busy-1, inside-1; err == nil && time.Since(began) <= takes+allowed {
					h[second].timely++
				}
				vacancy.Broadcast()
				permit.Done(err)
			}
			start := time.Now()
			for _, w := range worlds {
				for range w.seconds {
					mu.Lock()
					now, h = w, append(h, tally{limit: float64(l.Stats().Limit)})
					second := len(h) - 1
					vacancy.Broadcast()
					mu.Unlock()
					for at := random.ExpFloat64() / w.rate; at < 1; at += random.ExpFloat64() / w.rate {
						time.Sleep(time.Until(start.Add(time.Duration((float64(second) + at) * 1e9))))
						p, takes := map[bool]Priority{true: Critical}[random.Float64() < w.critical], w.each(random)
						all.Go(func() { serve(second, p, takes) })
					}
				}
			}
			all.Wait()
			if s := l.Stats(); s.InFlight != 0 || s.Waiting != 0 {
				t.Errorf("at the end: %+v", s)
			}
			if check(t, h); t.Failed() {
				for second, s := range h {
					t.Logf("seed %d, second %d: %+v", seed, second, s)
				}
			}
		}
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) { synctest.Test(t, play) })
	}
}

func atLeast(t *testing.T, what string, got, least float64) {
	t.Helper()
	if t.Logf("%s: %.1f", what, got); got < least {
		t.Errorf("%s: %.1f, want at least %.1f", what, got, least)
	}
}

func atMost(t *testing.T, what string, got, most float64) {
	t.Helper()
	if t.Logf("%s: %.2f", what, got); got > most {
		t.Errorf("%s: %.2f, want at most %.2f", what, got, most)
	}
}

var services = map[string]struct {
	world
	capacity float64
	allowed  time.Duration
	least    float64 // of the capacity: a wide mix of times is measured less surely
}{
	"one worker":           {world{workers: 1, each: exponential(5 * ms)}, 200, 100 * ms, 0.9},
	"8 workers":            {world{workers: 8, each: fixed(20 * ms)}, 400, 80 * ms, 0.95},
	"200 slow workers":     {world{workers: 200, each: fixed(200 * ms)}, 1000, 200 * ms, 0.95},
	"collapsing":           {world{workers: 20, each: fixed(20 * ms), collapse: true}, 1000, 80 * ms, 0.9},
	"fast and slow routes": {world{workers: 22, each: mixed}, 1000, 100 * ms, 0.85},
	"few of those":         {world{workers: 4, each: mixed}, 182, 250 * ms, 0.7},
}

func (w world) at(rate float64, seconds int) world {
	w.rate, w.seconds = rate, seconds
	return w
}

func TestOverloadBetweenSpellsOfCalm(t *testing.T) {
	for name, s := range services {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			busy := s.at(3*s.capacity, 20)
			busy.critical = 0.1
			simulate(t, s.allowed, []world{s.at(0.7*s.capacity, 10), busy, s.at(0.7*s.capacity, 15)}, func(t *testing.T, h history) {
				atMost(t, "refused at 70%", h.over(0, 10).refused, 0.0007*s.capacity)
				atLeast(t, "timely at 300%", h.over(15, 30).timely, s.least*s.capacity)
				atMost(t, "critical work refused", h.over(15, 30).criticalRefused, 0.3*s.capacity*(1-s.least)/5)
				atMost(t, "refused at 70% again", h.over(35, 45).refused, 0.0007*s.capacity)
			})
		})
	}
}

func TestOverloadFromTheStart(t *testing.T) {
	t.Parallel()
	s := services["8 workers"]
	simulate(t, s.allowed, []world{s.at(1200, 15)}, func(t *testing.T, h history) { atLeast(t, "timely", h.over(5, 15).timely, 360) })
}

func TestATenfoldLossAndItsReturn(t *testing.T) {
	t.Parallel()
	well := world{workers: 20, each: fixed(20 * ms)}
	for _, ill := range []world{{workers: 2, each: fixed(20 * ms)}, {workers: 20, each: fixed(200 * ms)}} {
		for _, rate := range []float64{700, 2000} {
			simulate(t, 250*ms, []world{well.at(rate, 8), ill.at(rate, 15), well.at(rate, 10)}, func(t *testing.T, h history) {
				atLeast(t, "timely from 5 s after the loss", h.over(13, 23).timely, 85)
				atLeast(t, "timely from 5 s after the return", h.over(28, 33).timely, 0.9*min(rate, 1000))
			})
		}
	}
}

func TestSteadyTimeouts(t *testing.T) {
	t.Parallel()
	well := world{workers: 1000, each: fixed(20 * ms)}.at(500, 10)
	simulate(t, 100*ms, []world{well, {seconds: 30, rate: 500, workers: 1000, each: fixed(500 * ms), timesOut: true}, well}, func(t *testing.T, h history) {
		atMost(t, "the limit while all times out", h.over(25, 40).limit, 2)
		atLeast(t, "timely afterwards", h.over(45, 50).timely, 470)
	})
}

func TestLatencyThatRisesForGood(t *testing.T) {
	t.Parallel()
	for slower, within := range map[time.Duration]int{30 * ms: 0, 100 * ms: 1, 500 * ms: 15} {
		simulate(t, 100*ms, []world{world{workers: 10_000, each: fixed(10 * ms)}.at(1000, 5), world{workers: 10_000, each: fixed(slower)}.at(1000, 25)}, func(t *testing.T, h history) {
			atMost(t, "refused at "+slower.String(), h.over(5+within, 30).refused, 1)
		})
	}
}

func TestVeryLowTraffic(t *testing.T) {
	t.Parallel()
	quiet := world{workers: 100, each: exponential(300 * ms)}
	simulate(t, time.Second, []world{quiet.at(0.2, 1000), quiet.at(60, 5)}, func(t *testing.T, h history) {
		atMost(t, "refused", h.over(0, 1005).refused, 0)
		atMost(t, "the limit, which must not drift up", h.over(900, 1000).limit, firstLimit)
	})
}

func TestABurstAfterAnOverloadAndSilence(t *testing.T) {
	t.Parallel()
	s := services["8 workers"]
	simulate(t, s.allowed, []world{s.at(1200, 5), s.at(0.001, 5), s.at(280, 1)}, func(t *testing.T, h history) { atMost(t, "refused", h[10].refused, 0) })
}

func TestAFewVeryLongRequests(t *testing.T) {
	t.Parallel()
	each := func(r *rand.Rand) time.Duration {
		return map[bool]time.Duration{true: 20 * time.Second}[r.IntN(50) == 0] + 5*ms
	}
	simulate(t, time.Second, []world{world{workers: 10_000, each: each}.at(200, 120)}, func(t *testing.T, h history) { atMost(t, "refused", h.over(0, 120).refused, 2) })
}

func TestSlowWorkAtOnceFromTheStart(t *testing.T) {
	t.Parallel()
	simulate(t, time.Second, []world{world{workers: 10_000, each: fixed(time.Second)}.at(300, 20)}, func(t *testing.T, h history) { atMost(t, "refused", h.over(6, 20).refused, 0) })
}
