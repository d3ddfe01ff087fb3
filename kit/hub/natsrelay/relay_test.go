package natsrelay

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"github.com/nats-io/nats.go"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/internal/backend/natsd"
	"github.com/brunt-dev/brunt/kit/hub"
)

const room = "a room > with * odd.characters\r\n"

type node struct {
	*Relay
	nats   *nats.Conn
	member *websocket.Conn
	gaps   atomic.Int64
}

func startNode(t *testing.T, url string, options ...nats.Option) *node {
	h := hub.New(hub.Options[struct{}]{OnOpen: func(c *hub.Conn[struct{}]) { c.Join(room) }})
	server, n := httptest.NewServer(h), new(node)
	var err error
	n.nats, err = nats.Connect(url, append(options, nats.MaxReconnects(-1), nats.ReconnectWait(10*time.Millisecond))...)
	if err != nil {
		t.Fatal(err)
	} else if n.Relay, err = Start(n.nats, Options{
		Deliver: h.Publish, OnGap: func() { n.gaps.Add(1) }, Beat: 10 * time.Millisecond,
	}); err != nil {
		t.Fatal(err)
	} else if n.member, _, err = websocket.DefaultDialer.Dial("ws"+strings.TrimPrefix(server.URL, "http"), nil); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		n.member.Close()
		n.Stop()
		n.nats.Close()
		h.Shutdown(context.Background(), 0)
		server.Close()
	})
	backend.Eventually(t, "the member joined", func() bool { return len(h.Members(room)) == 1 })
	return n
}

func (n *node) expect(t *testing.T, want string) {
	t.Helper()
	n.member.SetReadDeadline(time.Now().Add(time.Minute))
	if _, got, err := n.member.ReadMessage(); string(got) != want {
		t.Fatalf("got %.40q (%v), want %.40q", got, err, want)
	}
}

func talk(t *testing.T, nodes ...*node) {
	t.Helper()
	for from, sender := range nodes {
		for i := range 200 {
			sender.Publish("elsewhere", hub.Text, []byte("not for them"))
			if err := sender.Publish(room, hub.Text, fmt.Append(nil, from, i)); err != nil {
				t.Fatal(err)
			}
		}
		for _, receiver := range nodes {
			for i := range 200 {
				receiver.expect(t, fmt.Sprint(from, i))
			}
		}
	}
}

func TestNodesDeliverToEachOtherAcrossARestart(t *testing.T) {
	server := natsd.For(t)
	a, b := startNode(t, server.URL(), nats.ReconnectBufSize(-1)), startNode(t, server.URL(), nats.NoEcho())
	a.nats.Publish(a.options.Subject, []byte("junk"))
	talk(t, a, b)
	if a.gaps.Load()+b.gaps.Load() != 0 || b.report().Figures["unreadable"] != 1 {
		t.Errorf("%+v, %+v", a.report(), b.report())
	}

	server.Stop()
	backend.Eventually(t, "both noticed", func() bool { return a.nats.IsReconnecting() && b.nats.IsReconnecting() })
	if err := a.Publish(room, hub.Text, []byte("alone")); !errors.Is(err, ErrNotRelayed) {
		t.Errorf("with NATS away: %v", err)
	}
	a.expect(t, "alone")

	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	backend.Eventually(t, "b learnt of its loss, with no later message", func() bool { return b.gaps.Load() == 1 })
	talk(t, a, b)
	if a.gaps.Load() != 0 || b.gaps.Load() != 1 {
		t.Errorf("gaps: %d and %d", a.gaps.Load(), b.gaps.Load())
	}
}

func TestMessagesThatCannotGo(t *testing.T) {
	server := natsd.For(t)
	a, b := startNode(t, server.URL()), startNode(t, server.URL())
	if err := a.Publish(room, hub.Text, []byte("\xff")); err != hub.ErrInvalid {
		t.Error(err)
	}
	talk(t, a, b)
	large := strings.Repeat("x", 2<<20)
	if err := a.Publish(room, hub.Binary, []byte(large)); !errors.Is(err, ErrNotRelayed) ||
		!errors.Is(err, nats.ErrMaxPayload) {
		t.Error(err)
	}
	a.expect(t, large)
	talk(t, a, b)
	if b.gaps.Load() != 1 {
		t.Errorf("%d gaps", b.gaps.Load())
	}
	for _, bad := range []Options{{}, {Deliver: a.Publish, Subject: "a.>"}, {Deliver: a.Publish, Subject: "a b"}} {
		if _, err := Start(a.nats, bad); err == nil {
			t.Errorf("%q was taken", bad.Subject)
		}
	}
}

