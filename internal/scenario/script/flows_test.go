package script_test

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/experiment"
	"github.com/brunt-dev/brunt/internal/report"
	"github.com/brunt-dev/brunt/internal/scenario/script"
	"github.com/brunt-dev/brunt/internal/store"
)

// service notes each request as "METHOD TARGET BODY".
type service struct {
	*testing.T
	options script.Options
	dir     string
	mu      sync.Mutex
	seen    []string
}

func serve(t *testing.T, handler http.HandlerFunc) *service {
	t.Parallel()
	s := &service{T: t, dir: t.TempDir()}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		s.seen = append(s.seen, strings.TrimSpace(r.Method+" "+r.RequestURI+" "+string(body)))
		s.mu.Unlock()
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	s.options.To, _ = url.Parse(server.URL)
	return s
}

func empty(http.ResponseWriter, *http.Request) {}

func (s *service) write(name, content string) string {
	if err := os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o600); err != nil {
		s.Fatal(err)
	}
	return filepath.Join(s.dir, name)
}

func (s *service) setup(file string, users int) experiment.Setup {
	compiled, err := script.FromFile(s.Context(), file, s.options)
	if err != nil {
		s.Fatal(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seen = nil
	return experiment.Setup{
		Script: compiled, Connections: users, Threads: 1, Timeout: 30 * time.Second, NoObserve: true,
		Reporter: report.NewLive(io.Discard),
	}
}

func (s *service) run(text string, users int, shape experiment.Shape) *store.Run {
	run, err := experiment.Run(s.Context(), s.setup(s.write("scenario.yaml", text), users), shape)
	if err != nil {
		s.Fatal(err)
	}
	if r := run.Requests; r.Scheduled != r.Sent+r.Unsent || r.Sent != r.OK+r.Failed+r.Unfinished || !run.Little.Holds ||
		run.Unit != "flows" {
		s.Errorf("%+v, %+v, %s", r, run.Little, run.Unit)
	}
	return run
}

// play has one user run so many flows, none of which may fail.
func (s *service) play(text string, flows uint64) *store.Run {
	s.Helper()
	run := s.run(text, 1, experiment.Shape{Count: flows})
	if run.Flows.OK != flows {
		s.Errorf("%+v, %q", run.Flows, run.ErrorDetails)
	}
	return run
}

func (s *service) got() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.seen
}

func (s *service) want(requests ...string) {
	s.Helper()
	if !slices.Equal(s.got(), requests) {
		s.Errorf("the service got\n%s\nwant\n%s", strings.Join(s.seen, "\n"), strings.Join(requests, "\n"))
	}
}

func (s *service) count(prefix string) int {
	return len(slices.DeleteFunc(slices.Clone(s.got()), func(r string) bool { return !strings.HasPrefix(r, prefix) }))
}

func TestFormat1AlwaysRuns(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if file, head, err := r.FormFile("list"); r.URL.Path == "/upload" {
			if err != nil || head.Filename != "a.csv" || head.Size != 12 || head.Header.Get("Content-Type") != "text/plain" {
				t.Errorf("the upload: %v, %+v, %v", file, head, err)
			}
		}
		credentials := "Bearer open"
		if r.URL.Path == "/login" {
			credentials = ""
		}
		if r.Header.Get("Authorization") != credentials {
			w.WriteHeader(http.StatusForbidden)
		}
		io.WriteString(w, `{"token": "open", "ids": [4, 5]}`)
	})
	exchanges := s.playCues(s.setup("testdata/format1/everything.yaml", 1).Script, (*script.Script).DryRunOptions)
	if slices.ContainsFunc(exchanges, func(e script.Exchange) bool { return e.Error != "" }) {
		t.Fatal(exchanges)
	}
	last := &s.got()[len(s.got())-1]
	*last, _, _ = strings.Cut(*last, " --")
	s.want("POST /login name=ada", "GET /matches?page=1", "HEAD /photos/4", "HEAD /photos/4", "DELETE /likes/4", "DELETE /likes/5", "OPTIONS /", `PUT /json {"id":4}`,
		"PATCH /text bo", "PATCH /text ada", "REPORT /bytes hi", "POST /file name\nada\nbo", "POST /upload")
}

