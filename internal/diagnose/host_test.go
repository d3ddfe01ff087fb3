package diagnose

import (
	"strings"
	"testing"

	"github.com/brunt-dev/brunt/internal/observe"
)

func TestKernelFiguresAlone(t *testing.T) {
	for _, c := range []struct {
		process    observe.Process
		strained   bool
		want, note string
	}{
		{observe.Process{QuotaCores: 0.5, Throttled: 0.9, ListenOverflows: 50}, true, "cpu-throttled", ""},
		{observe.Process{QuotaCores: 0.5, Throttled: 0.3}, false, "", ""},
		{observe.Process{Descriptors: 1024, DescriptorLimit: 1024, ListenOverflows: 50}, true, "fd-limit", ""},
		{observe.Process{ListenOverflows: 50}, true, "accept-backlog", ""},
		{observe.Process{ListenOverflows: 50}, false, "", ""},
		{observe.Process{Cores: 3.9, CoresAllowed: 4}, true, "", "out of CPU"},
		{observe.Process{Cores: 1, CoresAllowed: 4}, true, "", "one thread"},
		{observe.Process{Cores: 0.2, CoresAllowed: 4}, true, "", "If it is slow, it waits for something"}, // it may only be failing
		{observe.Process{Cores: 0.2}, true, "", "If it is slow, and its CPU"},
	} {
		d := Diagnose(Input{Loaded: &observe.Observation{Rate: 1000, Process: &c.process}, Strained: c.strained})
		if first(d) != c.want || !strings.Contains(strings.Join(d.Notes, " "), c.note) {
			t.Errorf("%+v: %q, %q", c.process, first(d), d.Notes)
		}
	}
}

func TestAcceptLoopOnAChannel(t *testing.T) {
	for wait, want := range map[string]string{"runtime.chanrecv2": "", "runtime.chansend1": "concurrency-cap main.go:7"} {
		stack := observe.Stack{{Func: wait}, {Func: "main.listener.Accept", File: "app/main.go", Line: 7}, {Func: "net/http.(*Server).Serve"}}
		a := &observe.Activity{Spans: []observe.Span{{Root: "main.main", State: observe.Waiting, Stack: stack, Goroutines: 1}}}
		if d := Diagnose(Input{Loaded: &observe.Observation{Rate: 1000, Activity: a}, Strained: true}); first(d) != want {
			t.Errorf("in %s: %q", wait, first(d))
		}
	}
}
