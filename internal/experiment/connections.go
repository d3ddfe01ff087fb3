package experiment

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/collect/pages"
	"github.com/brunt-dev/brunt/internal/evidence"
	"github.com/brunt-dev/brunt/internal/experiment/search"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario/script"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// connectionSearch looks for the most connections that a service holds at once. It implements search.Target.
type connectionSearch struct {
	ctx      context.Context // of the whole search
	session  *session
	settings Search
	steps    stepLog
	idle     evidence.Census // before any
	maxHeld  float64         // that the service has been offered
}

const (
	// openingRate is gentle enough for a listen queue of the usual length.
	openingRate = 3000
	// maxProbed is how many of a step's connections are asked something more.
	maxProbed = 500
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
	setup.Connections = cmp.Or(setup.Connections, min(setup.connectionRoom(), load.MaxConnections))
	s, err := openSession(ctx, "find", setup, settings.StartRate)
	if err != nil {
		return nil, err
	}
	s.readings, s.log.run.Capacity = nil, &store.Capacity{By: script.Connections, Steps: []store.Step{}}
	c := &connectionSearch{ctx: ctx, session: s, settings: settings, steps: stepLog{session: s}}
	if len(c.session.setup.SLO) == 0 {
		c.session.setup.SLO = stats.SLO{{Quantile: 0.99, Limit: float64(time.Second)}}
	}
	if !c.session.setup.SLO.BoundsErrors() {
		c.session.setup.SLO = append(slices.Clone(c.session.setup.SLO),
			stats.Condition{Metric: stats.Errors, Limit: 0.001})
	}
	c.session.settleSLO()
	// One that waits to be accepted must fail before the others are let go.
	c.session.setup.Timeout = min(c.session.setup.Timeout, max(c.session.setup.SLO.LatencyBound()*3/2, time.Second))
	c.idle = c.census(ctx)
	if !c.first(ctx) {
		return s.finish(ctx), nil
	}
	s.log.reporter.Say(fmt.Sprintf("Plan: open connections at up to %s a second and hold them; triple until some fail, then narrow. The ceiling is %s (-c).",
		stats.FormatNumber(c.settings.StartRate), stats.FormatNumber(float64(c.session.setup.Connections))))
	found := search.New(search.Config{Floor: 1, Ceiling: float64(s.setup.Connections), Whole: true}, c)
	found.Run(100, false)
	conclude(s, found, &c.steps)
	if result := s.log.run.Capacity; result.FailsAt == nil && result.Conclusive && !capped {
		s.log.run.LimitedBy, result.Conclusive = load.ByGenerator, false
		s.log.run.Warn(store.Doubt, s.setup.explainRoom())
	}
	return s.finish(ctx), nil
}

func (c *connectionSearch) census(ctx context.Context) evidence.Census {
	if !c.session.isObserved() {
		return evidence.Census{}
	}
	return c.session.observer.Subjects()[0].Census(ctx)
}

// first reports whether one connection works.
func (c *connectionSearch) first(ctx context.Context) bool {
	c.session.unloaded, _ = c.session.play(ctx, "the first connection", load.Plan{Users: 1, Count: 1},
		script.PlayOptions{Probes: script.Probes{Chance: 1, After: 10 * time.Millisecond}}, nil)
	if c.session.unloaded.Flows.OK == 0 && !c.session.stopped(ctx) {
		c.session.record(c.session.unloaded)
		c.session.log.stop = store.Rejected
		c.session.log.run.Warn(store.Doubt, "no load was sent: even one connection could not be opened and kept")
	}
	return !c.session.stopped(ctx)
}

func (c *connectionSearch) Resolution(float64) float64 { return 0.02 }

func (c *connectionSearch) HasTimeFor(search.Phase, float64, search.Need) bool { return true }

