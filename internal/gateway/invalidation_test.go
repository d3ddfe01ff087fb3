package gateway

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/brunt-dev/brunt/internal/backend"
)

// obedient answers with the status in Pragma, which is no part of a caller's key, and with the headers that
// start with Say-.
func obedient(w http.ResponseWriter, request *http.Request) {
	for name, values := range request.Header {
		if said, found := strings.CutPrefix(name, "Say-"); found {
			w.Header()[said] = values
		}
	}
	if status, err := strconv.Atoi(request.Header.Get("Pragma")); err == nil {
		w.WriteHeader(status)
	}
}

const invalidatedRoutes = `trusted_proxies: [127.0.0.1]
routes:
- {match: /, upstream: api}
- {match: GET /items/, upstream: api, degrade: {stale: 1h}}
- {match: GET /shared/, upstream: api, degrade: {stale: 1h, shared: true}}
- {match: /v1/, upstream: api, strip_prefix: /v1}
`

// send makes a request that an obedient backend answers with that status. All replicas get the same Host.
func (r *rig) send(method, target string, status int, headers ...string) answer {
	r.Helper()
	r.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return r.do(r.request(method, target, nil, append(headers, "Host: shop.test", fmt.Sprint("Pragma: ", status))...))
}

func (r *rig) servesStale(target string, headers ...string) bool {
	r.Helper()
	return r.send("GET", target, 500, headers...).Header.Get("Brunt-Degraded") == "stale"
}

func (r *rig) keepStale(target string, headers ...string) {
	r.Helper()
	r.eventually(target+" is kept", func() bool {
		r.send("GET", target, 200, headers...)
		return r.servesStale(target, headers...)
	})
}

// aloneAndReplicated runs a test with one gateway as both, and then with two that share a Redis or a cluster.
func aloneAndReplicated(t *testing.T, handler http.HandlerFunc, test func(keeper, other *rig)) {
	t.Parallel()
	t.Run("alone", func(t *testing.T) {
		r := newRig(t, ways[0])
		r.run(r.upstream("breaker: false", r.backend(handler)) + invalidatedRoutes)
		test(r, r)
	})
	replicated := func(t *testing.T, store *backend.Server) {
		a, b := newRig(t, ways[0]), newRig(t, ways[0])
		settings := a.upstream("breaker: false", a.backend(handler)) + invalidatedRoutes + redisAt(store)
		a.run(settings)
		b.run(settings)
		test(a, b)
	}
	t.Run("replicated", func(t *testing.T) { replicated(t, backend.For(t)(backend.Redis())) })
	t.Run("on a cluster", func(t *testing.T) { replicated(t, backend.RedisCluster(t, 3)[0]) })
}

// sameStale allows for a Redis that is slow to take an invalidation, or to answer.
func (r *rig) sameStale(what string, want bool, target string, headers ...string) {
	r.Helper()
	r.eventually(fmt.Sprint(what, ": stale is ", want), func() bool { return r.servesStale(target, headers...) == want })
}

func TestAWriteInvalidatesEveryCopy(t *testing.T) {
	aloneAndReplicated(t, obedient, func(keeper, other *rig) {
		for i, c := range []struct {
			method, target string
			status         int
			header         string
			survives       bool
		}{
			{"DELETE", "/items/#", 204, "", false},
			{"PUT", "/items/#?force=1", 200, "", false},
			{"PATCH", "/ITEMS/#/", 500, "", false},
			{"DELETE", "/v1/items/#", 404, "", false},
			{"POST", "/orders", 201, "Say-Location: /items/#", false},
			{"POST", "/orders", 303, "Say-Location: http://shop.test/items/#?new", false},
			{"POST", "/items/new", 200, "Say-Content-Location: ./#", false},
			{"POST", "/orders", 201, "Say-Location: http://elsewhere.test/items/#", true},
			{"DELETE", "/items/#", 403, "", true},
			{"DELETE", "/items/#", 503, "", true},
			{"DELETE", "/items/#x", 204, "", true},
			{"OPTIONS", "/items/#", 204, "", true},
		} {
			number := strings.NewReplacer("#", strconv.Itoa(i)).Replace
			copies := [][]string{
				{"/items/#", "Authorization: ann"},
				{"/items/#?fields=name", "Authorization: bob"},
				{"/items/#", "Say-Cache-Control: public", "Say-Vary: Accept", "Accept: a"},
				{"/items/#", "Say-Cache-Control: public", "Say-Vary: Accept", "Accept: b"},
			}
			for _, kept := range copies {
				keeper.keepStale(number(kept[0]), kept[1:]...)
			}
			headers := []string{"Authorization: admin"}
			if c.header != "" {
				headers = append(headers, number(c.header))
			}
			other.send(c.method, number(c.target), c.status, headers...)
			for _, kept := range copies {
				keeper.sameStale(fmt.Sprint(c, kept), c.survives, number(kept[0]), kept[1:]...)
			}
		}
		keeper.keepStale("/items/0", "Authorization: ann")
	})
}

