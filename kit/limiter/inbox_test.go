package limiter

import (
	"context"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// In these tests a wait for the lock would hang synctest.Wait.

func TestNoCallerWaitsForTheLockWhileWorkQueues(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := New(Options{Max: 1, Remote: true})
		first, _ := l.Acquire(t.Context(), Normal)
		impatient, giveUp := context.WithCancel(t.Context())
		results := make(chan error, 2)
		acquire := func(ctx context.Context) {
			_, err := l.Acquire(ctx, Normal)
			results <- err
		}
		go acquire(impatient)
		synctest.Wait()

		l.lock()
		giveUp()
		if err := <-results; err != context.Canceled {
			t.Errorf("the caller who gave up got %v", err)
		}
		go acquire(t.Context())
		synctest.Wait()
		first.Done(nil)
		if len(results) > 0 {
			t.Error("an arrival was decided without the scheduler")
		}
		l.unlock()

		synctest.Wait()
		if len(results) == 0 || <-results != nil {
			t.Error("the holder of the lock did not admit the arrival")
		}
		if stats := l.Stats(); stats.InFlight != 1 || stats.Waiting != 0 || stats.Admitted != 2 || stats.Refused != 1 {
			t.Errorf("%+v", stats)
		}
	})
}

func TestWorkWhoseEndIsInTheInboxHasNotLostItsCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := New(Options{Remote: true})
		ctx, cancel := context.WithCancel(t.Context())
		permit, _ := l.acquire(ctx, arrival{caller: ctx})
		time.Sleep(2 * minDetachAge)
		l.lock()
		permit.Done(nil)
		cancel()
		if permit.request.hasLostCaller(l.now()) {
			t.Error("it was taken for abandoned")
		}
		l.unlock()
		if served := l.scheduler.lanes[0].served; served != 1 {
			t.Errorf("%d were served", served)
		}
	})
}

// Each round ends in silence, so a task that was left behind has nobody to run it.
func TestNoTaskIsLeftInTheInbox(t *testing.T) {
	const rounds, goroutines, each = 300, 8, 10
	l := New(Options{Max: 2, Remote: true})
	for round := range rounds {
		var all sync.WaitGroup
		for g := range goroutines {
			all.Go(func() {
				random := rand.New(rand.NewPCG(uint64(round), uint64(g)))
				for range each {
					ctx, cancel := context.WithCancel(t.Context())
					if random.IntN(3) == 0 {
						go cancel()
					}
					permit, _ := l.Acquire(ctx, Normal)
					runtime.Gosched()
					permit.Done(nil)
					cancel()
				}
			})
		}
		all.Wait()
		for deadline := time.Now().Add(time.Minute); !l.inbox.IsEmpty(); runtime.Gosched() {
			if time.Now().After(deadline) {
				t.Fatalf("a task was left in round %d", round)
			}
		}
		if stats := l.Stats(); stats.InFlight != 0 || stats.Waiting != 0 {
			t.Fatalf("after round %d: %+v", round, stats)
		}
	}
}
