package breaker

import (
	"errors"
	"testing"
	"testing/synctest"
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
