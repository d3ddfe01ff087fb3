package ratelimit

import (
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brunt-dev/brunt/internal/gateway/config"
)

func TestABurstAndThenTheRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, allowed := New(config.RateLimit{Interval: 100 * time.Millisecond, Burst: 5}, nil), 0
		for range 10_001 {
			if l.Take("a") == 0 {
				allowed++
			}
			time.Sleep(time.Millisecond)
		}
		if wait := l.Take("a"); allowed != 105 || wait != 99*time.Millisecond {
			t.Errorf("%d were allowed in ten seconds, and the next must wait %v", allowed, wait)
		}
	})
}

func TestAFloodOfKeysFreesNoHeavyUser(t *testing.T) {
	l := New(config.RateLimit{Interval: time.Hour, Burst: 3}, nil)
	for l.Take("heavy") == 0 {
	}
	for i := range 4 * sets * ways {
		if l.Take(strconv.Itoa(i)) > 0 {
			t.Fatal("a new key was refused")
		}
	}
	if l.Take("heavy") == 0 {
		t.Error("it was forgotten")
	}
}

func TestAKnownKeyIsCountedExactlyWithoutALock(t *testing.T) {
	const burst, callers = 10_000, 8
	l := New(config.RateLimit{Interval: time.Hour, Burst: burst}, nil)
	l.Take("all")
	for i := range l.locks {
		l.locks[i].Lock()
	}
	var allowed atomic.Int64
	var group sync.WaitGroup
	for range callers {
		group.Go(func() {
			for l.Take("all") == 0 {
				allowed.Add(1)
			}
		})
	}
	group.Wait()
	if allowed.Load() != burst-1 {
		t.Errorf("%d more were allowed", allowed.Load())
	}
}

func TestKeysThatRaceForOneSetAreNotChargedForEachOther(t *testing.T) {
	const callers, each = 8, 5000
	l := New(config.RateLimit{Interval: time.Hour, Burst: 1}, nil)
	var group sync.WaitGroup
	for caller := range callers {
		group.Go(func() {
			for i := range each {
				key := uint64(1+caller*each+i) * sets
				if l.charge(key, l.Interval) > 0 {
					t.Error("a new key was refused")
					return
				}
			}
		})
	}
	group.Wait()
}

func TestNewKeysThatRaceForASetWithRoomAllKeepTheirCharge(t *testing.T) {
	for range 15 {
		if allowed := raceForEverySet(); allowed != sets*ways {
			t.Fatalf("%d keys were allowed %d requests", sets*ways, allowed)
		}
	}
}

// raceForEverySet fills a limit whose burst is 1 with keys, charges each twice, and returns how often that was allowed.
func raceForEverySet() int64 {
	l := New(config.RateLimit{Interval: time.Hour, Burst: 1}, nil)
	var allowed atomic.Int64
	for range 2 {
		var group sync.WaitGroup
		for way := range uint64(ways) {
			group.Go(func() {
				for set := range uint64(sets) {
					if l.charge((1+way)*sets+set, l.Interval) == 0 {
						allowed.Add(1)
					}
				}
			})
		}
		group.Wait()
	}
	return allowed.Load()
}
