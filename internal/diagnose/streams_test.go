package diagnose

import (
	"testing"

	"github.com/brunt-dev/brunt/internal/evidence"
)

func TestOurOwnStreamsAreNoCause(t *testing.T) {
	c := readCase(t, "handlers-small-pool")
	span := func(state evidence.State, reason string, goroutines float64, calls ...string) evidence.Span {
		var stack evidence.Stack
		for _, name := range calls {
			stack = append(stack, evidence.Frame{Func: name, File: "/go/pkg/mod/lib/a.go"})
		}
		stack = append(stack, evidence.Frame{Func: "main.stream", File: "/app/stream.go", Line: 9}, evidence.Frame{Func: "net/http.HandlerFunc.ServeHTTP", File: "/go/src/net/http/server.go"})
		return evidence.Span{
			Root: "net/http.(*conn).serve", State: state, Reason: reason, Stack: stack, Goroutines: goroutines,
			PerSecond: 10 * goroutines,
		}
	}
	o := c.Input.Loaded
	o.Activity.Spans = append(o.Activity.Spans,
		span(evidence.Waiting, "network", 50_000, "internal/poll.runtime_pollWait", "github.com/gorilla/websocket.(*Conn).advanceFrame"),
		span(evidence.Waiting, "select", 50_000, "runtime.selectgo"),
		span(evidence.InSyscall, "", 0.01, "syscall.Write", "net/http.(*response).Flush"))
	if d := Diagnose(c.Input); c.isRight(d) {
		t.Error("a handler that flushes and waits is a cause, unless we asked for a stream")
	}
	o.Streams = true
	if !c.isRight(Diagnose(c.Input)) {
		t.Errorf("first finding %q", first(Diagnose(c.Input)))
	}
}
