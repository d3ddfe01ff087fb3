package gateway

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/net/netutil"

	"github.com/brunt-dev/brunt/internal/gateway/admin"
	"github.com/brunt-dev/brunt/internal/gateway/tlsserver"
	"github.com/brunt-dev/brunt/internal/wire/socket"
)

// listener is a listener's sockets, which stay open for as long as some config has their address.
type listener struct {
	address    string
	reusePort  bool
	sockets    []*socket.Listener
	closed     atomic.Bool
	terminator atomic.Pointer[tlsserver.Terminator]
}

// admission is a proxy.ListenerTLS.
func (d *listener) admission() (*tls.Config, uint64) {
	const plain, closed = 0, 1
	var settings *tls.Config
	trust := uint64(plain)
	if t := d.terminator.Load(); t != nil {
		settings, trust = t.Current()
	}
	if d.closed.Load() {
		trust = closed
	}
	return settings, trust
}

func (d *listener) close() {
	d.closed.Store(true)
	for _, s := range d.sockets {
		s.Close()
	}
}

func (g *Gateway) buildListeners(next, old *generation) (err error) {
	for _, l := range next.config.Listen {
		var t *tlsserver.Terminator
		if l.TLS != nil {
			t, err = tlsserver.NewTerminator(l.TLS, next.keyring)
			if err != nil {
				return err
			}
		}
		d := &listener{address: l.Address, reusePort: l.ReusePort}
		if i := slices.IndexFunc(old.listeners, func(d *listener) bool {
			return d.address == l.Address && !slices.Contains(next.listeners, d)
		}); i >= 0 {
			d = old.listeners[i]
		}
		next.listeners, next.terminators = append(next.listeners, d), append(next.terminators, t)
		if d.reusePort != l.ReusePort {
			return fmt.Errorf("%s: reuse_port changes only with a restart", l.Address)
		}
		if len(d.sockets) > 0 {
			continue
		}
		if err := g.bind(d); err != nil {
			return err
		}
	}
	next.admin, err = bindSide(next.config.Admin, old.admin)
	if err == nil {
		next.probe, err = bindSide(next.config.Probe, old.probe)
	}
	return err
}

func (g *Gateway) bind(d *listener) error {
	const maxSockets = 16
	for address := d.address; len(d.sockets) == 0 ||
		d.reusePort && len(d.sockets) < min(runtime.GOMAXPROCS(0), maxSockets); {
		s, err := g.options.Network.Listen(address, d.reusePort)
		if err != nil {
			return err
		}
		d.sockets, address = append(d.sockets, s), s.Address.String()
	}
	return nil
}

// open begins to serve at those that are new.
func (g *Gateway) open(next, old *generation) {
	for i, d := range next.listeners {
		d.terminator.Store(next.terminators[i])
		if !slices.Contains(old.listeners, d) {
			for _, s := range d.sockets {
				go g.proxy.Serve(s, d.admission)
			}
			g.options.Log.Info("listening", "address", d.sockets[0].Address, "tls", next.terminators[i] != nil)
		}
	}
	if d := next.admin; d != nil && d != old.admin {
		d.serve(admin.Handler(g.view))
		g.options.Log.Info("status page", "url", "http://"+d.listener.Addr().String()+"/")
	}
	if d := next.probe; d != nil && d != old.probe {
		d.serve(admin.Probe())
		g.options.Log.Info("probe", "address", d.listener.Addr())
	}
}

// adminListener is for those who run the gateway.
type adminListener struct {
	address  string
	listener net.Listener
	server   http.Server
}

func bindSide(address string, old *adminListener) (*adminListener, error) {
	const maxConnections = 256
	if address == "" {
		return nil, nil
	} else if old != nil && old.address == address {
		return old, nil
	}
	l, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	return &adminListener{
		address, netutil.LimitListener(l, maxConnections),
		http.Server{
			ReadTimeout:    10 * time.Second,
			IdleTimeout:    2 * time.Minute,
			WriteTimeout:   10 * time.Minute,
			MaxHeaderBytes: 64 << 10,
		},
	}, nil
}

func (d *adminListener) serve(h http.Handler) {
	d.server.Handler = h
	go d.server.Serve(d.listener)
}

func (d *adminListener) close() {
	d.server.Close()
	d.listener.Close()
}
