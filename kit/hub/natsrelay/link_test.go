package natsrelay

import (
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/internal/backend/natsd"
	"github.com/brunt-dev/brunt/kit/hub"
)

// testSubject is the default subject of the test binary.
const testSubject = "brunt.hub.github.com/brunt-dev/brunt/kit/hub/natsrelay.test"

var denied = &server.SubjectPermission{Deny: []string{testSubject}}

// withPermissions describes a server with the users "free" and "limited".
func withPermissions(limits *server.Permissions) *server.Options {
	users := []*server.User{{Username: "free"}, {Username: "limited", Permissions: limits}}
	return &server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, NoLog: true, Users: users}
}

func startServer(t *testing.T, options *server.Options) *server.Server {
	s, err := server.NewServer(options)
	if err != nil {
		t.Fatal(err)
	}
	s.Start()
	t.Cleanup(s.Shutdown)
	if !s.ReadyForConnections(time.Minute) {
		t.Fatal("NATS did not start")
	}
	return s
}

func connect(t *testing.T, url string, options ...nats.Option) *nats.Conn {
	quiet := nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})
	conn, err := nats.Connect(url, append(options, quiet)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}

// counter is a relay that counts what it is told.
type counter struct {
	*Relay
	delivered, gaps atomic.Int64
}

func (c *counter) start(conn *nats.Conn) (err error) {
	c.Relay, err = Start(conn, Options{
		Deliver: func(string, hub.Kind, []byte) error { c.delivered.Add(1); return nil },
		OnGap:   func() { c.gaps.Add(1) },
		Beat:    10 * time.Millisecond,
	})
	return err
}

func startCounter(t *testing.T, conn *nats.Conn) *counter {
	c := new(counter)
	if err := c.start(conn); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Stop)
	return c
}

func (c *counter) hears(t *testing.T, from *counter) {
	t.Helper()
	before := c.delivered.Load()
	backend.Eventually(t, "a message was relayed", func() bool {
		return from.Publish(room, hub.Text, nil) == nil && c.delivered.Load() > before
	})
}

func TestStartFailsIfTheServerRefuses(t *testing.T) {
	for _, limits := range []*server.Permissions{{Subscribe: denied}, {Publish: denied}} {
		conn := connect(t, startServer(t, withPermissions(limits)).ClientURL(), nats.UserInfo("limited", ""))
		for range 2 { // the second finds the first's error on the connection
			err := new(counter).start(conn)
			if !errors.Is(err, nats.ErrPermissionViolation) || conn.NumSubscriptions() > 0 {
				t.Errorf("%v, with %d subscriptions left", err, conn.NumSubscriptions())
			}
		}
	}

	options := withPermissions(nil)
	options.MaxSubs = 1
	conn := connect(t, startServer(t, options).ClientURL(), nats.UserInfo("free", ""))
	conn.SubscribeSync("other")
	for range 2 {
		if err := new(counter).start(conn); !errors.Is(err, nats.ErrMaxSubscriptionsExceeded) {
			t.Error(err)
		}
	}
}

func TestARefusalOfAnotherSubjectIsNotOurs(t *testing.T) {
	limits := &server.Permissions{Publish: &server.SubjectPermission{Deny: []string{testSubject + ".other"}}}
	s := startServer(t, withPermissions(limits))
	conn := connect(t, s.ClientURL(), nats.UserInfo("limited", ""))
	conn.Publish(testSubject+".other", nil)
	limited := startCounter(t, conn)
	limited.hears(t, startCounter(t, connect(t, s.ClientURL(), nats.UserInfo("free", ""))))
}

func TestAPermissionThatIsTakenAwayAndGivenBack(t *testing.T) {
	both := &server.Permissions{Subscribe: denied, Publish: denied}
	for _, limits := range []*server.Permissions{{Subscribe: denied}, {Publish: denied}, both} {
		s := startServer(t, withPermissions(nil))
		free := startCounter(t, connect(t, s.ClientURL(), nats.UserInfo("free", "")))
		limited := startCounter(t, connect(t, s.ClientURL(), nats.UserInfo("limited", "")))
		limited.hears(t, free)
		reload := func(limits *server.Permissions) {
			if err := s.ReloadOptions(withPermissions(limits)); err != nil {
				t.Fatal(err)
			}
		}

		reload(limits)
		backend.Eventually(t, "a gap was reported", func() bool { return limited.gaps.Load() > 0 })
		if limits.Publish != nil {
			backend.Eventually(t, "Publish failed", func() bool {
				return errors.Is(limited.Publish(room, hub.Text, nil), ErrNotRelayed)
			})
		}
		reload(nil)
		limited.hears(t, free)
		free.hears(t, limited)
	}
}

func TestARelayOutlivesAConnectionThatGivesUp(t *testing.T) {
	s := natsd.For(t)
	hurry := []nats.Option{nats.ReconnectWait(time.Millisecond), nats.ReconnectJitter(0, 0)}
	conn := connect(t, s.URL(), hurry...)
	a := startCounter(t, conn)
	b := startCounter(t, connect(t, s.URL(), append(hurry, nats.MaxReconnects(-1))...))
	s.Stop()
	backend.Eventually(t, "the connection gave up", conn.IsClosed)
	if err := s.Start(); err != nil {
		t.Fatal(err)
	}
	a.hears(t, b)
	b.hears(t, a)
	a.Stop()
	backend.Eventually(t, "its own connection was closed", a.conn.Load().IsClosed)
}
