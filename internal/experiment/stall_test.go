package experiment

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario/script"
	"github.com/brunt-dev/brunt/internal/store"
)

func TestAStallIsToldFromLostRequests(t *testing.T) {
	for name, c := range map[string]struct {
		plan    load.Plan
		hangs   func(request int64) bool
		stalled bool
	}{
		"users who all wait": {load.Plan{Users: 8, Duration: load.Tick}, func(int64) bool { return true }, true},
		"a rate that waits":  {load.Plan{Rate: 50, Duration: 2 * load.Tick}, func(int64) bool { return true }, true},
		"a rate that waits late": {
			load.Plan{Rate: 50, Duration: 10 * load.Tick}, func(n int64) bool { return n > 30 }, true,
		},
		"users who lose some": {load.Plan{Users: 8, Duration: load.Tick}, func(n int64) bool { return n <= 3 }, false},
		"a rate that loses some": {
			load.Plan{Rate: 100, Duration: 3 * load.Tick}, func(n int64) bool { return n%10 == 0 }, false,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var requests atomic.Int64
			server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				if c.hangs(requests.Add(1)) {
					<-r.Context().Done()
				}
			}))
			defer server.Close()
			target, err := script.FromURL(t.Context(), server.URL, script.Options{})
			if err != nil {
				t.Fatal(err)
			}
			setup := Setup{Script: target, Connections: 64, Timeout: 5 * time.Second, NoObserve: true, Reporter: nobody{}}
			s, err := openSide(t.Context(), newLog("tune", store.Target{}, nobody{}), setup, Trials{}.withDefaults(), "A")
			if err != nil {
				t.Fatal(err)
			}
			defer s.session.finish(t.Context())
			s.session.load(t.Context(), "", c.plan, nil)
			if stalled := s.session.stalledBy != nil; stalled != c.stalled {
				t.Errorf("stalled is %v", stalled)
			}
		})
	}
}
