package diagnose

import (
	"fmt"
	"strings"
	"testing"

	"github.com/brunt-dev/brunt/internal/evidence"
)

func TestGrowthIsALeakOnlyIfItKeepsItsPace(t *testing.T) {
	const megabyte = 1e6
	cache := evidence.Stack{{Func: "main.remember", File: "app/cache.go", Line: 7}, {Func: "net/http.(*conn).serve", File: "net/http/server.go"}}
	series := append(evidence.Stack{{
		Func: "github.com/prometheus/client_golang/prometheus.(*metricMap).getOrCreateMetricWithLabelValues",
		File: "github.com/prometheus/client_golang@v1.25.0/prometheus/vec.go",
	}}, cache...)
	for name, c := range map[string]struct {
		stack             evidence.Stack
		early, late, heap float64 // megabytes, in 10 s and then in 5 s; the heap's exact growth in all
		want              string
	}{
		"a leak of 3.6 MB/s":           {cache, 36, 18, 54, "memory-leak cache.go:7"},
		"a cache that filled in 3 s":   {cache, 54, 0, 54, ""},
		"a cache that is levelling":    {cache, 48, 6, 54, ""},
		"values that replace others":   {cache, 6, 3, 0.2, ""},
		"a label with a value for all": {series, 8, 4, 12, "high-cardinality cache.go:7"},
	} {
		retained := func(requests, megabytes float64) *evidence.Retained {
			return &evidence.Retained{
				Requests: requests, Bytes: []evidence.Sample{{Stack: c.stack, Value: megabytes * megabyte}},
			}
		}
		o := &evidence.Observation{
			Rate: 1000, Retained: retained(15_000, c.early+c.late),
			RetainedEarly: retained(10_000, c.early), RetainedLate: retained(5_000, c.late),
		}
		o.Retained.HeapBytes = c.heap * megabyte
		if d := Diagnose(Input{Loaded: o}); first(d) != c.want || len(d.Findings) > 1 {
			t.Errorf("%s: %+v", name, d.Findings)
		}
	}
}

func TestAFullCPUBoundsTheGain(t *testing.T) {
	sample := func(function string, cores float64) evidence.Sample {
		return evidence.Sample{Value: cores, Stack: evidence.Stack{
			{Func: function, File: "app/main.go", Line: 1},
			{Func: "net/http.HandlerFunc.ServeHTTP", File: "net/http/server.go"},
			{Func: "net/http.(*conn).serve", File: "net/http/server.go"},
		}}
	}
	o := &evidence.Observation{
		Rate: 100, Procs: 2, Process: &evidence.Process{Cores: 2, CoresAllowed: 2},
		CPU: []evidence.Sample{sample("main.resize", 0.6), sample("main.hash", 1), sample("main.small", 0.2), sample("main.other", 0.2)},
	}
	// Nine tenths of half the CPU, and of three tenths of it.
	d := Diagnose(Input{Loaded: o, Overloaded: true})
	if len(d.Findings) != 2 || d.Findings[0].Function != "main.hash" || d.Findings[0].Gain.Estimate != 1.8 ||
		d.Findings[1].Gain.Estimate != 1.4 {
		t.Errorf("%+v", d.Findings)
	}
}

func TestALibrarysGoroutinesLeakAtTheLineThatStartsThem(t *testing.T) {
	const library = "github.com/redis/go-redis/v9"
	file := library + "@v9.24.0/pubsub.go"
	goroutine := evidence.Stack{{Func: library + ".(*channel).initHealthCheck.func1", File: file}}
	spawn := evidence.Stack{
		{Func: library + ".(*PubSub).Channel", File: file},
		{Func: "main.watch", File: "app/watch.go", Line: 12},
		{Func: "net/http.(*conn).serve", File: "net/http/server.go"},
	}
	response := evidence.Stack{{Func: "syscall.write"}, {Func: "net.(*netFD).Write"}, spawn[2]}
	retained := func(requests float64) *evidence.Retained {
		return &evidence.Retained{
			Requests: requests, Goroutines: []evidence.Sample{{Stack: goroutine, Value: requests / 10}},
		}
	}
	o := &evidence.Observation{
		Rate: 1000, Retained: retained(15_000), RetainedEarly: retained(10_000), RetainedLate: retained(5_000),
		Activity: &evidence.Activity{Traced: true, Seconds: 3, Spans: []evidence.Span{
			{Root: goroutine[0].Func, Spawn: spawn, State: evidence.Waiting, Stack: goroutine, Goroutines: 150},
			{Root: spawn[2].Func, State: evidence.InSyscall, Stack: response, PerSecond: 1000},
		}},
	}
	if got := first(Diagnose(Input{Loaded: o})); got != "goroutine-leak watch.go:12" {
		t.Errorf("the first finding is %q", got)
	}
}

