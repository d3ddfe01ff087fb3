package gateway

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/brunt-dev/brunt/internal/backend"
)

// fickle answers with a new number each time, and the headers that the query names, until it is broken.
func (r *rig) fickle() (url string, broken *atomic.Bool) {
	var serial atomic.Int64
	broken = new(atomic.Bool)
	return r.backend(func(w http.ResponseWriter, request *http.Request) {
		if broken.Load() {
			http.Error(w, "broken", 500)
			return
		}
		for name, values := range request.URL.Query() {
			w.Header()[name] = values
		}
		fmt.Fprint(w, "reply ", serial.Add(1))
	}), broken
}

const degradable = `routes:
- {match: /, upstream: api, degrade: {stale: 1h}}
- {match: /shared, upstream: api, degrade: {stale: 1h, shared: true}}
- {match: /brief, upstream: api, degrade: {stale: 1ms, static: {body: '{"banners":[]}'}}}
`

func TestStaleResponsesReachOnlyThoseWhoMayHaveThem(t *testing.T) {
	everyWay(t, func(r *rig) {
		url, broken := r.fickle()
		r.run(r.upstream("breaker: off", url) + degradable)
		const nobody = "Accept: */*"
		for i, c := range []struct {
			target, first, second string
			gets                  bool
		}{
			{"/?", "X-Request-Id: a", "Traceparent: b", true},
			{"/?", "User-Agent: a", "User-Agent: b", false},
			{"/?", "Baggage: tenant=a", "Baggage: tenant=b", false},
			{"/?", "Tracestate: user=a", "Tracestate: user=b", false},
			{"/?", "Origin: https://a.test", "Origin: https://b.test", false},
			{"/?", "Referer: https://a.test", "Referer: https://b.test", false},
			{"/?", "Cf-Connecting-Ip: 10.0.0.1", "Cf-Connecting-Ip: 10.0.0.2", false},
			{"/?", "Sec-Fetch-Site: same-origin", "Sec-Fetch-Site: cross-site", false},
			{"/?", "Accept-Language: en", "Accept-Language: fr", false},
			{"/?Cache-Control=public,max-age=0", "Cookie: s=a", "Cookie: s=b", false},
			{"/?Cache-Control=public,max-age=0", "Cookie: s=a", "Cookie: s=a", true},
			{"/?", "Authorization: a", "Authorization: a", true},
			{"/?", "Authorization: a", "Authorization: b", false},
			{"/?", "Authorization: a", nobody, false},
			{"/?", nobody, "Authorization: a", false},
			{"/?", "Cookie: s=a", "Cookie: s=b", false},
			{"/?", "X-Acme-Credential: a", "X-Acme-Credential: b", false},
			{"/?", "Host: a", "Host: b", false},
			{"/?", "Cache-Control: no-store", nobody, false},
			{"/?Cache-Control=public", "Authorization: a", "Authorization: b", true},
			{"/?Cache-Control=public&Vary=Authorization", "Authorization: a", "Authorization: b", false},
			{"/?Cache-Control=public&Set-Cookie=s", "Authorization: a", "Authorization: b", false},
			{"/?Set-Cookie=s", "Authorization: a", "Authorization: a", true},
			{"/?Set-Cookie=s", "Cookie: consent=yes", "Cookie: consent=yes", false},
			{"/?Cache-Control=x=%22a,public,b%22", "Cookie: s=a", "Cookie: s=b", false},
			{"/?Cache-Control=private%3Bmax-age=0", nobody, nobody, false},
			{"/shared?", "Authorization: a", "Authorization: b", true},
			{"/shared?Cache-Control=Private", "Authorization: a", "Authorization: b", false},
			{"/?Cache-Control=public&Cache-Control=no-store", nobody, nobody, false},
			{"/?Cache-Control=max-age=0,must-revalidate", nobody, nobody, false},
			{"/?Cache-Control=max-age=0", nobody, nobody, true},
			{"/shared?Vary=accept-language", "Accept-Language: en", "Accept-Language: fr", false},
			{"/?Vary=*", nobody, nobody, false},
			{"/?Content-Encoding=gzip", "Accept-Encoding: gzip", nobody, false},
		} {
			target := fmt.Sprint(c.target, "&case=", i)
			broken.Store(false)
			first := r.get(target, c.first)
			broken.Store(true)
			second, want := r.get(target, c.second), []any{"500 broken", "", false, ""}
			if c.gets {
				want = []any{first, "stale", true, ""}
			}
			r.same(fmt.Sprint(c), []any{
				second, second.Header.Get("Brunt-Degraded"), second.Header.Get("Age") != "",
				second.Header.Get("Set-Cookie"),
			}, want)
		}
	})
}

