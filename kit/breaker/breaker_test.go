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

var (
	well     = taking(15*ms, nil)
	down     = taking(0, errFailed)
	longPoll = taking(time.Hour, nil)
)

// mix answers the given share of calls as some does, and the rest as others does.
func mix(seed uint64, share float64, some, others backend) backend {
	random := rand.New(rand.NewPCG(seed, seed))
	return func() (time.Duration, error) {
		if random.Float64() < share {
			return some()
		}
		return others()
	}
}

func TestEachReasonOpensIt(t *testing.T) {
	slow := Options{Slow: 100 * ms}
	for name, c := range map[string]struct {
		options Options
		backend backend
		why     Reason
		within  time.Duration
	}{
		"errors":        {Options{}, down, Errors, 1100 * ms},
		"timeouts":      {Options{}, taking(50*ms, context.DeadlineExceeded), Errors, 1100 * ms},
		"long timeouts": {Options{}, taking(30*time.Second, context.DeadlineExceeded), Errors, 31100 * ms},
		"most fail":     {Options{}, mix(1, 0.7, down, well), Errors, 9 * time.Second},
		"a lower ratio": {Options{Ratio: 0.2}, mix(1, 0.3, down, well), Errors, 9 * time.Second},
		"slow":          {Options{Slow: 100 * ms, IgnoreStuck: true}, taking(400*ms, nil), Slow, 6 * time.Second},
		"stuck":         {slow, longPoll, Saturated, 400 * ms},
		"too many":      {Options{MaxInFlight: 5}, longPoll, Saturated, 60 * ms},
	} {
		simulate(t, c.options, func(r *rig) {
			r.offer(time.Minute, well)
			if took := r.untilOpen(c.backend); took > c.within {
				r.Errorf("%s: it took %s", name, took)
			}
			r.want(Open, c.why)
		})
	}
}

func TestWhatMustNotOpenIt(t *testing.T) {
	cancels := taking(500*ms, fmt.Errorf("wrapped: %w", context.Canceled))
	for name, c := range map[string]struct {
		options Options
		backend backend
	}{
		"cancels":                         {Options{}, cancels},
		"cancels before Slow":             {Options{Slow: time.Second}, cancels},
		"a few errors":                    {Options{}, mix(2, 0.1, down, well)},
		"quick errors among slow calls":   {Options{}, mix(2, 0.2, down, taking(25*time.Second, nil))},
		"a little slower":                 {Options{}, taking(150*ms, nil)},
		"calls that don't come back":      {Options{}, longPoll},
		"the same, with IgnoreStuck":      {Options{Slow: time.Second, IgnoreStuck: true}, longPoll},
		"long polls beside quick calls":   {Options{Slow: time.Second}, mix(2, 0.6, longPoll, well)},
		"many in flight, but within Slow": {Options{Slow: 9 * time.Second}, taking(8*time.Second, nil)},
	} {
		for _, warmUp := range []time.Duration{0, time.Minute} {
			simulate(t, c.options, func(r *rig) {
				r.offer(warmUp, well)
				r.offer(time.Minute, c.backend)
				if s := r.Stats(); s.Opened > 0 {
					r.Errorf("%s, after a warm-up of %s: %+v", name, warmUp, s)
				}
			})
		}
	}
	simulate(t, Options{}, func(r *rig) {
		r.offer(190*ms, down)
		r.want(Closed, "")
	})
}

func TestOldLongPollsDoNotHideAnOutage(t *testing.T) {
	simulate(t, Options{}, func(r *rig) {
		r.offer(30*time.Second, longPoll)
		r.offer(time.Second, well)
		if took := r.untilOpen(down); took > 1100*ms {
			r.Errorf("it took %s", took)
		}
	})
}

func TestTrafficComesBackGradually(t *testing.T) {
	var mu sync.Mutex
	var states []State
	onChange := func(s State, _ Reason) {
		mu.Lock()
		defer mu.Unlock()
		states = append(states, s)
	}
	simulate(t, Options{Recovery: 5 * time.Second, OnChange: onChange}, func(r *rig) {
		r.untilOpen(down)
		for r.Stats().State == Open {
			r.offer(10*ms, well)
		}
		var allowed []int
		for range 7 {
			allowed = append(allowed, r.offer(time.Second, well))
		}
		r.want(Closed, Errors)
		if !slices.IsSorted(allowed) || allowed[0] > 25 || allowed[6] != 100 {
			r.Errorf("calls in each second: %v", allowed)
		}
	})
	if !slices.Equal(states, []State{Open, HalfOpen, Closed}) {
		t.Error(states)
	}
}

func TestEachRelapseDoublesTheCooldown(t *testing.T) {
	simulate(t, Options{}, func(r *rig) {
		wantCooldown := func(cooldown time.Duration) {
			r.untilOpen(down)
			early := r.offer(cooldown*3/4, well)
			late := r.offer(cooldown/4+100*ms, well)
			if early > 0 || late == 0 {
				r.Errorf("it was not open for %s", cooldown)
			}
		}
		for _, seconds := range []time.Duration{1, 2, 4, 4} {
			wantCooldown(seconds * time.Second)
		}
		r.offer(time.Minute, well)
		wantCooldown(time.Second)
	})
}

func TestCanceledProbesAndLateResultsDoNotCount(t *testing.T) {
	simulate(t, Options{}, func(r *rig) {
		late, _ := r.Allow()
		r.untilOpen(down)
		time.Sleep(time.Second)
		if allowed := r.offer(5*time.Second, taking(25*ms, context.Canceled)); allowed != 500 {
			r.Errorf("a canceled probe must give its place back, but only %d went", allowed)
		}
		late.Done(nil)
		if allowed := r.offer(500*ms, longPoll); allowed != maxProbes {
			r.Errorf("%d probes went at once", allowed)
		}
	})
}

func TestLongPollsAsProbesDoNotKeepItOpen(t *testing.T) {
	simulate(t, Options{}, func(r *rig) {
		r.untilOpen(down)
		r.offer(3100*ms, longPoll)
		r.want(Closed, Errors)
	})
	simulate(t, Options{Slow: time.Second}, func(r *rig) {
		r.untilOpen(longPoll)
		if allowed := r.offer(10*time.Second, longPoll); allowed > maxProbes+10 {
			r.Errorf("%d calls were sent to a dependency that hangs", allowed)
		}
		r.offer(2100*ms, well)
		r.want(Closed, Saturated)
	})
}

func TestSlowProbesKeepItOpenIfSlowIsSet(t *testing.T) {
	simulate(t, Options{Slow: 100 * ms}, func(r *rig) {
		slow := taking(150*ms, nil)
		r.untilOpen(slow)
		if allowed := r.offer(time.Minute, slow); allowed > 250 {
			r.Errorf("%d calls went", allowed)
		}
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

func TestDo(t *testing.T) {
	b := New(Options{MinCalls: 1})
	ctx, cancel := context.WithCancel(t.Context())
	if err := b.Do(ctx, func(context.Context) error { cancel(); return errFailed }); err != errFailed ||
		b.Stats().State != Closed {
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
