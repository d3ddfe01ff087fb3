package breaker

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

const ms = time.Millisecond

var errFailed = errors.New("failed")

// backend says how long a call takes, and how it ends.
type backend func() (time.Duration, error)

func taking(d time.Duration, err error) backend {
	return func() (time.Duration, error) { return d, err }
}

type rig struct {
	*testing.T
	*Breaker
	calls sync.WaitGroup
}

func simulate(t *testing.T, o Options, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, Breaker: New(o)}
		test(r)
		r.calls.Wait()
	})
}

// offer makes 100 calls a second, and returns how many were let through.
func (r *rig) offer(d time.Duration, answer backend) (allowed int) {
	for range d / (10 * ms) {
		if call, err := r.Allow(); err == nil {
			took, err := answer()
			allowed++
			r.calls.Go(func() {
				time.Sleep(took)
				call.Done(err)
			})
		}
		time.Sleep(10 * ms)
	}
	return allowed
}

func (r *rig) want(state State, why Reason) {
	r.Helper()
	if s := r.Stats(); s.State != state || s.Reason != why {
		r.Errorf("%+v, want %s for %q", s, state, why)
	}
}

func (r *rig) untilOpen(answer backend) time.Duration {
	began := time.Now()
	for r.Stats().State != Open && time.Since(began) < time.Minute {
		r.offer(10*ms, answer)
	}
	return time.Since(began)
}

var well = taking(15*ms, nil)

func TestEachSignOpensItAlone(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, c := range []struct {
		why    Reason
		ill    backend
		within time.Duration
	}{
		{Errors, taking(0, errFailed), 1100 * ms},
		{Errors, taking(50*ms, context.DeadlineExceeded), 1100 * ms},
		{Errors, func() (time.Duration, error) { return ms, map[bool]error{true: errFailed}[random.IntN(10) < 7] }, 9 * time.Second},
		{Slow, taking(200*ms, nil), 6 * time.Second},
		{Saturated, taking(time.Hour, nil), 3100 * ms},
	} {
		simulate(t, Options{}, func(r *rig) {
			r.offer(time.Minute, well)
			if took := r.untilOpen(c.ill); took > c.within {
				r.Errorf("for %s, it took %s", c.why, took)
			}
			r.want(Open, c.why)
		})
	}
	simulate(t, Options{MaxInFlight: 5}, func(r *rig) {
		if allowed := r.offer(100*ms, taking(time.Second, nil)); allowed != 5 {
			r.Errorf("%d were let through", allowed)
		}
		r.want(Open, Saturated)
	})
}

func TestWhatMustNotOpenIt(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for name, answer := range map[string]backend{
		"cancels":      taking(5*ms, fmt.Errorf("wrapped: %w", context.Canceled)),
		"a few errors": func() (time.Duration, error) { return ms, map[bool]error{true: errFailed}[random.IntN(10) == 0] },
		"a mix of quick and slow": func() (time.Duration, error) {
			return map[bool]time.Duration{true: 5 * time.Second}[random.IntN(10) < 3] + ms, nil
		},
		"always slow": taking(8*time.Second, nil),
	} {
		simulate(t, Options{}, func(r *rig) {
			if r.offer(2*time.Minute, answer); r.Stats().Opened > 0 {
				r.Errorf("%s: %+v", name, r.Stats())
			}
		})
	}
	simulate(t, Options{}, func(r *rig) {
		r.offer(190*ms, taking(0, errFailed))
		r.want(Closed, "")
	})
}

func TestRareCallsThatAllFailOpenIt(t *testing.T) {
	simulate(t, Options{}, func(r *rig) {
		for range 20 {
			time.Sleep(5 * time.Second)
			r.offer(10*ms, taking(0, errFailed))
		}
		r.want(Open, Errors)
	})
}

func TestBackingOffAndComingBackGradually(t *testing.T) {
	var mu sync.Mutex
	var states []State
	o := Options{OnChange: func(s State, _ Reason) {
		mu.Lock()
		defer mu.Unlock()
		states = append(states, s)
	}}
	simulate(t, o, func(r *rig) {
		ill := taking(0, errFailed)
		r.untilOpen(ill)
		// Each second at first, and in the end every 16 s.
		if early, _, late := r.offer(4*time.Second, ill), r.offer(time.Minute, ill), r.offer(64*time.Second, ill); early < 3 || early > 5 || late < 3 || late > 5 {
			r.Errorf("%d probes at first, and %d later", early, late)
		}
		began := time.Now()
		for r.Stats().State == Open {
			r.offer(10*ms, well)
		}
		var each []int
		for range 7 {
			each = append(each, r.offer(time.Second, well))
		}
		if r.want(Closed, Errors); !slices.IsSorted(each) || each[0] > 25 || each[2] > 60 || each[6] != 100 || time.Since(began) > 30*time.Second {
			r.Errorf("each second: %v, after %s", each, time.Since(began))
		}
		r.offer(time.Minute, well)
		if r.untilOpen(ill); r.offer(1100*ms, ill) != 1 {
			r.Error("the cool-down did not start anew")
		}
	})
	if got := fmt.Sprint(states[:2], states[slices.Index(states, Closed)-2:][:3]); got != "[open half-open] [open half-open closed]" {
		t.Error(states)
	}
}

