// Package backend starts real PostgreSQL, PgBouncer, MariaDB and Redis servers on free loopback ports,
// for tests, benchmarks and the accuracy suite.
package backend

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/target"
)

// ErrNotInstalled is of a server that this machine lacks.
var ErrNotInstalled = errors.New("is not installed")

// Server keeps its address and its data when it is stopped and started again.
type Server struct {
	Address string
	dir     string
	command []string
	ready   func() bool
	stop    []string // a command that ends it without waiting for its clients
	service *target.Service
}

func newServer() (s *Server, port string, err error) {
	s = new(Server)
	s.Address, err = FreeAddress()
	if err == nil {
		s.dir, err = os.MkdirTemp("", "brunt-backend-")
	}
	_, port, _ = net.SplitHostPort(s.Address)
	return s, port, err
}

// Redis starts one that saves nothing, with any more of redis-server's options.
func Redis(options ...string) (*Server, error) {
	if _, err := exec.LookPath("redis-server"); err != nil {
		return nil, fmt.Errorf("redis-server %w", ErrNotInstalled)
	}
	s, port, err := newServer()
	if err != nil {
		return nil, err
	}
	s.command = append([]string{
		"redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", s.dir,
		"--repl-diskless-sync-delay", "0",
	}, options...)
	s.ready = func() bool {
		conn, err := net.Dial("tcp", s.Address)
		if err != nil {
			return false
		}
		defer conn.Close()
		conn.SetDeadline(time.Now().Add(time.Second))
		fmt.Fprint(conn, "PING\r\n")
		reply, err := bufio.NewReader(conn).ReadString('\n')
		return err == nil && !strings.HasPrefix(reply, "-LOADING")
	}
	return s, s.Start()
}

// Replica starts a Redis that follows s.
func (s *Server) Replica() (*Server, error) {
	host, port, _ := net.SplitHostPort(s.Address)
	return Redis("--replicaof", host, port)
}

func run(words ...string) error {
	if output, err := exec.Command(words[0], words[1:]...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", words, err, output)
	}
	return nil
}

// Start returns once the server answers. If it fails, the server is closed.
func (s *Server) Start() (err error) {
	s.service, err = target.Start(target.Command{Args: s.command, Unpinned: true})
	if err == nil {
		err = s.service.Await(context.Background(), time.Minute, func(context.Context) bool { return s.ready() })
		if err != nil {
			err = fmt.Errorf("%s: %w\n%s", s.command, err, s.service.Output())
		}
	}
	if err != nil {
		s.Close()
	}
	return err
}

// Stop ends the server, if it is running.
func (s *Server) Stop() {
	if s.service == nil {
		return
	} else if s.stop != nil {
		run(s.stop...)
	}
	s.service.Stop()
	s.service = nil
}

// Close also removes its data.
func (s *Server) Close() {
	s.Stop()
	os.RemoveAll(s.dir)
}

// For returns a function that takes what Redis or Postgres does, and has the
// server last as long as t. It skips t if the server is not installed.
func For(t testing.TB) func(*Server, error) *Server {
	return func(s *Server, err error) *Server {
		t.Helper()
		if errors.Is(err, ErrNotInstalled) {
			t.Skip(err)
		} else if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(s.Close)
		return s
	}
}

// Eventually fails t unless the condition comes to hold within three minutes, which is time for a whole search.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	const within, shortestPause, longestPause = 3 * time.Minute, 2 * time.Millisecond, 50 * time.Millisecond
	began := time.Now()
	for !holds() {
		waited := time.Since(began)
		if waited > within {
			t.Fatal("it never happened that ", what)
		}
		// A check may be a query, so a long wait checks less often.
		time.Sleep(min(max(waited/20, shortestPause), longestPause))
	}
}
