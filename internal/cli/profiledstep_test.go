package cli

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/time/rate"

	"github.com/brunt-dev/brunt/kit/probe"
)

func TestFindSaysIfTheStepThatItProfiledDidNotFail(t *testing.T) {
	t.Parallel()
	const strict, lax = "p50<5s,errors<60%", "p50<5s,errors<100%"
	for name, c := range map[string]struct {
		relents       bool
		whole, ofStep string
	}{
		"it relents":            {true, strict, lax},
		"it fails a step's SLO": {false, lax, strict},
	} {
		t.Run(name, func(t *testing.T) {
			var profiled, served atomic.Int64
			pages, allowance := probe.Handler(probe.Options{}), rate.NewLimiter(100, 1)
			server := unstarted(t, func(w http.ResponseWriter, r *http.Request) {
				switch {
				case r.URL.Path == "/debug/pprof/profile":
					profiled.Add(1)
					http.NotFound(w, r) // a process has one profiler, and other tests use it
				case r.URL.Path == "/debug/pprof/trace":
					http.NotFound(w, r)
				case strings.HasPrefix(r.URL.Path, "/debug/"):
					pages.ServeHTTP(w, r)
				case profiled.Load() > 0:
					if !c.relents && served.Add(1)%5 != 0 {
						w.WriteHeader(http.StatusServiceUnavailable)
					}
				case served.Add(1) > 40 && !allowance.Allow():
					w.WriteHeader(http.StatusServiceUnavailable)
				}
			})
			server.Start()
			scenario := filepath.Join(t.TempDir(), "one.yaml")
			os.WriteFile(scenario, fmt.Appendf(nil, "base: %s\nsteps:\n  - get: /\n    slo: %s\n", server.URL, c.ofStep), 0o600)
			run := result(t, "find --slo "+c.whole+" --hold 1s -R 100 "+scenario)
			admitted := strings.Contains(strings.Join(run.Notes, "\n"), "never while the service was traced")
			if admitted != c.relents || run.Capacity.FailsAt == nil {
				t.Errorf("%+v, %q", run.Capacity, run.Notes)
			}
		})
	}
}
