package gateway

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/net/http2"
)

func TestAConnectionClosedAsItIsReused(t *testing.T) {
	everyWay(t, func(r *rig) {
		var posts atomic.Int64
		r.run(r.upstream("retries: 0", r.rawBackend(func(c net.Conn, in *bufio.Reader) {
			http.ReadRequest(in)
			io.WriteString(c, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
			if second, err := http.ReadRequest(in); err == nil && second.Method == "POST" {
				posts.Add(1)
			}
		})) + oneRoute)
		for i := range 30 {
			r.same("GET", r.get("/"), 200)
			r.await(`requests_total{code="2xx",route="/"}`, float64(i+1))
		}
		r.same("POST", []any{r.post("/", "once").StatusCode, posts.Load()}, "[502 1]")
	}, http1Back)
}

func TestAPostThatIsRefusedGoesWholeToTheNext(t *testing.T) {
	for _, size := range []int{10, 1 << 20} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			everyWay(t, func(r *rig) {
				var calls atomic.Int64
				r.run(r.upstream("balance: round-robin", r.deadBackend(), r.backend(func(w http.ResponseWriter, request *http.Request) {
					calls.Add(1)
					echo(w, request)
				})) + oneRoute)
				body := strings.Repeat("a", size)
				r.same("all", []any{
					r.post("/", body).body == body, r.post("/", body).body == body, calls.Load(),
					r.metric("retries_total"),
				}, "[true true 2 1]")
			})
		})
	}
}

func TestRetriesAreSafeAndWithinABudget(t *testing.T) {
	everyWay(t, func(r *rig) {
		var calls atomic.Int64
		r.run(r.upstream("retries: 3, breaker: off", r.backend(func(w http.ResponseWriter, _ *http.Request) {
			calls.Add(1)
			w.WriteHeader(502)
		})) + oneRoute)
		r.same("POST", []any{r.post("/", "a"), calls.Swap(0)}, "[502 1]")
		r.same("GET", []any{r.get("/"), calls.Swap(0)}, "[502 4]")
		for range 50 {
			r.get("/")
		}
		if calls.Load() > 50+7+5 {
			r.Errorf("50 requests made %d calls", calls.Load())
		}
	})
}

func TestShadowsChangeNothing(t *testing.T) {
	everyWay(t, func(r *rig) {
		var calls atomic.Int64
		marks, release := make(chan string, 9), make(chan bool)
		primary := r.backend(func(w http.ResponseWriter, request *http.Request) {
			if calls.Add(1) == 1 {
				http.Error(w, "first", http.StatusServiceUnavailable)
			} else {
				echo(w, request)
			}
		})
		canary := r.backend(func(w http.ResponseWriter, request *http.Request) {
			marks <- request.Method + request.Header.Get("Brunt-Shadow") + string(must(io.ReadAll(request.Body)))
			<-release
			http.Error(w, "canary", http.StatusTeapot)
		})
		r.run(r.upstream("", primary) + strings.Replace(r.upstream("", canary), "upstreams:\n  api", "  canary", 1) +
			"routes: [{match: /, upstream: api, shadow: {upstream: canary, percent: 100}}, {match: /all, upstream: api, shadow: {upstream: canary, percent: 100, unsafe_methods: true}}]")
		r.same("retried", r.get("/"), 200)
		r.same("mark", <-marks, "GET1")
		r.same("unsafe", r.post("/", "not shadowed"), "200 not shadowed")
		r.eventually("a body that comes promptly is shadowed", func() bool { return r.post("/all", "body").body == "body" && len(marks) > 0 })
		r.same("mark", <-marks, "POST1body")
		close(release)
		r.await(`shadows_total{result="differed",route="/"}`, 1)
	})
}

func (r *rig) tally(count int, header func(int) string) map[string]int {
	responses := map[string]int{}
	for i := range count {
		responses[r.get("/", header(i)).body]++
	}
	return responses
}

func user(i int) string { return fmt.Sprint("User: ", i) }

func TestBalancing(t *testing.T) {
	r := plainRig(t)
	held := make(chan string, 3) // as the servers close, the held request may be retried on each
	named := func(name string) string {
		return r.backend(func(w http.ResponseWriter, request *http.Request) {
			io.WriteString(w, name)
			if request.URL.Path == "/hold" {
				held <- name
				<-request.Context().Done()
			}
		})
	}
	a, b, c := named("a"), named("b"), named("c")
	r.run(r.upstream("balance: round-robin", a, b, c) + oneRoute)
	r.same("round-robin", r.tally(30, user), "map[a:10 b:10 c:10]")
	r.must(r.reload(r.upstream("", a, b, c) + oneRoute))
	go r.client.Do(r.request("GET", "/hold", nil))
	if busy := <-held; r.tally(30, user)[busy] > 1 {
		r.Error("the busy server was not spared")
	}
	owners := func(servers ...string) (all string) {
		r.must(r.reload(r.upstream("balance: hash, hash_by: 'header:User'", servers...) + oneRoute))
		for i := range 150 {
			all += r.get("/", user(i)).body
		}
		return all
	}
	before, after := owners(a, b, c), owners(b, a)
	for i := range before {
		if before[i] != 'c' && before[i] != after[i] || strings.Count(before, before[i:i+1]) < 15 {
			r.Fatalf("keys went to %s and then %s", before, after)
		}
	}
}

