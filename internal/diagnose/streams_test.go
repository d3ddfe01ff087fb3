package diagnose

import (
	"testing"

	"github.com/brunt-dev/brunt/internal/observe"
)

func TestOurOwnStreamsAreNoCause(t *testing.T) {
	c := readCase(t, "patients-small-pool")
	span := func(state observe.State, reason string, goroutines float64, calls ...string) observe.Span {
		var stack observe.Stack
		for _, name := range calls {
			stack = append(stack, observe.Frame{Func: name, File: "/go/pkg/mod/lib/a.go"})
		}
		stack = append(stack, observe.Frame{Func: "main.stream", File: "/app/stream.go", Line: 9}, observe.Frame{Func: "net/http.HandlerFunc.ServeHTTP", File: "/go/src/net/http/server.go"})
		return observe.Span{Root: "net/http.(*conn).serve", State: state, Reason: reason, Stack: stack, Goroutines: goroutines, PerSecond: 10 * goroutines}
	}
	o := c.Input.Loaded
	o.Activity.Spans = append(o.Activity.Spans,
		span(observe.Waiting, "network", 50_000, "internal/poll.runtime_pollWait", "github.com/gorilla/websocket.(*Conn).advanceFrame"),
		span(observe.Waiting, "select", 50_000, "runtime.selectgo"),
		span(observe.InSyscall, "", 0.01, "syscall.Write", "net/http.(*response).Flush"))
	if d := Diagnose(c.Input); c.isRight(d) {
		t.Error("a handler that flushes and waits is a cause, unless we asked for a stream")
	}
	if o.Streams = true; !c.isRight(Diagnose(c.Input)) {
		t.Errorf("first finding %q", first(Diagnose(c.Input)))
	}
}
