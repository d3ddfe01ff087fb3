package load_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario"
	"github.com/brunt-dev/brunt/internal/stats"
)

func TestExactCountsArrive(t *testing.T) {
	onEveryPath(t, func(p path) {
		var cases sync.WaitGroup
		for _, c := range []struct {
			plan              load.Plan
			loops             int
			measured, arrived uint64
		}{
			{load.Plan{Rate: 0.5, Duration: 2100 * time.Millisecond}, 1, 2, 2},
			{load.Plan{Rate: 7, Duration: time.Second}, 3, 7, 7},
			{load.Plan{Users: 50, Count: 49}, 3, 49, 49},
			{load.Plan{Users: 2, Count: 9}, 3, 9, 9},
			{load.Plan{Rate: 500, Count: 11, Duration: time.Hour}, 2, 11, 11},
			{load.Plan{Rate: 10, Duration: time.Second, Warmup: 500 * time.Millisecond}, 2, 10, 15},
		} {
			var arrived atomic.Uint64
			r := p.serve(func(http.ResponseWriter, *http.Request) { arrived.Add(1) })
			engine := p.engine(r, c.loops, 50)
			cases.Go(func() {
				if result := p.runOn(p.Context(), engine, r, c.plan, nil); result.OK != c.measured ||
					result.Scheduled != c.measured || arrived.Load() != c.arrived {
					p.Errorf("%+v: %+v, and %d arrived", c.plan, result.Counts, arrived.Load())
				}
			})
		}
		cases.Wait()
	})
}

func sleeps(d time.Duration) http.HandlerFunc {
	return func(http.ResponseWriter, *http.Request) { time.Sleep(d) }
}

func TestRateBeyondTheConnectionCap(t *testing.T) {
	onEveryPath(t, func(p path) {
		result := p.run(p.serve(sleeps(50*time.Millisecond)), 1, load.Plan{Rate: 100, Duration: time.Second})
		if result.Scheduled != 100 || result.Sent > 21 || result.Failed != 0 || result.Opened != 1 {
			p.Errorf("%+v on %d connections", result.Counts, result.Opened)
		}
		if p90 := result.Outcomes().Latency.Quantile(0.9); p90 < 650*time.Millisecond {
			p.Errorf("p90 is %v, so the queue is not in it", p90)
		}
		if limit, _ := result.Limit(nil); limit != load.ByConnections {
			p.Errorf("limited by %s", limit)
		}
	})
}

func TestStallShowsInP99AndConnectionsStayCapped(t *testing.T) {
	onEveryPath(t, func(p path) {
		var seen atomic.Int64
		var gate sync.Mutex
		result := p.run(p.serve(func(http.ResponseWriter, *http.Request) {
			gate.Lock()
			defer gate.Unlock()
			if seen.Add(1) == 10 {
				time.Sleep(time.Second)
			}
		}), 8, load.Plan{Rate: 100, Count: 200})
		if p99 := result.Outcomes().Latency.Quantile(0.99); p99 < 950*time.Millisecond || result.OK != 200 ||
			result.Opened != 8 {
			p.Errorf("p99 %v, %+v on %d connections", p99, result.Counts, result.Opened)
		}
	})
}

func TestOverloadIsNotThroughput(t *testing.T) {
	onEveryPath(t, func(p path) {
		var worker sync.Mutex
		result := p.run(p.serve(func(http.ResponseWriter, *http.Request) {
			worker.Lock()
			defer worker.Unlock()
			time.Sleep(50 * time.Millisecond)
		}), 100, load.Plan{Rate: 40, Duration: 2 * time.Second})
		if result.OK != 80 || !result.BacklogGrew() || result.OKRate() > 25 || result.SentRate() != 40 {
			p.Errorf("%+v, backlog grew %v, %g ok of %g a second", result.Counts, result.BacklogGrew(), result.OKRate(), result.SentRate())
		}
	})
}

func TestResponsesInFlightAreDrained(t *testing.T) {
	onEveryPath(t, func(p path) {
		result := p.run(p.serve(sleeps(1200*time.Millisecond)), 3, load.Plan{Duration: time.Second})
		p.wantOK(result, 3, 3)
		if result.OKRate() > 2.5 {
			p.Errorf("three users with 1.2 s replies made %g a second", result.OKRate())
		}
	})
}

