package probe

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"
)

func ask(h http.Handler, method, path, token string) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(method, path, nil)
	r.Header.Set("Authorization", "Bearer "+token)
	h.ServeHTTP(w, r)
	return w
}

func stateNow(t *testing.T) (state State) {
	if err := json.Unmarshal(ask(Handler(Options{}), "GET", "/debug/brunt/state", "").Body.Bytes(), &state); err != nil {
		t.Fatal(err)
	}
	return state
}

func TestStateHasMetricsAndWhatIsRegistered(t *testing.T) {
	unregister := RegisterPool("db", func() PoolStats { return PoolStats{Size: 4, InUse: 3} })
	state := stateNow(t)
	if state.Pools["db"].InUse != 3 || state.Metrics["/sched/goroutines:goroutines"] < 1 || state.Knobs["GOMAXPROCS"] != int64(runtime.GOMAXPROCS(0)) {
		t.Errorf("%+v", state)
	}
	if p := state.Process; runtime.GOOS == "linux" &&
		(p.RSSBytes == 0 || p.Descriptors < 3 || p.Cores != float64(runtime.NumCPU())) {
		t.Errorf("%+v", p)
	}
	unregister()
	if len(stateNow(t).Pools) != 0 {
		t.Error("the pool is still there")
	}
}

func TestTheAddressIsFreeOnceCloseReturns(t *testing.T) {
	for range 20 {
		s, err := Start("127.0.0.1:0", Options{})
		if err != nil {
			t.Fatal(err)
		} else if err := s.Close(); err != nil {
			t.Fatal(err)
		} else if err := s.listener.Close(); !errors.Is(err, net.ErrClosed) {
			t.Fatal("it was still listening")
		}
	}
}

func TestKnobNeedsATokenAndLapses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var size atomic.Int64
		size.Store(10)
		defer RegisterKnob("size", Knob{Get: size.Load, Set: func(n int64) error { size.Store(n); return nil }})()
		guarded := Handler(Options{Token: "right"})
		expect := func(h http.Handler, method, query, token string, status int, value int64) {
			t.Helper()
			if w := ask(h, method, "/debug/brunt/knobs/size?"+query, token); w.Code != status || size.Load() != value {
				t.Errorf("%s %s: %d, and the value is %d", method, query, w.Code, size.Load())
			}
		}
		expect(Handler(Options{}), "PUT", "value=1", "", 403, 10)
		expect(guarded, "PUT", "value=1", "wrong", 401, 10)
		expect(guarded, "PUT", "value=1&seconds=9999", "right", 400, 10)
		expect(guarded, "PUT", "value=20&seconds=10", "right", 200, 20)
		time.Sleep(9 * time.Second)
		expect(guarded, "PUT", "value=30&seconds=10", "right", 200, 30)
		time.Sleep(9 * time.Second)
		expect(guarded, "GET", "", "right", 405, 30)
		time.Sleep(2 * time.Second)
		expect(guarded, "GET", "", "right", 405, 10)
		expect(&pages{private: true}, "PUT", "value=40", "", 200, 40)
		expect(guarded, "DELETE", "", "right", 200, 10)
	})
}

func TestATokenGuardsEveryPage(t *testing.T) {
	guarded := Handler(Options{Token: "right"})
	for _, path := range []string{"pprof/", "pprof/heap", "pprof/profile", "pprof/trace", "brunt/state", "brunt/flight"} {
		for _, token := range []string{"", "wrong"} {
			if status := ask(guarded, "GET", "/debug/"+path, token).Code; status != http.StatusUnauthorized {
				t.Errorf("%s with the token %q: %d", path, token, status)
			}
		}
	}
	withToken := ask(guarded, "GET", "/debug/pprof/heap", "right").Code
	overSocket := ask(&pages{token: "right", private: true}, "GET", "/debug/pprof/heap", "").Code
	if withToken != http.StatusOK || overSocket != http.StatusOK {
		t.Errorf("%d with the token, and %d over a private socket", withToken, overSocket)
	}
}

func TestAnAddressWithNoHostIsOnLoopback(t *testing.T) {
	for _, address := range []string{"", ":0"} {
		server, err := Start(address, Options{})
		if err != nil {
			t.Fatal(err)
		}
		defer server.Close()
		if !server.Addr().(*net.TCPAddr).IP.IsLoopback() {
			t.Errorf("%q listens at %s", address, server.Addr())
		}
	}
}

