package load

import (
	"slices"
	"time"
)

// sparesKeptFor is long enough that a steady load makes hardly any new users.
const sparesKeptFor = 10 * time.Second

// spares is the open model's users that are between flows. Each keeps its buffers, so
// those that a stall left behind are let go, or memory would stay at its worst.
type spares struct {
	users    []*Call // the last is the most recently used
	unused   int     // how many of the first have lain there since the last trim
	nextTrim time.Duration
}

func (s *spares) put(c *Call) { s.users = append(s.users, c) }

// take returns nil if there is none.
func (s *spares) take() *Call {
	last := len(s.users) - 1
	if last < 0 {
		return nil
	}
	c := s.users[last]
	s.users[last] = nil
	s.users, s.unused = s.users[:last], min(s.unused, last)
	return c
}

func (s *spares) trim(now time.Duration) {
	if now >= s.nextTrim {
		s.users = slices.Delete(s.users, 0, s.unused)
		s.unused, s.nextTrim = len(s.users), now+sparesKeptFor
	}
}
