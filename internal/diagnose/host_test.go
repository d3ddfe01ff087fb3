package diagnose

import (
	"strings"
	"testing"

	"github.com/brunt-dev/brunt/internal/evidence"
)

func TestKernelFiguresAlone(t *testing.T) {
	for _, c := range []struct {
		process    evidence.Process
		strained   bool
		want, note string
	}{
		{evidence.Process{QuotaCores: 0.5, Throttled: 0.9, ListenOverflows: 50}, true, "cpu-throttled", ""},
		{evidence.Process{QuotaCores: 0.5, Throttled: 0.3}, false, "", ""},
		{evidence.Process{Descriptors: 1024, DescriptorLimit: 1024, ListenOverflows: 50}, true, "fd-limit", ""},
		{evidence.Process{ListenOverflows: 50}, true, "accept-backlog", ""},
		{evidence.Process{ListenOverflows: 50}, false, "", ""},
		{evidence.Process{Cores: 3.9, CoresAllowed: 4}, true, "", "out of CPU"},
		{evidence.Process{Cores: 1, CoresAllowed: 4}, true, "", "one thread"},
		{evidence.Process{Cores: 0.2, CoresAllowed: 4}, true, "", "If it is slow, it waits for something"}, // it may only be failing
		{evidence.Process{Cores: 0.2}, true, "", "If it is slow, and its CPU"},
	} {
		d := Diagnose(Input{Loaded: &evidence.Observation{Rate: 1000, Process: &c.process}, Overloaded: c.strained})
		if first(d) != c.want || !strings.Contains(strings.Join(d.Notes, " "), c.note) {
			t.Errorf("%+v: %q, %q", c.process, first(d), d.Notes)
		}
	}
}

func TestAcceptLoopOnAChannel(t *testing.T) {
	for wait, want := range map[string]string{"runtime.chanrecv2": "", "runtime.chansend1": "concurrency-cap main.go:7"} {
		stack := evidence.Stack{{Func: wait}, {Func: "main.listener.Accept", File: "app/main.go", Line: 7}, {Func: "net/http.(*Server).Serve"}}
		a := &evidence.Activity{Spans: []evidence.Span{{
			Root: "main.main", State: evidence.Waiting, Stack: stack, Goroutines: 1,
		}}}
		if d := Diagnose(Input{Loaded: &evidence.Observation{Rate: 1000, Activity: a}, Overloaded: true}); first(d) != want {
			t.Errorf("in %s: %q", wait, first(d))
		}
	}
}
