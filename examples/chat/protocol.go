package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxName    = 64       // characters, also for a room and a ref
	maxText    = 2000     // characters
	maxMessage = 32 << 10 // bytes, which is room for any text however it is escaped
)

// user is who is on a connection. Anyone may take any name, and several connections may share one.
type user struct{ room, name string }

func userOf(r *http.Request) (u user, err error) {
	query := r.URL.Query()
	u.room = cmp.Or(strings.TrimSpace(query.Get("room")), "lobby")
	u.name = cmp.Or(strings.TrimSpace(query.Get("name")), "guest")
	if !isName(u.room) || !isName(u.name) {
		return u, fmt.Errorf("a room or a name is up to %d characters of UTF-8, none of them a control character",
			maxName)
	}
	return user{strings.Clone(u.room), strings.Clone(u.name)}, nil // or they would keep the whole request line
}

func isName(s string) bool {
	return utf8.ValidString(s) && utf8.RuneCountInString(s) <= maxName && !strings.ContainsFunc(s, unicode.IsControl)
}

// request is what a client sends.
type request struct {
	Type string `json:"type"` // say, which is the default, or ping
	Text string `json:"text"`
	To   string `json:"to"`  // makes it a direct message
	Ref  string `json:"ref"` // comes back with the message or the error
}

// parseRequest takes what isn't a JSON object for something to say.
func parseRequest(data []byte) (r request, err error) {
	if !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		r.Text = string(data)
	} else if err := json.Unmarshal(data, &r); err != nil {
		return request{}, errors.New("it starts like JSON, but is not an object of strings")
	}
	r.Type, r.To = cmp.Or(r.Type, "say"), strings.TrimSpace(r.To)
	switch {
	case !isName(r.Ref) || !isName(r.To):
		return request{}, fmt.Errorf("a name or a ref is up to %d characters, none of them a control character",
			maxName)
	case r.Type != "say" && r.Type != "ping":
		err = errors.New("the type is say or ping")
	case r.Type == "say" &&
		(strings.TrimSpace(r.Text) == "" || !utf8.ValidString(r.Text) || utf8.RuneCountInString(r.Text) > maxText):
		err = fmt.Errorf("a message is from 1 to %d characters of UTF-8", maxText)
	}
	return r, err
}

// event is what a client is sent. README.md has the fields of each type.
type event struct {
	Type string `json:"type"`
	At   int64  `json:"at,omitempty"` // Unix microseconds
	ID   string `json:"id,omitempty"`
	Name string `json:"name,omitempty"`
	To   string `json:"to,omitempty"`
	Text string `json:"text,omitempty"`
	Ref  string `json:"ref,omitempty"`
	roster
	History     []json.RawMessage `json:"history,omitempty"`
	Direct      []json.RawMessage `json:"direct,omitempty"`
	Missed      bool              `json:"missed,omitempty"`
	HeartbeatMS int64             `json:"heartbeat_ms,omitempty"`
}

func (e event) encode() []byte {
	data, _ := json.Marshal(e) // it has nothing that can fail
	return data
}
