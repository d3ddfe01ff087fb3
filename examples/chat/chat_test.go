package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/internal/backend/natsd"
)

func TestMain(m *testing.M) {
	log.SetOutput(io.Discard)
	m.Run()
}

type node struct {
	*testing.T
	address string
	stop    func()
}

func start(t *testing.T, preset, nats string) node {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- serve(ctx, listener, config{preset, nats, time.Minute}) }()
	n := node{t, listener.Addr().String(), sync.OnceFunc(func() {
		cancel()
		if <-ended != nil {
			t.Error("it ended badly")
		}
	})}
	t.Cleanup(n.stop)
	return n
}

func onEachPreset(t *testing.T, test func(node)) {
	for preset := range presets {
		t.Run(preset, func(t *testing.T) {
			t.Parallel()
			test(start(t, preset, ""))
		})
	}
}

type visitor struct {
	*testing.T
	*websocket.Conn
	welcome event
}

func (n node) enter(room, name string, since int64) *visitor {
	n.Helper()
	query := url.Values{"room": {room}, "name": {name}, "since": {fmt.Sprint(since)}}
	conn, _, err := websocket.DefaultDialer.Dial("ws://"+n.address+"/ws?"+query.Encode(), nil)
	if err != nil {
		n.Fatal(err)
	}
	n.Cleanup(func() { conn.Close() })
	conn.SetReadDeadline(time.Now().Add(time.Minute))
	v := &visitor{T: n.T, Conn: conn}
	v.welcome = v.await("welcome")
	return v
}

// await skips presence and gaps, unless it is for those.
func (v *visitor) await(kind string) event {
	v.Helper()
	for {
		var e event
		if err := v.ReadJSON(&e); err != nil || e.Type != kind && e.Type != "presence" && e.Type != "gap" {
			v.Fatalf("waiting for %s: %+v, %v", kind, e, err)
		} else if e.Type == kind {
			return e
		}
	}
}

func (v *visitor) sees(names ...string) {
	v.Helper()
	for !slices.Equal(v.welcome.Names, names) {
		v.welcome.roster = v.await("presence").roster
	}
}

func (v *visitor) hears(name, text string) event {
	v.Helper()
	e := v.await("message")
	if e.Name != name || e.Text != text {
		v.Fatalf("heard %+v, want %q from %s", e, text, name)
	}
	return e
}

func (v *visitor) say(text string) { v.WriteMessage(websocket.TextMessage, []byte(text)) }

func converse(one, other node) {
	a, b, c, outsider := one.enter("r", "a", 0), other.enter("r", "b", 0), other.enter("r", "c", 0), other.enter("elsewhere", "b", 0)
	a.sees("a", "b", "c")
	b.sees("a", "b", "c")
	a.WriteJSON(request{To: "b", Text: "secret"})
	a.say("<b>all</b>")
	for _, v := range []*visitor{a, b} {
		if v.hears("a", "secret").To != "b" {
			one.Error("it was not marked as direct")
		}
	}
	for _, v := range []*visitor{a, b, c} {
		v.hears("a", "<b>all</b>")
	}
	outsider.say(`{"type":"ping"}`)
	outsider.await("pong")
	c.Close()
	a.sees("a", "b")
	a.WriteJSON(request{To: "c", Text: "late", Ref: "7"})
	if a.await("error").Ref != "7" {
		one.Error("the error lacks its ref")
	}
	if late := other.enter("r", "d", 0).welcome; len(late.History) != 1 || late.Missed ||
		strings.Contains(string(late.History[0]), "secret") {
		one.Errorf("%+v", late)
	}
}

func TestOneNode(t *testing.T) { onEachPreset(t, func(n node) { converse(n, n) }) }