func TestInterruption(t *testing.T) {
	onEveryPath(t, func(p path) {
		r := p.serve(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		ctx, interrupt := context.WithCancel(p.Context())
		defer interrupt()
		result := p.runOn(ctx, p.engine(r, 2, 4), r, load.Plan{Rate: 100, Duration: time.Hour}, func(now *load.Progress) bool {
			if now.Outstanding > 10 {
				interrupt()
			}
			return true
		})
		if !result.Interrupted || result.Unfinished != 4 || result.Unsent < 7 || result.Failed != 0 {
			p.Errorf("%+v", result.Counts)
		}
	})
}

func TestCutShortRunDrainsAndKeepsItsConnections(t *testing.T) {
	onEveryPath(t, func(p path) {
		r := p.serve(sleeps(5 * time.Millisecond))
		engine := p.engine(r, 2, 4)
		first := p.runOn(p.Context(), engine, r, load.Plan{Users: 4, Duration: time.Hour},
			func(now *load.Progress) bool { return now.Total.Opened < 4 })
		p.wantOK(first, first.Scheduled, 4)
		if !first.CutShort {
			p.Error("not marked as cut short")
		}
		p.wantOK(p.runOn(p.Context(), engine, r, load.Plan{Users: 4, Count: 8}, nil), 8, 0)
	})
}

// logInThenFetch takes a token from its first response into its second request.
type logInThenFetch struct {
	path
	base    scenario.Request
	logIn   *load.Request
	fetched bool
	fetch   *load.Request
	load.Single
}

const thinkTime = 300 * time.Millisecond

func (f *logInThenFetch) Next(last *load.Completion) load.Step {
	switch {
	case last == nil:
		f.fetched, f.fetch = false, nil
		return load.Step{Request: f.logIn}
	case f.fetched:
		return load.Step{}
	case f.fetch != nil:
		f.fetched = true
		return load.Step{Request: f.fetch}
	case last.Response.Get("x-role") != "member":
		last.Fail(load.Check, "not a member")
		return load.Step{}
	}
	f.fetch = f.render(f.request(f.base.URL.String() + "/data/" + string(last.Response.Body)))
	return load.Step{Pause: thinkTime}
}

func TestTwoStepFlow(t *testing.T) {
	onEveryPath(t, func(p path) {
		for _, plan := range []load.Plan{{Rate: 200, Count: 10}, {Users: 10, Count: 10}} {
			var issued atomic.Int64
			var issuedAt sync.Map
			r := p.serve(func(w http.ResponseWriter, r *http.Request) {
				if token, ok := strings.CutPrefix(r.URL.Path, "/data/"); ok {
					if at, known := issuedAt.LoadAndDelete(token); !known || time.Since(at.(time.Time)) < thinkTime {
						p.Errorf("token %q: issued %v, at %v", token, known, at)
					}
				} else if n := issued.Add(1); n%5 != 0 {
					issuedAt.Store(fmt.Sprint(n), time.Now())
					w.Header().Set("X-Role", "member")
					fmt.Fprint(w, n)
				}
			})
			logIn := p.render(r)
			logIn.Capture = load.WholeResponse
			plan.NewFlow = func(int) load.Flow { return &logInThenFetch{path: p, base: r, logIn: logIn} }
			result := p.runOn(p.Context(), p.engine(r, 2, 4), r, plan, nil)
			p.wantErrors(result, load.Check, 2)
			if result.Scheduled != 18 || result.OK != 16 {
				p.Errorf("%+v", result.Counts)
			}
		}
	})
}

// slowToStart stands for a generator that has too little CPU.
type slowToStart struct{ load.Single }

func (s *slowToStart) Next(last *load.Completion) load.Step {
	if last == nil {
		time.Sleep(100 * time.Millisecond)
	}
	return s.Single.Next(last)
}

func TestGeneratorKnowsWhenItIsTheLimit(t *testing.T) {
	onEveryPath(t, func(p path) {
		r := p.serve(hello)
		flow := &slowToStart{load.Single{Request: p.render(r)}}
		// The starts are few, or on a busy machine their handshakes would outweigh the lag.
		result := p.run(r, 1000, load.Plan{
			Rate: 50, Duration: time.Second, NewFlow: func(int) load.Flow { return flow },
		})
		slo, _ := stats.ParseSLO("p99<50ms")
		for _, slo := range []stats.SLO{nil, slo} {
			if limit, why := result.Limit(slo); limit != load.ByGenerator || !strings.Contains(why, "more cores") {
				p.Errorf("SLO %q: limited by %s: %s", slo, limit, why)
			}
		}
	})
}

func TestQueueOlderThanTheTimeoutDoesNotBlameTheServer(t *testing.T) {
	onEveryPath(t, func(p path) {
		result := p.run(p.serve(sleeps(100*time.Millisecond)), 1, load.Plan{
			Rate: 100, Duration: 2500 * time.Millisecond, Timeout: time.Second,
		})
		// Sending each with its last few milliseconds would time out over a hundred.
		if result.Failed > 10 || result.Outcomes().TimedOut < 50 {
			p.Errorf("%+v, %d expired", result.Counts, result.Expired)
		}
	})
}
