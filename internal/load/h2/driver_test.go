package h2

import (
	"crypto/tls"
	"net/netip"
	"testing"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/load/transport"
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
