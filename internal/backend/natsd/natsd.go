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
func New() (s *Server, err error) {
	s = new(Server)
	for range 3 { // another test may pick the same port
		s.Address, err = backend.FreeAddress()
		if err != nil {
			return nil, err
		}
		if err = s.Start(); err == nil {
			break
		}
	}
	return s, err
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
	// A child that was forked while the port was last open holds it until its exec.
	for until := time.Now().Add(10 * time.Second); time.Now().Before(until); time.Sleep(20 * time.Millisecond) {
		s.running, err = server.NewServer(&server.Options{
			Host:   at.Addr().String(),
			Port:   int(at.Port()),
			NoSigs: true,
			NoLog:  true,
		})
		if err != nil {
			return err
		}
		s.running.Start()
		if s.running.Addr() != nil && s.running.ReadyForConnections(time.Minute) {
			return nil
		}
		s.Stop()
	}
	return errors.New("the NATS server could not listen at " + s.Address)
}

// Stop ends the server, if it is running.
func (s *Server) Stop() {
	if s.running != nil {
		s.running.Shutdown()
		s.running.WaitForShutdown()
		s.running = nil
	}
}
