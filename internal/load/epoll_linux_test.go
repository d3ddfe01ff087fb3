//go:build !race

package load_test

import (
	"io"
	"net"
	"net/http"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/load/transport"
)

func TestNoAllocationPerRequest(t *testing.T) {
	p := path{T: t, newPoller: transport.NewNative}
	response := []byte("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n")
	r := p.serveRaw(func(conn net.Conn, _ func() bool) {
		buffer := make([]byte, 1024)
		for err := error(nil); err == nil; _, err = conn.Read(buffer) {
			conn.Write(response)
		}
	})
	engine := p.engine(r, 1, 8)
	const requests = 20_000
	for _, plan := range []load.Plan{{Users: 8, Count: requests}, {Rate: 30_000, Count: requests}} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		result := p.runOn(t.Context(), engine, r, plan, nil)
		runtime.ReadMemStats(&after)
		// Setting up a run and its connections takes several hundred.
		if n := after.Mallocs - before.Mallocs; result.OK != requests || n > requests/10 {
			t.Errorf("%d allocations for %+v", n, result.Counts)
		}
	}
}

func TestPanickingHandlerIsNotHiddenByResending(t *testing.T) {
	p := path{T: t, newPoller: transport.NewNative}
	var seen atomic.Int64
	result := p.run(p.serve(func(w http.ResponseWriter, _ *http.Request) {
		if seen.Add(1)%10 == 0 {
			panic(http.ErrAbortHandler)
		}
	}), 1, load.Plan{Count: 200})
	// A pause of this process between two requests may excuse one of them.
	if result.Errors[load.Reset] < 15 {
		t.Errorf("%d resets, %d resent", result.Errors[load.Reset], result.Resent)
	}
}

func TestEndlessBodyTimesOut(t *testing.T) {
	p := path{T: t, newPoller: transport.NewNative}
	block := strings.Repeat("x", 1<<20)
	result := p.run(p.serve(func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = io.WriteString(w, block)
		}
	}), 2, load.Plan{Count: 2, Timeout: 300 * time.Millisecond})
	p.wantErrors(result, load.Timeout, 2)
}
