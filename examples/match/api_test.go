package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/brunt-dev/brunt/examples/match/people"
)

func TestMatchesSuitBothAndAreRanked(t *testing.T) {
	eachBackend(t, func(t *testing.T, s site) {
		mine := person("me", 60, 179.9)
		mine.Seeks.Genders, mine.Seeks.MaxAge = []string{"woman", "nonbinary"}, 50
		me, ids := s.join(mine), map[string]int64{}
		for name, change := range map[string]func(*people.Profile){
			"twin":           func(p *people.Profile) {},
			"over the line":  func(p *people.Profile) { p.Place.Lon, p.Gender = -179.9, "nonbinary" },
			"older":          func(p *people.Profile) { p.Age = 45 },
			"no chess":       func(p *people.Profile) { p.Interests = nil },
			"too old":        func(p *people.Profile) { p.Age = 51 },
			"a man":          func(p *people.Profile) { p.Gender = "man" },
			"too far":        func(p *people.Profile) { p.Place.Lat, p.Seeks.MaxKm = 60.46, 100 },
			"won't travel":   func(p *people.Profile) { p.Place.Lat, p.Seeks.MaxKm = 60.1, 5 },
			"seeks men":      func(p *people.Profile) { p.Seeks.Genders = []string{"man"} },
			"seeks an elder": func(p *people.Profile) { p.Seeks.MinAge = 31 },
		} {
			p := person(name, 60, 179.9)
			change(&p)
			ids[name] = s.join(p).id
		}
		if got := me.matchNames(); got != "twin (0 km) over the line (12 km) older (0 km) no chess (0 km)" {
			t.Error(got)
		}
		me.expect(fmt.Sprint("PUT /v1/likes/", ids["twin"]), "", 200, "false")
		mine.Seeks.Genders = []string{"man", "man", "man", "woman"}
		me.expect("PUT /v1/me", encode(mine), 204, "")
		if got := me.matchNames(); got != "a man (0 km) older (0 km) no chess (0 km)" {
			t.Error(got)
		}
	})
}

func (c caller) listen() (*websocket.Conn, func(want string)) {
	conn, _, err := websocket.DefaultDialer.Dial("ws"+strings.TrimPrefix(c.server.URL, "http")+"/v1/ws?token="+c.token, nil)
	must(c.t, err)
	c.t.Cleanup(func() { conn.Close() })
	hear := func(want string) {
		c.t.Helper()
		conn.SetReadDeadline(time.Now().Add(time.Minute))
		if _, data, err := conn.ReadMessage(); !strings.Contains(string(data), want) {
			c.t.Fatalf("heard %s, %v; want %s", data, err, want)
		}
	}
	hear("ready")
	return conn, hear
}

func TestOnlyThoseWhoLikeEachOtherTalk(t *testing.T) {
	eachBackend(t, func(t *testing.T, s site) {
		a, b, outsider := s.join(person("a", 1, 1)), s.join(person("b", 1, 1)), s.join(person("c", 1, 1))
		socket, aHears := a.listen()
		_, bHears := b.listen()
		a.expect("PUT /v1/likes/2", "", 200, `{"mutual":false}`)
		a.expect("POST /v1/messages/2", `{"text":"early"}`, 403, "")
		b.expect("POST /v1/messages/1", `{"text":"early"}`, 403, "")
		b.expect("PUT /v1/likes/1", "", 200, `{"mutual":true}`)
		aHears(`{"mutual":2}`)
		b.expect("PUT /v1/likes/1", "", 200, `{"mutual":true}`) // of which a hears nothing
		a.expect("GET /v1/mutuals", "", 200, `{"ids":[2]}`)
		b.expect("POST /v1/messages/1", `{"text":"'); DROP TABLE likes; --"}`, 201, `"from":2,"to":1`)
		socket.WriteJSON(draft{2, "hello"})
		socket.WriteJSON(draft{3, "hello"})
		for _, hear := range []func(string){aHears, bHears} {
			hear("DROP TABLE")
			hear(`"text":"hello"`)
		}
		aHears(`{"error":"you can write only`)
		b.expect("GET /v1/messages/1?before=2", "", 200, `{"messages":[{"id":1,"from":2,"to":1,"at":1000000000000,"text":"'); DROP TABLE likes; --"}]}`)
		outsider.expect("GET /v1/messages/1", "", 200, `{"messages":[]}`)
		b.expect("DELETE /v1/likes/1", "", 204, "")
		a.expect("POST /v1/messages/2", `{"text":"late"}`, 403, "")
		if card := outsider.expect("GET /v1/profiles/1", "", 200, `"name":"a"`); strings.Contains(card.body, "lat") {
			t.Errorf("a stranger sees %s", card.body)
		}
		a.expect("GET /v1/me/visitors", "", 200, `{"ids":[3]}`)
	})
}

