package breaker

import (
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

var errUnwell = errors.New("unwell")

// whileLocked runs do under the breaker's lock, so it would hang if it waited for that.
func whileLocked(b *Breaker, do func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	do()
}

func countAllowed(b *Breaker, calls int, err error) (allowed int) {
	for range calls {
		call, refusal := b.Allow()
		if refusal == nil {
			allowed++
		}
		call.Done(err)
	}
	return allowed
}

func TestAWholeOutageNeedsNoWaitForTheLock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var changes []State
		b := New(Options{OnChange: func(s State, _ Reason) { changes = append(changes, s) }})
		expect := func(when string, calls, least, most int, err error) {
			t.Helper()
			if allowed := countAllowed(b, calls, err); allowed < least || allowed > most {
				t.Errorf("%s: %d of %d calls went through", when, allowed, calls)
			}
		}
		whileLocked(b, func() { expect("while closed", 20, 20, 20, errUnwell) })
		expect("after 20 failures", 1, 0, 0, nil)
		whileLocked(b, func() { expect("while open", 10, 0, 0, nil) })
		whileLocked(b, func() {
			if stats := b.Stats(); stats.State != Open || stats.Reason != Errors || stats.Refused != 11 {
				t.Errorf("%+v", stats)
			}
		})
		time.Sleep(time.Second)
		whileLocked(b, func() { expect("when a probe is due", 10, 0, 0, nil) })
		expect("the probe", 1, 1, 1, nil)
		time.Sleep(time.Second / 2)
		whileLocked(b, func() { expect("halfway through the recovery", 4000, 2000, 2400, nil) })
		time.Sleep(time.Second / 2)
		whileLocked(b, func() { expect("after the recovery", 100, 100, 100, nil) })
		expect("at last", 1, 1, 1, nil)

		if want := []State{Open, HalfOpen, Closed}; !slices.Equal(changes, want) {
			t.Errorf("the changes were %v", changes)
		}
		if stats := b.Stats(); stats.Calls != 4143 || stats.Opened != 1 {
			t.Errorf("%+v", stats)
		}
	})
}

func TestTheInboxIsBounded(t *testing.T) {
	b := New(Options{})
	whileLocked(b, func() {
		countAllowed(b, maxPosted, errUnwell)
		if b.post(callEnd{}) {
			t.Error("a full inbox took more")
		}
	})
	if countAllowed(b, 1, nil) != 0 || b.posted.Load() != 0 {
		t.Errorf("%d endings are left, in %+v", b.posted.Load(), b.Stats())
	}
}

func TestNoEndingIsLostAmongManyCallers(t *testing.T) {
	const callers, rounds = 8, 2000
	b := New(Options{Ratio: 1, MinCalls: 1 << 30})
	var group sync.WaitGroup
	for range callers {
		group.Go(func() {
			for range rounds {
				countAllowed(b, 1, nil)
				countAllowed(b, 1, errUnwell)
			}
		})
	}
	group.Wait()
	countAllowed(b, 1, errUnwell) // The next caller records what the last has left.
	const calls = 2*callers*rounds + 1
	if stats, ended := b.Stats(), b.machine.current.ended; stats.Calls != calls || ended != calls {
		t.Errorf("of %d calls, %d were counted and %d recorded", calls, stats.Calls, ended)
	}
}