func TestTwoNodes(t *testing.T) {
	t.Parallel()
	server := natsd.For(t)
	one, other := start(t, "tuned", server.URL()), start(t, "first-draft", server.URL())
	t.Run("talk", func(t *testing.T) { converse(node{t, one.address, nil}, node{t, other.address, nil}) })

	a, b := one.enter("again", "a", 0), other.enter("again", "b", 0)
	a.sees("a", "b")
	server.Stop()
	a.say("meanwhile")
	a.hears("a", "meanwhile")
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	// Whether that one is buffered or lost depends on who is back first, so both are warned.
	b.await("gap")
	if !other.enter("quiet", "back", b.welcome.At).welcome.Missed {
		t.Error("one who comes back after the gap is not warned")
	}
	for _, pair := range [][2]*visitor{{a, b}, {b, a}} {
		done := make(chan struct{})
		var repeating sync.WaitGroup
		repeating.Go(func() {
			for {
				pair[0].say("after, from " + pair[0].welcome.Name)
				select {
				case <-done:
					return
				case <-time.After(50 * time.Millisecond):
				}
			}
		})
		for pair[1].await("message").Text != "after, from "+pair[0].welcome.Name {
		}
		close(done)
		repeating.Wait()
	}

	newcomer := start(t, "tuned", server.URL()).enter("again", "c", 0)
	newcomer.sees("a", "b", "c")
	b.Close()
	other.stop()
	newcomer.sees("a", "c")
}

func TestCatchingUp(t *testing.T) {
	onEachPreset(t, func(n node) {
		talker := n.enter("r", "talker", 0)
		var times []int64
		for i := range maxHistory + 10 {
			talker.say(fmt.Sprint(i))
			times = append(times, talker.hears("talker", fmt.Sprint(i)).At)
		}
		for since, missed := range map[int64]bool{times[10]: false, times[8]: true, talker.welcome.At: true, 0: false} {
			if w := n.enter("r", "back", since).welcome; w.Missed != missed || len(w.History) != maxHistory ||
				!strings.Contains(string(w.History[0]), `"text":"10"`) {
				t.Errorf("since message %d: missed is %v, with %d messages", slices.Index(times, since), w.Missed, len(w.History))
			}
		}
		talker.WriteJSON(request{To: "talker", Text: "private"})
		direct := talker.hears("talker", "private")
		for since, want := range map[int64]string{times[0]: `["` + direct.ID + `"]`, 0: "[]", now() + 1: "[]"} {
			if got := fmt.Sprintf("%s", n.enter("r", "talker", since).welcome.Direct); got != want {
				t.Errorf("the direct messages since %d are %s", since, got)
			}
		}
		if n.enter("quiet", "back", times[0]).welcome.Missed || !n.enter("quiet", "back", 1).welcome.Missed {
			t.Error("a quiet room is whole since the server started, and no longer")
		}
	})
}

func TestACrowdHasOnlyACount(t *testing.T) {
	onEachPreset(t, func(n node) {
		var all []*visitor
		for i := range maxListed + 3 {
			all = append(all, n.enter("r", fmt.Sprint(i), 0))
		}
		n.enter("r", "0", 0)
		all[0].sees()
		all[0].say(`{"type":"ping"}`)
		var e event
		all[0].ReadJSON(&e)
		if e.Type != "pong" || e.Count != len(all) {
			t.Errorf("%+v", e)
		}
		for _, v := range all[maxListed:] {
			v.Close()
		}
		if e := all[0].await("presence"); len(e.Names) != maxListed {
			t.Errorf("%+v", e)
		}
	})
}

func TestBadInput(t *testing.T) {
	onEachPreset(t, func(n node) {
		for path, want := range map[string]int{
			"/ws?name=a%0Ab": 400, "/ws?room=%FF": 400, "/ws?name=" + strings.Repeat("n", maxName+1): 400,
			"/ws?foreign": 403, "/healthz": 200, "/": 200,
		} {
			origin := "http://" + n.address
			if want == http.StatusForbidden {
				origin = "http://other.test"
			}
			_, response, _ := websocket.DefaultDialer.Dial("ws://"+n.address+path, http.Header{"Origin": {origin}})
			if response == nil || response.StatusCode != want {
				t.Errorf("%s: %v", path, response)
			}
		}
		v := n.enter("", " ", 0)
		for _, bad := range []string{"", " ", "{", `{"text":1}`, `{"type":"shout","text":"a"}`, `{"to":"a\nb","text":"a"}`, strings.Repeat("é", maxText+1)} {
			v.say(bad)
			v.await("error")
		}
		v.say(strings.Repeat("é", maxText))
		v.hears("guest", strings.Repeat("é", maxText))
		v.say(strings.Repeat("x", maxMessage+1))
		if _, _, err := v.ReadMessage(); !websocket.IsCloseError(err, websocket.CloseMessageTooBig) {
			t.Error("a message past the limit:", err)
		}
	})
}

