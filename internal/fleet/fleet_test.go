package fleet

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/internal/backend/natsd"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario/script"
	"github.com/brunt-dev/brunt/internal/stats"
)

// TestMain can be a worker process that prints every request's latency, until its input ends.
func TestMain(m *testing.M) {
	url := os.Getenv("FLEET_TEST_NATS")
	if url == "" {
		os.Exit(m.Run())
	}
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		io.Copy(io.Discard, os.Stdin)
		stop()
	}()
	w := Worker{Say: func(string) {}, NewPlayer: func(ctx context.Context, s *script.Script, sizes script.Sizes) (Player, error) {
		player, err := s.NewPlayer(ctx, sizes)
		return tapped{player}, err
	}}
	w.Allow.Add("127.0.0.1")
	w.Serve(ctx, Broker{URL: url})
}

type tapped struct{ *script.Player }

func (t tapped) Run(ctx context.Context, plan load.Plan, watch func(*load.Progress) bool) *load.Result {
	newFlow := plan.NewFlow
	plan.NewFlow = func(loop int) load.Flow { return tap{newFlow(loop)} }
	return t.Player.Run(ctx, plan, watch)
}

type tap struct{ load.Flow }

func (t tap) Next(last *load.Completion) load.Step {
	if last != nil {
		fmt.Println(int64(last.Done - last.Due))
	}
	return t.Flow.Next(last)
}

// target counts the requests for each path.
type target struct {
	*httptest.Server
	mu   sync.Mutex
	seen map[string]int
}

func newTarget(t *testing.T) *target {
	t.Parallel()
	s := &target{seen: map[string]int{}}
	s.Server = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.seen[r.URL.Path]++
		s.mu.Unlock()
		time.Sleep(rand.N(20 * time.Millisecond))
	}))
	t.Cleanup(s.Close)
	return s
}

