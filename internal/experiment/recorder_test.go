package experiment

import (
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario/script"
	"github.com/brunt-dev/brunt/internal/stats"
)

func TestADiagnosisOfLoginsWarns(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has a process to observe")
	}
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		time.Sleep(10 * time.Millisecond)
	}))
	defer server.Close()
	for users, want := range map[int]bool{2: false, 10_000: true} {
		setup := Setup{
			Script: usersWhoLogIn(t, server.URL, users), Connections: 2, Timeout: time.Minute,
			Observe: ObserveConfig{PID: os.Getpid()}, Reporter: nobody{},
		}
		run, err := Run(t.Context(), setup, Shape{Duration: 2 * time.Second})
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Contains(strings.Join(run.Warnings, "\n"), "still taking their setup"); got != want || setup.Script.Newcomers() != 0 {
			t.Errorf("with %d users, %d were left in their setup, and it warned of %q", users, setup.Script.Newcomers(), run.Warnings)
		}
	}
}

func TestAFailureOutsideTheTraceIsAdmitted(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has a process to observe")
	}
	slo, _ := stats.ParseSLO("p99<1m,errors<1%")
	// The trace is of the middle second. The first 25 requests fail, and after them one in so many.
	for oneIn, admitted := range map[int64]bool{1000: true, 40: true, 4: false} {
		var served atomic.Int64
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/login" {
				return
			}
			if n := served.Add(1); n <= 25 || n%oneIn == 10%oneIn {
				w.WriteHeader(http.StatusInternalServerError)
			}
		}))
		defer server.Close()
		setup := Setup{
			Script: usersWhoLogIn(t, server.URL, 1), SLO: slo, Connections: 100, Timeout: time.Minute,
			Observe: ObserveConfig{PID: os.Getpid()}, Reporter: nobody{},
		}
		run, err := Run(t.Context(), setup, Shape{Rate: 40, Duration: 2500 * time.Millisecond})
		if err != nil {
			t.Fatal(err)
		}
		if run.SLO.Met || run.Overloaded == admitted ||
			strings.Contains(strings.Join(run.Notes, " "), missedStall) != admitted {
			t.Errorf("one in %d failing: diagnosed as too slow: %v; notes %q", oneIn, run.Overloaded, run.Notes)
		}
	}
}

func TestAFlowCapBoundsTheUsers(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		time.Sleep(20 * time.Millisecond)
	}))
	defer server.Close()
	setup := Setup{
		Script: usersWhoLogIn(t, server.URL, 1), Connections: 100, Threads: 1, Timeout: time.Minute, NoObserve: true,
		Reporter: nobody{},
	}
	s, err := openSession(t.Context(), "find", setup, 500)
	if err != nil {
		t.Fatal(err)
	}
	defer s.finish(t.Context())
	result := s.load(t.Context(), "", load.Plan{Rate: 500, Count: 50, FlowCap: 3}, nil)
	if users := setup.Script.Users(); users != 3 || result.Flows.OK != 50 || result.FlowsFull {
		t.Errorf("%d users finished %d flows", users, result.Flows.OK)
	}
}

func TestAnyRequestMayBeWhyAFlowIsTooSlow(t *testing.T) {
	slo, _ := stats.ParseSLO("p99<500ms")
	for step, want := range map[string]time.Duration{"": 0, "GET /": 500 * time.Millisecond} {
		o := objective{groups: []script.StatsGroup{{Flow: "buy", Step: step, SLO: slo}}}
		if got := o.slowLatency(time.Minute); got != want {
			t.Errorf("with a bound on %q, requests are slow from %v, want %v", step, got, want)
		}
	}
}
