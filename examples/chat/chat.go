package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"hash/maphash"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// sockets is all that differs between the presets. It tells the chat of each join, message and leave.
type sockets interface {
	http.Handler
	publish(topic string, data []byte)
	broadcast(data []byte)
	shutdown(context.Context) error
}

// socket is one connection. Neither method waits for its peer.
type socket interface {
	subscribe(topic string)
	send(data []byte)
}

// A topic is a kind, a room, and for a user a name. None of those can hold the separator.
const toRoom, toUser, toNodes, separator = "room", "user", "nodes", "\n"

func (u user) roomTopic() string { return toRoom + separator + u.room }
func (u user) ownTopic() string  { return toUser + separator + u.room + separator + u.name }

// chat is the service, whichever preset carries it.
type chat struct {
	sockets   sockets
	heartbeat time.Duration
	node      string
	messages  atomic.Uint64
	seed      maphash.Seed
	shards    [16]shard

	// publish is deliver, on this node and any others.
	publish func(topic string, data []byte) error
	// doubt is how far nodes' clocks, and a message's arrivals at them, may be apart.
	doubt time.Duration
	// lacksRosters is set when other nodes' reports have been missed.
	lacksRosters atomic.Bool
}

// shard has some of the rooms. Events go out under its lock, so a newcomer's
// history and the messages that follow it have no gap and no overlap.
type shard struct {
	mu      sync.Mutex // guards the rest
	rooms   map[string]*presence
	history history
	changed map[string]bool // rooms of which other nodes have yet to hear; nil without a cluster
}

func newChat(heartbeat time.Duration, preset func(*chat) sockets) *chat {
	c := &chat{heartbeat: heartbeat, node: rand.Text()[:10], seed: maphash.MakeSeed()}
	for i := range c.shards {
		c.shards[i].rooms = map[string]*presence{}
		c.shards[i].history = newHistory(maxHistoryBytes/len(c.shards), now())
	}
	c.publish, c.sockets = c.deliver, preset(c)
	return c
}

func now() int64 { return time.Now().UnixMicro() }

func (c *chat) lock(room string) *shard {
	s := &c.shards[maphash.String(c.seed, room)%uint64(len(c.shards))]
	s.mu.Lock()
	return s
}

// sinceOf is the time of the last event that a returning client had, or zero.
func sinceOf(r *http.Request) int64 {
	since, _ := strconv.ParseInt(r.URL.Query().Get("since"), 10, 64)
	return max(since, 0)
}

func (c *chat) join(u user, to socket, since int64) {
	s := c.lock(u.room)
	defer s.mu.Unlock()
	roster := c.changePresence(s, u.room, func(p *presence) { p.enter(u.name) })
	s.note(u.room)
	recent, lostUntil := s.history.recent(u.roomTopic(), 0)
	welcome := event{
		Type:        "welcome",
		At:          now(),
		Name:        u.name,
		roster:      roster,
		History:     recent,
		HeartbeatMS: c.heartbeat.Milliseconds(),
	}
	if since > 0 {
		since -= c.doubt.Microseconds()
		welcome.Missed = since <= lostUntil
		welcome.Direct, _ = s.history.recent(u.ownTopic(), since)
	}
	to.send(welcome.encode())
	to.subscribe(u.roomTopic())
	to.subscribe(u.ownTopic())
}

func (c *chat) leave(u user) {
	s := c.lock(u.room)
	defer s.mu.Unlock()
	c.changePresence(s, u.room, func(p *presence) { p.exit(u.name) })
	s.note(u.room)
}

func (c *chat) receive(u user, from socket, data []byte) {
	r, err := parseRequest(data)
	problem := ""
	switch {
	case err != nil:
		problem = "Not sent: " + err.Error() + "."
	case r.Type == "ping":
		s := c.lock(u.room)
		from.send(event{Type: "pong", At: now(), roster: roster{Count: s.rooms[u.room].roster().Count}}.encode())
		s.mu.Unlock()
	case r.To != "" && !c.mayBeIn(u.room, r.To):
		problem = "Not sent: " + r.To + " is not in this room."
	case c.say(u, r) != nil:
		problem = "That reached only those on your own server."
	}
	if problem != "" {
		from.send(event{Type: "error", Text: problem, Ref: r.Ref}.encode())
	}
}

func (c *chat) mayBeIn(room, name string) bool {
	s := c.lock(room)
	defer s.mu.Unlock()
	return s.rooms[room].mayHave(name)
}

func (c *chat) say(u user, r request) error {
	id := c.node + "-" + strconv.FormatUint(c.messages.Add(1), 10)
	data := event{Type: "message", At: now(), ID: id, Name: u.name, To: r.To, Text: r.Text, Ref: r.Ref}.encode()
	if r.To == "" {
		return c.publish(u.roomTopic(), data)
	} else if r.To != u.name {
		defer c.publish(u.ownTopic(), data)
	}
	return c.publish(user{u.room, r.To}.ownTopic(), data)
}

// deliver is for this node's users. It keeps no hold on data.
func (c *chat) deliver(topic string, data []byte) error {
	kind, rest, _ := strings.Cut(topic, separator)
	room, _, _ := strings.Cut(rest, separator)
	kept := data
	switch kind {
	case toNodes:
		return c.hearNode(room, data)
	case toUser: // of which only the id is kept, since anyone may take the name
		var direct struct{ ID json.RawMessage }
		if err := json.Unmarshal(data, &direct); err != nil {
			return err
		}
		kept = direct.ID
	}
	s := c.lock(room)
	defer s.mu.Unlock()
	s.history.add(topic, kept, now())
	c.sockets.publish(topic, data)
	return nil
}
