package load_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/load/h2"
	"github.com/brunt-dev/brunt/internal/scenario"
)

// serveWebSocket's small buffer cuts a long message into fragments.
func (p path) serveWebSocket(talk func(*websocket.Conn)) (r scenario.Request, url string) {
	var running sync.WaitGroup
	p.Cleanup(running.Wait)
	r = p.serve(func(w http.ResponseWriter, r *http.Request) {
		running.Add(1)
		defer running.Done()
		if r.URL.Path == "/plain" {
			return
		}
		if conn, err := (&websocket.Upgrader{WriteBufferSize: 1000}).Upgrade(w, r, nil); err == nil {
			defer conn.Close()
			talk(conn)
		}
	})
	return r, strings.Replace(r.URL.String(), "http", "ws", 1)
}

func echo(conn *websocket.Conn) {
	for kind, message, err := conn.ReadMessage(); err == nil; kind, message, err = conn.ReadMessage() {
		writer, _ := conn.NextWriter(kind)
		fmt.Fprintf(writer, `{"kind":%d,"bytes":%d,"echo":%q}`, kind, len(message), message[:min(len(message), 5000)])
		writer.Close()
	}
}

func TestWebSocketRequestAndResponse(t *testing.T) {
	onEveryPath(t, func(p path) {
		r, url := p.serveWebSocket(echo)
		result := p.playOnce(r, `
steps:
  - websocket: /
    steps:
      - {send: "hi", reply: true, expect: {json: {kind: 1, echo: hi}}}
      - {binary: "/wA=", reply: '"kind":2,"bytes":2'}
      - {send: "{{text 200000}}", reply: true, expect: {json: {bytes: 200000}}}`)
		p.wantOK(result, 4, 1)
		if result.Streams != (load.Streams{Opened: 1, MessagesIn: 3, MessagesOut: 3}) {
			p.Errorf("%+v", result.Streams)
		}
		p.wantErrors(p.playOnce(r, `steps: [{websocket: /plain}]`), load.BadStatus, 1)

		r.Body = []byte("hi")
		p.wantOK(p.play(p.script(r, url), 3, h2.Options{}, load.Plan{Count: 60}), 60, 3)
	})
}

func TestAMessageThatOvertakesAResponseIsKept(t *testing.T) {
	onEveryPath(t, func(p path) {
		r, _ := p.serveWebSocket(func(conn *websocket.Conn) {
			conn.WriteMessage(websocket.TextMessage, []byte("welcome"))
			conn.ReadMessage()
			conn.WriteMessage(websocket.TextMessage, []byte("news"))
			conn.WriteMessage(websocket.TextMessage, []byte("ack"))
			conn.ReadMessage()
		})
		p.wantOK(p.playOnce(r, `steps: [{websocket: /, steps: [{receive: welcome}, {send: a, reply: ack}, {receive: news}]}]`), 4, 1)
	})
}

func TestACleanCloseAndADropAreToldApart(t *testing.T) {
	onEveryPath(t, func(p path) {
		var opened, farewells atomic.Int64
		r, url := p.serveWebSocket(func(conn *websocket.Conn) {
			switch opened.Add(1) {
			case 1:
				conn.WriteMessage(websocket.CloseMessage,
					websocket.FormatCloseMessage(websocket.CloseNormalClosure, ""))
			case 2, 3:
				return
			default:
				conn.WriteMessage(websocket.PingMessage, []byte("there?"))
				conn.SetPongHandler(func(string) error { return conn.WriteMessage(websocket.TextMessage, []byte("good")) })
			}
			if _, _, err := conn.ReadMessage(); websocket.IsCloseError(err, websocket.CloseNormalClosure) {
				farewells.Add(1)
			}
		})
		result := p.play(p.script(r, url), 5, h2.Options{}, load.Plan{Count: 5, Duration: 2 * time.Second})
		p.wantErrors(result, load.Reset, 2)
		if result.Streams != (load.Streams{Opened: 5, ClosedByPeer: 1, Dropped: 2, MessagesIn: 2}) ||
			result.Elapsed > 10*time.Second {
			p.Errorf("%+v after %s", result.Streams, result.Elapsed)
		}
		for deadline := time.Now().Add(30 * time.Second); farewells.Load() < 3; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				p.Fatalf("the server got %d of 3 close frames", farewells.Load())
			}
		}
	})
}

