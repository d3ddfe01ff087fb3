package main

import (
	"archive/zip"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"

	"github.com/brunt-dev/brunt/examples/match/people"
	"github.com/brunt-dev/brunt/examples/match/store"
	"github.com/brunt-dev/brunt/internal/backend"
)

func (s site) generated(count int64) (all []caller) {
	for id := range count {
		all = append(all, s.as(credentials{id + 1, store.GeneratedKey}))
	}
	return all
}

// transcript plays one seeded list of requests.
func (s site) transcript() (lines []string) {
	random, users := rand.New(rand.NewPCG(4, 4)), s.generated(24)
	for i := range 1200 {
		me, other := users[random.IntN(len(users))], 1+random.IntN(random.IntN(len(users))+1)
		if random.IntN(3) == 0 {
			other = int((me.id-1)^1) + 1
		}
		moved := people.Invent(random.Int64N(1500)+1, 1500, []string{""})
		requests := [][2]string{{"GET /v1/matches"}, {"GET /v1/matches"}, {"GET /v1/me"}, {"GET /v1/me/visitors"}, {"GET /v1/mutuals"}, {"PUT /v1/me", encode(moved)},
			{"GET /v1/profiles/1"}, {fmt.Sprint("GET /v1/profiles/", other)}, {fmt.Sprint("PUT /v1/likes/", other)}, {fmt.Sprint("DELETE /v1/likes/", other+1)},
			{fmt.Sprint("POST /v1/messages/", other), encode(draft{Text: fmt.Sprint(i)})}, {fmt.Sprint("GET /v1/messages/", other)}}
		request := requests[random.IntN(len(requests))]
		if i%20 == 0 {
			request = [2]string{"GET /v1/photos/" + parse[people.Card](s.t, me.do("GET /v1/me", "")).Photos[0]}
		}
		a := me.do(request[0], request[1])
		lines = append(lines, fmt.Sprintln(me.id, request[0], a.status, a.header["Content-Type"], a.header["Etag"], a.body))
	}
	return lines
}

func TestPresetsAndDatabasesGiveIdenticalAnswers(t *testing.T) {
	postgres, cache := backend.For(t)(backend.Postgres()), backend.For(t)(backend.Redis())
	want := start(t, "--generate=1500", "--preset=first-draft").transcript()
	if all := strings.Join(want, ""); strings.Count(all, `"score"`) < 1000 || strings.Count(all, " 201 ") < 20 ||
		strings.Contains(all, " 503 ") {
		t.Fatalf("the transcript shows too little:\n%s", strings.Join(want[:50], ""))
	}
	for i, flags := range []string{"--preset=first-draft", "--preset=tuned", "--pool=sized"} {
		got := start(t, flags, "--generate=1500", "--postgres", newDatabase(t, postgres, fmt.Sprint("db", i)),
			"--redis", fmt.Sprintf("redis://%s/%d", cache.Address, 2*i), "--redis", fmt.Sprintf("asia=redis://%s/%d", cache.Address, 2*i+1)).transcript()
		for line := range want {
			if got[line] != want[line] {
				t.Fatalf("%s, at request %d:\n%.2000s\nwant\n%.2000s", flags, line, got[line], want[line])
			}
		}
	}
}

func TestPooledContextsLeakNothing(t *testing.T) {
	folder := t.TempDir()
	fresh, pooled := start(t, "--data", folder, "--generate=1500", "--pool-contexts=false"), start(t, "--data", folder, "--shed=false")
	hermit := fresh.join(people.Profile{
		Card: people.Card{Name: "hermit", Age: 30, Gender: "man"}, Place: people.Place{Lat: -80, Lon: 1},
		Seeks: person("", 0, 0).Seeks,
	})
	var searches sync.WaitGroup
	for _, me := range append(fresh.generated(20), hermit) {
		want := me.do("GET /v1/matches", "")
		me.site = pooled
		searches.Go(func() {
			for range 15 {
				if got := me.do("GET /v1/matches", ""); got.body != want.body || got.status != 200 {
					t.Errorf("user %d got\n%s\nwant\n%s", me.id, got.body, want.body)
					return
				}
			}
		})
	}
	searches.Wait()
}

