package ratelimit

import (
	"strconv"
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