func TestAnAbstractSocketIsNotPrivate(t *testing.T) {
	dir := t.TempDir()
	if err := os.Chmod(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	for _, address := range []string{"unix:@brunt-probe-test", "unix:"} {
		server, err := Start(address, Options{})
		if err == nil {
			server.Close()
			t.Errorf("%q was accepted", address)
		}
	}
}

func TestRuntimeKnobsAreRestored(t *testing.T) {
	private, before := &pages{private: true}, stateNow(t).Knobs
	for name, value := range map[string]int64{"GOGC": -1, "GOMEMLIMIT": 1 << 40, "GOMAXPROCS": 7} {
		ask(private, "PUT", fmt.Sprint("/debug/brunt/knobs/", name, "?value=", value), "")
		changed := stateNow(t).Knobs[name]
		ask(private, "DELETE", "/debug/brunt/knobs/"+name, "")
		if restored := stateNow(t).Knobs[name]; changed != value || restored != before[name] {
			t.Errorf("%s went from %d to %d, and back to %d", name, before[name], changed, restored)
		}
	}
}

func TestSocketMustBePrivate(t *testing.T) {
	dir := t.TempDir()
	os.Chmod(dir, 0o755)
	if server, err := Start("unix:"+filepath.Join(dir, "s"), Options{}); err == nil && runtime.GOOS != "windows" {
		server.Close()
		t.Error("it listens in a folder that others can enter")
	}
}

func TestMutexProfilingIsOnOnlyForItsWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		go ask(Handler(Options{}), "GET", "/debug/pprof/mutex?seconds=2", "")
		time.Sleep(time.Second)
		during := runtime.SetMutexProfileFraction(-1)
		time.Sleep(2 * time.Second)
		if after := runtime.SetMutexProfileFraction(-1); during == 0 || after != 0 {
			t.Errorf("the fraction was %d, then %d", during, after)
		}
	})
}

func TestFlightRecorderLapses(t *testing.T) {
	h := Handler(Options{})
	const page = "/debug/brunt/flight"
	if on, got := ask(h, "POST", page+"?seconds=60", ""), ask(h, "GET", page, ""); on.Code != 200 ||
		!bytes.HasPrefix(got.Body.Bytes(), []byte("go 1.")) {
		t.Fatalf("%d, then %d", on.Code, got.Code)
	}
	ask(h, "POST", page+"?seconds=0.01", "")
	for deadline := time.Now().Add(30 * time.Second); ask(h, "GET", page, "").Code != http.StatusConflict; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it is still on")
		}
	}
}

