package experiment

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/evidence"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario/script"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// counter searches for the most connections that a service holds at once.
type counter struct {
	*finder
	idle evidence.Census // before any
	most float64         // that the service has been offered
}

const (
	// openingRate is gentle enough for a listen queue of the usual length.
	openingRate = 3000
	// mostProbed is how many of a step's connections are asked something more.
	mostProbed = 500
)

// FindConnections looks for the most connections that the target holds within
// the SLO. Its StartRate is how fast they are opened. It returns an error only if
// no load could be sent.
func FindConnections(ctx context.Context, setup Setup, settings Search) (*store.Run, error) {
	if err := setup.Script.Hold(); err != nil {
		return nil, InputError{err}
	}
	capped := setup.Connections > 0
	settings.StartRate = min(cmp.Or(settings.StartRate, openingRate), cmp.Or(settings.MaxRate, DefaultMaxRate))
	setup.Connections = cmp.Or(setup.Connections, min(setup.room(), load.MaxConnections))
	s, err := newSession(ctx, "find", setup, settings.StartRate)
	if err != nil {
		return nil, err
	}
	s.readings, s.run.Capacity = nil, &store.Capacity{By: script.Connections, Steps: []store.Step{}}
	c := &counter{finder: &finder{session: s, Search: settings}}
	if len(c.SLO) == 0 {
		c.SLO = stats.SLO{{Quantile: 0.99, Limit: float64(time.Second)}}
	}
	if !c.SLO.BoundsErrors() {
		c.SLO = append(slices.Clone(c.SLO), stats.Condition{Metric: stats.Errors, Limit: 0.001})
	}
	c.settleSLO()
	// One that waits to be accepted must fail before the others are let go.
	c.Timeout = min(c.Timeout, max(c.SLO.LatencyBound()*3/2, time.Second))
	if c.idle = c.census(ctx); !c.first(ctx) {
		return s.finish(ctx), nil
	}
	s.Audience.Say(fmt.Sprintf("Plan: open connections at up to %s a second and hold them; triple until some fail, then narrow. The ceiling is %s (-c).",
		stats.FormatNumber(c.StartRate), stats.FormatNumber(float64(c.Connections))))
	c.search = search{floor: 1, ceiling: float64(c.Connections), whole: true, try: func(p phase, n float64) (trial, bool) { return c.step(ctx, p, n) }}
	c.search.run(100, false)
	c.conclude()
	if result := s.run.Capacity; result.FailsAt == nil && result.Conclusive && !capped {
		s.run.LimitedBy, result.Conclusive = load.ByGenerator, false
		s.warn(s.cramped())
	}
	return s.finish(ctx), nil
}

func (c *counter) census(ctx context.Context) evidence.Census {
	if len(c.subjects) == 0 {
		return evidence.Census{}
	}
	return c.subjects[0].Census(ctx)
}

// first reports whether one connection works.
func (c *counter) first(ctx context.Context) bool {
	c.unloaded, _ = c.play(ctx, "the first connection", load.Plan{Users: 1, Count: 1}, script.Cue{Probes: script.Probes{Chance: 1, After: 10 * time.Millisecond}}, nil)
	if c.unloaded.Flows.OK == 0 && !c.stopped(ctx) {
		c.record(c.unloaded)
		c.run.Stopped = store.Rejected
		c.warn("no load was sent: even one connection could not be opened and kept")
	}
	return !c.stopped(ctx)
}