func TestShutdownSaysGoingAway(t *testing.T) {
	onEachPreset(t, func(n node) {
		v := n.enter("r", "a", 0)
		go n.stop()
		if _, _, err := v.ReadMessage(); !websocket.IsCloseError(err, websocket.CloseGoingAway) {
			t.Error(err)
		}
	})
}

func TestShutdownCutsOffWhoeverDoesNotAnswer(t *testing.T) {
	for preset, carrier := range presets {
		t.Run(preset, func(t *testing.T) {
			t.Parallel()
			c := newChat(time.Minute, carrier)
			server := httptest.NewServer(routes(c))
			defer server.Close()
			node{T: t, address: server.Listener.Addr().String()}.enter("r", "silent", 0)
			ctx, cancel := context.WithTimeout(t.Context(), 8*time.Second) // before either preset's own timeout
			defer cancel()
			if err := c.sockets.shutdown(ctx); err == nil || ctx.Err() != nil {
				t.Errorf("it returned %v, and its time: %v", err, ctx.Err())
			}
			c.eachShard(func(s *shard) {
				if len(s.rooms) > 0 {
					t.Error("the user is still in the room, as other nodes would be told")
				}
			})
		})
	}
}

func TestNATSErrorsKeepThePassword(t *testing.T) {
	closed, _ := backend.FreeAddress()
	for _, address := range []string{"nats://me:hunter2@" + closed, "nats://me:hunter2@bad host"} {
		if _, err := newChat(time.Minute, newFirstDraft).joinCluster(address); err == nil ||
			strings.Contains(err.Error(), "hunter2") {
			t.Error(err)
		}
	}
}

func TestAGapCoversTheDoubtAboutClocks(t *testing.T) {
	c := newChat(time.Minute, newFirstDraft)
	c.doubt = time.Hour
	c.eachShard(func(s *shard) { s.history.lostUntil = 0 })
	missed := func(after time.Duration) bool {
		var welcomed lastEvent
		c.join(user{"r", "a"}, &welcomed, now()+after.Microseconds())
		return welcomed.Missed
	}
	before := missed(time.Minute)
	c.admitGap()
	if before || !missed(time.Minute) || missed(2*time.Hour) {
		t.Error(before, missed(time.Minute), missed(2*time.Hour))
	}
}

type lastEvent struct{ event }

func (*lastEvent) subscribe(string)   {}
func (l *lastEvent) send(data []byte) { json.Unmarshal(data, &l.event) }

func TestADeadNodesUsersAreForgotten(t *testing.T) {
	c := newChat(time.Minute, newFirstDraft)
	c.hearNode("r", []byte(`{"node":"other","count":1,"names":["a"]}`))
	for _, cutoff := range []time.Duration{-time.Minute, time.Minute} {
		c.review(time.Now().Add(cutoff))
		s := c.lock("r")
		s.mu.Unlock()
		if (s.rooms["r"] != nil) != (cutoff < 0) {
			t.Error(cutoff, s.rooms)
		}
	}
}

func TestHistoryNeverClaimsWhatItLost(t *testing.T) {
	const budget = 40_000
	random, h, said := rand.New(rand.NewPCG(9, 9)), newHistory(budget, 0), map[string][]int64{}
	for at := int64(1); at < 5000; at++ {
		room := fmt.Sprint(random.IntN(1 + random.IntN(1+random.IntN(60))))
		h.add(room, fmt.Append(nil, at), at)
		said[room] = append(said[room], at)
		room = fmt.Sprint(random.IntN(60))
		recent, lostUntil := h.recent(room, 0)
		if lost := said[room][:len(said[room])-len(recent)]; len(lost) > 0 && lost[len(lost)-1] > lostUntil ||
			h.all.Len()*entryOverhead > budget {
			t.Fatalf("at %d, %s has lost %v, and admits to %d", at, room, lost, lostUntil)
		}
	}
}

func FuzzRequest(f *testing.F) {
	f.Add([]byte(`{"type":"say","text":"\ud800 <i>","to":"b","ref":"1"}`))
	f.Add([]byte("plain"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var back event
		if r, err := parseRequest(data); err == nil && (json.Unmarshal(event{Text: r.Text}.encode(), &back) != nil ||
			back.Text != r.Text || strings.Contains(r.To, separator)) {
			t.Errorf("%q came as %+v", data, r)
		}
	})
}
