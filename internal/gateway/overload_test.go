package gateway

import (
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// failsAt answers 500 at a path while sick is set.
func failsAt(path string, sick *atomic.Bool) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path == path && sick.Load() {
			w.WriteHeader(500)
		}
	}
}

func TestQuickErrorsGetNothingRefusedByDefault(t *testing.T) {
	r := plainRig(t)
	var sick atomic.Bool
	sick.Store(true)
	r.runBefore(failsAt("/broken", &sick))
	for range 200 {
		r.same("the broken path", r.get("/broken").StatusCode, 500)
	}
	r.same("another path", r.get("/").StatusCode, 200)
}

func TestABreakerOpensAndCloses(t *testing.T) {
	for name, c := range map[string]struct {
		inUpstream, inRoute string
		otherRoute          int
	}{"an upstream's": {"breaker: true", "", 503}, "a route's": {"", ", breaker: true", 200}} {
		t.Run(name, func(t *testing.T) {
			r := plainRig(t)
			var sick atomic.Bool
			sick.Store(true)
			routes := "routes: [{match: /, upstream: api}, {match: /broken, upstream: api" + c.inRoute + "}]"
			r.run(r.upstream(c.inUpstream, r.backend(failsAt("/broken", &sick))) + routes)
			r.eventually("it opens", func() bool { return r.get("/broken").Header.Get("Retry-After") == "1" })
			r.same("attainment", r.metric(`tier_attainment_ratio{objective="availability",tier="P1"}`), 0)
			r.eventually("the other route is as expected", func() bool {
				return r.get("/broken").StatusCode == 503 && r.get("/").StatusCode == c.otherRoute
			})
			sick.Store(false)
			r.eventually("traffic returns", func() bool { return r.get("/broken").StatusCode == 200 })
		})
	}
}

func TestCallsThatWaitOnPurposeLeaveRoomForOthers(t *testing.T) {
	const polls = 200
	everyWay(t, func(r *rig) {
		var waiting atomic.Int64
		release := make(chan struct{})
		r.runBefore(func(_ http.ResponseWriter, request *http.Request) {
			if request.URL.Path == "/poll" {
				waiting.Add(1)
				<-release
			}
		})
		r.get("/")
		var polling sync.WaitGroup
		for range polls {
			polling.Go(func() { r.same("a poll", r.get("/poll").StatusCode, 200) })
		}
		r.eventually("every poll arrives", func() bool { return waiting.Load() == polls })
		for range 20 {
			r.same("a quick call", r.get("/").StatusCode, 200)
		}
		close(release)
		polling.Wait()
	})
}

func TestClientsThatLeaveInTheMiddleOfAnUploadDoNotLowerTheLimit(t *testing.T) {
	r := plainRig(t)
	var entered, left atomic.Int64
	r.run(r.upstream("", r.backend(func(_ http.ResponseWriter, request *http.Request) {
		entered.Add(1)
		io.Copy(io.Discard, request.Body)
		left.Add(1)
	})) + oneRoute)
	for range 40 {
		r.post("/", "whole")
	}
	for range 5 {
		var clients []net.Conn
		want := entered.Load() + 8
		for range 8 {
			c, err := net.Dial("tcp", r.address)
			r.must(err)
			io.WriteString(c, "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 900000\r\n\r\nthe start")
			clients = append(clients, c)
		}
		r.eventually("all have reached the server", func() bool { return entered.Load() == want })
		time.Sleep(30 * time.Millisecond)
		for _, c := range clients {
			c.Close()
		}
		r.eventually("all have left", func() bool { return left.Load() == want })
		if limit := r.metric(`upstream_limit{upstream="api"}`); limit < 8 {
			t.Fatalf("the limit fell to %v", limit)
		}
	}
}
