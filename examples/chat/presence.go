package main

import (
	"maps"
	"slices"
	"time"
)

// maxListed is the most names in a roster. Telling everyone of each arrival costs the square
// of a room's size, so a larger room has only a count, which comes with each pong.
const maxListed = 50

// roster is who is in a room.
type roster struct {
	Count int      `json:"count,omitempty"`
	Names []string `json:"names,omitempty"` // sorted; none past maxListed
}

func (r roster) crowded() bool { return r.Count > maxListed }

// presence follows one room.
type presence struct {
	here      map[string]int    // connections by name
	elsewhere map[string]report // by node
}

// report is what a node last said of its own users in a room.
type report struct {
	Node string `json:"node"`
	roster
	heard time.Time
}

func (p *presence) enter(name string) { p.here[name]++ }

func (p *presence) exit(name string) {
	p.here[name]--
	if p.here[name] == 0 {
		delete(p.here, name)
	}
}

func (p *presence) hear(r report) {
	if r.Count == 0 {
		delete(p.elsewhere, r.Node)
		return
	} else if p.elsewhere == nil {
		p.elsewhere = map[string]report{}
	}
	p.elsewhere[r.Node] = r
}

func (p *presence) local() roster {
	r := roster{Count: len(p.here)}
	if !r.crowded() {
		r.Names = slices.Sorted(maps.Keys(p.here))
	}
	return r
}

// roster is of all nodes. A name that is on several of them counts once, unless the room is crowded.
func (p *presence) roster() roster {
	all := p.local()
	unlisted := all.Count - len(all.Names)
	for _, other := range p.elsewhere {
		all.Names, unlisted = append(all.Names, other.Names...), unlisted+other.Count-len(other.Names)
	}
	slices.Sort(all.Names)
	all.Names = slices.Compact(all.Names)
	all.Count = len(all.Names) + unlisted
	if all.crowded() {
		all.Names = nil
	}
	return all
}

// mayHave is true also where another node has too many to list.
func (p *presence) mayHave(name string) bool {
	for _, other := range p.elsewhere {
		if other.crowded() || slices.Contains(other.Names, name) {
			return true
		}
	}
	return p.here[name] > 0
}

// changePresence tells the room if the change shows, and returns the new roster. s is locked.
func (c *chat) changePresence(s *shard, room string, change func(*presence)) roster {
	p := s.rooms[room]
	if p == nil {
		p = &presence{here: map[string]int{}}
		s.rooms[room] = p
	}
	before := p.roster()
	change(p)
	after := p.roster()
	if after.Count == 0 {
		delete(s.rooms, room)
	} else if !slices.Equal(before.Names, after.Names) {
		c.sockets.publish(user{room: room}.roomTopic(), event{Type: "presence", roster: after}.encode())
	}
	return after
}
