package hub

import (
	"math"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"
)

func TestTimersRingOnceAndOnTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const tick = 100 * time.Millisecond
		random, began := rand.New(rand.NewPCG(5, 5)), time.Now()
		timers, want, got := make([]timer[int], 500), make([]time.Duration, 500), make([]time.Duration, 500)
		w := startWheel(tick, func(i int) { got[i] += time.Since(began) })
		defer w.stop()
		w.ticks.Store(math.MaxUint32 - 100)
		for range 2000 {
			i := random.IntN(len(timers))
			timers[i].owner, want[i] = i, time.Duration(1+random.Int64N(int64(3*slots*tick)))
			w.set(&timers[i], want[i])
			if random.IntN(5) == 0 {
				w.clear(&timers[i])
				want[i] = 0
			}
		}
		time.Sleep(8 * slots * tick)
		synctest.Wait()
		for i := range timers {
			if late := got[i] - want[i]; late < 0 || late > tick || want[i] == 0 && got[i] != 0 {
				t.Errorf("set for %s, and rang at %s", want[i], got[i])
			}
		}
	})
}

func TestPingsAreSpread(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, began, bySecond := &Hub[string]{options: options{}.withDefaults()}, time.Now(), map[int]int{}
		h.wheel = startWheel(h.options.tick(), func(*conn) { bySecond[int(time.Since(began).Seconds())]++ })
		defer h.wheel.stop()
		for range 10_000 {
			(&conn{hub: h}).awaitSilence()
		}
		time.Sleep(time.Minute)
		synctest.Wait()
		for second, count := range bySecond {
			if second < 20 || second > 30 || count > 1300 || len(bySecond) < 10 {
				t.Errorf("%d in second %d", count, second)
			}
		}
	})
}
