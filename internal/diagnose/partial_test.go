package diagnose

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// passively is the loaded step of a case as `brunt diagnose` would have seen it.
func passively(c recorded) *evidence.Observation {
	o := c.Input.Loaded.AtRate(1000)
	o.Passive, o.Retained, o.RetainedEarly, o.RetainedLate = true, nil, nil, nil
	return o
}

func TestWithNoLoadOfOursTheRateComesFromTheTrace(t *testing.T) {
	for _, name := range []string{"known-catalog", "known-counter", "known-gate", "known-tally"} { // net/http, fasthttp, gRPC, its own
		c := readCase(t, name)
		d := Diagnose(Input{Loaded: passively(c)})
		if !c.isRight(d) || math.Abs(d.Budget.Rate/c.Input.Loaded.Rate-1) > 0.1 {
			t.Errorf("%s: %q at %g a second, truly %g", name, first(d), d.Budget.Rate, c.Input.Loaded.Rate)
		}
		c.Input.Loaded = c.Input.Healthy
		if d := Diagnose(Input{Loaded: passively(c)}); first(d) != "" {
			t.Errorf("%s at half its capacity: %s", name, d.Findings[0].Summary)
		}
	}
}

func TestCPUProfileAloneClaimsNothingOfRequests(t *testing.T) {
	c := readCase(t, "handlers-router")
	d := Diagnose(Input{Loaded: &evidence.Observation{Passive: true, CPU: c.Input.Loaded.CPU}})
	if text, _ := json.Marshal(d.Findings); !c.isRight(d) ||
		strings.Contains(strings.Join(d.Findings[0].Evidence, " "), "a request") {
		t.Errorf("%s", text)
	}
	if !slices.ContainsFunc(d.Unchecked, func(g Gap) bool {
		return slices.Contains(g.Checks, "lock-contention") && strings.Contains(g.Needs, "trace")
	}) {
		t.Errorf("unchecked: %v", d.Unchecked)
	}
}

func TestCallSitesAndGain(t *testing.T) {
	c := readCase(t, "known-catalog")
	d := Diagnose(c.Input)
	// One query of a little over 5 ms, and a handful of connections in use.
	if call := d.Budget.Calls[0]; call.Dependency != "PostgreSQL" || call.Site != d.Findings[0].Site ||
		math.Abs(call.PerRequest-1) > 0.1 || call.EachMS < 5 || call.EachMS > 8 {
		t.Errorf("%+v", call)
	}
	if route := d.Budget.Routes[0]; route.Name != "main.main.func1" || route.Rows[0].Kind != golang.Pool {
		t.Errorf("%+v", route)
	}
	if least := float64(c.Input.Loaded.Activity.Procs) / evidence.Sum(c.Input.Loaded.CPU); d.Findings[0].MaxGain < least || len(d.Unchecked) != 2 {
		t.Errorf("a gain of %g, with CPU for %g; unchecked: %v", d.Findings[0].MaxGain, least, d.Unchecked)
	}
}

func TestSeveralProcesses(t *testing.T) {
	named := func(name, service string, times float64) Input {
		in := readCase(t, service).Input
		in.Loaded, in.Healthy = in.Loaded.AtRate(times*in.Loaded.Rate), in.Healthy.AtRate(times*in.Healthy.Rate)
		in.Loaded.Name = name
		return in
	}
	alone := Diagnose(named("", "known-catalog", 1))
	d := Several([]Input{named("a", "known-catalog", 2), named("b", "known-catalog", 2), named("idle", "known-catalog", 1000)})
	if len(d.Findings) != 1 || !slices.Equal(d.Findings[0].Processes, []string{"a", "b"}) ||
		math.Abs(d.Budget.MS/alone.Budget.MS-1) > 0.1 || len(d.Warnings) != 1 {
		t.Errorf("replicas: %+v", d)
	}
	d = Several([]Input{named("front", "known-ranking", 1), named("back", "known-counter", 1)})
	if d.Findings[0].ID != "io-under-lock" || d.Budget.Process != "back" {
		t.Errorf("a service and its dependency: %+v", d.Findings)
	}
}

func TestFiguresWithoutProfiles(t *testing.T) {
	pool := func(rate, inUse, waiting, discarded float64) *evidence.Observation {
		return &evidence.Observation{
			Rate:  rate,
			Pools: []evidence.Pool{{Name: "db", Size: 8, InUse: inUse, Waiting: waiting, DiscardedPerSecond: discarded}},
		}
	}
	collecting := func(m evidence.Memory) *evidence.Observation {
		m.CollectorCores, m.CyclesPerSecond = 0.8, 200
		return &evidence.Observation{Rate: 1000, Procs: 2, Process: &evidence.Process{Cores: 1.9}, Memory: &m}
	}
	kept := func(requests, goroutines float64) *evidence.Observation {
		return &evidence.Observation{
			Rate:     1000,
			Retained: &evidence.Retained{Requests: requests, Goroutines: []evidence.Sample{{Value: goroutines}}},
		}
	}
	for _, c := range []struct {
		healthy, loaded *evidence.Observation
		want            string
	}{
		{pool(500, 4, 0, 0), pool(1000, 8, 200, 0), "pool-too-small"},
		{pool(500, 1.5, 0, 0), pool(1000, 8, 200, 0), "slow-dependency"},
		{pool(500, 2, 0, 0), pool(1000, 4, 0, 0), ""},
		{nil, pool(1000, 4, 0, 700), "connection-churn"},
		{nil, collecting(evidence.Memory{LiveBytes: 1 << 20, GoalBytes: 4 << 20}), "gc-too-frequent"},
		{nil, collecting(evidence.Memory{LiveBytes: 1 << 20, GoalBytes: 4 << 20, ForcedPerSecond: 190}), "gc-forced"},
		{nil, collecting(evidence.Memory{LiveBytes: 1 << 20, GoalBytes: 4 << 20, BytesPerSecond: 1e9}), "alloc-churn"},
		{kept(1000, 1000), kept(2000, 2000), "goroutine-leak"},
		{kept(1000, 1000), kept(2000, 60), ""},
	} {
		d := Diagnose(Input{Healthy: c.healthy, Loaded: c.loaded, Overloaded: true})
		if _, err := json.Marshal(d); first(d) != c.want || err != nil || len(d.Unchecked) == 0 {
			t.Errorf("%+v: %q, want %q; %v", c.loaded, first(d), c.want, err)
		}
	}
}