func TestSavedValuesAreEscapedForTheirPlace(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/header" && r.Header.Get("X") != "a/b \"c\"&%0A" {
			t.Errorf("the header is %q", r.Header.Get("X"))
		}
		w.Header().Set("Content-Encoding", "gzip")
		w.Header().Set("Location", "http://"+r.Host+"/next?a=1")
		zip := gzip.NewWriter(w)
		io.WriteString(zip, `{"v": "a/b \"c\"&\n", "n": 12345678901234567890, "away": "http://elsewhere.test/"}`)
		zip.Close()
	})
	run := s.run(`
steps:
  - {get: /, save: {v: $.v, n: n, away: away, link: {header: location}}}
  - {get: /header, headers: {X: "{{v}}"}}
  - {post: "/{{v}}?q={{v}}", json: {v: "{{v}}", n: "{{n}}", both: "{{n}}{{v}}"}}
  - {post: /, body: '{"v": "{{v}}"}'}
  - {post: /, form: {v: "{{v}}"}}
  - get: "{{link}}"
  - get: "{{away}}"`, 1, experiment.Shape{Count: 1})
	s.want("GET /", "GET /header", `POST /a%2Fb%20%22c%22%26%0A?q=a%2Fb%20%22c%22%26%0A {"v":"a/b \"c\"&\u000A","n":12345678901234567890,"both":"12345678901234567890a/b \"c\"&\u000A"}`,
		`POST / {"v": "a/b \"c\"&\u000A"}`, "POST / v=a%2Fb%20%22c%22%26%0A", "GET /next?a=1")
	if !strings.Contains(run.ErrorDetails["check"], "does not name") {
		t.Error(run.ErrorDetails)
	}
}

func TestAFailedCheckEndsItsFlow(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, `{"a": 1}`) })
	for check, cause := range map[string]string{"expect: 201": "status", "expect: {contains: b}": "check", "expect: {json: {a: 2}}": "check", "expect: {matches: ^a}": "check", "expect: {headers: {B: '*'}}": "check", "save: {b: b}": "check"} {
		run := s.run("steps: [{get: /a, "+check+"}, {get: /b}]", 1, experiment.Shape{Count: 2})
		s.want("GET /a", "GET /a")
		if run.Errors[cause] != 2 || run.Flows.Failed != 2 || run.Groups[1].Errors != 2 {
			t.Errorf("%s: %v, %+v", check, run.Errors, run.Flows)
		}
	}
}

func TestWeightsChancesAndSeeds(t *testing.T) {
	s := serve(t, empty)
	const text = `
flows:
  - {weight: 3, steps: [{get: "/often/{{uuid}}"}, {chance: 20%, steps: [{get: "/maybe/{{zipf 100}}"}]}]}
  - {weight: 1, steps: [{get: "/seldom/{{int 1 1000}}"}]}`
	sent := func(seed uint64, users int) []string {
		s.options.Seed = seed
		s.run(text, users, experiment.Shape{Count: 2000})
		return slices.Sorted(slices.Values(s.got()))
	}
	if first := sent(1, 1); !slices.Equal(first, sent(1, 8)) || slices.Equal(first, sent(2, 8)) {
		t.Error("the seed alone must decide what is sent")
	}
	if often, maybe := s.count("GET /often"), s.count("GET /maybe"); often < 1440 || often > 1560 || maybe < 250 || maybe > 350 {
		t.Errorf("%d and %d, want about 1500 and 300", often, maybe)
	}
}

func TestParallelStepsOverlapAndPausesAreNoLatency(t *testing.T) {
	var photos sync.WaitGroup
	photos.Add(3)
	s := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/photo" {
			photos.Done()
			photos.Wait()
		}
	})
	began := time.Now()
	run := s.play(`steps: [{parallel: [{get: /photo}, {get: /photo}, {steps: [{get: /photo}, {get: /more}]}]}, {think: 2s}, {get: /last}]`, 1)
	s.want("GET /photo", "GET /photo", "GET /photo", "GET /more", "GET /last")
	if time.Since(began) < 2*time.Second || *run.Latency.Max >= 2000 || *run.Groups[0].Latency.Max >= 2000 {
		t.Errorf("took %s; latency %v, the flow's %v", time.Since(began), *run.Latency.Max, *run.Groups[0].Latency.Max)
	}
}

