// Package natsd runs a real NATS server in this process, on a free loopback port. It is
// apart from backend so that only those who need the server link it.
package natsd

import (
	"errors"
	"net/netip"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/brunt-dev/brunt/internal/backend"
)

// Server keeps its address when it is stopped and started again.
type Server struct {
	Address string
	running *server.Server
}

// New starts one.
func New() (*Server, error) {
	address, err := backend.FreeAddress()
	if err != nil {
		return nil, err
	}
	s := &Server{Address: address}
	return s, s.Start()
}

// For starts one that lasts as long as t.
func For(t testing.TB) *Server {
	t.Helper()
	s, err := New()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Stop)
	return s
}

// URL is for nats.Connect.
func (s *Server) URL() string { return "nats://" + s.Address }

// Start returns once the server takes connections.
func (s *Server) Start() (err error) {
	at := netip.MustParseAddrPort(s.Address)
	if s.running, err = server.NewServer(&server.Options{Host: at.Addr().String(), Port: int(at.Port()), NoSigs: true, NoLog: true}); err != nil {
		return err
	}
	if s.running.Start(); !s.running.ReadyForConnections(time.Minute) {
		s.Stop()
		return errors.New("the NATS server did not start at " + s.Address)
	}
	return nil
}

// Stop ends the server, if it is running.
func (s *Server) Stop() {
	if s.running != nil {
		s.running.Shutdown()
		s.running.WaitForShutdown()
		s.running = nil
	}
}
