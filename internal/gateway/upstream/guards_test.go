package upstream

import (
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brunt-dev/brunt/internal/gateway/config"
	"github.com/brunt-dev/brunt/kit/limiter"
)

// filled returns guards whose limiter has no free place.
func filled(t *testing.T, timeout time.Duration, memory int64) *guards {
	g := newGuards("api", guardSettingsOf(config.Upstream{Limiter: true, Timeout: timeout}, 0), Surroundings{Memory: memory})
	t.Cleanup(g.close)
	for range g.limiter.Stats().Limit {
		if err := g.Admit(t.Context(), limiter.Normal, new(Pass)); err != nil {
			t.Fatal(err)
		}
	}
	return g
}

func TestTheQueueFollowsTheMemoryLimit(t *testing.T) {
	for memory, places := range map[int64]int{0: 10_000, 32 << 20: 128, 64 << 20: 256} {
		synctest.Test(t, func(t *testing.T) {
			g := filled(t, time.Minute, memory)
			var refused atomic.Int64
			for range places {
				go func() {
					if g.Admit(t.Context(), limiter.Normal, new(Pass)) != nil {
						refused.Add(1)
					}
				}()
			}
			synctest.Wait()
			began := time.Now()
			if err := g.Admit(t.Context(), limiter.Normal, new(Pass)); refused.Load() > 0 || !errors.Is(err, limiter.ErrOverloaded) || time.Since(began) > 0 {
				t.Errorf("in %d bytes, %d of %d were refused, and one more got %v after %s", memory, refused.Load(), places, err, time.Since(began))
			}
		})
	}
}

func TestAWaitInABurstIsBounded(t *testing.T) {
	for timeout, want := range map[time.Duration]time.Duration{time.Minute: 5 * time.Second, 3 * time.Second: 1500 * time.Millisecond, 400 * time.Millisecond: 200 * time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			g, began := filled(t, timeout, 0), time.Now()
			if err := g.Admit(t.Context(), limiter.Normal, new(Pass)); !errors.Is(err, limiter.ErrOverloaded) || time.Since(began) != want {
				t.Errorf("with a timeout of %s: %v after %s", timeout, err, time.Since(began))
			}
		})
	}
}

func TestAnOverloadShortensTheWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGuards("api", guardSettingsOf(config.Upstream{Limiter: true, Timeout: time.Minute}, 0), Surroundings{})
		defer g.close()
		for i := 0; !g.limiter.Stats().Overloaded; i++ {
			passes := make([]Pass, g.limiter.Stats().Limit)
			for i := range passes {
				g.Admit(t.Context(), limiter.Normal, &passes[i])
			}
			time.Sleep(time.Second)
			for i := range passes {
				passes[i].End(Overloaded)
			}
			if i == 100 {
				t.Fatal("timeouts showed no overload")
			}
		}
		for {
			began := time.Now()
			if err := g.Admit(t.Context(), limiter.Normal, new(Pass)); err != nil {
				if time.Since(began) != 500*time.Millisecond {
					t.Errorf("%v after %s", err, time.Since(began))
				}
				return
			}
		}
	})
}
