package limiter

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

const ms = time.Millisecond

func TestTheQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := New(Options{Max: 1, MaxQueue: 3, MaxWait: 500 * ms})
		first, _ := l.Acquire(t.Context(), Normal)
		ended := make(chan string, 10)
		ask := func(ctx context.Context, name string, p Priority) {
			go func() {
				permit, err := l.Acquire(ctx, p)
				ended <- fmt.Sprint(name, " ", err)
				time.Sleep(300 * ms)
				permit.Done(nil)
			}()
			synctest.Wait()
		}
		leaving, leave := context.WithCancel(t.Context())
		ask(t.Context(), "pushed out", Low)
		ask(leaving, "leaves", Normal)
		ask(t.Context(), "second", Normal)
		ask(t.Context(), "pushed out next", Low)
		ask(t.Context(), "exempt", Exempt)
		ask(t.Context(), "first", Critical)
		leave()
		synctest.Wait()
		ask(t.Context(), "waits too long", Low)
		first.Done(nil)
		for _, want := range []string{"pushed out limiter: overloaded", "exempt <nil>", "pushed out next limiter: overloaded", "leaves context canceled", "first <nil>", "second <nil>", "waits too long limiter: overloaded"} {
			if got := <-ended; got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
		time.Sleep(time.Second)
		if l.Stats() != (Stats{Limit: 1, Admitted: 3, Refused: 4}) {
			t.Errorf("%+v", l.Stats())
		}
	})
}

// busy keeps so many goroutines at work for a while.
func busy(l *Limiter, goroutines int, d time.Duration) {
	var all sync.WaitGroup
	for range goroutines {
		all.Go(func() {
			for began := time.Now(); time.Since(began) < d; {
				permit, _ := l.Acquire(context.Background(), Normal)
				time.Sleep(10 * ms)
				permit.Done(nil)
			}
		})
	}
	all.Wait()
}

func TestWorkThatWouldMissItsDeadlineIsRefusedAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := New(Options{Max: 1})
		busy(l, 1, time.Second)
		l.Acquire(t.Context(), Normal)
		for allowed, waits := range map[time.Duration]time.Duration{15 * ms: 0, 30 * ms: 30 * ms} {
			ctx, cancel := context.WithTimeout(t.Context(), allowed)
			began := time.Now()
			if _, err := l.Acquire(ctx, Normal); err == nil || time.Since(began) != waits {
				t.Errorf("with %s: %v after %s", allowed, err, time.Since(began))
			}
			cancel()
		}
	})
}

func TestPressure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var pressed atomic.Bool
		l := New(Options{Min: 2, Pressure: pressed.Load})
		pressed.Store(true)
		busy(l, 50, 2*time.Second)
		if _, err := l.Acquire(t.Context(), Low); err != ErrOverloaded || l.Stats().Limit != 2 {
			t.Errorf("%v, %+v", err, l.Stats())
		}
		pressed.Store(false)
		busy(l, 50, 50*ms)
		if l.Stats().Limit < 50 || l.Stats().Overloaded {
			t.Errorf("afterwards: %+v", l.Stats())
		}
	})
}

func TestMiddleware(t *testing.T) {
	l := New(Options{Max: 1, MaxWait: 1})
	var handler http.Handler
	handler = l.Middleware(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		inner := httptest.NewRecorder()
		handler.ServeHTTP(inner, r)
		if inner.Code != 503 || inner.Header().Get("Retry-After") != "1" {
			t.Errorf("%+v", inner)
		}
		panic(http.ErrAbortHandler)
	}), nil)
	defer func() {
		if recover() == nil || l.Stats().InFlight != 0 {
			t.Errorf("after a panic: %+v", l.Stats())
		}
	}()
	handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("GET", "/", nil))
}

func TestNothingIsAllocated(t *testing.T) {
	l := New(Options{Max: 1, MaxWait: time.Microsecond})
	handler, w, r := l.Middleware(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}),
		nil), httptest.NewRecorder(), httptest.NewRequest("GET", "/", nil)
	if n := testing.AllocsPerRun(300, func() {
		handler.ServeHTTP(w, r)
		permit, _ := l.Acquire(t.Context(), Normal)
		handler.ServeHTTP(w, r) // waits, and is refused
		permit.Done(context.Canceled)
	}); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestABurstOfSlowWorkIsAllServed(t *testing.T) {
	for name, c := range map[string]struct {
		options Options
		refuses bool
	}{
		"by default":             {Options{}, false},
		"with a short MaxWait":   {Options{MaxWait: 100 * ms}, true},
		"and a longer BurstWait": {Options{MaxWait: 100 * ms, BurstWait: 5 * time.Second}, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			l := New(c.options)
			var all sync.WaitGroup
			for range 400 {
				all.Go(func() {
					permit, _ := l.Acquire(t.Context(), Normal)
					time.Sleep(time.Second)
					permit.Done(nil)
				})
			}
			all.Wait()
			if (l.Stats().Refused > 0) != c.refuses {
				t.Errorf("%s: %+v", name, l.Stats())
			}
		})
	}
}