func TestEachUserLogsInOnceAndKeepsItsCookies(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/login" {
			http.SetCookie(w, &http.Cookie{Name: "who", Value: r.FormValue("name")})
		} else if cookie, err := r.Cookie("who"); err != nil || "/"+cookie.Value != r.URL.Path {
			w.WriteHeader(http.StatusForbidden)
		}
	})
	s.write("people.csv", "name\na\nb\nc\nd\n")
	run := s.run(`{feeds: {people: people.csv}, setup: [{post: /login, form: {name: "{{people.name}}"}}], steps: [{get: "/{{people.name}}"}]}`, 3, experiment.Shape{Count: 60})
	if run.Flows.OK != 60 || s.count("POST /login") != 3 || s.count("GET /d") != 0 {
		t.Errorf("%+v, %d logins", run.Flows, s.count("POST /login"))
	}
}

func TestRenewal(t *testing.T) {
	var logins, uses atomic.Int64
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/login" {
			uses.Store(0)
			fmt.Fprint(w, logins.Add(1))
		} else if uses.Add(1) > 2 || r.URL.Path == "/never" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	const setup = "setup: [{post: /login, save: {t: $}}]\n"
	s.play(setup+"renew: {on: 401}\nsteps: [{get: '/{{t}}'}]", 3)
	s.want("POST /login", "GET /1", "GET /1", "GET /1", "POST /login", "GET /2")

	s.play(setup+"renew: {every: 50ms}\nsteps: [{get: '/{{t}}'}, {think: 60ms}]", 2)
	s.want("POST /login", "GET /3", "POST /login", "GET /4")

	s.play(setup+"renew: {every: 50ms}\nsteps: [{think: 60ms}, {get: '/{{t}}'}]", 1)
	s.want("POST /login", "POST /login", "GET /6")

	run := s.run(setup+"renew: {on: 401}\nsteps: [{get: /never}]", 1, experiment.Shape{Count: 1})
	s.want("POST /login", "GET /never", "POST /login", "GET /never")
	if run.Flows.Failed != 1 {
		t.Errorf("%+v", run.Flows)
	}
}

func TestAFeedThatRunsOut(t *testing.T) {
	s := serve(t, empty)
	s.write("ids.jsonl", `{"id":1} {"id":2}`)
	text := `{feeds: {ids: {file: ids.jsonl, at_end: %s}}, steps: [{get: "/{{ids.id}}"}]}`
	s.play(fmt.Sprintf(text, "repeat"), 3)
	s.want("GET /1", "GET /2", "GET /1")
	for _, rate := range []float64{0, 20} {
		run := s.run(fmt.Sprintf(text, "stop"), 1, experiment.Shape{Rate: rate, Duration: time.Hour})
		s.want("GET /1", "GET /2")
		if run.Outcome() != store.OutcomeDone || run.Requests.Scheduled != 2 ||
			!strings.Contains(fmt.Sprint(run.Warnings), "ids ran out") {
			t.Errorf("%s, %+v, %q", run.Outcome(), run.Requests, run.Warnings)
		}
	}
}

func TestStagesAndTheSLOOfAStep(t *testing.T) {
	s := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		d, _ := time.ParseDuration(r.URL.Path[1:])
		time.Sleep(d)
	})
	run := s.run(`
stages: [{ramp: 500ms, rate: 40}, {spike: 100ms, rate: 200}, {hold: 250ms}]
steps: [{get: /0s, slo: p99<20s}, {get: /20ms, name: slow, slo: p50<10ms}]`, 0, experiment.Shape{})
	if run.Flows.Started+run.Flows.Unsent != 10+20+10 || run.SLO.Met || !run.Groups[1].SLO.Met ||
		!strings.HasSuffix(run.SLO.Missed, "in slow") {
		t.Errorf("%+v, %+v", run.Flows, run.SLO)
	}
}

func TestWholeURLsOfTheBaseFollowTo(t *testing.T) {
	s := serve(t, empty)
	s.play("{base: 'http://127.0.0.1:1/v1', steps: [{get: /a}, {get: 'http://127.0.0.1:1/b'}]}", 1)
	s.want("GET /a", "GET /b")
}

