package mux

import "time"

// silence tracks how long a client's connection has left its requests unanswered. Only requests that were given up
// count, since one that is still waiting may be a long poll.
type silence struct {
	// since is when the earliest of those requests began. It no longer counts once anything has been read after it.
	since time.Duration
}

// giveUp records a request that got no response. It began at began, and the connection was last read at lastRead.
func (s *silence) giveUp(began, lastRead time.Duration) {
	if began <= lastRead {
		return
	}
	if s.since <= lastRead || began < s.since {
		s.since = began
	}
}

// length is how long the connection has been silent, or zero if it is not.
func (s *silence) length(lastRead, now time.Duration) time.Duration {
	if s.since <= lastRead {
		return 0
	}
	return now - s.since
}

// RetireIfSilent is for a stream that is given up without a response. It retires the connection if nothing has arrived
// for the given time since this request, or an earlier one that was given up, began. So requests whose timeouts are
// shorter than that also reveal a dead connection.
func (s *Stream) RetireIfSilent(after time.Duration) {
	c := s.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	wasSent := s.id != 0
	if wasSent {
		c.silence.giveUp(s.began, c.now)
	}
	if c.silence.length(c.now, clock()) >= after {
		c.retire()
	}
}