func TestMiddlewareLabelsOnlyWhileWatched(t *testing.T) {
	const id = "4bf92f3577b34da6a3ce929d0e0e4736"
	var dump strings.Builder
	mux := http.NewServeMux()
	mux.HandleFunc("GET /users/{name}", func(http.ResponseWriter, *http.Request) { pprof.Lookup("goroutine").WriteTo(&dump, 1) })
	r := httptest.NewRequest("GET", "/users/ada", nil)
	r.Header.Set("traceparent", "00-"+id+"-00f067aa0ba902b7-01")

	quiet := Middleware(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	if n := testing.AllocsPerRun(100, func() { quiet.ServeHTTP(nil, r) }); n != 0 {
		t.Errorf("%g allocations while idle", n)
	}
	watchers.Add(1)
	defer watchers.Add(-1)
	Middleware(mux).ServeHTTP(httptest.NewRecorder(), r)
	if !strings.Contains(dump.String(), `"route":"GET /users/{name}", "trace_id":"`+id) {
		t.Errorf("no labels in\n%s", &dump)
	}
}

func files(contents map[string]string) fstest.MapFS {
	root := fstest.MapFS{}
	for name, text := range contents {
		root[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return root
}

func TestProcessFigures(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 50 {
		n := float64(1 + r.IntN(1e5))
		got, err := readProcess(files(map[string]string{
			"p/stat":             fmt.Sprintf("7 (a) b) S 1 7 7 0 -1 0 0 0 0 0 %.0f 0 0 0 20 0 5 0 99 0", 100*n),
			"p/status":           fmt.Sprintf("Name:\ta\nVmRSS:\t %.0f kB\nCpus_allowed_list:\t0-2,8\n", n),
			"p/io":               "write_bytes: 8\ncancelled_write_bytes: 9\n",
			"p/limits":           "Max open files   1024   4096   files\n",
			"p/net/netstat":      fmt.Sprintf("TcpExt: A ListenOverflows\nTcpExt: 1 %.0f\n", n),
			"p/net/snmp":         "Ip: X\nIp: 1\nTcp: MaxConn RetransSegs\nTcp: -1 6\n",
			"p/net/sockstat":     "sockets: used 1\nTCP: inuse 2 orphan 0 tw 12 alloc 3\n",
			"p/fd/0":             "",
			"p/task/7/schedstat": "1 2000000000 30\n",
		}), "p")
		want := Process{
			StartTicks: 99, CPUSeconds: n, RunQueueSeconds: 2, ContextSwitches: 30, Cores: 4, Threads: 5, RSSBytes: n * 1024, WrittenBytes: 8,
			Descriptors: 1, DescriptorLimit: 1024, ListenOverflows: n, Retransmits: 6, TimeWait: 12,
		}
		if err != nil || *got != want {
			t.Fatalf("got  %+v, %v\nwant %+v", got, err, want)
		}
	}
}

func TestCgroupLayouts(t *testing.T) {
	const stat = "nr_periods 10\nnr_throttled 4\n"
	for name, layout := range map[string]map[string]string{
		"v2, limited by an ancestor": {
			"p/cgroup": "0::/pod/app\n", "sys/fs/cgroup/pod/app/cpu.max": "max 100000\n", "sys/fs/cgroup/pod/app/memory.max": "max\n",
			"sys/fs/cgroup/pod/cpu.max": "50000 100000\n", "sys/fs/cgroup/pod/cpu.stat": stat, "sys/fs/cgroup/pod/memory.max": "4096\n",
		},
		"v1, in a container that sees the host's path": {
			"p/cgroup": "4:cpu,cpuacct:/docker/x\n3:memory:/docker/x\n0::/\n", "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "50000\n",
			"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000\n", "sys/fs/cgroup/cpu,cpuacct/cpu.stat": stat, "sys/fs/cgroup/memory/memory.limit_in_bytes": "4096\n",
		},
	} {
		layout["p/stat"] = ""
		if got, _ := readProcess(files(layout), "p"); *got != (Process{
			QuotaCores: 0.5, Periods: 10, ThrottledPeriods: 4, MemoryLimitBytes: 4096,
		}) {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestACgroupOutsideOurNamespaceHasNoLimits(t *testing.T) {
	for _, group := range []string{"/../service", "/../../pod/service", "/.."} {
		got, err := readProcess(files(map[string]string{
			"p/stat":                        "",
			"p/cgroup":                      "0::" + group + "\n",
			"sys/fs/cgroup/cpu.max":         "50000 100000\n",
			"sys/fs/cgroup/memory.max":      "4096\n",
			"sys/fs/cgroup/service/cpu.max": "20000 100000\n",
		}), "p")
		if err != nil || *got != (Process{}) {
			t.Errorf("%s was given the reader's own limits: %+v, %v", group, got, err)
		}
	}
}

func TestMachineTimeIsOfTheAllowedCPUs(t *testing.T) {
	const ticks = " 100 200 300 9000 9000 400 500 600 9000 9000\n"
	got, err := readProcess(files(map[string]string{
		"p/stat":    "",
		"p/status":  "Cpus_allowed_list:\t0-1,3,7\n", // 7 is offline
		"proc/stat": "cpu " + ticks + "cpu0" + ticks + "cpu1" + ticks + "cpu2" + ticks + "cpu3" + ticks + "ctxt 5\n",
	}), "p")
	if err != nil || got.MachineCores != 3 || got.MachineBusySeconds != 63 {
		t.Errorf("got %+v, %v; want 63 s on 3 cores", got, err)
	}
}

func FuzzText(f *testing.F) {
	f.Add("00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01")
	f.Add("0::/a/../b\nTcp: RetransSegs\nTcp: 3\n1 (a) S 5 6")
	f.Fuzz(func(t *testing.T, text string) {
		if id := traceID(text); id != "" && (len(id) != 32 || strings.ContainsAny(id, "- \n\"")) {
			t.Fatalf("the id %q", id)
		}
		p, _ := readProcess(files(map[string]string{"p/stat": text, "p/status": text, "p/cgroup": text, "p/net/snmp": text, "sys/fs/cgroup/cpu.max": text}), "p")
		if _, err := json.Marshal(p); err != nil {
			t.Fatal(err)
		}
	})
}

// timedConn tells, at its first write, the deadline in force.
type timedConn struct {
	net.Conn
	deadline time.Time
	told     chan time.Time
}

func (c *timedConn) SetWriteDeadline(t time.Time) error {
	c.deadline = t
	return c.Conn.SetWriteDeadline(t)
}

func (c *timedConn) Write(p []byte) (int, error) {
	select {
	case c.told <- c.deadline:
	default:
	}
	return c.Conn.Write(p)
}

type timedListener struct {
	net.Listener
	told chan time.Time
}

func (l timedListener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	return &timedConn{Conn: c, told: l.told}, err
}

func TestEveryResponseHasAWriteDeadline(t *testing.T) {
	s, err := Start(":0", Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	told := make(chan time.Time, 1)
	go s.http.Serve(timedListener{listener, told})
	response, err := http.Get("http://" + listener.Addr().String() + "/debug/pprof/heap")
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	if (<-told).IsZero() {
		t.Error("a client that stops reading would hold the reply for good")
	}
}
