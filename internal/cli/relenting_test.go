package cli

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/time/rate"

	"github.com/brunt-dev/brunt/kit/probe"
)

func TestFindSaysIfTheStepThatItProfiledDidNotFail(t *testing.T) {
	t.Parallel()
	for _, relents := range []bool{true, false} {
		t.Run(fmt.Sprint("relents=", relents), func(t *testing.T) {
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
				case served.Add(1) > 40 && !(relents && profiled.Load() > 0) && !allowance.Allow():
					w.WriteHeader(http.StatusServiceUnavailable)
				}
			})
			server.Start()
			run := result(t, "find --slo p50<5s,errors<60% --hold 1s -R 100 "+server.URL)
			if warned := strings.Contains(strings.Join(run.Warnings, "\n"), "met the SLO while it was profiled"); warned != relents {
				t.Errorf("%+v, %q", run.Capacity, run.Warnings)
			}
		})
	}
}
