package main

import (
	"bytes"
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/gorilla/websocket"
)

// firstDraft carries the chat as most Go servers do: for each connection a goroutine
// that reads, one that writes, and a channel between them and the rest.
type firstDraft struct {
	chat     *chat
	upgrader websocket.Upgrader
	leaving  chan struct{}

	mu     sync.RWMutex
	topics map[string]map[*client]bool // guarded by mu
}

type client struct {
	server *firstDraft
	conn   *websocket.Conn
	outbox chan []byte
	topics []string
}

const (
	everyone  = "" // a topic
	writeWait = 10 * time.Second
)

func newFirstDraft(c *chat) sockets {
	return &firstDraft{chat: c, leaving: make(chan struct{}), topics: map[string]map[*client]bool{}}
}

func (d *firstDraft) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	u, err := userOf(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	conn, err := d.upgrader.Upgrade(w, r, nil)
	if err != nil {
		return // Upgrade has sent the error.
	}
	c, gone := &client{server: d, conn: conn, outbox: make(chan []byte, 256)}, make(chan struct{})
	c.subscribe(everyone)
	d.chat.join(u, c, sinceOf(r))
	go c.writeLoop(gone)
	go c.readLoop(u, gone)
}

func (c *client) readLoop(u user, gone chan<- struct{}) {
	chat := c.server.chat
	defer c.unsubscribe()
	defer chat.leave(u)
	defer close(gone)
	alive := func(string) error { return c.conn.SetReadDeadline(time.Now().Add(chat.heartbeat + writeWait)) }
	c.conn.SetReadLimit(maxMessage)
	c.conn.SetPongHandler(alive)
	for alive("") == nil {
		_, data, err := c.conn.ReadMessage()
		if err != nil {
			return
		}
		chat.receive(u, c, data)
	}
}

func (c *client) writeLoop(gone <-chan struct{}) {
	defer c.conn.Close()
	pings, leaving := time.Tick(c.server.chat.heartbeat), c.server.leaving
	for {
		kind, data := websocket.TextMessage, []byte(nil)
		select {
		case <-gone:
			return
		case data = <-c.outbox:
		case <-pings:
			kind = websocket.PingMessage
		case <-leaving:
			kind, data, leaving = websocket.CloseMessage, websocket.FormatCloseMessage(websocket.CloseGoingAway, ""), nil
		}
		c.conn.SetWriteDeadline(time.Now().Add(writeWait))
		if c.conn.WriteMessage(kind, data) != nil {
			return
		}
	}
}

// send drops a client that is too far behind.
func (c *client) send(data []byte) {
	select {
	case c.outbox <- data:
	default:
		c.conn.Close()
	}
}

func (c *client) subscribe(topic string) {
	d := c.server
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.topics[topic] == nil {
		d.topics[topic] = map[*client]bool{}
	}
	d.topics[topic][c], c.topics = true, append(c.topics, topic)
}

func (c *client) unsubscribe() {
	d := c.server
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, topic := range c.topics {
		delete(d.topics[topic], c)
		if len(d.topics[topic]) == 0 {
			delete(d.topics, topic)
		}
	}
}

func (d *firstDraft) publish(topic string, data []byte) {
	data = bytes.Clone(data)
	d.mu.RLock()
	defer d.mu.RUnlock()
	for c := range d.topics[topic] {
		c.send(data)
	}
}

func (d *firstDraft) broadcast(data []byte) { d.publish(everyone, data) }

func (d *firstDraft) shutdown(ctx context.Context) (err error) {
	answering, cancel := context.WithTimeout(ctx, goodbyeWait)
	defer cancel()
	for close(d.leaving); ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		d.mu.RLock()
		left := len(d.topics[everyone])
		if answering.Err() != nil {
			for c := range d.topics[everyone] {
				err = answering.Err()
				c.conn.Close()
			}
		}
		d.mu.RUnlock()
		if left == 0 {
			return err
		}
	}
	return ctx.Err()
}
