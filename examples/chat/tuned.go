package main

import (
	"context"
	"net/http"
	"time"

	"github.com/brunt-dev/brunt/kit/hub"
)

// tuned carries the chat on kit/hub, whose rooms are the topics.
type tuned struct{ *hub.Hub[visit] }

type visit struct {
	user
	since int64
}

type hubSocket struct{ *hub.Conn[visit] }

func newTuned(c *chat) sockets {
	return tuned{hub.New(hub.Options[visit]{
		Name:       "chat",
		MaxMessage: maxMessage,
		Heartbeat:  c.heartbeat,
		Authenticate: func(r *http.Request) (visit, error) {
			u, err := userOf(r)
			if err != nil {
				err = hub.Refusal{Status: http.StatusBadRequest, Message: err.Error()}
			}
			return visit{u, sinceOf(r)}, err
		},
		OnOpen: func(conn *hub.Conn[visit]) { c.join(conn.Data.user, hubSocket{conn}, conn.Data.since) },
		OnMessage: func(conn *hub.Conn[visit], _ hub.Kind, data []byte) {
			c.receive(conn.Data.user, hubSocket{conn}, data)
		},
		OnClose: func(conn *hub.Conn[visit], _ hub.Closure) { c.leave(conn.Data.user) },
	})}
}

// These fail only for a connection that is closing, and OnClose tells of that.
func (s hubSocket) subscribe(topic string)        { s.Join(topic) }
func (s hubSocket) send(data []byte)              { s.Send(hub.Text, data) }
func (t tuned) publish(topic string, data []byte) { t.Publish(topic, hub.Text, data) }
func (t tuned) broadcast(data []byte)             { t.Broadcast(hub.Text, data) }

// shutdown sends users off a millisecond apart, so that the other nodes aren't stormed.
func (t tuned) shutdown(ctx context.Context) error {
	spread := time.Duration(t.Stats().Conns) * time.Millisecond
	answering, cancel := context.WithTimeout(ctx, spread+max(spread, goodbyeWait)) // the hub spreads over half at most
	defer cancel()
	err := t.Shutdown(answering, spread)
	if err != nil {
		t.Shutdown(ctx, 0) // waits for those who were cut off to leave their rooms
	}
	return err
}
