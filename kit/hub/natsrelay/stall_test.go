package natsrelay

import (
	"errors"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/internal/backend/natsd"
	"github.com/brunt-dev/brunt/kit/hub"
)

// stallingDialer makes connections that neither read nor write while it is locked.
type stallingDialer struct{ gate sync.RWMutex }

func (d *stallingDialer) Dial(network, address string) (net.Conn, error) {
	conn, err := net.Dial(network, address)
	return stallingConn{conn, &d.gate}, err
}

type stallingConn struct {
	net.Conn
	gate *sync.RWMutex
}

func (c stallingConn) pass() {
	c.gate.RLock()
	defer c.gate.RUnlock()
}

func (c stallingConn) Read(data []byte) (int, error) {
	defer c.pass()
	return c.Conn.Read(data)
}

func (c stallingConn) Write(data []byte) (int, error) {
	c.pass()
	return c.Conn.Write(data)
}

// stalledPair returns two nodes that have heard each other, of which the first is cut off until resume is called.
func stalledPair(t *testing.T) (stalled, other *counter, resume func()) {
	url := natsd.For(t).URL()
	dialer := new(stallingDialer)
	stalled = startCounter(t, connect(t, url, nats.SetCustomDialer(dialer)))
	other = startCounter(t, connect(t, url))
	other.Publish(room, hub.Text, nil)
	backend.Eventually(t, "the nodes met", func() bool { return stalled.delivered.Load() == 1 })
	dialer.gate.Lock()
	resume = sync.OnceFunc(dialer.gate.Unlock)
	t.Cleanup(resume)
	return stalled, other, resume
}

// mustReturn fails the test if do blocks for good.
func mustReturn(t *testing.T, what string, do func()) {
	t.Helper()
	returned := make(chan struct{})
	go func() {
		do()
		close(returned)
	}()
	select {
	case <-returned:
	case <-time.After(30 * time.Second):
		t.Fatalf("%s is blocked", what)
	}
}

func TestPublishGoesOnWhileNATSStalls(t *testing.T) {
	t.Parallel()
	stalled, other, resume := stalledPair(t)
	message := make([]byte, 64<<10)
	var accepted int64
	var err error
	mustReturn(t, "Publish", func() {
		for {
			err = stalled.Publish(room, hub.Binary, message)
			if err != nil {
				return
			}
			accepted++
		}
	})
	if !errors.Is(err, ErrNotRelayed) || accepted != 128 {
		t.Errorf("%v, after %d messages", err, accepted)
	}
	mustReturn(t, "the probe", func() {
		if state := stalled.report().State; state != "stalled" {
			t.Errorf("the state is %s", state)
		}
	})

	resume()
	backend.Eventually(t, "all that were accepted came", func() bool { return other.delivered.Load() == 1+accepted })
	backend.Eventually(t, "the one that was refused was a gap", func() bool { return other.gaps.Load() > 0 })
	other.hears(t, stalled)
}

func TestOnGapAndStopGoOnWhileNATSStalls(t *testing.T) {
	t.Parallel()
	stalled, _, _ := stalledPair(t)
	backend.Eventually(t, "the silence was a gap", func() bool { return stalled.gaps.Load() > 0 })
	mustReturn(t, "Stop", stalled.Stop)
}

func TestABurstLargerThanTheBacklogIsNotRefused(t *testing.T) {
	release := make(chan struct{})
	defer close(release)
	box := outbox{write: func([]byte) error { <-release; return nil }}
	message := make([]byte, maxBacklog)
	for range 4 {
		if _, err := box.add(message); err != nil {
			t.Fatal(err)
		}
	}
}