func TestEachRegionHasItsRedisAndNoneIsNeeded(t *testing.T) {
	europe, asia := backend.For(t)(backend.Redis()), backend.For(t)(backend.Redis())
	s := start(t, "--redis", "Europe=redis://"+europe.Address, "--redis", "asia=redis://"+asia.Address)
	holds := func(server *backend.Server, key string) bool {
		client := redis.NewClient(&redis.Options{Addr: server.Address})
		defer client.Close()
		return client.Exists(t.Context(), key).Val() == 1
	}
	west, east := s.join(person("west", 50, 5)), s.join(person("east", 35, 139))
	east.expect("GET /v1/profiles/1", "", 200, "west")
	if !holds(asia, s.keys.card(1)) || holds(europe, s.keys.card(1)) {
		t.Error("the card is not in the reader's region alone")
	}
	west.expect("PUT /v1/me", encode(person("renamed", 50, 5)), 204, "")
	east.expect("GET /v1/profiles/1", "", 200, "renamed")
	start(t, "--redis", "redis://"+asia.Address).join(person("another database's", 35, 139)).expect("GET /v1/profiles/1", "", 200, "another")
	asia.Stop()
	east.expect("GET /v1/me", "", 200, "east")
	east.expect("GET /v1/matches", "", 200, "matches")
}

func TestVisitsAreShedWhenThePoolIsFull(t *testing.T) {
	url := backend.For(t)(backend.Postgres()).URL()
	s := start(t, "--postgres", url, "--pool-size=1", "--generate=4")
	users := s.generated(3)
	users[0].expect("GET /v1/profiles/1", "", 200, "User 1") // now it is cached
	admin, err := pgx.Connect(t.Context(), url)
	must(t, err)
	defer admin.Close(t.Context())
	_, err = admin.Exec(t.Context(), "BEGIN; LOCK likes")
	must(t, err)
	var stuck sync.WaitGroup
	stuck.Go(func() { users[2].do("GET /v1/mutuals", "") })
	backend.Eventually(t, "the only connection to be in use", func() (waits bool) {
		admin.QueryRow(t.Context(), "SELECT EXISTS (SELECT 1 FROM pg_locks WHERE NOT granted)").Scan(&waits)
		return waits
	})
	users[1].expect("GET /v1/profiles/1", "", 200, "User 1")
	admin.Exec(t.Context(), "ROLLBACK")
	stuck.Wait()
	users[0].expect("GET /v1/me/visitors", "", 200, `{"ids":[]}`)
}

func TestAScorerThatIsAwayIs502(t *testing.T) {
	address, err := backend.FreeAddress()
	must(t, err)
	start(t, "--generate=100", "--scorer", "http://"+address).generated(1)[0].expect("GET /v1/matches", "", 502, "scoring service")
}

// The archive has six generated profiles. The first has looked at the second, and written "kept" to it.
func TestDataOfFormat1Opens(t *testing.T) {
	archive, err := zip.OpenReader("testdata/format1.zip")
	must(t, err)
	defer archive.Close()
	folder := t.TempDir()
	must(t, os.CopyFS(folder, archive))
	check := func(s site) {
		me := s.generated(2)[1]
		photo := parse[people.Card](t, me.expect("GET /v1/me", "", 200, `"name":"User 2"`)).Photos[0]
		me.expect("GET /v1/photos/"+photo, "", 200, "\xff\xd8")
		me.expect("GET /v1/me/visitors", "", 200, "[1]")
		me.expect("GET /v1/messages/1", "", 200, `"text":"kept"`)
		me.expect("POST /v1/messages/1", `{"text":"new"}`, 201, `"id":2`)
		if newcomer := s.join(person("new", 48, 12)); newcomer.id != 7 || newcomer.matchNames() == "" {
			t.Errorf("the newcomer is %d, with %q", newcomer.id, newcomer.matchNames())
		}
	}
	check(start(t, "--data", folder))

	db, err := sql.Open("sqlite", filepath.Join(folder, "match.db"))
	must(t, err)
	defer db.Close()
	_, err = db.Exec("INSERT INTO goose_db_version (version_id, is_applied) VALUES (99, 1)")
	must(t, err)
	if !strings.Contains(fmt.Sprint(run(t.Context(), []string{"--data", folder})), "format 99") {
		t.Error("a later format was not refused")
	}

	url := backend.For(t)(backend.Postgres()).URL()
	dump, err := os.ReadFile(filepath.Join(folder, "postgres.sql"))
	must(t, err)
	runSQL(t, url, string(dump))
	check(start(t, "--postgres", url))
}
