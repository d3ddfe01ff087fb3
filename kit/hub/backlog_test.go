//go:build linux

package hub

import (
	"io"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/backend"
)

func TestAReaderIsNotSilentWhileItsPingWaitsBehindABacklog(t *testing.T) {
	onEachPath(t, func(r *rig) {
		r.start(options{Heartbeat: 1000 * time.Hour, Timeout: 9000 * time.Hour})
		client, c := r.pair("")
		client.tcp.SetReadBuffer(16 << 10)
		unacknowledged := func() int {
			c.mu.Lock()
			defer c.mu.Unlock()
			return c.unacknowledged()
		}
		ring := func() (isOpen bool) { // as if a whole heartbeat had passed
			r.until("it was idle", func(s Stats) bool { return s.Callbacks == 0 && s.Buffered == 0 })
			c.mu.Lock()
			c.heard -= uint32(r.options.Heartbeat / r.wheel.tick)
			r.wheel.clear(&c.timer)
			c.mu.Unlock()
			c.expire()
			c.mu.Lock()
			defer c.mu.Unlock()
			return c.phase == open
		}

		// The kernel takes all of this, so the hub has nothing left to write.
		for unacknowledged() < 100<<10 {
			c.Send(Binary, make([]byte, 8<<10))
			r.until("it was written", func(s Stats) bool { return s.Buffered == 0 })
		}
		ring()
		before := unacknowledged()
		backend.Eventually(r.T, "it read some", func() bool {
			io.CopyN(io.Discard, client.reader, 8<<10)
			return unacknowledged() < before-1<<10
		})
		if !ring() {
			r.Fatal("a peer that was reading was dropped")
		}
		for range 10 {
			if !ring() {
				return
			}
		}
		r.Error("a peer that had stopped reading was kept")
	})
}
