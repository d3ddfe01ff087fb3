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
	"path/filepath"
	"slices"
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

// Postgres starts one that trusts every user, with any more of the server's options. Its superuser is postgres. It
// loads pg_stat_statements if that is installed, so that the extension can be created.
func Postgres(options ...string) (*Server, error) {
	server, err := exec.LookPath("postgres")
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/postgres"); err != nil && len(debian) > 0 {
		server, err = debian[len(debian)-1], nil
	}
	if err == nil {
		server, err = filepath.EvalSymlinks(server)
	}
	if err != nil {
		return nil, fmt.Errorf("PostgreSQL %w", ErrNotInstalled)
	}
	s, port, err := newServer()
	var asUser []string
	if os.Geteuid() == 0 && err == nil { // which PostgreSQL refuses to run as
		asUser, err = []string{"setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"}, run("chown", "nobody", s.dir)
	}
	tool := func(name string, arguments ...string) []string {
		return slices.Concat(asUser, []string{filepath.Join(filepath.Dir(server), name)}, arguments)
	}
	if err == nil {
		err = run(tool("initdb", "--no-sync", "-U", "postgres", "-A", "trust", s.dir)...)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(s.dir))
	}
	s.command = tool("postgres", "-D", s.dir, "-h", "127.0.0.1", "-p", port, "-k", "", "-N", "200")
	if hasStatistics(server) {
		s.command = append(s.command, "-c", "shared_preload_libraries=pg_stat_statements")
	}
	s.command = append(s.command, options...)
	s.stop = tool("pg_ctl", "stop", "-D", s.dir, "-m", "fast")
	s.ready = func() bool { return run(tool("pg_isready", "-h", "127.0.0.1", "-p", port, "-U", "postgres")...) == nil }
	return s, s.Start()
}

func hasStatistics(server string) bool {
	for _, folder := range []string{"../lib", "../lib/postgresql"} {
		if found, _ := filepath.Glob(filepath.Join(filepath.Dir(server),
			folder, "pg_stat_statements.*")); found != nil {
			return true
		}
	}
	return false
}

// URL is a PostgreSQL's or a PgBouncer's.
func (s *Server) URL() string {
	return "postgres://postgres@" + s.Address + "/postgres?sslmode=disable"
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
	for deadline := time.Now().Add(3 * time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it never happened that ", what)
		}
	}
}
