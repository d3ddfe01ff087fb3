package target_test

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	_ "github.com/go-sql-driver/mysql" // for testdata/hooked, which `go mod tidy` doesn't read
	"golang.org/x/exp/trace"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/kit/probe"
)

// exchange is a request, and the events from its start to its end, as "CATEGORY FIELD|FIELD". N is the
// number of a connection, and words in capitals may be addresses.
type exchange struct {
	method, path string
	want         []string
}

const statement = `SELECT ?::text AS "name" WHERE ? IN (?) AND ? > ?`

var exchanges = []exchange{
	{"GET", "/pgx", []string{"request GET /pgx", "call postgres|POSTGRES||N|1|" + statement, "response 200|"}},
	{"GET", "/batch", []string{
		"request GET /batch", "call postgres|POSTGRES||N|3|" + statement, "response 200|",
	}},
	{"GET", "/sql", []string{
		"request GET /sql", "acquire db|N",
		"call sql||db|N|1|" + statement, "call postgres|POSTGRES||N|1|" + statement,
		"release db|N", "response 200|",
	}},
	{"GET", "/transaction", []string{
		"request GET /transaction", "acquire db|N",
		"call sql||db|N|1|BEGIN", "call postgres|POSTGRES||N|1|begin",
		"call sql||db|N|1|" + statement, "call postgres|POSTGRES||N|1|" + statement,
		"call sql||db|N|1|COMMIT", "call postgres|POSTGRES||N|1|commit",
		"release db|N", "response 200|",
	}},
	{"GET", "/failure", []string{
		"request GET /failure", "acquire db|N",
		"call sql||db|N|1|SELECT ?/?", "call postgres|POSTGRES||N|1|SELECT ?/?", "return error",
		"release db|N", "response 200|",
	}},
	{"GET", "/redis", []string{
		"request GET /redis", "call redis|REDIS||N|1|SET", "call redis|REDIS||N|2|EXISTS",
		"call redis|REDIS_TLS||N|1|OBJECT ENCODING", "response 200|",
	}},
	{"GET", "/tcp", []string{"request GET /tcp", "dial REDIS", "call tcp|REDIS||N|1|", "response 200|"}},
	{"GET", "/convert/planted?key=planted", []string{
		"request GET /convert/{currency}", "call http|UPSTREAM|||1|GET /rates/{id}", "dial UPSTREAM", "return 503",
		"response 200|",
	}},
	orders,
	{"planted", "/planted/planted", []string{"request OTHER /{id}/{id}", "response 404|"}},
	{"POST", "/panic", []string{"request POST /panic", "response |"}},
}

var orders = exchange{"GET", "/api/orders/planted", []string{
	"request GET /api/orders/{order}", "response 418|GET /api/orders/{order}",
}}

var mysqlExchange = exchange{"GET", "/mysql", []string{
	"request GET /mysql",
	"acquire db2|N", "call sql||db2|N|1|SELECT ?, ? AS first", "call mysql|MYSQL||N|1|SELECT ?, ? AS first",
	"release db2|N",
	"acquire db2|N", "call sql||db2|N|1|SELECT ? AS third", "call mysql|MYSQL||N|1|SELECT ? AS third",
	"release db2|N",
	"acquire db2|N", "call sql||db2|N|1|SELECT ? AS fourth", "call mysql|MYSQL||N|1|SELECT ? AS fourth",
	"release db2|N",
	"response 200|",
}}