func TestARefusalInvalidatesWhatThatCallerCouldGet(t *testing.T) {
	aloneAndReplicated(t, obedient, func(keeper, other *rig) {
		const ann, bob = "Cookie: user=ann", "Cookie: user=bob"
		for _, status := range []int{302, 303, 307, 401, 403, 404} {
			own := fmt.Sprint("/items/", status)
			keeper.keepStale(own, ann)
			keeper.keepStale(own, bob)
			other.send("HEAD", own, status, ann, "User-Agent: another")
			keeper.sameStale(own, false, own, ann)
			keeper.sameStale(own, true, own, bob)
		}
		keeper.keepStale("/shared/", bob)
		other.send("GET", "/shared/", 403, ann)
		keeper.sameStale("what was shared", false, "/shared/", bob)
		keeper.keepStale("/shared/", bob)
		keeper.same("the one who was refused", keeper.servesStale("/shared/", ann), false)
		keeper.sameStale("a third", true, "/shared/", "Cookie: user=cy")

		for _, revoked := range []string{"Authorization: revoked", "Cookie: session=revoked"} {
			keeper.keepStale("/items/a", revoked)
			other.send("GET", "/items/b", 401, revoked)
			keeper.sameStale("another page", false, "/items/a", revoked)
		}
	})
}

func TestAStaleResponseIsForOneAddress(t *testing.T) {
	aloneAndReplicated(t, obedient, func(keeper, other *rig) {
		const inside, outside = "X-Forwarded-For: 10.0.0.1", "X-Forwarded-For: 10.0.0.2"
		keeper.keepStale("/items/", inside)
		other.sameStale("the same address", true, "/items/", inside)
		other.same("another", other.servesStale("/items/", outside), false)
		other.send("GET", "/items/", 403, outside)
		keeper.sameStale("after another was refused", true, "/items/", inside)
	})
}

func TestARefusalHoldsWhateverLinkOrProxyTheCallerCameBy(t *testing.T) {
	aloneAndReplicated(t, obedient, func(keeper, other *rig) {
		const ann, bob, address = "X-Api-Key: ann", "X-Api-Key: bob", "X-Forwarded-For: 10.0.0.1"
		for i, refused := range [][]string{
			{ann, address, "Referer: http://shop.test/", "Sec-Fetch-Site: same-origin"},
			{ann, address, "User-Agent: another", "Accept: text/html"},
			{ann, address + ", 127.0.0.1", "Via: 1.1 second"},
		} {
			target := fmt.Sprint("/items/", i)
			keeper.keepStale(target, ann, address)
			keeper.keepStale(target, bob, address)
			other.send("GET", target, 403, refused...)
			keeper.sameStale(fmt.Sprint(refused), false, target, ann, address)
			keeper.sameStale("another key", true, target, bob, address)
		}
	})
}

func TestAResponseThatAWriteOvertakesIsNotServed(t *testing.T) {
	release := make(chan bool)
	aloneAndReplicated(t, func(w http.ResponseWriter, request *http.Request) {
		obedient(w, request)
		if request.Header.Get("Pragma") == "slow" {
			w.(http.Flusher).Flush()
			<-release
		}
	}, func(keeper, other *rig) {
		slow := keeper.open(keeper.request("GET", "/items/1", nil, "Host: shop.test", "Pragma: slow"))
		other.send("DELETE", "/items/1", 204)
		release <- true
		io.Copy(io.Discard, slow.Body)
		keeper.sameStale("where it was fetched", false, "/items/1")
		other.sameStale("where it was deleted", false, "/items/1")
	})
}
