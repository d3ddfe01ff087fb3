package diagnose_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	_ "github.com/lib/pq" // so that the module keeps it for testdata/styles

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/internal/collect"
	"github.com/brunt-dev/brunt/internal/collect/pages"
	"github.com/brunt-dev/brunt/internal/collect/pprof"
	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/evidence"
	"github.com/brunt-dev/brunt/internal/source"
	"github.com/brunt-dev/brunt/internal/target"
)

const (
	stylesDir = "testdata/styles"
	users     = 6
)

// callsOfFault is how many calls a request makes from the line of the finding.
var callsOfFault = map[string]float64{"n-plus-one": 8, "pool-too-small": 1, "slow-dependency": 1}

// Both groups of cases use one build of the service, and the same servers.
func TestLiveServices(t *testing.T) {
	hooked, environment := buildStyles(t)
	t.Run("ADiagnosisDoesNotDependOnStyle", func(t *testing.T) { testStyles(t, hooked, environment) })
	t.Run("TheCauseIsNamedAndNotItsVictim", func(t *testing.T) { testVictims(t, hooked, environment) })
}

// The same fault gives the same finding, at the same line and with the same count of calls, however the service is
// written, and whether or not it has the hooks.
func testStyles(t *testing.T, hooked string, environment []string) {
	plain := filepath.Join(t.TempDir(), "styles")
	if output, err := exec.Command("go", "build", "-o", plain, "./"+stylesDir).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}

	var cases [][2]string
	for _, style := range strings.Fields("plain http2 h2c timeout errgroup waitgroup channel region") {
		for _, fault := range strings.Fields("n-plus-one pool-too-small slow-dependency io-under-lock long-transaction") {
			cases = append(cases, [2]string{fault, style})
		}
	}
	for _, driver := range strings.Fields("pgxpool pgxpool-behind-sql pq mysql") {
		for _, fault := range strings.Fields("n-plus-one pool-too-small long-transaction") {
			cases = append(cases, [2]string{fault, driver})
		}
	}
	for _, c := range cases {
		for build, binary := range map[string]string{"hooks": hooked, "pprof": plain} {
			t.Run(c[0]+"/"+c[1]+"/"+build, func(t *testing.T) {
				t.Parallel()
				checkStyle(t, c[0], func() *evidence.Observation {
					return observeStyle(t, binary, build == "hooks", c[0], c[1], environment)
				})
			})
		}
	}
}

// buildStyles starts what the service depends on, and builds it with the hooks.
func buildStyles(t *testing.T) (binary string, environment []string) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/slow":
			time.Sleep(60 * time.Millisecond)
		case "/missing":
			time.Sleep(10 * time.Millisecond)
			w.WriteHeader(http.StatusNotFound)
		case "/overloaded":
			time.Sleep(5 * time.Millisecond)
			if strings.ContainsAny(r.URL.RawQuery, "0246") {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
		}
	}))
	t.Cleanup(upstream.Close)
	environment = []string{
		"DATABASE_URL=" + backend.For(t)(backend.Postgres()).URL(),
		"MYSQL_DSN=root@tcp(" + backend.For(t)(backend.MariaDB()).Address + ")/",
		"REDIS_ADDR=" + backend.For(t)(backend.Redis()).Address,
		"UPSTREAM_URL=" + upstream.URL,
	}
	hooked, err := target.Build(t.Context(), "./"+stylesDir)
	if err != nil || len(hooked.Warnings) > 0 {
		t.Fatal(err, hooked)
	}
	t.Cleanup(hooked.Remove)
	return hooked.Binary, environment
}

// In each of these, the line at which requests are slow is not the one to change.
func testVictims(t *testing.T, binary string, environment []string) {
	for shape, id := range map[string]string{
		"retry-after-answer":         "retry-storm",
		"loop-over-retries":          "n-plus-one",
		"loop-with-failures":         "n-plus-one",
		"connection-kept":            "long-transaction",
		"pool-for-each-request":      "repeated-setup",
		"transport-for-each-request": "repeated-setup",
		"one-worker":                 "slow-consumer",
		"workers-of-one-helper":      "slow-consumer",
		"job-locks-rows":             "background-load",
		"route-locks-rows":           "long-transaction",
		"command-blocks-redis":       "slow-dependency",
	} {
		t.Run(shape, func(t *testing.T) {
			checkFirstFinding(t, observeStyle(t, binary, true, shape, "plain", environment), id, shape)
		})
	}
}

// checkFirstFinding wants a finding with that id, at the line that has the mark.
func checkFirstFinding(t *testing.T, o *evidence.Observation, id, mark string) diagnose.Diagnosis {
	d := diagnose.Diagnose(diagnose.Input{
		Loaded: o, Overloaded: true, Source: &source.Finder{Roots: []string{stylesDir}},
	})
	if len(d.Findings) == 0 || len(d.Warnings) > 0 {
		t.Fatalf("findings %+v, notes %q, warnings %q", d.Findings, d.Notes, d.Warnings)
	}
	f := d.Findings[0]
	text, _ := os.ReadFile(filepath.Join(stylesDir, cmp.Or(f.File, "main.go")))
	if line := strings.Split(string(text), "\n")[max(f.Line-1, 0)]; f.ID != id || !strings.HasSuffix(line, "// want "+mark) {
		t.Errorf("%s at %s: %s", f.ID, f.Site, f.Summary)
	}
	t.Log(f.Summary, f.Fix)
	return d
}