func TestHooks(t *testing.T) {
	postgres := backend.For(t)(backend.Postgres())
	redis := backend.For(t)(backend.Redis())
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer upstream.Close()
	addresses := map[string]string{
		"POSTGRES":  postgres.Address,
		"REDIS":     redis.Address,
		"REDIS_TLS": terminateTLS(t, redis.Address),
		"UPSTREAM":  upstream.Listener.Addr().String(),
		"H2C":       must(backend.FreeAddress()),
	}
	all := slices.Clone(exchanges)
	mariadb, err := backend.MariaDB()
	if !errors.Is(err, backend.ErrNotInstalled) {
		addresses["MYSQL"] = backend.For(t)(mariadb, err).Address
		all = append(all, mysqlExchange)
	}
	var environment []string
	for name, address := range addresses {
		environment = append(environment, name+"="+address)
	}
	service := buildAndStart(t, "testdata/hooked", append(environment, "POSTGRES="+postgres.URL())...)
	service.requireHooks(t)

	t.Run("events", func(t *testing.T) { checkEvents(t, service, addresses, all) })
	t.Run("pools", func(t *testing.T) { checkPools(t, service) })
	t.Run("leak", func(t *testing.T) { checkLeak(t, service) })
}

func checkEvents(t *testing.T, service *running, addresses map[string]string, all []exchange) {
	http2 := &http.Client{Transport: &http.Transport{Protocols: new(http.Protocols)}}
	http2.Transport.(*http.Transport).Protocols.SetUnencryptedHTTP2(true)
	defer http2.CloseIdleConnections()
	var want []string
	recorded := service.trace(t, func() {
		want = nil
		for _, e := range all {
			send(http.DefaultClient, e.method, service.address+e.path)
			want = append(want, e.want...)
		}
		service.state()
		send(http2, orders.method, service.address+orders.path)
		want = append(want, orders.want...)
		send(http2, orders.method, addresses["H2C"]+orders.path)
		want = append(want, orders.want[0], "response |GET /api/orders/{order}")
	})
	for _, planted := range []string{"planted", "PLANTED", "73519 "} {
		if bytes.Contains(recorded, []byte(planted)) {
			t.Errorf("%q is in the trace", planted)
		}
	}
	got := strings.Join(events(t, recorded), "\n")
	for name, address := range addresses {
		got = regexp.MustCompile(regexp.QuoteMeta(address)+`\b`).ReplaceAllString(got, name)
	}
	connection := regexp.MustCompile(`(?m)^(call [^|]*\|[^|]*\|[^|]*\||acquire \w+\||release \w+\|)\d+`)
	got = connection.ReplaceAllString(got, "${1}N")
	if got != strings.Join(want, "\n") {
		t.Errorf("got:\n%s\n\nwant:\n%s", got, strings.Join(want, "\n"))
	}
}

func checkPools(t *testing.T, service *running) {
	limits := func() [3]int64 {
		state := service.state()
		return [3]int64{int64(state.Pools["db"].Size), state.Knobs["db.open"], state.Knobs["db.idle"]}
	}
	if got := limits(); got != [3]int64{2, 2, 1} {
		t.Errorf("the limits that were set after opening read as %v", got)
	}
	service.knob(t, "PUT", "db.open?value=9")
	if got := limits(); got != [3]int64{9, 9, 1} {
		t.Errorf("the limits were changed to %v", got)
	}
	service.knob(t, "DELETE", "db.open")
	if got := limits(); got != [3]int64{2, 2, 1} {
		t.Errorf("the limits were restored to %v", got)
	}
	if got := service.state().Module; got != "github.com/brunt-dev/brunt" {
		t.Errorf("the module is %q", got)
	}
}

func checkLeak(t *testing.T, service *running) {
	send(http.DefaultClient, "GET", service.address+"/sql")
	send(http.DefaultClient, "GET", service.address+"/leak")
	var borrowed []probe.Borrowed
	backend.Eventually(t, "a connection was reported as borrowed", func() bool {
		time.Sleep(100 * time.Millisecond)
		borrowed = service.state().Borrowed
		return borrowed != nil
	})
	b := borrowed[0]
	atLeak := slices.ContainsFunc(b.Stack, func(f probe.Frame) bool { return f.Func == "main.leak" && f.Line > 0 })
	if len(borrowed) != 1 || b.Pool != "db" || b.Seconds < 0.5 || !atLeak {
		t.Errorf("borrowed: %+v", borrowed)
	}
	if b.Stack[0].Func != "database/sql.(*DB).conn" {
		t.Errorf("the stack starts at %+v", b.Stack[0])
	}
}