func (c *connectionSearch) Try(p search.Phase, n float64) (search.Trial, bool) {
	ctx := c.ctx
	const toLook, settleFor = time.Second, 500 * time.Millisecond
	hold := max(c.session.setup.Timeout+toLook, c.settings.Step)
	if p == search.Confirm {
		hold = max(hold, cmp.Or(c.settings.Hold, defaultHold/2))
	}
	rate := min(c.settings.StartRate, 2*n)
	ramp := time.Duration(n / rate * float64(time.Second))
	plan := load.Plan{Rate: rate, Count: uint64(n), Duration: wholeTicks(ramp + hold)}
	playOptions := script.PlayOptions{Probes: script.Probes{Chance: maxProbed / n, After: ramp, Within: hold / 2}}
	var held *evidence.Census
	before := c.census(ctx)
	r, _ := c.session.play(ctx, fmt.Sprintf("%s at %s", p, c.session.log.perSecond(n)), plan, playOptions, func(now *load.Progress) bool {
		if held == nil && now.Elapsed >= plan.Duration-toLook {
			// A service with no descriptor to spare would answer only once they are let go.
			inTime, cancel := context.WithTimeout(ctx, plan.Duration-now.Elapsed)
			defer cancel()
			held = new(c.census(inTime))
			held.Collections = max(held.Collections-before.Collections, 0)
		}
		return true
	})
	if c.session.stopped(ctx) && c.session.log.stop != store.Crashed {
		return search.Trial{}, false
	}
	step := c.judge(r, n)
	step.Phase, step.Seconds = string(p), hold.Seconds()
	if c.session.isObserved() {
		step.Service = held
	}
	c.weigh(step)
	c.steps.add(step)
	t := search.Trial{Verdict: step.Verdict}
	if step.Verdict == store.Fail && step.OKRate < n {
		t.Throughput = step.OKRate
	}
	// The service is still closing them.
	pages.Pause(ctx, settleFor+ramp/4)
	return t, !c.session.stopped(ctx)
}

// judge counts errors by the connection, since only some are asked twice.
func (c *connectionSearch) judge(r *load.Result, n float64) measuredStep {
	outcomes, lost := r.Outcomes(), n-float64(r.Flows.OK)
	outcomes.Errors = uint64(math.Ceil(lost / n * float64(r.Scheduled)))
	step := measuredStep{
		result: r,
		Step: store.Step{
			Rate:       n,
			Requests:   r.Scheduled,
			OKRate:     n - lost,
			ErrorShare: lost / n,
			Latency:    store.LatencyAt(outcomes.Latency, c.session.setup.SLO),
			Verdict:    store.Fail,
		},
	}
	switch missed := c.session.setup.SLO.Missed(outcomes); {
	case len(missed) == 0:
		step.Verdict = store.Pass
	case r.Errors[load.Local] > 0 || lost == 0 && r.Lag.Quantile(0.99) > outcomes.Latency.Quantile(0.99)/2:
		step.limit, step.why = r.Limit(c.session.setup.SLO)
		step.limit, step.Verdict, step.Reason = load.ByGenerator, store.Inconclusive, "brunt itself was the limit"
	case lost > 0:
		step.Reason = fmt.Sprintf("only %s were held (the rest: mostly %s)",
			stats.FormatNumber(n-lost), commonestError(r))
	default:
		step.Reason = missed.Describe(outcomes)
	}
	return step
}

// weigh takes a connection's cost from the largest step that held before any
// larger one was tried, since a service keeps the memory that it once took.
func (c *connectionSearch) weigh(step measuredStep) {
	held, result := step.Service, c.session.log.run.Capacity
	if held != nil && held.DescriptorLimit > 0 && held.Descriptors >= 0.95*held.DescriptorLimit {
		c.session.log.run.Note(fmt.Sprintf("The service ran out of file descriptors, at %s; raise its `ulimit -n`.",
			stats.FormatNumber(held.DescriptorLimit)))
	}
	if held != nil && step.Verdict == store.Pass && step.Rate > c.maxHeld {
		result.EachRSSBytes, result.EachHeapBytes = max(held.RSSBytes-c.idle.RSSBytes, 0)/step.Rate, max(held.HeapBytes-c.idle.HeapBytes, 0)/step.Rate
		if strings.HasPrefix(c.session.log.run.Target.URL, "ws:") && held.Goroutines-c.idle.Goroutines > 0.9*step.Rate {
			c.session.log.run.Note("The service keeps a goroutine or more for each idle WebSocket. kit/hub keeps none, and no buffer.")
		}
	}
	c.maxHeld = max(c.maxHeld, step.Rate)
}
