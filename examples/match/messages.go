package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"strconv"

	"github.com/gin-gonic/gin"

	"github.com/brunt-dev/brunt/examples/internal/service"
	"github.com/brunt-dev/brunt/examples/match/people"
	"github.com/brunt-dev/brunt/examples/match/store"
	"github.com/brunt-dev/brunt/kit/hub"
)

const maxText = 2000

// event is what goes down a WebSocket. It has one of its fields.
type event struct {
	Ready   bool           `json:"ready,omitzero"`
	Message *store.Message `json:"message,omitzero"`
	Mutual  int64          `json:"mutual,omitzero"`
	Error   string         `json:"error,omitzero"`
}

func (e event) encode() []byte {
	data, _ := json.Marshal(e)
	return data
}

// draft has a To only on a WebSocket.
type draft struct {
	To   int64  `json:"to"`
	Text string `json:"text"`
}

// newHub has a room for each user, with all of their devices.
func (a *app) newHub() *hub.Hub[user] {
	return hub.New(hub.Options[user]{
		Name: "messages", MaxMessage: service.MaxBody,
		Authenticate: func(r *http.Request) (user, error) { // a browser can't set the header
			return a.sessions.read(cmp.Or(service.Bearer(r.Header.Get("Authorization")), r.URL.Query().Get("token")))
		},
		OnOpen: func(c *hub.Conn[user]) {
			c.Join(roomOf(c.Data.ID))
			c.Send(hub.Text, event{Ready: true}.encode())
		},
		OnMessage: func(c *hub.Conn[user], _ hub.Kind, data []byte) {
			ctx, cancel := context.WithTimeout(context.Background(), maxWork)
			defer cancel()
			d, err := service.ParseJSON[draft](data)
			if err == nil {
				_, err = a.deliver(ctx, c.Data, d)
			}
			if err != nil {
				c.Send(hub.Text, event{Error: refusalOf(ctx, err).Reason}.encode())
			}
		},
	})
}

func roomOf(id int64) string { return strconv.FormatInt(id, 10) }

func (a *app) tell(id int64, e event) { a.hub.Publish(roomOf(id), hub.Text, e.encode()) }

// deliver stores a message, and then sends it to both users' devices.
func (a *app) deliver(ctx context.Context, from user, d draft) (m store.Message, err error) {
	if !people.IsText(d.Text, maxText) {
		return m, service.Invalid(fmt.Sprintf("text has 1 to %d characters", maxText))
	}
	m = store.Message{From: from.ID, To: d.To, At: a.now().UnixMilli(), Text: d.Text}
	m.ID, err = a.store.AddMessage(ctx, m)
	if err == nil {
		a.tell(m.To, event{Message: &m})
		a.tell(m.From, event{Message: &m})
	}
	return m, err
}

func (a *app) postMessage(ctx context.Context, c *gin.Context, me user) error {
	d, err := service.ReadJSON[draft](c.Writer, c.Request)
	if err != nil {
		return err
	}
	d.To, err = parseID(c.Param("id"))
	if err != nil {
		return err
	}
	m, err := a.deliver(ctx, me, d)
	if err == nil {
		c.JSON(http.StatusCreated, m)
	}
	return err
}

func (a *app) getMessages(ctx context.Context, c *gin.Context, me user) error {
	other, err := parseID(c.Param("id"))
	if err != nil {
		return err
	}
	before, err := parseID(c.DefaultQuery("before", "0"))
	if err != nil {
		return err
	}
	messages, err := a.store.Messages(ctx, me.ID, other, cmp.Or(before, math.MaxInt64))
	if err == nil {
		c.JSON(http.StatusOK, gin.H{"messages": messages})
	}
	return err
}