func TestABreakerAddsLittleToAnOutage(t *testing.T) {
	for _, outage := range []time.Duration{8 * time.Second, 16 * time.Second, 32 * time.Second} {
		simulate(t, Options{}, func(r *rig) {
			r.untilOpen(taking(0, errFailed))
			if r.offer(outage, taking(0, errFailed)); r.offer(outage/4+20*ms, well) == 0 {
				r.Errorf("it is still open after an outage of %s", outage)
			}
		})
	}
}

func TestEachRelapseDoublesTheCooldown(t *testing.T) {
	simulate(t, Options{}, func(r *rig) {
		for cooldown := time.Second; cooldown <= 16*time.Second; cooldown *= 2 {
			r.untilOpen(taking(0, errFailed))
			if r.offer(cooldown*3/4, well) > 0 || r.offer(cooldown/4+100*ms, well) < probes {
				r.Errorf("it was not open for %s", cooldown)
			}
		}
	})
}

func TestProbes(t *testing.T) {
	simulate(t, Options{}, func(r *rig) {
		late, _ := r.Allow()
		r.untilOpen(taking(0, errFailed))
		time.Sleep(time.Second)
		if allowed := r.offer(time.Second, taking(0, context.Canceled)); allowed != 100 {
			r.Errorf("a cancel must give its place back: %d", allowed)
		}
		late.Done(errFailed)
		r.want(HalfOpen, Errors)
		if allowed := r.offer(10500*ms, taking(time.Hour, nil)); allowed != probes {
			r.Errorf("%d at once", allowed)
		}
		r.want(Open, Saturated)
	})
}

func TestTheThresholdFollowsNoOutage(t *testing.T) {
	simulate(t, Options{}, func(r *rig) {
		r.offer(time.Minute, taking(50*ms, nil))
		slow := taking(600*ms, nil)
		r.offer(25*time.Second, slow)
		if s := r.Stats(); s.State == Closed || s.Slow > 210*ms {
			r.Errorf("%+v", s)
		}
		// But what is slow with no load of ours is how it now is.
		if r.offer(30*time.Second, slow); r.offer(time.Minute, slow) != 6000 {
			r.Errorf("%+v", r.Stats())
		}
	})
}

func TestDo(t *testing.T) {
	b := New(Options{MinCalls: 1})
	ctx, cancel := context.WithCancel(t.Context())
	if err := b.Do(ctx, func(context.Context) error { cancel(); return errFailed }); err != errFailed || b.Stats().State != Closed {
		t.Errorf("a cancel in a library's own words: %v, %+v", err, b.Stats())
	}
	expired, cancel := context.WithTimeout(t.Context(), -1)
	defer cancel()
	if err := b.Do(expired, nil); err != context.DeadlineExceeded || b.Stats().State != Closed {
		t.Errorf("a caller with no time left: %v, %+v", err, b.Stats())
	}
	defer func() {
		if recover() == nil || b.Do(t.Context(), nil) != ErrOpen {
			t.Error("a panic must count, and go on")
		}
	}()
	b.Do(t.Context(), func(context.Context) error { panic(1) })
}

func TestACallAllocatesNothing(t *testing.T) {
	b := New(Options{Cooldown: time.Hour})
	for _, err := range []error{nil, errFailed} {
		if n := testing.AllocsPerRun(5000, func() { b.Do(t.Context(), func(context.Context) error { return err }) }); n > 0 {
			t.Errorf("with %v: %v", err, n)
		}
	}
}

func TestAHangFromTheStartAndVerySlowForGood(t *testing.T) {
	simulate(t, Options{}, func(r *rig) {
		if took := r.untilOpen(taking(time.Hour, nil)); took > 12*time.Second {
			r.Errorf("it took %s", took)
		}
	})
	simulate(t, Options{}, func(r *rig) {
		slow := taking(12*time.Second, nil)
		r.offer(time.Minute, well)
		if r.offer(4*time.Minute, slow); r.offer(time.Minute, slow) != 6000 {
			r.Errorf("%+v", r.Stats())
		}
	})
}