func TestAServerThatIsDownStaysDownUntilItIsWell(t *testing.T) {
	everyWay(t, func(r *rig) {
		var sick atomic.Bool
		a, b := r.backend(says("a")), r.backend(func(w http.ResponseWriter, request *http.Request) {
			if request.URL.Path == "/healthz" && sick.Load() {
				w.WriteHeader(503)
			}
			io.WriteString(w, "b")
		})
		checked := func(health string) string {
			return r.upstream("slow_start: 100ms, health: {path: /healthz, "+health+"}", a, b) + oneRoute
		}
		sick.Store(true)
		r.run(checked("every: 20ms"))
		r.await(`upstream_servers{state="down",upstream="api"}`, 1)
		r.must(r.reload(checked("every: 1h")))
		r.same("after a reload", r.tally(20, user), "map[a:20]")
		sick.Store(false)
		r.must(r.reload(checked("every: 20ms")))
		r.await(`upstream_servers{state="up",upstream="api"}`, 2)
		r.same("b is back", r.tally(20, user)["b"] > 0, true)
	})
}

func TestAFailingServerIsEjectedAndStartsSlowly(t *testing.T) {
	r := plainRig(t)
	var sick atomic.Bool
	sick.Store(true)
	r.run(r.upstream("slow_start: 1h", r.backend(says("a")), r.backend(func(w http.ResponseWriter, _ *http.Request) {
		if sick.Load() {
			w.WriteHeader(500)
		}
		io.WriteString(w, "b")
	})) + oneRoute)
	if failed := r.tally(40, user)["b"]; failed < 5 || failed > 9 {
		r.Errorf("%d requests failed", failed)
	}
	sick.Store(false)
	r.await(`upstream_servers{state="starting",upstream="api"}`, 1)
	if share := r.tally(600, user)["b"]; share == 0 || share > 150 {
		r.Errorf("it got %d of 600", share)
	}
}

func TestNamesAreLookedUpAgain(t *testing.T) {
	r := plainRig(t)
	var address atomic.Value
	var lookups atomic.Int64
	address.Store("")
	r.options.Resolve = func(context.Context, string, string) ([]netip.Addr, error) {
		lookups.Add(1)
		if ip, err := netip.ParseAddr(address.Load().(string)); err == nil {
			return []netip.Addr{ip}, nil
		}
		return nil, io.EOF
	}
	r.run(r.upstream("breaker: off", strings.Replace(r.backend(says("a")), "127.0.0.1", "api.test", 1)) + oneRoute)
	r.same("with no address", r.get("/").StatusCode, 503)
	for _, step := range []struct {
		address string
		status  int
	}{{"::1", 502}, {"127.0.0.1", 200}, {"", 200}} {
		address.Store(step.address)
		before := lookups.Load()
		r.eventually("it is looked up", func() bool { return lookups.Load() > before+1 })
		r.same(step.address, r.get("/").StatusCode, step.status)
	}
}

func TestATimeoutIsNotRetried(t *testing.T) {
	everyWay(t, func(r *rig) {
		r.run(r.upstream("", r.backend(func(_ http.ResponseWriter, request *http.Request) {
			<-request.Context().Done()
		})) + "routes: [{match: /, upstream: api, timeout: 50ms}]")
		r.same("all", []any{r.get("/").StatusCode, r.metric("retries_total")}, "[504 0]")
	})
}

func TestTheLowestTierIsShedFirst(t *testing.T) {
	r := plainRig(t)
	r.options.Pressure = func() bool { return true }
	r.run(r.upstream("", r.backend(says("real"))) + "routes: [{match: /0, upstream: api, tier: P0}, {match: /1, upstream: api}, {match: /2, upstream: api, tier: P2}]")
	shed := r.get("/2")
	r.same("all", []any{r.get("/0"), r.get("/1"), shed.StatusCode, shed.Header.Get("Retry-After")}, "[200 real 200 real 503 1]")
	r.eventually("it says so", func() bool { return strings.Contains(r.log.String(), `"shedding load" upstream=api`) })
}

