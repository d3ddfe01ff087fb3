package breaker

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestSuccessesNeedNoLockAndAllCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const minCalls, unlocked = 10, 100
		b := New(Options{MinCalls: minCalls, Ratio: 0.5})
		calls := func(count int, err error) {
			for range count {
				call, _ := b.Allow()
				call.Done(err)
			}
		}
		calls(minCalls, nil)
		b.mu.Lock()
		go calls(unlocked, nil)
		synctest.Wait() // A wait for the lock would hang here.
		b.mu.Unlock()
		calls(minCalls+unlocked-1, errors.New("down"))
		if stats := b.Stats(); stats.State != Closed || stats.Calls != 2*(minCalls+unlocked)-1 {
			t.Errorf("with under half failed: %+v", stats)
		}
		calls(1, errors.New("down"))
		if stats := b.Stats(); stats.State != Open {
			t.Errorf("with half failed: %+v", stats)
		}
	})
}

func startCalls(b *Breaker, count int) (calls []Call) {
	for range count {
		call, _ := b.Allow()
		calls = append(calls, call)
	}
	return calls
}

func endCalls(calls []Call, err error) {
	for _, call := range calls {
		call.Done(err)
	}
}

func TestARunDoesNotHideLaterCallsThatPileUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(Options{})
		endCalls(startCalls(b, 100), nil)
		time.Sleep(time.Minute)
		endCalls(startCalls(b, 100)[80:], errors.New("down"))
		if stats := b.Stats(); stats.State != Closed {
			t.Errorf("with a fifth failed: %+v", stats)
		}
	})
}

func TestCallsThatBeganDuringARunDoNotExcuseLaterFailures(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(Options{})
		for range 1000 {
			endCalls(startCalls(b, 1), nil)
		}
		startCalls(b, 100)
		endCalls(startCalls(b, 1), nil)
		time.Sleep(2 * time.Second)
		for range 30 {
			endCalls(startCalls(b, 1), errors.New("down"))
			time.Sleep(50 * time.Millisecond)
		}
		if stats := b.Stats(); stats.Opened == 0 {
			t.Errorf("after 30 failures in a row: %+v", stats)
		}
	})
}
