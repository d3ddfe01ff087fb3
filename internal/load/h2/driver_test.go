package h2

import (
	"bytes"
	"crypto/tls"
	"net/netip"
	"testing"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/load/transport"
	"github.com/brunt-dev/brunt/internal/wire/http2"
)

// blackHole is a Poller whose connections never open.
type blackHole struct{ transport.Poller }

type unopened struct{ transport.Conn }

func (blackHole) Dial(transport.Route, *tls.Config, transport.Handler) (transport.Conn, error) {
	return unopened{}, nil
}

func (unopened) Close() {}

func TestCallsThatNeverGetAConnectionLeaveNothingBehind(t *testing.T) {
	to := transport.Endpoint{Addresses: []netip.AddrPort{netip.MustParseAddrPort("127.0.0.1:1")}}
	d := Drivers(to, Options{})(load.Host{Poller: blackHole{}, Connections: 1}).(*driver)
	older := new(load.Call)
	d.Submit(older)
	for range 100 {
		newer := new(load.Call)
		d.Submit(newer)
		d.Abort(older)
		older = newer
	}
	if len(d.streams) != 2 || d.queued != 1 {
		t.Errorf("%d streams, of which %d are queued; want 2 and 1", len(d.streams), d.queued)
	}
}

// sink is a connection that counts what it is sent.
type sink struct {
	transport.Conn
	reads  bool
	sent   int
	closed bool
}

func (s *sink) Send(data []byte) { s.sent += len(data) }
func (s *sink) Flushed() bool    { return s.reads }
func (s *sink) Close()           { s.closed = true }

func TestLittleWaitsForAServerThatHasStoppedReading(t *testing.T) {
	settings := http2.Append(nil, http2.Settings, 0, 0, nil)
	flood, request := bytes.Repeat(settings, 1000), &load.Request{Wire: make([]byte, 1000)}
	for name, provoke := range map[string]func(*conn){
		"settings": func(c *conn) { c.Received(flood) },
		"requests that time out": func(c *conn) {
			call := &load.Call{Request: request}
			c.driver.Submit(call)
			c.driver.Abort(call)
		},
	} {
		for _, reads := range []bool{false, true} {
			to := transport.Endpoint{Addresses: []netip.AddrPort{netip.MustParseAddrPort("127.0.0.1:1")}}
			d := Drivers(to, Options{})(load.Host{Poller: blackHole{}, Connections: 1}).(*driver)
			d.dial()
			c, server := d.conns[0], &sink{reads: reads}
			c.link.Conn = server
			for c.Received(settings); !server.closed && server.sent < 2*load.MaxUnsent; d.Flush() {
				provoke(c)
			}
			if server.closed == reads {
				t.Errorf("%s, to a server that reads (%t): closed is %t after %d bytes", name, reads, server.closed, server.sent)
			}
		}
	}
}

func TestAPingIsAnsweredBehindAnUpload(t *testing.T) {
	to := transport.Endpoint{Addresses: []netip.AddrPort{netip.MustParseAddrPort("127.0.0.1:1")}}
	d := Drivers(to, Options{})(load.Host{Poller: blackHole{}, Connections: 1}).(*driver)
	d.dial()
	c := d.conns[0]
	c.link.Conn = &sink{reads: false}
	c.Received(http2.Append(nil, http2.Settings, 0, 0, nil))
	c.Received(http2.Append(nil, http2.Ping, 0, 0, []byte("12345678")))
	if !bytes.HasSuffix(c.out, http2.Append(nil, http2.Ping, http2.Ack, 0, []byte("12345678"))) {
		t.Errorf("%q", c.out)
	}
}