func TestLongPollsHideNothing(t *testing.T) {
	c := readCase(t, "known-catalog")
	alone, o := Diagnose(c.Input), c.Input.Loaded
	polling := evidence.Stack{{Func: "runtime.selectgo"}, {Func: "main.poll", File: "app/poll.go", Line: 9}, {Func: "net/http.HandlerFunc.ServeHTTP"}}
	o.Activity.Spans = append(o.Activity.Spans, evidence.Span{
		Root: "net/http.(*conn).serve", State: evidence.Waiting, Stack: polling, Goroutines: 5000, PerSecond: 3000,
	})
	if d := Diagnose(c.Input); d.Budget.Rows[0].File != "poll.go" {
		t.Errorf("waits that came with our load were left out: %+v", d.Budget.Rows)
	}
	o.Before = []evidence.Sample{{Stack: polling, Value: 4900}}
	if d := Diagnose(c.Input); !c.isRight(d) || d.Budget.MS != alone.Budget.MS || len(d.Notes) != 1 {
		t.Errorf("under our load: %q, %q", first(d), d.Notes)
	}
	if d := Diagnose(Input{Loaded: passively(c)}); !c.isRight(d) {
		t.Errorf("with none: %q, %q", first(d), d.Notes)
	}
}

func TestABusyCollectorHasItsCauseOnACrowdedMachine(t *testing.T) {
	c := readCase(t, "handlers-squeezer")
	c.Input.Loaded.Process = &evidence.Process{Cores: 0.7, CoresAllowed: 2, RunQueue: 1.4}
	if d := Diagnose(c.Input); !c.isRight(d) {
		t.Errorf("first finding %q, want %q", first(d), c.Want)
	}
}

// The wallet's shards are locked while their holders wait for the journal. Committing in groups gave 2.7 times the
// rate.
func TestLocksThatAreHeldWhileWaitingForTheBottleneckAreNotTheNextLimit(t *testing.T) {
	f := Diagnose(readCase(t, "wallet-sharded").Input).Findings[0]
	if f.Gain.Estimate < 2.7/1.5 || f.Gain.Estimate > 2.7*1.5 || strings.Contains(f.Next, "lock") {
		t.Errorf("a gain of %+v, and then %s", f.Gain, f.Next)
	}
}

// Other processes fill the machine, so the service waits for a core nearly as long as for its statement.
func TestAnUntracedServiceGetsItsMissingIndexOnAStarvedMachine(t *testing.T) {
	scan := &evidence.Plan{
		Explained: true,
		Scans:     []evidence.Scan{{Table: "orders", Rows: 300_000, Whole: true, Selective: true}},
		Indexes: []evidence.Index{{
			Table: "orders", Name: "orders_customer_idx", On: "orders (customer)",
			Create: "CREATE INDEX orders_customer_idx ON orders (customer)",
		}},
	}
	for _, c := range []struct {
		outstanding, statement, runQueue float64
		plan                             *evidence.Plan
		want                             string
	}{
		{0.44, 0.34, 0.22, scan, "missing-index"},
		{0.65, 0.30, 0.30, scan, "missing-index"},
		{3.70, 1.32, 0.74, scan, "missing-index"}, // Most of the rest queue for one of two connections.
		{3.70, 1.32, 0.74, &evidence.Plan{Explained: true}, ""},
		{3.70, 0.80, 0.74, scan, ""},
		{0.04, 0.003, 0.037, scan, ""},
		{0.21, 0.002, 0.17, scan, ""},
		{0.50, 0.10, 2.00, scan, ""},
	} {
		const rate = 10
		serverCores := c.statement / 3
		database := evidence.Database{
			Protocol: evidence.ProtocolPostgres, Address: "127.0.0.1:5432", Seconds: 3, Samples: 60,
			Cores: serverCores, HostCores: 2, HostBusy: 2, Connections: evidence.Connections{Peak: 4},
			Statements: []evidence.Statement{{
				Text: "SELECT count(*) FROM orders WHERE customer = $1", Calls: rate, Rows: rate,
				Busy: c.statement, Waits: evidence.Waits{CPU: c.statement}, Plan: c.plan,
			}},
		}
		loaded := &evidence.Observation{
			Rate: rate, Outstanding: c.outstanding,
			Process:   &evidence.Process{Cores: 0.02, CoresAllowed: 2, RunQueue: c.runQueue},
			Machine:   &evidence.Machine{Cores: 2, Busy: 2, Servers: map[string]float64{database.Protocol: serverCores}},
			Databases: []evidence.Database{database},
		}
		d := Diagnose(Input{Loaded: loaded, Overloaded: true})
		if first(d) != c.want {
			t.Errorf("%+v: the first finding is %q", c, first(d))
			continue
		}
		if c.want != "" && !strings.Contains(strings.Join(d.Findings[0].Evidence, " "), "other processes") {
			t.Errorf("%+v: the evidence omits the other processes: %q", c, d.Findings[0].Evidence)
		}
	}
}
