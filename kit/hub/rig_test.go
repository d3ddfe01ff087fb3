package hub

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/internal/wire/wsframe"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const patience = time.Minute

// A test's connections carry the path that they asked for, without its slash.
type (
	options = Options[string]
	conn    = Conn[string]
)

// rig is a hub on one of its paths.
type rig struct {
	*testing.T
	*Hub[string]
	path     string
	server   *httptest.Server
	opened   chan *conn
	closures chan Closure
}

var paths = []string{"poller", "portable", "tls", "portable tls"}

func (r *rig) hasTLS() bool { return strings.HasSuffix(r.path, "tls") }

func onEachPath(t *testing.T, test func(r *rig)) {
	t.Parallel()
	for _, path := range paths {
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			test(&rig{T: t, path: path})
		})
	}
}

func echo(c *conn, kind Kind, data []byte) { c.Send(kind, data) }

// start checks at the end that everything was given back.
func (r *rig) start(o options) {
	r.opened, r.closures = make(chan *conn, 10_000), make(chan Closure, 10_000)
	o.Portable, o.Logger = strings.HasPrefix(r.path, "portable"), slog.New(slog.DiscardHandler)
	if o.Authenticate == nil {
		o.Authenticate = func(request *http.Request) (string, error) { return request.URL.Path[1:], nil }
	}
	if o.OnOpen == nil {
		o.OnOpen = func(c *conn) { r.opened <- c }
	}
	if o.OnClose == nil {
		o.OnClose = func(_ *conn, how Closure) { r.closures <- how }
	}
	r.Hub = New(o)
	r.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Set-Cookie", "seen=1")
		r.ServeHTTP(w, request)
	}))
	r.server.Config.ConnState = func(c net.Conn, _ http.ConnState) { // so that a slow reader soon shows
		if tcp, ok := (&pump{conn: c}).beneath().(*net.TCPConn); ok {
			tcp.SetWriteBuffer(128 << 10)
		}
	}
	r.server.Config.ErrorLog = log.New(io.Discard, "", 0)
	if r.hasTLS() {
		r.server.StartTLS()
	} else {
		r.server.Start()
	}
	r.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		r.server.Close()
		if err := r.Shutdown(ctx, 0); err != nil {
			r.Error("shutting down: ", err)
		}
		r.until("all was given back", func(s Stats) bool { return s.Conns == 0 && s.Rooms == 0 && s.Buffered == 0 })
	})
}

func (r *rig) until(what string, holds func(Stats) bool) {
	r.Helper()
	backend.Eventually(r.T, what, func() bool { return holds(r.Stats()) })
}

func next[E any](t *testing.T, from <-chan E) (e E) {
	t.Helper()
	select {
	case e = <-from:
	case <-time.After(patience):
		t.Fatalf("no %T came", e)
	}
	return e
}

// client speaks in frames, right or wrong.
type client struct {
	*testing.T
	net.Conn
	tcp    *net.TCPConn
	reader *bufio.Reader
	frames wsframe.Reader
	inbox  []string
	read   int
}

const handshake = "GET /%s HTTP/1.1\r\nHost: hub.test\r\nConnection: keep-alive, Upgrade\r\nUpgrade: WebSocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n%s\r\n"

// dial leaves the closing to its caller.
func (r *rig) dial() *client {
	r.Helper()
	plain, err := net.Dial("tcp", r.server.Listener.Addr().String())
	if err != nil {
		r.Fatal(err)
	}
	c := &client{T: r.T, Conn: plain, tcp: plain.(*net.TCPConn), frames: wsframe.Reader{Limit: 64 << 20, Deflate: true}}
	c.SetDeadline(time.Now().Add(2 * patience))
	if r.hasTLS() {
		c.Conn = tls.Client(plain, &tls.Config{InsecureSkipVerify: true, CurvePreferences: []tls.CurveID{tls.X25519}})
	}
	c.reader = bufio.NewReader(c)
	return c
}

func (r *rig) ask(request string) (*client, *http.Response) {
	r.Helper()
	c := r.dial()
	r.Cleanup(func() { c.tcp.Close() })
	c.write(request)
	return c, c.response()
}

func (c *client) response() *http.Response {
	c.Helper()
	response, err := http.ReadResponse(c.reader, nil)
	if err != nil {
		c.Fatal(err)
	}
	return response
}

// connect is for a test with its own OnOpen.
func (r *rig) connect(name string, headers ...string) *client {
	r.Helper()
	c, response := r.ask(fmt.Sprintf(handshake, name, strings.Join(append(headers, ""), "\r\n")))
	if response.StatusCode != http.StatusSwitchingProtocols || response.Header.Get("Sec-WebSocket-Accept") != "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=" {
		r.Fatalf("%s %v", response.Status, response.Header)
	}
	return c
}

// pair is both ends of a new connection.
func (r *rig) pair(name string, headers ...string) (*client, *conn) {
	r.Helper()
	return r.connect(name, headers...), next(r.T, r.opened)
}

func (c *client) write(bytes string) { io.WriteString(c.Conn, bytes) }

// masked is a frame whose first byte is as given.
func masked(first byte, payload string) string {
	frame := wsframe.AppendMasked(nil, 0, []byte(payload), 0x1badf00d)
	frame[0] = first
	return string(frame)
}

func (c *client) say(text string) { c.write(masked(0x81, text)) }

func closeFrame(code uint16, reason string) string {
	return masked(0x88, string(binary.BigEndian.AppendUint16(nil, code))+reason)
}

// hear is a message's text, "ping …", "pong …", "close CODE" or "end".
func (c *client) hear() string {
	c.Helper()
	for buffer := make([]byte, 16<<10); len(c.inbox) == 0; {
		n, err := c.reader.Read(buffer)
		c.read += n
		if bad := c.frames.Feed(buffer[:n], func(op wsframe.Opcode, payload []byte) bool {
			heard := map[wsframe.Opcode]string{wsframe.Ping: "ping ", wsframe.Pong: "pong "}[op] + string(payload)
			if op == wsframe.Close {
				code, _, err := wsframe.ParseClose(payload)
				heard = fmt.Sprint("close ", code)
				if err != nil {
					heard = err.Error()
				}
			}
			c.inbox = append(c.inbox, heard)
			return true
		}); bad != nil {
			c.inbox = append(c.inbox, bad.Error())
		} else if timeout, ok := err.(net.Error); ok && timeout.Timeout() {
			c.inbox = append(c.inbox, "nothing")
		} else if err != nil {
			c.inbox = append(c.inbox, "end")
		}
	}
	heard := c.inbox[0]
	c.inbox = c.inbox[1:]
	return heard
}

func (c *client) expect(all ...string) {
	c.Helper()
	for _, want := range all {
		if got := c.hear(); got != want {
			c.Fatalf("heard %.60q, want %.60q", got, want)
		}
	}
}