func (c *counter) step(ctx context.Context, p phase, n float64) (trial, bool) {
	const toLook, settleFor = time.Second, 500 * time.Millisecond
	hold := max(c.Timeout+toLook, c.Step)
	if p == confirming {
		hold = max(hold, cmp.Or(c.Hold, confirmFor/2))
	}
	rate := min(c.StartRate, 2*n)
	ramp := time.Duration(n / rate * float64(time.Second))
	plan, cue := load.Plan{Rate: rate, Count: uint64(n), Duration: wholeTicks(ramp + hold)}, script.Cue{Probes: script.Probes{Chance: mostProbed / n, After: ramp, Within: hold / 2}}
	var held *evidence.Census
	before := c.census(ctx)
	r, _ := c.play(ctx, fmt.Sprintf("%s at %s", p, c.perSecond(n)), plan, cue, func(now *load.Progress) bool {
		if held == nil && now.Elapsed >= plan.Duration-toLook {
			// A service with no descriptor to spare would answer only once they are let go.
			inTime, cancel := context.WithTimeout(ctx, plan.Duration-now.Elapsed)
			defer cancel()
			held = new(c.census(inTime))
			held.Collections = max(held.Collections-before.Collections, 0)
		}
		return true
	})
	if c.stopped(ctx) && c.run.Stopped != store.Crashed {
		return trial{}, false
	}
	step := c.judge(r, n)
	if step.Phase, step.Seconds = string(p), hold.Seconds(); len(c.subjects) > 0 {
		step.Service = held
	}
	c.weigh(step)
	c.keep(step)
	t := trial{rate: n, verdict: step.Verdict}
	if step.Verdict == store.Fail && step.OKRate < n {
		t.throughput = step.OKRate
	}
	if c.stopped(ctx) {
		c.search.failed = t
	}
	select { // the service is still closing them
	case <-time.After(settleFor + ramp/4):
	case <-ctx.Done():
	}
	return t, !c.stopped(ctx)
}

// judge counts errors by the connection, since only some are asked twice.
func (c *counter) judge(r *load.Result, n float64) measuredStep {
	outcomes, lost := r.Outcomes(), n-float64(r.Flows.OK)
	outcomes.Errors = uint64(math.Ceil(lost / n * float64(r.Scheduled)))
	step := measuredStep{result: r, Step: store.Step{Rate: n, Requests: r.Scheduled, OKRate: n - lost, ErrorShare: lost / n, Latency: store.LatencyOf(outcomes.Latency), Verdict: store.Fail}}
	switch missed := c.SLO.Missed(outcomes); {
	case len(missed) == 0:
		step.Verdict = store.Pass
	case r.Errors[load.Local] > 0 || lost == 0 && r.Lag.Quantile(0.99) > outcomes.Latency.Quantile(0.99)/2:
		step.limit, step.why = r.Limit(c.SLO)
		step.limit, step.Verdict, step.Reason = load.ByGenerator, store.Inconclusive, "brunt itself was the limit"
	case lost > 0:
		step.Reason = fmt.Sprintf("only %s were held (the rest: mostly %s)", stats.FormatNumber(n-lost), commonestError(r))
	default:
		step.Reason = missed.Describe(outcomes)
	}
	return step
}

// weigh takes a connection's cost from the largest step that held before any
// larger one was tried, since a service keeps the memory that it once took.
func (c *counter) weigh(step measuredStep) {
	held, result := step.Service, c.run.Capacity
	if held != nil && held.DescriptorLimit > 0 && held.Descriptors >= 0.95*held.DescriptorLimit {
		c.note(fmt.Sprintf("The service ran out of file descriptors, at %s; raise its `ulimit -n`.", stats.FormatNumber(held.DescriptorLimit)))
	}
	if held != nil && step.Verdict == store.Pass && step.Rate > c.most {
		result.EachRSSBytes, result.EachHeapBytes = max(held.RSSBytes-c.idle.RSSBytes, 0)/step.Rate, max(held.HeapBytes-c.idle.HeapBytes, 0)/step.Rate
		if strings.HasPrefix(c.run.Target.URL, "ws:") && held.Goroutines-c.idle.Goroutines > 0.9*step.Rate {
			c.note("The service keeps a goroutine or more for each idle WebSocket. kit/hub keeps none, and no buffer.")
		}
	}
	c.most = max(c.most, step.Rate)
}