func TestAPoolThatTheServiceReportsIsNotReportedTwice(t *testing.T) {
	service := buildAndStart(t, "testdata/withkit")
	service.requireHooks(t)
	want := map[string]probe.PoolStats{"orders": {Size: 5}, "db": {Size: 7, Discarded: 9}, "db3": {Size: 3}}
	if got := service.state().Pools; !maps.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	service.knob(t, "PUT", "orders.open?value=50")
	service.knob(t, "PUT", "db3.open?value=30")
	service.knob(t, "PUT", "GOGC?value=400")
	if knobs := service.state().Knobs; knobs["orders.open"] != 50 || knobs["db3.open"] != 30 || knobs["GOGC"] != 400 {
		t.Errorf("knobs: %v", knobs)
	}
}

func send(client *http.Client, method, addressAndPath string) {
	response, err := client.Do(must(http.NewRequest(method, "http://"+addressAndPath, nil)))
	if err == nil { // a handler's panic is an error here
		io.Copy(io.Discard, response.Body)
		response.Body.Close()
	}
}

// trace returns an execution trace that covers all of one call of work.
func (r *running) trace(t *testing.T, work func()) []byte {
	for seconds := 2; seconds <= 32; seconds *= 4 {
		recorded := make(chan []byte)
		asked := time.Now()
		go func() {
			response := must(r.probe.Get(fmt.Sprint("http://probe/debug/pprof/trace?seconds=", seconds)))
			defer response.Body.Close()
			recorded <- must(io.ReadAll(response.Body))
		}()
		backend.Eventually(t, "the trace started", r.isTracing)
		work()
		inTime := time.Since(asked) < time.Duration(seconds)*time.Second
		if data := <-recorded; inTime {
			return data
		}
	}
	t.Fatal("the requests outlasted every trace")
	return nil
}

func (r *running) isTracing() bool {
	response := must(r.probe.Get("http://probe/debug/pprof/goroutine?debug=1"))
	defer response.Body.Close()
	stacks := must(io.ReadAll(response.Body))
	return bytes.Contains(stacks, []byte("runtime/trace.")) && !bytes.Contains(stacks, []byte("runtime/trace.Start"))
}

// events returns the hooks' events in order. It checks that a statement's event has the stack of its caller.
func events(t *testing.T, recorded []byte) []string {
	var logged []string
	reader := must(trace.NewReader(bytes.NewReader(recorded)))
	for {
		event, err := reader.ReadEvent()
		if err == io.EOF {
			return logged
		}
		if must(event, err).Kind() != trace.EventLog {
			continue
		}
		category := strings.TrimPrefix(event.Log().Category, "brunt.")
		logged = append(logged, category+" "+strings.ReplaceAll(event.Log().Message, "\t", "|"))
		isMain := func(f trace.StackFrame) bool { return strings.HasPrefix(f.Func, "main.") }
		stack := slices.Collect(event.Stack().Frames())
		if (category == "call" || category == "acquire") && !slices.ContainsFunc(stack, isMain) {
			t.Errorf("%s is not on the caller's goroutine: %v", logged[len(logged)-1], stack)
		}
	}
}

// terminateTLS returns the address of a TLS proxy for a plain server.
func terminateTLS(t *testing.T, server string) string {
	withCertificate := httptest.NewTLSServer(nil)
	withCertificate.Close()
	listener := must(tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: withCertificate.TLS.Certificates}))
	t.Cleanup(func() { listener.Close() })
	relay := func(to, from net.Conn) {
		io.Copy(to, from)
		to.Close()
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			conn := must(net.Dial("tcp", server))
			go relay(conn, client)
			go relay(client, conn)
		}
	}()
	return listener.Addr().String()
}
