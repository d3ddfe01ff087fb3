package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/brunt-dev/brunt/examples/match/people"
	"github.com/brunt-dev/brunt/internal/backend"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type site struct {
	*app
	t      *testing.T
	server *httptest.Server
}

func start(t *testing.T, arguments ...string) site {
	c, err := readConfig(append([]string{"--data", t.TempDir(), "--generate=0", "--governor=false"}, arguments...))
	must(t, err)
	a, err := openApp(t.Context(), c)
	must(t, err)
	a.now = func() time.Time { return time.UnixMilli(1e12) }
	server := httptest.NewServer(a.routes())
	t.Cleanup(a.close)
	t.Cleanup(server.Close)
	return site{a, t, server}
}

// newDatabase returns its URL.
func newDatabase(t *testing.T, postgres *backend.Server, name string) string {
	runSQL(t, postgres.URL(), "CREATE DATABASE "+name)
	return fmt.Sprintf("postgres://postgres@%s/%s?sslmode=disable", postgres.Address, name)
}

func runSQL(t *testing.T, url, statements string) {
	conn, err := pgx.Connect(t.Context(), url)
	must(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), statements)
	must(t, err)
}

type caller struct {
	site
	id    int64
	token string
}

type answer struct {
	status int
	body   string
	header http.Header
}

// do takes "METHOD PATH". Headers come in pairs.
func (c caller) do(line, body string, headers ...string) answer {
	method, path, _ := strings.Cut(line, " ")
	request, _ := http.NewRequest(method, c.server.URL+path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+c.token)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := c.server.Client().Do(request)
	if err != nil {
		return answer{body: err.Error()}
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return answer{response.StatusCode, string(text), response.Header}
}

func (c caller) expect(line, body string, status int, has string) answer {
	c.t.Helper()
	a := c.do(line, body)
	if a.status != status || !strings.Contains(a.body, has) {
		c.t.Errorf("%s %.200s gave %d %.300s; want %d with %s", line, body, a.status, a.body, status, has)
	}
	return a
}

func parse[T any](t *testing.T, a answer) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(a.body), &value); err != nil || a.status >= 300 {
		t.Fatalf("%d %s: %v", a.status, a.body, err)
	}
	return value
}

func encode(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func (s site) as(who credentials) caller {
	return caller{s, who.ID, parse[map[string]string](s.t, caller{site: s}.do("POST /v1/sessions", encode(who)))["token"]}
}

func (s site) join(p people.Profile) caller {
	return s.as(parse[credentials](s.t, caller{site: s}.do("POST /v1/profiles", encode(p))))
}

// person is 30, likes chess, and seeks anyone within 50 km.
func person(name string, lat, lon float64) people.Profile {
	return people.Profile{Card: people.Card{Name: name, Age: 30, Gender: "woman", Interests: []string{"chess"}},
		Place: people.Place{Lat: lat, Lon: lon}, Seeks: people.Preferences{
			Genders: people.Genders, MinAge: 18, MaxAge: 99, MaxKm: 50,
		}}
}

type matches struct {
	Matches []struct {
		Score, Km int
		Profile   people.Card
	}
}

func (c caller) matchNames() (names string) {
	for _, m := range parse[matches](c.t, c.do("GET /v1/matches", "")).Matches {
		names += fmt.Sprintf("%s (%d km) ", m.Profile.Name, m.Km)
	}
	return strings.TrimSpace(names)
}

// eachBackend runs a test on the embedded default, and on real servers.
func eachBackend(t *testing.T, test func(*testing.T, site)) {
	t.Run("sqlite", func(t *testing.T) { test(t, start(t)) })
	t.Run("postgres", func(t *testing.T) {
		test(t, start(t, "--postgres", backend.For(t)(backend.Postgres()).URL(), "--redis", "redis://"+backend.For(t)(backend.Redis()).Address))
	})
}
