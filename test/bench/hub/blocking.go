//go:build linux

package main

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"sync"

	coderws "github.com/coder/websocket"
	"github.com/gorilla/websocket"
)

// These libraries use one goroutine per connection. They are configured to save memory, as their docs advise: the
// handler returns so that net/http's memory is freed, and gorilla's buffers are small or pooled. A broadcast is a loop
// of writes, which is cheapest, although one slow reader would block it. gorillaWithWriters is the usual fix for that.
const (
	gorilla            = "gorilla"
	gorillaWithWriters = "gorilla with a writer each"
	coder              = "coder/websocket"
)

type blockingServer struct {
	library string
	mu      sync.Mutex
	members []func([]byte, *websocket.PreparedMessage) // guarded by mu
}

var upgrader = websocket.Upgrader{ReadBufferSize: 1024, WriteBufferSize: 1024, WriteBufferPool: new(sync.Pool)}

func (s *blockingServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	inRoom := r.URL.Path == roomPath
	if s.library == coder {
		if conn, err := coderws.Accept(w, r, nil); err == nil {
			go s.serveCoder(conn, inRoom)
		}
	} else if conn, err := upgrader.Upgrade(w, r, nil); err == nil {
		go s.serveGorilla(conn, inRoom)
	}
}

func (s *blockingServer) join(write func([]byte, *websocket.PreparedMessage)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.members = append(s.members, write)
}

func (s *blockingServer) broadcast(data []byte) {
	prepared, _ := websocket.NewPreparedMessage(websocket.TextMessage, data)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, write := range s.members {
		write(data, prepared)
	}
}

func (s *blockingServer) serveGorilla(conn *websocket.Conn, inRoom bool) {
	defer conn.Close()
	if inRoom && s.library == gorillaWithWriters {
		outbox := make(chan *websocket.PreparedMessage, 256)
		s.join(func(_ []byte, m *websocket.PreparedMessage) { outbox <- m })
		go func() {
			for m := range outbox {
				conn.WritePreparedMessage(m)
			}
		}()
	} else if inRoom {
		s.join(func(_ []byte, m *websocket.PreparedMessage) { conn.WritePreparedMessage(m) })
	}
	for {
		kind, reader, err := conn.NextReader()
		if err != nil {
			return
		}
		s.handleMessage(reader, inRoom, func(data []byte) { conn.WriteMessage(kind, data) })
	}
}

var messages = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (s *blockingServer) handleMessage(reader io.Reader, inRoom bool, echo func([]byte)) {
	message := messages.Get().(*bytes.Buffer)
	message.ReadFrom(reader)
	if inRoom {
		s.broadcast(message.Bytes())
	} else {
		echo(message.Bytes())
	}
	message.Reset()
	messages.Put(message)
}

func (s *blockingServer) serveCoder(conn *coderws.Conn, inRoom bool) {
	defer conn.CloseNow()
	ctx := context.Background()
	if inRoom {
		s.join(func(data []byte, _ *websocket.PreparedMessage) { conn.Write(ctx, coderws.MessageText, data) })
	}
	for {
		kind, reader, err := conn.Reader(ctx)
		if err != nil {
			return
		}
		s.handleMessage(reader, inRoom, func(data []byte) { conn.Write(ctx, kind, data) })
	}
}
