package load_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/load/h2"
	"github.com/brunt-dev/brunt/internal/scenario"
)

func (p path) serveHTTP2(
	config http.HTTP2Config, handler http.HandlerFunc, adjust ...func(*httptest.Server),
) scenario.Request {
	r := p.serve(handler, append(adjust, func(s *httptest.Server) {
		s.EnableHTTP2, s.Config.HTTP2, s.Config.Protocols = true, &config, new(http.Protocols)
		s.Config.Protocols.SetHTTP2(true)
		s.Config.Protocols.SetUnencryptedHTTP2(true)
	})...)
	r.HTTP2 = true
	return r
}

func (p path) runHTTP2(r scenario.Request, connections int, options h2.Options, plan load.Plan) *load.Result {
	p.Helper()
	return p.play(p.script(r, r.URL.String()), connections, options, plan)
}

func TestStreamsShareAConnection(t *testing.T) {
	onEveryPath(t, func(p path) {
		var all sync.WaitGroup
		all.Add(20)
		r := p.serveHTTP2(http.HTTP2Config{}, func(w http.ResponseWriter, r *http.Request) {
			all.Done()
			all.Wait()
			hello(w, r)
		})
		result := p.runHTTP2(r, 2, h2.Options{Streams: 10}, load.Plan{Each: 10, Count: 20})
		p.wantOK(result, 20, 2)
		if result.BodyBytes != 100 {
			p.Errorf("%d bytes", result.BodyBytes)
		}
	})
}

func TestFlowControlBothWays(t *testing.T) {
	onEveryPath(t, func(p path) {
		body := bytes.Repeat([]byte("0123456789"), 30_000)
		r := p.serveHTTP2(http.HTTP2Config{
			MaxReceiveBufferPerStream: 5000, MaxReceiveBufferPerConnection: 65_535,
		}, func(w http.ResponseWriter, r *http.Request) {
			if got, _ := io.ReadAll(r.Body); !bytes.Equal(got, body) || len(r.Header.Get("Long")) != 40_000 {
				w.WriteHeader(http.StatusBadRequest)
			}
			w.Header().Set("Long", r.Header.Get("Long"))
			w.Write(body)
		})
		r.Body = body
		r.Headers, _ = scenario.ReadHeaders("-H", []string{"Long: " + strings.Repeat("~", 40_000)})
		result := p.runHTTP2(r, 1, h2.Options{Streams: 3, StreamWindow: 20_000, ConnectionWindow: 1},
			load.Plan{Each: 3, Count: 6})
		p.wantOK(result, 6, 1)
		if result.BodyBytes != 6*300_000 {
			p.Errorf("%d bytes", result.BodyBytes)
		}
	})
}

func TestEveryPOSTIsHandledOnceThroughGoAways(t *testing.T) {
	onEveryPath(t, func(p path) {
		var handled atomic.Int64
		var seen sync.Map
		r := p.serveHTTP2(http.HTTP2Config{}, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if _, again := seen.LoadOrStore(string(body), true); again {
				p.Errorf("%s came twice", body)
			}
			if handled.Add(1)%100 == 0 {
				w.Header().Set("Connection", "close") // which net/http sends as GOAWAY
			}
		})
		result := p.play(p.script(r, `steps: [{post: /, body: "{{seq}}"}]`), 2, h2.Options{Streams: 16}, load.Plan{Users: 16, Count: 1000})
		if result.OK != 1000 || handled.Load() != 1000 || result.Opened < 5 {
			p.Errorf("%+v on %d connections, %d handled, %q", result.Counts, result.Opened, handled.Load(), result.Details)
		}
	})
}