// checkStyle wants the right finding from every observation. The counts rest on a rate that was measured for one
// second, which a stall of the machine distorts, so they may take a few observations. A miscount is in all of them.
func checkStyle(t *testing.T, fault string, observe func() *evidence.Observation) {
	const maxObservations = 5
	var err error
	for range maxObservations {
		o := observe()
		d := checkFirstFinding(t, o, fault, fault)
		checkDetails(t, o, d, fault)
		err = checkCounts(o, d.Budget, fault)
		if err == nil {
			return
		}
		t.Log(err)
	}
	t.Error(err)
}

func checkDetails(t *testing.T, o *evidence.Observation, d diagnose.Diagnosis, fault string) {
	f := d.Findings[0]
	// brunt's own requests for profiles last the whole trace, and are not among the slowest.
	for _, span := range o.Activity.Tail.Spans {
		if golang.ServesObserver(span.Stack) {
			t.Errorf("the slowest requests include %s", span.Stack[len(span.Stack)/2].Func)
		}
	}
	if fault == "slow-dependency" && f.Gain != nil {
		t.Errorf("nothing is full, yet the gain is %+v", f.Gain)
	}
	if !o.Activity.Hooked {
		return
	}
	if f.Route != "GET /orders/{id}" && fault != "pool-too-small" {
		t.Errorf("the route is %q", f.Route)
	}
	if callsOfFault[fault] == 0 {
		return
	}
	if statement := d.Budget.Calls[0].Statement; statement == "" || strings.Contains(statement, "0.0") {
		t.Errorf("the statement is %q", statement)
	}
}

// checkCounts checks how many requests are in the service, and how many calls each makes.
func checkCounts(o *evidence.Observation, budget *diagnose.Budget, fault string) error {
	// Every user is in the service nearly all the time, and is counted once.
	if inside := budget.MS / 1e3 * budget.Rate; inside > 1.1*users || inside < 0.5*users {
		return fmt.Errorf("the budget has %.1f requests in the service, of %d", inside, users)
	}
	want, makesCalls := callsOfFault[fault]
	if !makesCalls {
		return nil
	}
	if fault == "slow-dependency" {
		want++ // for the quick one
	}
	var all float64
	for _, call := range budget.Calls {
		all += call.PerRequest
	}
	// The two ends of a short trace cut a few requests short.
	slack := 0.1 + users/(o.Rate*o.Activity.Seconds)
	if math.Abs(all/want-1) > slack {
		return fmt.Errorf("%.2f calls a request, want %g: %+v", all, want, budget.Calls)
	}
	return nil
}

// observeStyle records the service for a second, under a few users who never pause.
func observeStyle(
	t *testing.T, binary string, hooked bool, fault, style string, environment []string,
) *evidence.Observation {
	address, err := backend.FreeAddress()
	debugAddress, debugErr := backend.FreeAddress()
	if err != nil || debugErr != nil {
		t.Fatal(err, debugErr)
	}
	debug := "PPROF_ADDR=" + debugAddress
	if hooked {
		debug = "BRUNT_PROBE=" + debugAddress
	}
	service, err := target.Start(target.Command{
		Args: []string{binary, address, fault, style}, Env: append(slices.Clone(environment), debug), Unpinned: true,
	})
	if err != nil {
		t.Fatal(err)
	}
	defer service.Stop()
	transport := &http.Transport{MaxIdleConnsPerHost: users, Protocols: new(http.Protocols)}
	defer transport.CloseIdleConnections()
	transport.Protocols.SetUnencryptedHTTP2(style == "http2" || style == "h2c")
	transport.Protocols.SetHTTP1(!transport.Protocols.UnencryptedHTTP2())
	get := func() error {
		response, err := (&http.Client{Transport: transport}).Get("http://" + address + "/orders/7")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if body, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusOK {
			return fmt.Errorf("%s: %s", response.Status, body)
		}
		return nil
	}
	profiles, _ := pprof.New(debugAddress, pages.Access{})
	ready := func(ctx context.Context) bool { return profiles.Check(ctx, time.Minute) == nil && get() == nil }
	if err := service.Await(t.Context(), time.Minute, ready); err != nil {
		t.Fatal(err, get(), service.Output())
	}

	var answered atomic.Uint64
	recording := collect.Subject{Pprof: profiles}.Begin(t.Context(), func() collect.LoadCounts {
		return collect.LoadCounts{Answered: answered.Load()}
	})
	loading, stop := context.WithCancel(t.Context())
	var running, warm sync.WaitGroup
	for range users {
		warm.Add(1)
		running.Go(func() {
			for n := 0; loading.Err() == nil; n++ {
				if err := get(); err != nil {
					t.Error(err)
				}
				answered.Add(1)
				if n == 1 {
					warm.Done()
				}
			}
		})
	}
	warm.Wait()
	recording.Watch(t.Context(), time.Second, collect.Traffic{}, time.Now())
	stop()
	running.Wait()
	o, warnings := recording.Observation(t.Context())
	if len(warnings) > 0 {
		t.Fatal(warnings)
	}
	// Other tests fill this machine's cores, and that is not what is being diagnosed.
	o.Process, o.Machine, o.Activity.Busy = nil, nil, 0
	o.Activity.Spans = slices.DeleteFunc(o.Activity.Spans, func(s evidence.Span) bool {
		return s.State == evidence.Runnable
	})
	return o
}