func TestPhotos(t *testing.T) {
	eachBackend(t, func(t *testing.T, s site) {
		me := s.join(person("me", 1, 1))
		me.expect("GET /v1/me", "", 200, `"photos":[]`)
		var id string
		for seed := range uint64(people.MaxPhotos) {
			id = parse[map[string]string](t, me.do("POST /v1/me/photos", string(people.InventPhoto(seed))))["id"]
		}
		me.expect("POST /v1/me/photos", string(people.InventPhoto(5)), 201, id)
		me.expect("POST /v1/me/photos", string(people.InventPhoto(9)), 409, "6 photos at most")
		me.expect("POST /v1/me/photos", "<svg onload=alert(1)>", 415, "JPEG")
		me.expect("POST /v1/me/photos", strings.Repeat("x", maxPhoto+1), 413, "")
		me.expect("GET /v1/me", "", 200, id)
		photo := me.expect("GET /v1/photos/"+id, "", 200, string(people.InventPhoto(5)))
		again := me.do("GET /v1/photos/"+id, "", "If-None-Match", `"other", W/`+photo.header.Get("ETag"))
		if again.status != http.StatusNotModified || photo.header.Get("Content-Type") != "image/jpeg" ||
			!strings.Contains(again.header.Get("Cache-Control"), "immutable") {
			t.Errorf("%v, and then %+v", photo.header, again)
		}
		me.expect("DELETE /v1/me/photos/"+id, "", 204, "")
		if card := parse[people.Card](t, me.do("GET /v1/profiles/1", "")); len(card.Photos) != 5 {
			t.Errorf("%v are left", card.Photos)
		}
	})
}

func TestWhatIsWrongIsRefused(t *testing.T) {
	eachBackend(t, func(t *testing.T, s site) {
		me := s.join(person("me", 1, 1))
		for want, change := range map[string]func(*people.Profile){
			"name is": func(p *people.Profile) { p.Name = "a\x00" }, "age is": func(p *people.Profile) { p.Age = 17 },
			"gender,": func(p *people.Profile) { p.Seeks.Genders = nil }, "interests are": func(p *people.Profile) {
				p.Interests = []string{"x"}
			},
			"place has": func(p *people.Profile) { p.Place.Lat = 91 }, "max_km is": func(p *people.Profile) { p.Seeks.MaxKm = 101 },
			"min_age and": func(p *people.Profile) { p.Seeks.MinAge = 100 }, "bio is": func(p *people.Profile) {
				p.Bio = strings.Repeat("é", 501)
			},
		} {
			p := person("me", 1, 1)
			change(&p)
			me.expect("PUT /v1/me", encode(p), 400, want)
			me.expect("POST /v1/profiles", encode(p), 400, want)
		}
		for line, status := range map[string]int{"GET /v1/profiles/x": 400, "GET /v1/profiles/9223372036854775807": 404, "PUT /v1/likes/1": 400, "PUT /v1/likes/7": 404,
			"GET /v1/photos/%00": 404, "GET /v1/photos/" + strings.Repeat("0", 32): 404, "GET /v1/mutuals?after=-1": 400, "POST /v1/messages/2": 400} {
			me.expect(line, "", status, "error")
		}
		me.expect("POST /v1/sessions", `{"id":1,"key":"demo"}`, 401, "")
		expired, _ := s.sessions.issue(user{1, "europe"}, -time.Minute)
		forged, _ := newSessions("another").issue(user{1, "europe"}, time.Minute)
		for _, token := range []string{"", expired, forged} {
			caller{s, 1, token}.expect("GET /v1/matches", "", 401, "token")
			if _, response, _ := websocket.DefaultDialer.Dial("ws"+strings.TrimPrefix(s.server.URL, "http")+"/v1/ws?token="+
				token, nil); response.StatusCode != 401 {
				t.Errorf("a WebSocket got %d", response.StatusCode)
			}
		}
	})
}

func TestNoPasswordIsPrinted(t *testing.T) {
	for _, line := range []string{"--postgres postgres://u:hunter2@127.0.0.1:x/d", "--redis redis://u:hunter2@127.0.0.1:x", "--redis mars=redis://u:hunter2@127.0.0.1", "--scorer u:hunter2@x"} {
		if err := run(t.Context(), append(strings.Fields(line), "--generate=0", "--data",
			t.TempDir())); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gave %v", line, err)
		}
	}
}