func TestAPingIsAnsweredWhileALargeMessageIsBackedUp(t *testing.T) {
	onEveryPath(t, func(p path) {
		r, url := p.serveWebSocket(func(conn *websocket.Conn) {
			conn.SetPongHandler(func(string) error { return conn.WriteMessage(websocket.TextMessage, []byte("good")) })
			_, message, err := conn.NextReader()
			if err != nil {
				return
			}
			// The message has begun, and is far more than the sockets hold.
			conn.WriteMessage(websocket.PingMessage, []byte("there?"))
			time.Sleep(100 * time.Millisecond)
			io.Copy(io.Discard, message)
			conn.ReadMessage()
		})
		r.Body = bytes.Repeat([]byte("a"), 12<<20)
		p.wantOK(p.play(p.script(r, url), 1, h2.Options{}, load.Plan{Count: 1}), 1, 1)
	})
}

func TestBroadcastDeliveryLatency(t *testing.T) {
	onEveryPath(t, func(p path) {
		var joined sync.WaitGroup
		var mu sync.Mutex
		var room []*websocket.Conn
		joined.Add(4)
		r, _ := p.serveWebSocket(func(conn *websocket.Conn) {
			conn.WriteMessage(websocket.TextMessage, []byte("history: brunt-sent-1700000000000000000"))
			mu.Lock()
			room = append(room, conn)
			mu.Unlock()
			joined.Done()
			joined.Wait()
			for kind, message, err := conn.ReadMessage(); err == nil; kind, message, err = conn.ReadMessage() {
				time.Sleep(30 * time.Millisecond)
				mu.Lock()
				for _, other := range room {
					other.WriteMessage(kind, message)
				}
				mu.Unlock()
			}
		})
		s := p.script(r, `steps: [{websocket: /, steps: [{receive: history}, {send: {at: "{{stamp}}"}}, {repeat: 4, steps: [{receive: true}]}]}]`)
		if result := p.play(s, 4, h2.Options{}, load.Plan{Count: 4}); result.NotOK() > 0 ||
			result.Delivery.Count() != 16 || result.Delivery.Min() < 29*time.Millisecond {
			p.Errorf("%+v; %d deliveries, the quickest in %s", result.Counts, result.Delivery.Count(), result.Delivery.Min())
		}
	})
}

func TestServerSentEvents(t *testing.T) {
	onEveryPath(t, func(p path) {
		handler := func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/plain" {
				w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
			}
			for i := range 3 {
				fmt.Fprintf(w, ": alive\n\ndata: {\"n\":%d}\n\n", i)
				http.NewResponseController(w).Flush()
			}
			if r.URL.Path == "/" {
				<-r.Context().Done()
			}
		}
		for _, r := range []scenario.Request{p.serve(handler), p.serveHTTP2(http.HTTP2Config{}, handler)} {
			p.wantOK(p.playOnce(r, `steps: [{events: /, steps: [{receive: true, expect: {json: {n: 0}}}, {receive: '"n":2'}]}]`), 3, 1)
			result := p.playOnce(r, `steps: [{events: /ends, steps: [{receive: '"n":3'}]}]`)
			p.wantErrors(result, load.Truncated, 1)
			if result.Streams != (load.Streams{Opened: 1, ClosedByPeer: 1, MessagesIn: 3}) {
				p.Errorf("%+v", result.Streams)
			}
			if result := p.playOnce(r, `steps: [{events: /plain}]`); result.Failed != 1 {
				p.Errorf("a reply that is no stream: %+v", result.Counts)
			}
		}
	})
}