func TestALeakIsASymptomOnlyOfOneThatCouldKeepItsMemory(t *testing.T) {
	stackAt := func(line int) evidence.Stack {
		return evidence.Stack{{Func: "main.handle", File: "app/main.go", Line: line}}
	}
	// A goroutine leaks in one request of twenty.
	for bytesPerRequest, findings := range map[float64]int{1000: 1, 40_000: 2} {
		retained := func(requests float64) *evidence.Retained {
			return &evidence.Retained{
				Requests:   requests,
				Goroutines: []evidence.Sample{{Stack: stackAt(9), Value: requests / 20}},
				Bytes:      []evidence.Sample{{Stack: stackAt(8), Value: requests * bytesPerRequest}},
			}
		}
		o := &evidence.Observation{
			Rate: 1000, Retained: retained(15_000), RetainedEarly: retained(10_000), RetainedLate: retained(5_000),
		}
		if d := Diagnose(Input{Loaded: o}); first(d) != "goroutine-leak main.go:9" || len(d.Findings) != findings {
			t.Errorf("with %g bytes a request: %+v", bytesPerRequest, d.Findings)
		}
	}
}

// onFullCPU observes a service whose two cores go in equal parts to some stacks, each within a handler.
func onFullCPU(route string, stacks ...evidence.Stack) Input {
	o := &evidence.Observation{
		Rate: 100, Procs: 2, Process: &evidence.Process{Cores: 2, CoresAllowed: 2},
		Activity: &evidence.Activity{Routes: []evidence.Route{{Name: route}}},
	}
	for _, stack := range stacks {
		o.CPU = append(o.CPU, evidence.Sample{Value: 2 / float64(len(stacks)), Stack: append(stack,
			evidence.Frame{Func: "net/http.HandlerFunc.ServeHTTP", File: "net/http/server.go"},
			evidence.Frame{Func: "net/http.(*conn).serve", File: "net/http/server.go"},
		)})
	}
	return Input{Loaded: o, Overloaded: true}
}

func TestASpreadCostIsNotChargedToOneLine(t *testing.T) {
	var stacks []evidence.Stack
	for i := range 10 {
		stacks = append(stacks, evidence.Stack{
			{Func: "encoding/json.Marshal", File: "encoding/json/encode.go"},
			{Func: fmt.Sprint("main.list", i), File: "app/main.go", Line: 10 + i},
		})
	}
	d := Diagnose(onFullCPU("GET /lists/{id}", stacks...))
	if len(d.Findings) != 1 || !strings.Contains(d.Findings[0].Summary, "spread over") || !d.Resources[0].Holders[0].Spread {
		t.Errorf("%+v\n%+v", d.Findings, d.Resources)
	}
}

func TestNoGainIsPromisedForTheHashOfALogin(t *testing.T) {
	hash := evidence.Stack{{Func: "crypto/pbkdf2.Key", File: "crypto/pbkdf2/pbkdf2.go"}, {Func: "main.check", File: "app/main.go", Line: 3}}
	for route, gains := range map[string]bool{"POST /api/login": false, "GET /orders": true} {
		d := Diagnose(onFullCPU(route, hash))
		if len(d.Findings) != 1 || d.Findings[0].Route != route || (d.Findings[0].Gain != nil) != gains {
			t.Errorf("%s: %+v", route, d.Findings)
		}
	}
}

func TestAFarGainAllowsForLimitsThatCannotBeSeen(t *testing.T) {
	f := Diagnose(onFullCPU("GET /", evidence.Stack{{Func: "main.resize", File: "app/main.go", Line: 3}})).Findings[0]
	// The CPU alone would allow ten times the rate.
	if f.Gain.Estimate > 6.5 || f.Gain.High < 10 || !strings.Contains(f.Next, "did not reach") {
		t.Errorf("%+v, and then %s", *f.Gain, f.Next)
	}
}
