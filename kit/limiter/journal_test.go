package limiter

import (
	"context"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestCalmWorkDoesNotWaitForTheLock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := New(Options{Remote: true})
		first, _ := l.Acquire(t.Context(), Normal)
		l.mu.Lock()
		ended := 0
		go func() {
			first.Done(nil)
			for range replayCount {
				permit, _ := l.Acquire(t.Context(), Normal)
				permit.Done(nil)
				ended++
			}
		}()
		synctest.Wait() // A wait for the lock would hang here.
		l.mu.Unlock()
		if stats := l.Stats(); ended != replayCount || stats.Admitted != replayCount+1 || stats.InFlight != 0 {
			t.Errorf("%d ended: %+v", ended, stats)
		}
	})
}

func TestTheJournalNeverPassesMax(t *testing.T) {
	const places, goroutines, each = 16, 24, 4000
	l := New(Options{Min: places, Max: places, Remote: true})
	var inFlight atomic.Int32
	var all sync.WaitGroup
	for g := range goroutines {
		all.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(g)))
			for range each {
				permit, err := l.Acquire(context.Background(), Normal)
				if err != nil {
					continue
				}
				if n := inFlight.Add(1); n > places {
					t.Errorf("%d are in flight", n)
				}
				for range random.IntN(3) {
					runtime.Gosched()
				}
				inFlight.Add(-1)
				permit.Done(nil)
				permit.Fail()
				for range random.IntN(4) {
					runtime.Gosched()
				}
			}
		})
	}
	all.Wait()
	if stats := l.Stats(); stats.InFlight != 0 || stats.Waiting != 0 || stats.Admitted+stats.Refused != goroutines*each {
		t.Errorf("%+v", stats)
	}
}

// The same work is given to a limiter, and straight to a scheduler.
func TestTheSchedulerLearnsTheSameThroughTheJournal(t *testing.T) {
	for seed := range uint64(5) {
		synctest.Test(t, func(t *testing.T) {
			options := Options{Remote: true}
			l, direct := New(options), newScheduler(options.withDefaults(), nil)
			type work struct {
				permit  Permit
				request *request
			}
			var running []work
			random := rand.New(rand.NewPCG(seed, 0))
			journaled := 0
			for range 5000 {
				time.Sleep(time.Duration(random.IntN(200)) * time.Microsecond)
				if len(running) < 4 {
					class := Class(random.IntN(3))
					permit, _ := l.AcquireClass(t.Context(), Normal, class)
					running = append(running, work{permit, direct.arrive(l.now(), arrival{class: class})})
					journaled += int(min(l.journal.backlog(l.journal.load()), 1))
					continue
				}
				result := oneOf(random, served, served, served, errored, ignored)
				running[0].permit.end(result)
				direct.finish(l.now(), running[0].request, result)
				running = running[1:]
			}
			if got, want := l.Stats(), direct.stats(); got != want || journaled < 1000 {
				t.Errorf("%+v, want %+v; %d arrivals were journaled", got, want, journaled)
			}
			if got, want := l.scheduler.lanes[0].control, direct.lanes[0].control; got != want {
				t.Errorf("the control is\n%+v, want\n%+v", got, want)
			}
		})
	}
}

func TestAContextThatEndsAfterItsWorkIsNoLostCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := New(Options{Remote: true})
		ctx, cancel := context.WithCancel(t.Context())
		older, _ := l.acquire(ctx, arrival{caller: ctx})
		newer, _ := l.acquire(ctx, arrival{caller: ctx})
		time.Sleep(2 * minDetachAge)
		newer.Done(nil)
		older.Done(nil)
		cancel()
		l.Stats()
		if served := l.scheduler.lanes[0].served; served != 2 {
			t.Errorf("%d were served", served)
		}
	})
}
