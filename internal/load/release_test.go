package load_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"golang.org/x/net/netutil"

	"github.com/brunt-dev/brunt/internal/load"
)

// The server accepts two connections, so six of the eight users get no response while the first two stay open.
func TestAStalledDrainReleasesIdleConnections(t *testing.T) {
	onEveryPath(t, func(p path) {
		slowly := func(http.ResponseWriter, *http.Request) { time.Sleep(10 * time.Millisecond) }
		acceptTwo := func(s *httptest.Server) { s.Listener = netutil.LimitListener(s.Listener, 2) }
		plan := load.Plan{Duration: 200 * time.Millisecond, ReleaseIdle: true, ErrorBudget: 7}
		if r := p.run(p.serve(slowly, acceptTwo), 8, plan); r.NotOK() != 0 || r.Opened != 8 {
			p.Errorf("want every request served, on 8 connections; got %+v on %d", r.Counts, r.Opened)
		}

		plan.ErrorBudget, plan.Timeout = 6, 2*time.Second
		if r := p.run(p.serve(slowly, acceptTwo), 8, plan); r.Errors[load.Timeout] != 6 {
			p.Errorf("with as many waiting as the budget, want 6 timeouts; got %v", r.Errors)
		}
	})
}
