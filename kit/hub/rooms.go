package hub

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
)

// MaxRooms is the most that one connection may be in.
const MaxRooms = 1024

// ErrTooManyRooms is Join's answer past MaxRooms.
var ErrTooManyRooms = errors.New("hub: the connection is in too many rooms")

// room lasts as long as it has members.
type room[T any] struct {
	name    string
	mu      sync.Mutex
	members []*Conn[T] // guarded by mu
	gone    bool       // guarded by mu; the room has left the directory
}

// membership is a connection's place in a room's members. Changing it takes both locks.
type membership[T any] struct {
	room  *room[T]
	index int
}

// Join puts the connection in a room, which need not exist. Joining twice is the same as once.
// A closing connection gets ErrClosed.
func (c *Conn[T]) Join(name string) error {
	r := c.hub.rooms.lock(name)
	defer c.hub.unlock(r)
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.phase != open:
		return ErrClosed
	case c.membershipOf(r) >= 0:
	case len(c.memberships) > MaxRooms: // one is among everyone
		return ErrTooManyRooms
	default:
		c.membership(r)
	}
	return nil
}

// Leave takes the connection out of a room, if it is there. What was published before still arrives.
func (c *Conn[T]) Leave(name string) {
	if r := c.hub.rooms.find(name); r != nil {
		c.leave(r)
	}
}

// Members is a copy of the list of a room's connections, in no order.
func (h *Hub[T]) Members(name string) []*Conn[T] {
	if r := h.rooms.find(name); r != nil {
		return r.snapshot()
	}
	return nil
}

func (r *room[T]) snapshot() []*Conn[T] {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.members)
}

// membership needs both locks.
func (c *Conn[T]) membership(r *room[T]) {
	c.memberships = append(c.memberships, membership[T]{r, len(r.members)})
	r.members = append(r.members, c)
}

func (c *Conn[T]) membershipOf(r *room[T]) int {
	return slices.IndexFunc(c.memberships, func(s membership[T]) bool { return s.room == r })
}

func (c *Conn[T]) leave(r *room[T]) {
	r.mu.Lock()
	defer c.hub.unlock(r)
	c.mu.Lock()
	i := c.membershipOf(r)
	if i < 0 {
		c.mu.Unlock()
		return
	}
	vacant := c.memberships[i].index
	c.memberships = slices.Delete(c.memberships, i, i+1)
	c.mu.Unlock()

	end := len(r.members) - 1
	if last := r.members[end]; last != c {
		last.mu.Lock()
		r.members[vacant], last.memberships[last.membershipOf(r)].index = last, vacant
		last.mu.Unlock()
	}
	r.members[end], r.members = nil, r.members[:end]
	if end < cap(r.members)/4 {
		r.members = append([]*Conn[T](nil), r.members...)
	}
}

// leaveAll is for a connection that has closed, and so can join no more.
func (c *Conn[T]) leaveAll() {
	c.mu.Lock()
	memberships := slices.Clone(c.memberships)
	c.mu.Unlock()
	for _, s := range slices.Backward(memberships) {
		c.leave(s.room)
	}
}

// unlock ends a change to a room, and the room if it is empty.
func (h *Hub[T]) unlock(r *room[T]) {
	if len(r.members) == 0 && !r.gone && r != &h.everyone {
		r.gone = true
		h.rooms.remove(r.name)
	}
	r.mu.Unlock()
}

// directory finds rooms by name.
type directory[T any] struct {
	mu    sync.RWMutex
	rooms map[string]*room[T] // guarded by mu
	peak  int                 // guarded by mu; the largest size that this map has had
}

func (d *directory[T]) find(name string) *room[T] {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.rooms[name]
}

func (d *directory[T]) count() int {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return len(d.rooms)
}

// lock returns the room, made if need be, with its lock held.
func (d *directory[T]) lock(name string) *room[T] {
	for {
		r := d.findOrMake(name)
		r.mu.Lock()
		if !r.gone {
			return r
		}
		r.mu.Unlock()
	}
}

func (d *directory[T]) findOrMake(name string) *room[T] {
	d.mu.Lock()
	defer d.mu.Unlock()
	r := d.rooms[name]
	if r == nil {
		if d.rooms == nil {
			d.rooms = map[string]*room[T]{}
		}
		r = &room[T]{name: strings.Clone(name)} // which may be part of a whole request
		d.rooms[r.name], d.peak = r, max(d.peak, len(d.rooms)+1)
	}
	return r
}

func (d *directory[T]) remove(name string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	// A map never shrinks by itself.
	delete(d.rooms, name)
	if len(d.rooms) < d.peak/8 {
		d.rooms, d.peak = maps.Collect(maps.All(d.rooms)), len(d.rooms)
	}
}