func TestANewNodeIsAGapOnlyIfWeShouldHaveHeardIt(t *testing.T) {
	for name, c := range map[string]struct {
		e    envelope
		now  time.Duration
		want bool
	}{
		"older, and heard at once":      {envelope{kind: hub.Text, count: 90, age: time.Hour}, time.Second, false},
		"older, and long cut off":       {envelope{kind: beat, count: 90, age: time.Hour}, time.Minute, true},
		"younger, from its first":       {envelope{kind: hub.Text, count: 1}, time.Minute, false},
		"younger, with nothing to say":  {envelope{kind: beat}, time.Minute, false},
		"younger, and its first missed": {envelope{kind: beat, count: 1}, time.Second, true},
	} {
		if (peers{}).missed(c.e, c.now) != c.want {
			t.Error(name)
		}
	}
}

func TestSilenceIsAGapOnceUnlessItSaidFarewell(t *testing.T) {
	for kind, want := range map[hub.Kind]bool{beat: true, farewell: false} {
		p := peers{}
		p.missed(envelope{kind: kind}, 0)
		if p.fellSilent(4*time.Second, time.Second) || p.fellSilent(6*time.Second, time.Second) != want ||
			p.fellSilent(time.Minute, time.Second) || p.fellSilent(2*time.Hour, time.Second) || len(p) > 0 {
			t.Error(kind, p)
		}
	}
}

func TestEnvelopes(t *testing.T) {
	const released = "\x01\x01\x07\x02\x03\x01rhi"
	if e, ok := parse([]byte(released)); !ok ||
		fmt.Sprint(e) != fmt.Sprint(envelope{hub.Text, 7, 2, 3, "r", []byte("hi")}) {
		t.Errorf("version 1 reads as %v", e)
	}
	random := rand.New(rand.NewPCG(8, 8))
	for range 1000 {
		e := envelope{
			hub.Binary, random.Uint64(), random.Uint64N(1 << 40), time.Duration(random.Int64()),
			strings.Repeat("é", random.IntN(200)), make([]byte, random.IntN(9)),
		}
		raw := e.append(nil)
		if got, ok := parse(raw); !ok || fmt.Sprint(got) != fmt.Sprint(e) {
			t.Fatalf("%v came back as %v", e, got)
		} else if _, ok := parse(raw[:random.IntN(len(raw)-len(e.data))]); ok {
			t.Fatalf("a part of %v was taken", e)
		}
	}
}

func FuzzEnvelope(f *testing.F) {
	f.Add(envelope{hub.Text, 1, 2, 3, "room", []byte("data")}.append(nil))
	f.Fuzz(func(t *testing.T, raw []byte) {
		if e, ok := parse(raw); ok && !bytes.HasSuffix(raw, append([]byte(e.room), e.data...)) {
			t.Errorf("%q read as %v", raw, e)
		}
	})
}

func TestNoBeatFollowsTheFarewell(t *testing.T) {
	n := startNode(t, natsd.For(t).URL())
	heard, err := n.nats.SubscribeSync(n.options.Subject)
	if err != nil {
		t.Fatal(err)
	}
	n.Stop()
	n.send(envelope{kind: beat}) // one that was due just then
	n.nats.Publish(n.options.Subject, nil)
	var last envelope
	for {
		m, err := heard.NextMsg(time.Minute)
		if err != nil {
			t.Fatal(err)
		} else if len(m.Data) == 0 {
			break
		}
		last, _ = parse(m.Data)
	}
	if last.kind != farewell {
		t.Errorf("the last word was %+v, so the others would report a gap", last)
	}
}