// take returns how many paths were asked for since the last call, and how often in all.
func (s *target) take() (paths, requests int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, n := range s.seen {
		paths, requests = paths+1, requests+n
	}
	clear(s.seen)
	return paths, requests
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var someSizes = script.Sizes{Connections: 300, Timeout: time.Minute}

func reserved(t *testing.T, url string, n int) *Fleet {
	f := must(Reserve(t.Context(), Broker{URL: url}, n))
	t.Cleanup(f.Close)
	return f
}

// serve starts workers in this process.
func serve(t *testing.T, n int, allow string) (url string) {
	url = natsd.For(t).URL()
	var serving sync.WaitGroup
	t.Cleanup(serving.Wait)
	for range n {
		w := Worker{Name: "twin", Say: func(string) {}}
		w.Allow.Add(allow)
		serving.Go(func() { w.Serve(t.Context(), Broker{URL: url}) })
	}
	return url
}

func TestThreeProcessesSendTheScheduledCountAndMergeExactly(t *testing.T) {
	service, url := newTarget(t), natsd.For(t).URL()
	var printed [3]bytes.Buffer
	var stops []func()
	for i := range printed {
		worker := exec.Command(os.Args[0])
		worker.Env, worker.Stdout = append(os.Environ(), "FLEET_TEST_NATS="+url), &printed[i]
		input := must(worker.StdinPipe())
		if err := worker.Start(); err != nil {
			t.Fatal(err)
		}
		stops = append(stops, func() { input.Close(); worker.Wait() })
		t.Cleanup(stops[i])
	}
	s := must(script.FromURL(t.Context(), service.URL+"/{{seq}}", script.Options{Travels: true}))
	job := must(reserved(t, url, 3).Open(t.Context(), s, someSizes, 500))
	ticks := 0
	r, _ := job.Play(t.Context(), load.Plan{Rate: 500, Duration: 2 * time.Second, Timeout: time.Minute}, script.PlayOptions{}, func(p *load.Progress) bool {
		ticks++
		if p.Elapsed != time.Duration(ticks)*load.Tick {
			t.Errorf("tick %d is at %s", ticks, p.Elapsed)
		}
		return true
	})
	if paths, requests := service.take(); paths != 1000 || requests != 1000 ||
		r.Counts != (load.Counts{Scheduled: 1000, Sent: 1000, OK: 1000}) || r.Window != 2*time.Second || ticks < 19 {
		t.Fatalf("%d requests for %d paths in %d ticks; %+v in %s", requests, paths, ticks, r.Counts, r.Window)
	}
	var inOne stats.Histogram
	for i, stop := range stops {
		stop()
		for lines := bufio.NewScanner(&printed[i]); lines.Scan(); {
			var took time.Duration
			fmt.Sscan(lines.Text(), &took)
			inOne.Record(took)
		}
		if n := r.Workers[i].OK; n != 333 && n != 334 {
			t.Errorf("worker %d sent %d", i, n)
		}
	}
	if inOne.Count() != 1000 || !bytes.Equal(inOne.Pack(), r.OKLatency.Pack()) {
		t.Errorf("%d samples have a median of %s, and the merged one is %s", inOne.Count(), inOne.Quantile(0.5), r.OKLatency.Quantile(0.5))
	}
}

func TestEveryKindOfPlanIsDealtOutWhole(t *testing.T) {
	service := newTarget(t)
	f := reserved(t, serve(t, 3, "127.0.0.0/8"), 3)
	job := must(f.Open(t.Context(),
		must(script.FromURL(t.Context(), service.URL+"/{{seq}}", script.Options{Travels: true})), someSizes, 0))
	for want, plan := range map[int]load.Plan{
		1: {Users: 1, Count: 1}, 2: {Users: 9, Count: 2}, 50: {Users: 2, Count: 50}, 100: {Users: 7, Count: 100},
		4: {Rate: 10, Duration: 400 * time.Millisecond}, 31: {Rate: 200, Count: 31}, 32: {Rate: 200, Count: 32, Poisson: true},
		150: load.Plan{}.Staged([]load.Stage{{Duration: time.Second, From: 0, To: 300}}),
	} {
		plan.Timeout = time.Minute
		r, _ := job.Play(t.Context(), plan, script.PlayOptions{}, nil)
		if paths, requests := service.take(); paths != want || requests != want || r.OK != uint64(want) ||
			r.Lost() != "" {
			t.Errorf("%+v: %d requests for %d paths; %+v %s", plan, requests, paths, r.Counts, r.Lost())
		}
	}
	r, _ := job.Play(t.Context(), load.Plan{Rate: 100, Duration: time.Hour, Timeout: time.Minute},
		script.PlayOptions{}, func(p *load.Progress) bool { return p.Total.OK < 20 })
	if _, requests := service.take(); !r.CutShort || r.Window > time.Minute || r.OK != uint64(requests) ||
		r.NotOK() > 0 {
		t.Errorf("cut short after %s: %+v of %d", r.Window, r.Counts, requests)
	}
	if names := fmt.Sprint(r.Workers[0].Name, r.Workers[1].Name, r.Workers[2].Name); names != "twintwin (2)twin (3)" {
		t.Error(names)
	}
}

func TestFilesTravelAndNoRowIsUsedTwice(t *testing.T) {
	service, dir := newTarget(t), t.TempDir()
	rows := "id,padding\n"
	for i := range 100 {
		rows += fmt.Sprintf("%d,%s\n", i, strings.Repeat("x", 30_000)) // more than one message holds
	}
	os.WriteFile(filepath.Join(dir, "rows.csv"), []byte(rows), 0o600)
	os.WriteFile(filepath.Join(dir, "s.yaml"), []byte("feeds: {r: {file: rows.csv, at_end: stop}}\nsteps: [{get: '"+service.URL+"/{{r.id}}'}]"), 0o600)
	s := must(script.FromFile(t.Context(), filepath.Join(dir, "s.yaml"), script.Options{Travels: true}))
	os.RemoveAll(dir)
	job := must(reserved(t, serve(t, 3, "127.0.0.1"), 3).Open(t.Context(), s, someSizes, 300))
	r, _ := job.Play(t.Context(), load.Plan{Rate: 300, Duration: time.Hour, Timeout: time.Minute},
		script.PlayOptions{}, nil)
	if paths, requests := service.take(); paths < 100/3 || paths > 100 || requests != paths || r.OK != uint64(paths) ||
		s.RanOut() != "r" || r.Window > time.Minute {
		t.Errorf("%d requests for %d rows in %s; %+v", requests, paths, r.Window, r.Counts)
	}
}

func TestAWorkerServesOneRunAndOnlyItsOwnHosts(t *testing.T) {
	service := newTarget(t)
	url := serve(t, 1, "127.0.0.1:1")
	first := must(Reserve(t.Context(), Broker{URL: url}, 1))
	s := must(script.FromURL(t.Context(), strings.Replace(service.URL, "http", "grpc", 1)+"/a.B/C", script.Options{Travels: true}))
	if _, err := first.Open(t.Context(), s, someSizes, 1); err == nil || !strings.Contains(err.Error(), "allow-list") {
		t.Error(err)
	}
	if _, requests := service.take(); requests > 0 {
		t.Error("it asked for reflection first")
	}
	second := &Fleet{conn: first.conn, run: "second"}
	if _, err := second.newRemoteWorker(first.Workers()[0]).ask(t.Context(), command{Verb: reserve},
		time.Minute); err == nil || !strings.Contains(err.Error(), "another run") {
		t.Error(err)
	}
	first.Close()
	reserved(t, url, 1)
}

func TestAGapInItsEventsLosesAWorker(t *testing.T) {
	t.Parallel()
	f := reserved(t, serve(t, 1, "127.0.0.1"), 1)
	m := f.workers[0]
	f.conn.Publish(eventSubject(f.run, m.ID), event{kind: aliveEvent, number: 1 << 40}.encode())
	backend.Eventually(t, "it is lost", func() bool { return context.Cause(m.ctx) == errGap })
}

func TestEveryUnreadEventCountsTowardsTheLimit(t *testing.T) {
	t.Parallel()
	m := reserved(t, serve(t, 1, "127.0.0.1"), 1).newRemoteWorker(Presence{ID: "wordy"})
	m.room = 4 << 10
	for i := range uint64(2) {
		m.hear(event{kind: pieceEvent, number: 2*i + 1, body: make([]byte, m.room/2)}.encode())
		m.hear(event{kind: deltaEvent, number: 2*i + 2}.encode())
	}
	if why := context.Cause(m.ctx); why != errTooMuch {
		t.Errorf("it was lost for %v; want %v", why, errTooMuch)
	}
}

func TestEventsThatWaitForASlowerWorkerCountTowardsTheLimit(t *testing.T) {
	t.Parallel()
	m := reserved(t, serve(t, 1, "127.0.0.1"), 1).newRemoteWorker(Presence{ID: "ahead"})
	m.room = 4 << 10
	var unmerged []event
	for i := range uint64(5) {
		m.hear(event{kind: deltaEvent, number: i + 1, body: make([]byte, m.room/4)}.encode())
		unmerged = m.read(unmerged)
	}
	if why := context.Cause(m.ctx); why != errTooMuch {
		t.Errorf("it was lost for %v; want %v", why, errTooMuch)
	}
}

func TestAScriptIsGatheredInOnePlace(t *testing.T) {
	e, piece := newLease(nil, "run"), []byte("a\n\xff")
	deliverOf := func(whole int) error {
		_, err := e.obey(must(decodeCommand(must(command{Verb: deliver, Piece: piece, Whole: whole}.append(nil)))))
		return err
	}
	if deliverOf(script.MaxBundle+1) == nil || deliverOf(6) != nil || cap(e.bundle) != 6 || deliverOf(6) != nil ||
		deliverOf(6) == nil || string(e.bundle) != "a\n\xffa\n\xff" {
		t.Errorf("%q, with room for %d", e.bundle, cap(e.bundle))
	}
}