func TestWaitingForAStreamIsLatency(t *testing.T) {
	onEveryPath(t, func(p path) {
		r := p.serveHTTP2(http.HTTP2Config{MaxConcurrentStreams: 2}, func(http.ResponseWriter, *http.Request) {
			time.Sleep(50 * time.Millisecond)
		})
		r.Body = []byte("x")
		result := p.runHTTP2(r, 1, h2.Options{Streams: 10}, load.Plan{Each: 10, Count: 20})
		p.wantOK(result, 20, 1)
		if result.OKLatency.Max() < 250*time.Millisecond || result.Service.Mean() > result.OKLatency.Mean()/2 ||
			result.StreamLimit != 2 {
			p.Errorf("latency up to %s, service %s, a limit of %d", result.OKLatency.Max(), result.Service.Mean(), result.StreamLimit)
		}
	})
}

func TestHTTP2Endings(t *testing.T) {
	onEveryPath(t, func(p path) {
		r := p.serveHTTP2(http.HTTP2Config{}, func(w http.ResponseWriter, r *http.Request) {
			switch r.URL.Path {
			case "/early":
				w.WriteHeader(http.StatusEarlyHints)
				w.Header().Set(http.TrailerPrefix+"Sum", "1")
				hello(w, r)
			case "/length":
				w.Header().Set("Content-Length", "5")
			case "/cut":
				http.NewResponseController(w).Flush()
				fallthrough
			case "/panic":
				panic(http.ErrAbortHandler)
			case "/hang":
				<-r.Context().Done()
			}
		})
		for step, want := range map[string]load.Cause{
			"get: /early": load.NoError, "head: /length": load.NoError, "get: /length": load.Truncated,
			"get: /cut": load.Truncated, "get: /panic": load.Reset, "get: /hang": load.Timeout,
		} {
			plan := load.Plan{Count: 1}
			if want == load.Timeout {
				// The step after it has the same timeout, which must outlast a stall of the machine.
				plan.Timeout = 5 * time.Second
			}
			// The connection outlives any one stream.
			result := p.play(p.script(r, fmt.Sprintf("steps: [{get: /}, {%s, optional: true}, {get: /}]", step)), 1, h2.Options{}, plan)
			if want == load.NoError {
				p.wantOK(result, 3, 1)
			} else if p.wantErrors(result, want, 1); result.OK != 2 || result.Opened != 1 {
				p.Errorf("%s: %+v on %d connections", step, result.Counts, result.Opened)
			}
		}
	})
}

func TestHTTP2ToAServerWithout(t *testing.T) {
	onEveryPath(t, func(p path) {
		r := p.serve(hello)
		r.HTTP2 = true
		p.wantErrors(p.runHTTP2(r, 1, h2.Options{}, load.Plan{Count: 3}), load.Protocol, 3)
	})
}

func TestHTTP2ServerDropsIdleConnections(t *testing.T) {
	onEveryPath(t, func(p path) {
		r := p.serveHTTP2(http.HTTP2Config{}, hello, func(s *httptest.Server) {
			s.Config.IdleTimeout = 50 * time.Millisecond
		})
		if result := p.runHTTP2(r, 1, h2.Options{},
			load.Plan{Count: 4, Pause: 300 * time.Millisecond}); result.OK != 4 || result.Opened < 2 {
			p.Errorf("%+v on %d connections, %q", result.Counts, result.Opened, result.Details)
		}
	})
}

func TestAGarbledGRPCStatusIsNoSuccess(t *testing.T) {
	onEveryPath(t, func(p path) {
		r := p.serveHTTP2(http.HTTP2Config{}, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Grpc-Status", "oops") })
		call := p.render(r)
		call.GRPC = true
		engine, err := load.NewEngine(load.Config{
			Loops: 1, Connections: 1, NewPoller: p.newPoller,
			NewDrivers: []func(load.Host) load.Driver{h2.Drivers(r.Endpoint(p.Context()), h2.Options{})},
		})
		if err != nil {
			p.Fatal(err)
		}
		defer engine.Close()
		if _, answer := engine.Ask(p.Context(), *call, 30*time.Second); answer.Cause != load.BadStatus ||
			!strings.HasSuffix(answer.Detail, "UNKNOWN") {
			p.Errorf("it ended as %q: %s", answer.Cause, answer.Detail)
		}
	})
}
