package mux

import (
	"time"

	"github.com/brunt-dev/brunt/internal/wire/http2"
)

// Some frames cost a server work and move no request forward: PING, SETTINGS, PRIORITY, WINDOW_UPDATE, empty ones, and
// the reset of a stream that has only just begun. A client pays for those from a credit, which useful frames and the
// passing of time refill. One that runs out loses its connection.

const (
	maxCredit       = 10_000
	creditPerSecond = 100
	// creditPerFrame is earned by each frame of a message, in either direction.
	creditPerFrame = 4
	// A stream that is reset within rapidReset of its start, and has had no response, costs resetCost. So does one that
	// the client makes the server reset. Any other frame of no use costs one.
	resetCost  = 10
	rapidReset = 5 * time.Millisecond

	// maxAnswers bounds the frames that wait to be written because the peer called for them, and does not read them.
	maxAnswers = 20_000
)

// credit is guarded by Conn.mu.
type credit struct {
	left       int
	refilledAt time.Duration
}

func (c *credit) spend(n int) { c.left -= n }

func (c *credit) earn() { c.left = min(c.left+creditPerFrame, maxCredit) }

// isSpent first adds what the time has earned.
func (c *credit) isSpent(now time.Duration) bool {
	if c.left >= 0 {
		return false
	}
	c.left = min(c.left+int((now-c.refilledAt).Seconds()*creditPerSecond), maxCredit)
	c.refilledAt = now
	return c.left < 0
}

var errFlood = &violation{http2.EnhanceYourCalm, "the peer sends too many frames that serve no request"}

func (c *Conn) checkFlood() error {
	if c.answers > maxAnswers || c.isServer() && c.credit.isSpent(c.now) {
		return errFlood
	}
	return nil
}
