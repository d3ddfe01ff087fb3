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

// filled returns guards that have as many requests in flight as the memory allows.
func filled(t *testing.T, timeout time.Duration, memory int64) *guards {
	g := newGuards("api", guardSettingsOf(config.Upstream{Limiter: true, Timeout: timeout}), Deps{Memory: memory})
	t.Cleanup(g.close)
	inFlight, _ := placesWithin(memory)
	for range inFlight {
		if err := g.Admit(t.Context(), Admission{}, new(Pass)); err != nil {
			t.Fatal(err)
		}
	}
	return g
}

func TestTheQueueFollowsTheMemoryLimit(t *testing.T) {
	for memory, places := range map[int64]int{32 << 20: 128, 64 << 20: 256} {
		synctest.Test(t, func(t *testing.T) {
			g := filled(t, time.Minute, memory)
			var refused atomic.Int64
			for range places + 1 {
				go func() {
					if g.Admit(t.Context(), Admission{}, new(Pass)) != nil {
						refused.Add(1)
					}
				}()
			}
			synctest.Wait()
			if stats, _ := g.Guards(); refused.Load() != 1 || stats.InFlight != places || stats.Waiting != places {
				t.Errorf("in %d bytes, %d were refused: %+v", memory, refused.Load(), stats)
			}
		})
	}
}

func TestAWaitInTheQueueIsBounded(t *testing.T) {
	for timeout, want := range map[time.Duration]time.Duration{
		time.Minute: 30 * time.Second, 3 * time.Second: 3 * time.Second,
	} {
		synctest.Test(t, func(t *testing.T) {
			g, began := filled(t, timeout, 32<<20), time.Now()
			err := g.Admit(t.Context(), Admission{}, new(Pass))
			if !errors.Is(err, limiter.ErrOverloaded) || time.Since(began) != want {
				t.Errorf("with a timeout of %s: %v after %s", timeout, err, time.Since(began))
			}
		})
	}
}
