package hub

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/backend"
)

// This also fails if a release of Go changes crypto/tls so that the poller can't take its sessions.
func TestAnIdleTLSConnectionHoldsNoGoroutine(t *testing.T) {
	r := &rig{T: t, path: "tls"}
	r.start(options{OnMessage: echo})
	before := measure()
	for range 50 {
		c, _ := r.ask(fmt.Sprintf(handshake, "", ""))
		c.write(masked(0x81, "hello"))
		c.hear()
	}
	backend.Eventually(t, "all were idle", func() bool { return measure().goroutines <= before.goroutines })
}

// trickle writes a byte at a time, so that TLS records arrive in pieces.
type trickle struct{ net.Conn }

func (t trickle) Write(p []byte) (int, error) {
	for i := range p {
		if _, err := t.Conn.Write(p[i : i+1]); err != nil {
			return i, err
		}
	}
	return len(p), nil
}

// corked holds its writes back until it is told to send them as one.
type corked struct {
	net.Conn
	isCorked bool
	held     []byte
}

func (c *corked) Write(p []byte) (int, error) {
	if !c.isCorked {
		return c.Conn.Write(p)
	}
	c.held = append(c.held, p...)
	return len(p), nil
}

func (r *rig) secure(transport func(net.Conn) net.Conn) *client {
	c := r.dial()
	r.Cleanup(func() { c.tcp.Close() })
	secured := tls.Client(transport(c.tcp), &tls.Config{InsecureSkipVerify: true})
	if err := secured.Handshake(); err != nil {
		r.Fatal(err)
	}
	c.Conn = secured
	return c
}

func TestTLSRecordsMayArriveInPieces(t *testing.T) {
	t.Parallel()
	r := &rig{T: t, path: "tls"}
	r.start(options{OnMessage: echo})
	c := r.secure(func(tcp net.Conn) net.Conn { return trickle{tcp} })
	c.write(fmt.Sprintf(handshake, "", ""))
	c.response()
	text := strings.Repeat("piece ", 4000)
	c.write(masked(0x81, text))
	if heard := c.hear(); !strings.HasSuffix(heard, text) {
		t.Errorf("the echo has %d bytes", len(heard))
	}
}

func TestAMessageIsHandledThoughItCameWithTheClosingAlert(t *testing.T) {
	t.Parallel()
	r := &rig{T: t, path: "tls"}
	messages := make(chan string, 1)
	r.start(options{OnMessage: func(_ *conn, _ Kind, data []byte) { messages <- string(data) }})
	cork := new(corked)
	c := r.secure(func(tcp net.Conn) net.Conn {
		cork.Conn = tcp
		return cork
	})
	c.write(fmt.Sprintf(handshake, "", ""))
	c.response()
	cork.isCorked = true
	c.write(masked(0x81, "last words"))
	c.Conn.(*tls.Conn).CloseWrite()
	c.tcp.SetWriteDeadline(time.Time{})
	c.tcp.Write(cork.held)
	if message := next(t, messages); message != "last words" {
		t.Errorf("the message was %q", message)
	}
	if how := next(t, r.closures); how.Code != Abnormal || how.Err != io.ErrUnexpectedEOF {
		t.Errorf("it ended with %+v", how)
	}
}

func TestAnApplicationMayCloseTheTLSConnectionThatItKept(t *testing.T) {
	t.Parallel()
	r := &rig{T: t, path: "tls"}
	r.start(options{OnMessage: echo})
	hijacked := make(chan net.Conn, 1)
	r.server.Close()
	r.server = httptest.NewUnstartedServer(r.Hub)
	r.server.Config.ConnState = func(c net.Conn, state http.ConnState) {
		if state == http.StateHijacked {
			hijacked <- c
		}
	}
	r.server.StartTLS()
	r.ask(fmt.Sprintf(handshake, "", ""))
	next(t, r.opened)
	next(t, hijacked).Close()
	if how := next(t, r.closures); how.Code != Abnormal {
		t.Errorf("it ended with %+v", how)
	}
}