func TestFlowsThatOutlastTheRunAreCutAndProveNothing(t *testing.T) {
	s := serve(t, func(http.ResponseWriter, *http.Request) { time.Sleep(10 * time.Millisecond) })
	setup := s.setup(s.write("a.yaml", "{slo: p50<1h, steps: [{repeat: 100000, steps: [{get: /}]}]}"), 2)
	setup.Timeout = 4 * time.Second
	if run, _ := experiment.Run(t.Context(), setup, experiment.Shape{Duration: 100 * time.Millisecond}); run.Flows.Cut != 2 || run.Requests.NotOK() != 0 || run.SLO.Met {
		t.Errorf("%+v, %+v, %+v", run.Flows, run.Requests, run.SLO)
	}
}

func TestADryRunEndsAndShowsNoSecret(t *testing.T) {
	const secret = `open "s/e&s<ame`
	os.Setenv("BRUNT_TEST_WORD", secret)
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		json.NewEncoder(w).Encode([]string{secret, r.RequestURI})
	})
	exchanges, _ := experiment.DryRun(t.Context(), s.setup(s.write("a.yaml", `
steps:
  - {post: "/{{env.BRUNT_TEST_WORD}}", form: {a: "{{env.BRUNT_TEST_WORD}}"}, headers: {A: "{{basic 'a' env.BRUNT_TEST_WORD}}"}}
  - {while: "{{status}} == 200", steps: [{post: /, json: ["{{env.BRUNT_TEST_WORD}}"]}]}`), 1))
	if shown := fmt.Sprint(exchanges); len(exchanges) != 21 || strings.Contains(shown, "ame") ||
		strings.Contains(shown, "YTpvcGVu") {
		t.Error(shown)
	}
}

func TestADryRunTellsTextFromBinary(t *testing.T) {
	long := "a" + strings.Repeat("語", 5000)
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		io.WriteString(w, map[string]string{"/short": `{"a":"日本"}`, "/long": long, "/bytes": "ab\xff"}[r.URL.Path])
	})
	exchanges, err := experiment.DryRun(t.Context(), s.setup(s.write("a.yaml", "steps: [{get: /short}, {get: /long}, {get: /bytes}]"), 1))
	if len(exchanges) != 3 {
		t.Fatal(exchanges, err)
	}
	for i, want := range []string{`{"a":"日本"}`, "a語語", script.Binary} {
		if got := exchanges[i].Received; !strings.HasPrefix(got, want) {
			t.Errorf("%s is shown as %.20q; want %q", exchanges[i].Step, got, want)
		}
	}
}

func TestABurstIsNotTakenForARate(t *testing.T) {
	s := serve(t, func(http.ResponseWriter, *http.Request) { time.Sleep(10 * time.Millisecond) })
	run, err := experiment.Run(t.Context(), s.setup(s.write("one.yaml", "steps: [{get: /}]"), 2), experiment.Shape{Rate: 1e7, Count: 2})
	if err != nil || run.Requests.OK != 2 || run.Rate.OK > 200 || run.Seconds < 0.01 {
		t.Errorf("%v: %+v for %v s", err, run.Rate, run.Seconds)
	}
}

func TestStepsWithoutResultsAreMentioned(t *testing.T) {
	s := serve(t, empty)
	for steps, mentioned := range map[int]bool{511: false, 512: true} {
		text := "steps:\n"
		for i := range steps {
			text += fmt.Sprintf("- get: /%d\n", i)
		}
		run, err := experiment.Run(t.Context(), s.setup(s.write("long.yaml", text), 1), experiment.Shape{Count: 1})
		if err != nil || strings.Contains(fmt.Sprint(run.Notes), "Only the first 512") != mentioned {
			t.Errorf("%d steps: %v, %q", steps, err, run.Notes)
		}
	}
}

func TestANameIsLookedUpOnce(t *testing.T) {
	s, err := script.FromURL(t.Context(), "http://localhost:1/", script.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if first, again := s.Endpoint(t.Context(), s.Request), s.Endpoint(t.Context(), s.Request); first.Err != nil ||
		&first.Addresses[0] != &again.Addresses[0] {
		t.Errorf("%+v, then %+v", first, again)
	}
}