func TestOpenEventStreamsLeaveRoomForOtherRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		mux := http.NewServeMux()
		mux.HandleFunc("/events", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		mux.HandleFunc("/quick", func(http.ResponseWriter, *http.Request) { time.Sleep(5 * ms) })
		l := New(Options{})
		handler := l.Middleware(mux, nil)
		for range 100 {
			go handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), "GET", "/events", nil))
		}
		time.Sleep(3 * time.Second)
		for range 100 {
			response, began := httptest.NewRecorder(), time.Now()
			handler.ServeHTTP(response, httptest.NewRequest("GET", "/quick", nil))
			if response.Code != 200 || time.Since(began) > 15*ms {
				t.Fatalf("%d after %s", response.Code, time.Since(began))
			}
		}
		if stats := l.Stats(); stats.InFlight != 100 {
			t.Errorf("%+v", stats)
		}
	})
}

func TestQuickErrorsAreNoSignOfOverload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := New(Options{Remote: true})
		busy(l, 2, time.Second)
		var all sync.WaitGroup
		for range 200 {
			all.Go(func() {
				for range 100 {
					permit, _ := l.Acquire(t.Context(), Normal)
					time.Sleep(12 * ms)
					permit.Fail()
				}
			})
		}
		began := time.Now()
		all.Wait()
		if l.Stats().Refused > 0 || time.Since(began) > 1300*ms {
			t.Errorf("%+v after %s", l.Stats(), time.Since(began))
		}
	})
}

func TestAPermitEndsOnce(t *testing.T) {
	l := New(Options{})
	first, _ := l.Acquire(t.Context(), Normal)
	first.Done(nil)
	l.Acquire(t.Context(), Normal)
	first.Done(nil)
	if l.Stats().InFlight != 1 {
		t.Errorf("%+v", l.Stats())
	}
}

func TestClassOf(t *testing.T) {
	orders := ClassOf("GET", "/api/v1/orders/17", "")
	if ClassOf("GET", "/api/v2/orders/6f1c-22", "") != orders {
		t.Error("an id changes the class")
	}
	for _, other := range []Class{
		ClassOf("POST", "/api/v1/orders/17", ""), ClassOf("GET", "/api/v1/orders/17/export", ""), ClassOf("GET", "/api/v1/orders/17", "watch=1"),
	} {
		if other == orders {
			t.Error("a method, a word or a parameter leaves the class as it is")
		}
	}
}

func TestWorkThatNeverEndsKeepsNoRecordOfLaterWork(t *testing.T) {
	l := New(Options{Remote: true})
	l.Acquire(t.Context(), Normal)
	for range 3 * maxUnmeasured {
		permit, _ := l.Acquire(t.Context(), Normal)
		permit.Return()
	}
	if kept := l.scheduler.lanes[0].admitted.len; kept > maxUnmeasured {
		t.Errorf("%d requests are kept", kept)
	}
}

func TestPressureEndsInEveryLane(t *testing.T) {
	s := newScheduler(Options{}.withDefaults(), nil)
	s.classes[1].lane = 1
	s.arrive(0, arrival{class: 1, underPressure: true})
	s.arrive(time.Second, arrival{})
	if limit := s.lanes[1].pressureLimit; limit != 0 {
		t.Errorf("the other lane is still held to %d", limit)
	}
}

func TestPriorityHoldsAcrossLanesAtMax(t *testing.T) {
	var admitted []Priority
	s := newScheduler(Options{Max: 1}.withDefaults(), func(r *request) { admitted = append(admitted, r.priority) })
	s.classes[1].lane = 1
	first := s.arrive(0, arrival{})
	s.arrive(ms, arrival{priority: Low})
	s.arrive(2*ms, arrival{priority: Critical, class: 1})
	s.finish(3*ms, first, served)
	if len(admitted) != 1 || admitted[0] != Critical {
		t.Errorf("%v were admitted", admitted)
	}
}

func TestLatencyThatNeverVariesKeepsItsBaseline(t *testing.T) {
	s := newScheduler(Options{}.withDefaults(), nil)
	for i := range time.Duration(50_000) {
		took := ms + max(1-i, 0)*ms
		s.finish(3*i*ms+took, s.arrive(3*i*ms, arrival{}), served)
	}
	if baseline := s.lanes[0].control.baselineLatency(); baseline.Round(ms/10) != ms {
		t.Errorf("the baseline is %s", baseline)
	}
}
