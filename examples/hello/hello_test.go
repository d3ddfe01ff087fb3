package main

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

var routers = []string{"gin-default", "gin", "mux", "fasthttp"}

// start returns the origin, and the file of logs.
func start(t *testing.T, arguments ...string) (string, string) {
	c, err := readConfig(arguments)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	logs, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- serve(ctx, listener, c, logs) }()
	t.Cleanup(func() {
		http.DefaultClient.CloseIdleConnections()
		stop()
		if <-ended != nil {
			t.Error("it did not end cleanly")
		}
		logs.Close()
	})
	return "http://" + listener.Addr().String(), logs.Name()
}

func get(t *testing.T, url, token string) (int, string) {
	request, _ := http.NewRequest("GET", url, nil)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(body)
}

func TestEveryWayGivesTheSameAnswers(t *testing.T) {
	for _, router := range routers {
		for handler := range greetings {
			origin, _ := start(t, "--router", router, "--handler", handler)
			long := strings.Repeat("n", 1000)
			for path, want := range map[string]string{
				"/hello":                      `{"message":"Hello, world"}`,
				"/hello?name=Ada":             `{"message":"Hello, Ada"}`,
				"/hello?name=" + long:         `{"message":"Hello, ` + long + `"}`,
				"/hello?x=1&name=%22%3Cb+%FF": `{"message":"Hello, \"\u003cb \ufffd"}`,
				"/healthz":                    "ok\n",
			} {
				if status, body := get(t, origin+path, ""); status != 200 || body != want {
					t.Errorf("%s, %s: %s gave %d %s", router, handler, path, status, body)
				}
			}
			if status, _ := get(t, origin+"/other", ""); status != 404 {
				t.Errorf("%s: another path gave %d", router, status)
			}
		}
	}
}

func TestExtras(t *testing.T) {
	secret := strings.Repeat("s", 32)
	t.Setenv("HELLO_SECRET", secret)
	good, _ := issue([]byte(secret), time.Hour)
	expired, _ := issue([]byte(secret), -time.Hour)
	forged, _ := issue([]byte(secret+"x"), time.Hour)
	endless, _ := jwt.New(jwt.SigningMethodHS256).SignedString([]byte(secret))
	for _, router := range routers {
		origin, logs := start(t, "--router", router, "--jwt", "--log")
		for token, want := range map[string]int{good: 200, expired: 401, forged: 401, endless: 401, "": 401} {
			if status, _ := get(t, origin+"/hello", token); status != want {
				t.Errorf("%s: %d for %q", router, status, token)
			}
		}
		if logged, _ := os.ReadFile(logs); bytes.Count(logged, []byte(`"peer":"127.0.0.1:`)) != 5 ||
			bytes.Contains(logged, []byte(good)) {
			t.Errorf("%s logged:\n%s", router, logged)
		}
		origin, _ = start(t, "--router", router, "--rate-limit", "0.001")
		first, _ := get(t, origin+"/hello", "")
		http.DefaultClient.CloseIdleConnections() // another port is the same client
		if second, _ := get(t, origin+"/hello", ""); first != 200 || second != 429 {
			t.Errorf("%s: %d and then %d", router, first, second)
		}
	}
}

type discard struct{ header http.Header }

func (d discard) Header() http.Header       { return d.header }
func (discard) Write(b []byte) (int, error) { return len(b), nil }
func (discard) WriteHeader(int)             {}

func TestTheAppendingHandlerAllocatesNothing(t *testing.T) {
	handle, w := newGreeter(config{handler: "append"}, nil).handlerFunc(), discard{http.Header{}}
	r, _ := http.NewRequest("GET", "/hello?name=Ada", nil)
	if n := testing.AllocsPerRun(100, func() { handle(w, r) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func FuzzGreetingsAgree(f *testing.F) {
	pieces, random := []string{"name", "name=", "=", "&", ";", "%", "%41", "+", "a", "é", `"`, "\xff"}, rand.New(rand.NewPCG(1, 2))
	for range 300 {
		query := ""
		for range random.IntN(5) {
			query += pieces[random.IntN(len(pieces))]
		}
		f.Add(query)
	}
	f.Fuzz(func(t *testing.T, query string) {
		if got, want := appendGreeting(nil, query), marshalGreeting(nil, query); !bytes.Equal(got, want) {
			t.Errorf("%q: %s, want %s", query, got, want)
		}
	})
}
