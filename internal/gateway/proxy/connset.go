package proxy

import (
	"maps"
	"slices"
	"sync"
)

// connSet is the open client connections of one shard. The zero value is ready, and safe for concurrent use.
type connSet struct {
	mu      sync.Mutex // guards members
	members map[*conn]struct{}
}

func (s *connSet) add(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.members == nil {
		s.members = map[*conn]struct{}{}
	}
	s.members[c] = struct{}{}
}

// remove reports whether c was a member.
func (s *connSet) remove(c *conn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, wasMember := s.members[c]
	delete(s.members, c)
	return wasMember
}

func (s *connSet) appendTo(all []*conn) []*conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.AppendSeq(all, maps.Keys(s.members))
}