// h2Backend calls answer with the number of each whole request on a connection. That ends if it reports false.
func (r *rig) h2Backend(answer func(f *http2.Framer, stream uint32, nth int) bool) (url string) {
	return strings.Replace(r.rawBackend(func(c net.Conn, in *bufio.Reader) {
		in.Discard(len(http2.ClientPreface))
		f, nth := http2.NewFramer(c, in), 0
		f.WriteSettings()
		for frame, err := f.ReadFrame(); err == nil; frame, err = f.ReadFrame() {
			if h := frame.Header(); h.Type <= http2.FrameHeaders && h.Flags.Has(http2.FlagDataEndStream) {
				nth++
				if !answer(f, h.StreamID, nth) {
					return
				}
			}
		}
	}), "http", "h2c", 1)
}

func sayOK(f *http2.Framer, stream uint32) bool {
	const status200 = 0x88
	return f.WriteHeaders(http2.HeadersFrameParam{
		StreamID: stream, BlockFragment: []byte{status200}, EndHeaders: true, EndStream: true,
	}) == nil
}

func TestWhatBecomesOfASecondRequestOnAnHTTP2Connection(t *testing.T) {
	resets := func(code http2.ErrCode) func(*http2.Framer, uint32) bool {
		return func(f *http2.Framer, stream uint32) bool { return f.WriteRSTStream(stream, code) == nil }
	}
	closes := func(*http2.Framer, uint32) bool { return false }
	for name, c := range map[string]struct {
		method string
		second func(*http2.Framer, uint32) bool
		want   string // its status, how often it arrived, and the status of a third
	}{
		"a GET meets a close": {"GET", closes, "[200 2 200]"}, "a POST meets a close": {"POST", closes, "[502 1 200]"},
		"a POST is reset": {"POST", resets(http2.ErrCodeProtocol), "[502 1 200]"}, "a POST is refused": {"POST", resets(http2.ErrCodeRefusedStream), "[200 2 200]"},
		"a POST meets GOAWAY": {"POST", func(f *http2.Framer, stream uint32) bool { return f.WriteGoAway(stream-2, 0, nil) == nil }, "[200 2 200]"},
		"it falls silent":     {"GET", nil, "[504 1 200]"},
	} {
		t.Run(name, func(t *testing.T) {
			r := plainRig(t)
			var arrived atomic.Int64
			r.run(r.upstream("retries: 0", r.h2Backend(func(f *http2.Framer, stream uint32, nth int) bool {
				arrived.Add(1)
				if nth > 1 && c.second == nil {
					return true
				} else if nth == 2 {
					return c.second(f, stream)
				}
				return sayOK(f, stream)
			})) + "routes: [{match: /, upstream: api}, {match: /hurried, upstream: api, timeout: 2s}]")
			path := "/"
			if c.second == nil {
				path = "/hurried"
			}
			r.get("/")
			r.same("all", []any{
				r.do(r.request(c.method, path, nil)).StatusCode, arrived.Load() - 1, r.get("/").StatusCode,
			}, c.want)
		})
	}
}

// No single request waits long enough to show that the connection is dead.
func TestASilentHTTP2ConnectionIsReplacedUnderAShortTimeout(t *testing.T) {
	r := plainRig(t)
	answersOnlyOnce := func(f *http2.Framer, stream uint32, nth int) bool { return nth > 1 || sayOK(f, stream) }
	r.run(r.upstream("retries: 0", r.h2Backend(answersOnlyOnce)) +
		"routes: [{match: /, upstream: api}, {match: /hurried, upstream: api, timeout: 400ms}]")
	r.same("the first", r.get("/").StatusCode, 200)
	r.same("on the silent connection", r.get("/hurried").StatusCode, 504)
	const maxTries = 15
	for range maxTries {
		if r.get("/hurried").StatusCode == 200 {
			return
		}
	}
	t.Errorf("%d more requests failed", maxTries)
}

const shadowedRoute = "routes: [{match: /, upstream: api, shadow: {upstream: canary, percent: 100}}]\n"

func (r *rig) shadows(result string) float64 {
	return r.metric(`shadows_total{result="` + result + `",route="/"}`)
}

func TestAShadowGoesAgainAfterAStaleConnection(t *testing.T) {
	r := plainRig(t)
	var dropped atomic.Bool
	canary := r.rawBackend(func(c net.Conn, requests *bufio.Reader) {
		http.ReadRequest(requests)
		io.WriteString(c, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
		if _, err := http.ReadRequest(requests); err == nil {
			dropped.Store(true)
		}
	})
	r.run(r.upstream("", r.backend(says("ok"))) + "  canary: {servers: [" + canary + "]}\n" + shadowedRoute)
	for sent := 1.0; !dropped.Load(); sent++ {
		r.get("/")
		r.eventually("the shadow ends", func() bool { return r.shadows("same")+r.shadows("failed") == sent })
	}
	r.same("failed", r.shadows("failed"), 0)
}
