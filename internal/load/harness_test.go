package load_test

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/load/h1"
	"github.com/brunt-dev/brunt/internal/load/h2"
	"github.com/brunt-dev/brunt/internal/load/transport"
	"github.com/brunt-dev/brunt/internal/scenario"
	"github.com/brunt-dev/brunt/internal/scenario/script"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// path is one way through the transport. Every test runs on all of them.
type path struct {
	*testing.T
	newPoller func() (transport.Poller, error)
	secure    bool
}

func onEveryPath(t *testing.T, test func(p path)) {
	t.Parallel()
	for name, p := range map[string]path{
		"native":       {newPoller: transport.NewNative},
		"native-tls":   {newPoller: transport.NewNative, secure: true},
		"portable":     {newPoller: transport.NewPortable},
		"portable-tls": {newPoller: transport.NewPortable, secure: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p.T = t
			test(p)
		})
	}
}

func (p path) serve(handler http.HandlerFunc, adjust ...func(*httptest.Server)) scenario.Request {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	for _, f := range adjust {
		f(server)
	}
	if p.secure {
		server.StartTLS()
	} else {
		server.Start()
	}
	p.Cleanup(server.Close)
	return p.request(server.URL)
}

// serveRaw hands over each connection once its first request has been read.
// next reads another, and reports whether there was one.
func (p path) serveRaw(script func(conn net.Conn, next func() bool)) scenario.Request {
	var running sync.WaitGroup
	p.Cleanup(running.Wait)
	return p.serve(func(w http.ResponseWriter, r *http.Request) {
		running.Add(1)
		defer running.Done()
		io.Copy(io.Discard, r.Body)
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		reader := bufio.NewReader(conn)
		script(conn, func() bool {
			r, err := http.ReadRequest(reader)
			if err == nil {
				io.Copy(io.Discard, r.Body)
			}
			return err == nil
		})
	})
}

func (p path) request(url string) scenario.Request {
	u, err := scenario.ParseURL(url)
	if err != nil {
		p.Fatal(err)
	}
	return scenario.Request{URL: u, Insecure: true}
}

func (p path) render(r scenario.Request) *load.Request {
	rendered, err := r.Render()
	if err != nil {
		p.Fatal(err)
	}
	return rendered
}

func (p path) engineFor(endpoint transport.Endpoint, loops, connections int) *load.Engine {
	engine, err := load.NewEngine(load.Config{
		Loops: loops, Connections: connections, NewPoller: p.newPoller,
		NewDrivers: []func(load.Host) load.Driver{h1.Drivers(endpoint)},
	})
	if err != nil {
		p.Fatal(err)
	}
	p.Cleanup(engine.Close)
	return engine
}

func (p path) engine(r scenario.Request, loops, connections int) *load.Engine {
	return p.engineFor(transport.Resolve(p.Context(), r.URL.Hostname(), r.Port(), r.TLS()), loops, connections)
}

// runOn fills in the plan's defaults, and checks what must hold in every run.
func (p path) runOn(
	ctx context.Context, engine *load.Engine, r scenario.Request, plan load.Plan, watch func(*load.Progress) bool,
) *load.Result {
	p.Helper()
	if plan.NewFlow == nil {
		flow := &load.Single{Request: p.render(r)}
		plan.NewFlow = func(int) load.Flow { return flow }
	}
	if plan.Timeout == 0 {
		plan.Timeout = 30 * time.Second
	}
	result := engine.Run(ctx, plan, watch)
	c := result.Counts
	if c.Scheduled != c.Sent+c.Unsent || c.Sent != c.OK+c.Failed+c.Unfinished ||
		result.Outcomes().Latency.Count() != c.Scheduled {
		p.Errorf("the counts don't add up: %+v, %d latencies", c, result.Outcomes().Latency.Count())
	}
	if counted, predicted, holds := result.Little(); !holds {
		p.Errorf("Little's law: %g outstanding, but rate × latency is %g", counted, predicted)
	}
	var inTimeline uint64
	for _, interval := range result.Timeline {
		h, _ := interval.Latency.Unpack()
		inTimeline += h.Count()
	}
	if inTimeline != c.Scheduled {
		p.Errorf("the timeline has %d of %d requests", inTimeline, c.Scheduled)
	}
	return result
}

func (p path) run(r scenario.Request, connections int, plan load.Plan) *load.Result {
	p.Helper()
	plan.Users = connections
	return p.runOn(p.Context(), p.engine(r, 1, connections), r, plan, nil)
}

func (p path) wantOK(r *load.Result, ok, opened uint64) {
	p.Helper()
	if r.OK != ok || r.NotOK() != 0 || r.Opened != opened {
		p.Errorf("want %d ok on %d connections; got %+v on %d, %q", ok, opened, r.Counts, r.Opened, r.Details)
	}
}

func (p path) wantErrors(r *load.Result, cause load.Cause, n uint64) {
	p.Helper()
	if r.Errors[cause] != n || r.Failed != n {
		p.Errorf("want %d %s errors and no others; got %v, %q", n, cause, r.Errors, r.Details)
	}
}

func hello(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, "hello") }

const emptyResponse = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"

// script takes a URL, or the text of a scenario whose base is r's origin.
func (p path) script(r scenario.Request, target string, protos ...string) (s *script.Script) {
	var err error
	if options := (script.Options{Request: r, Protos: protos}); strings.Contains(target, "steps:") {
		file := filepath.Join(p.TempDir(), "scenario.yaml")
		os.WriteFile(file, []byte(target), 0o600)
		options.To = r.URL
		s, err = script.FromFile(p.Context(), file, options)
	} else {
		s, err = script.FromURL(p.Context(), target, options)
	}
	if err != nil {
		p.Fatal(err)
	}
	return s
}

func (p path) play(s *script.Script, connections int, options h2.Options, plan load.Plan) *load.Result {
	p.Helper()
	engine, err := load.NewEngine(load.Config{
		Loops: 1, Connections: connections, NewPoller: p.newPoller, NewDrivers: s.Drivers(p.Context(), options),
	})
	if err != nil {
		p.Fatal(err)
	}
	defer engine.Close()
	if err := s.Prepare(func(r load.Request) load.Completion {
		_, answer := engine.Ask(p.Context(), r, 30*time.Second)
		return answer
	}); err != nil {
		p.Fatal(err)
	}
	engine.Trim(0)
	plan.NewFlow, plan.Users = s.NewFlow, cmp.Or(plan.Users, connections)
	return p.runOn(p.Context(), engine, s.Request, plan, nil)
}

// playOnce runs a scenario for one user.
func (p path) playOnce(r scenario.Request, text string) *load.Result {
	p.Helper()
	return p.play(p.script(r, text), 10, h2.Options{}, load.Plan{Users: 1, Count: 1})
}
