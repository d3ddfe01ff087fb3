package experiment

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario/script"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

type nobody struct{}

func (nobody) Say(string)                         {}
func (nobody) Progress(string, *load.Progress)    {}
func (nobody) Step(store.Step, string, stats.SLO) {}

func usersWhoLogIn(t *testing.T, base string, count int) *script.Script {
	path := filepath.Join(t.TempDir(), "users.yaml")
	if err := os.WriteFile(path, fmt.Appendf(nil, "base: %s\nusers: %d\nsetup:\n  - post: /login\nsteps:\n  - get: /\n", base, count), 0o600); err != nil {
		t.Fatal(err)
	}
	users, err := script.FromFile(t.Context(), path, script.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return users
}

func TestPeakIsTakenOnceAllUsersAreSetUp(t *testing.T) {
	var logins atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/login" {
			logins.Add(1)
			time.Sleep(50 * time.Millisecond)
		}
	}))
	defer server.Close()
	setup := Setup{
		Script: usersWhoLogIn(t, server.URL, 60), Connections: 2, Timeout: time.Minute, NoObserve: true,
		Reporter: nobody{},
	}
	s, err := openSide(t.Context(), newLog("ab", store.Target{}, nobody{}),
		setup, Trials{Length: load.Tick}.withDefaults(), "A")
	if err != nil {
		t.Fatal(err)
	}
	defer s.session.finish(t.Context())
	s.session.dryRun(t.Context(), setup.Script.DryRunOptions())
	// Two at a time, the logins outlast all the other loads that a peak takes.
	measured := new(trialResult)
	s.measurePeak(t.Context(), "", measured)
	if r := measured.result; logins.Load() < 60 || r.OK == 0 {
		t.Errorf("%d logins; the peak had %+v", logins.Load(), r.Counts)
	}
}