func TestEachVariantIsKeptAndAStaticResponseComesLast(t *testing.T) {
	r := plainRig(t)
	url, _ := r.fickle()
	r.run(r.upstream("", url) + degradable)
	const target = "/shared?Vary=Accept"
	a, b := r.get(target, "Accept: a"), r.get(target, "Accept: b")
	r.get("/brief")
	r.must(r.reload(r.upstream("", r.deadBackend()) + degradable))
	r.same("variants", []answer{r.get(target, "Accept: a"), r.get(target, "Accept: b")}, []answer{a, b})
	r.eventually("the stale one is too old", func() bool { return r.get("/brief").Header.Get("Brunt-Degraded") == "static" })
	static := r.get("/brief")
	r.same("static", []any{static, static.Header.Get("Content-Type"), static.Header.Get("Cache-Control")}, `[200 {"banners":[]} application/json no-store]`)
	r.same("a write", r.post("/brief", "").StatusCode >= 502, true)
}

func redisAt(s *backend.Server) string {
	return "redis: {url: 'redis://" + s.Address + "', secret: 0123456789abcdef}\n"
}

func TestReplicasShareStaleResponsesInSecret(t *testing.T) {
	a, b, store := plainRig(t), newRig(t, ways[0]), backend.For(t)(backend.Redis())
	url, broken := a.fickle()
	for _, r := range []*rig{a, b} {
		r.run(r.upstream("breaker: off", url) + degradable + redisAt(store))
	}
	client := redis.NewClient(&redis.Options{Addr: store.Address})
	defer client.Close()
	a.eventually("it is shared", func() bool {
		a.get("/", "Host: h", "Authorization: mine")
		return client.DBSize(t.Context()).Val() > 0
	})
	broken.Store(true)
	b.eventually("the other has it", func() bool { return strings.HasPrefix(b.get("/", "Host: h", "Authorization: mine").body, "reply") })
	b.same("another caller", b.get("/", "Host: h", "Authorization: other").StatusCode, 500)
	names := client.Keys(t.Context(), "*:reply:*").Val()
	a.same("responses in Redis", len(names), 1)
	for _, name := range names {
		if kept := client.Get(t.Context(), name).Val(); kept == "" || strings.Contains(kept, "reply") {
			t.Errorf("Redis has %q", kept)
		}
	}
}

func TestAnUncheckedTokenGetsNoSubstitute(t *testing.T) {
	r := plainRig(t)
	r.run(r.upstream("", r.backend(echo)) + "jwt: {users: {jwks: '" + r.backend(says("no keys")) + `'}}
routes: [{match: /, upstream: api, jwt: users, degrade: {static: {body: for members}}}]`)
	_, forged := newJWK("1", "")
	r.same("while there are no keys", r.get("/", forged).StatusCode, 503)
}

func TestARefusalRemovesTheStaleResponse(t *testing.T) {
	r := plainRig(t)
	var status atomic.Int64
	r.run(r.upstream("",
		r.backend(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(int(status.Load())) })) + degradable)
	for _, step := range [][2]int{{200, 200}, {500, 200}, {401, 401}, {500, 500}, {200, 200}, {404, 404}, {500, 500}} {
		status.Store(int64(step[0]))
		r.same(fmt.Sprint(step), r.get("/", "Authorization: a"), step[1])
	}
}

func TestStaleResponsesKeepWithinASmallMemory(t *testing.T) {
	r := plainRig(t)
	var broken atomic.Bool
	r.options.Memory = 32 << 20
	r.run(r.upstream("", r.backend(func(w http.ResponseWriter, _ *http.Request) {
		if broken.Load() {
			w.WriteHeader(500)
		}
		w.Write(make([]byte, 100_000))
	})) + degradable)
	answered := func() (count int) {
		for i := range 200 {
			if r.get(fmt.Sprint("/", i)).StatusCode == 200 {
				count++
			}
		}
		return count
	}
	r.same("while it is well", answered(), 200)
	broken.Store(true)
	r.eventually("an eighth of the memory holds at most forty", func() bool {
		kept := answered()
		return 0 < kept && kept <= 41
	})
}
