package experiment

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/brunt-dev/brunt/internal/collect"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/shell"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// Trials is the settings that ab and tune share. A zero field takes its default.
type Trials struct {
	Goal    store.Metric
	Rate    float64       // of the figures other than capacity
	MaxRate float64       // never gone above
	Length  time.Duration // of each part of a trial
	Before  shell.Command // resets the service's state
}

// DefaultLength is short, since the closer two trials are, the more of the
// machine's noise they share.
const DefaultLength = 500 * time.Millisecond

func (t Trials) withDefaults() Trials {
	if t.Goal == "" && t.Rate > 0 {
		t.Goal = store.MetricP99
	}
	t.Goal, t.Length, t.MaxRate = cmp.Or(t.Goal, store.MetricCapacity), cmp.Or(t.Length, DefaultLength), cmp.Or(t.MaxRate, DefaultMaxRate)
	return t
}

// parts says what a trial measures.
type parts struct {
	capacity bool
	rate     float64 // for the other figures; at zero, they are those at its capacity
}

// trialled is a trial with all that it showed.
type trialled struct {
	store.Trial
	result      *load.Result // the last
	limit       load.Limit   // of ours, that kept it from its capacity
	why         string
	atCeiling   bool
	missed      string  // of the SLO, at the fixed rate
	collections float64 // while it was measured
	usage       collect.Usage
}

// measure runs a trial on a service that is ready.
func (s *side) measure(ctx context.Context, title string, p parts) *trialled {
	t := &trialled{Trial: store.Trial{Figures: map[store.Metric]float64{}}}
	if p.capacity {
		s.measureCapacity(ctx, title, t)
	}
	if p.rate > 0 && !s.stopped(ctx) {
		if !p.capacity {
			before := s.usage(ctx, false)
			s.load(ctx, title, load.Plan{Rate: p.rate, Duration: cmp.Or(s.Warmup, s.trials.Length)}, nil)
			s.fillHeap(ctx, title, load.Plan{Rate: p.rate, Duration: s.trials.Length}, before)
		}
		step := s.meteredStep(ctx, title, p.rate, t, nil)
		if step.Verdict == store.Fail {
			t.missed = step.Reason
		}
		outcomes := step.result.Outcomes()
		for _, c := range s.SLO.Missed(outcomes) {
			if c.Metric == stats.Errors {
				t.Spoiled = fmt.Sprintf("%s (mostly %s)", c.Describe(outcomes), commonestError(step.result))
			}
		}
	}
	return t
}

// tried is the shares of a service's peak that are offered, until one is held.
var tried = []float64{0.95, 0.85, 0.7, 0.5, 0.25, 0.1}

// measureCapacity takes the most that the service gets through, and then the
// open model's word on how much of that it holds within the SLO.
func (s *side) measureCapacity(ctx context.Context, title string, t *trialled) {
	peak, users := s.peak(ctx, title, t)
	t.Figures[store.MetricCapacity] = 0
	var scratch stats.Histogram
	for i, again := 0, 2; i < len(tried) && peak > 0 && !s.stopped(ctx); i++ {
		rate := max(tried[i]*peak, load.MinRate)
		if t.atCeiling && i == 0 {
			rate = peak
		}
		before := s.usage(ctx, false)
		step := s.meteredStep(ctx, title, rate, t, func(now *load.Progress) bool {
			return now.Total.Scheduled < fewestToCut || !doomed(s.SLO, now, &scratch)
		})
		// The peak bounds the rate, so a backlog that stays within the SLO is only noise.
		if r := step.result; !r.CutShort && !r.Interrupted && s.missed(r) == "" {
			t.Figures[store.MetricCapacity], t.limit = rate, cmp.Or(t.limit, load.ByNothing)
			return
		}
		if t.atCeiling = false; again > 0 && filling(before, t.usage) { // so it was still warming up
			i, again = i-1, again-1
		}
		s.recover(ctx)
		s.engine.Trim(users)
	}
}

// peak is the service's successes a second with enough requests in flight to
// keep it busy. Finding that number warms it up.
func (s *side) peak(ctx context.Context, title string, t *trialled) (rate float64, users int) {
	const glimpse, growth, gainful = 2 * load.Tick, 4, 1.4
	if s.trials.MaxRate < DefaultMaxRate { // the closed model has no ceiling
		r := s.load(ctx, title, load.Plan{Rate: s.trials.MaxRate, Warmup: cmp.Or(s.Warmup, glimpse), Duration: max(s.trials.Length, time.Second)}, nil)
		if t.result, t.atCeiling = r, !r.BacklogGrew() && r.NotOK()*100 < r.Scheduled; t.atCeiling {
			return s.trials.MaxRate, s.engine.Idle()
		}
		s.recover(ctx)
		return r.FlowRate(), s.engine.Idle()
	}
	users = min(8, s.Connections)
	if s.Warmup > 0 {
		s.load(ctx, title, load.Plan{Users: users, Duration: s.Warmup}, nil)
	}
	s.awaitSetups(ctx, title, load.Plan{Users: users, Duration: glimpse})
	var latency time.Duration
	var before collect.Usage
	for last := 0.0; !s.stopped(ctx); users = min(users*growth, s.Connections) {
		before = s.usage(ctx, false)
		r := s.load(ctx, title, load.Plan{Users: users, Duration: glimpse}, nil)
		latency = time.Duration(float64(r.OKLatency.Mean()) * r.RequestsPerFlow())
		if r.FlowRate() <= gainful*last || r.OKLatency.Mean() > cmp.Or(s.SLO.LatencyBound(), s.Timeout/4) {
			break
		}
		if last = r.FlowRate(); users == s.Connections {
			s.warn(fmt.Sprintf("throughput was still rising at -c %d, so the capacity is that of so many connections", users))
			break
		}
	}
	if s.fillHeap(ctx, title, load.Plan{Users: users, Duration: glimpse}, before); s.stopped(ctx) {
		return 0, users
	}
	// Counting by the tick leaves out the start and the drain.
	plan := load.Plan{Users: users, Warmup: wholeTicks(max(latency, load.Tick)), Duration: wholeTicks(max(s.trials.Length, 8*latency))}
	var answered uint64
	var from, to time.Duration
	t.result = s.load(ctx, title, plan, func(p *load.Progress) bool {
		if p.Elapsed <= 0 {
			from = p.Elapsed
		} else if p.Elapsed <= plan.Duration {
			answered, to = answered+p.Recent.Flows.OK, p.Elapsed
		}
		return true
	})
	if limit, why := t.result.Limit(nil); limit == load.ByGenerator {
		t.limit, t.why = limit, why
	}
	if to <= from {
		return t.result.FlowRate(), users
	}
	return float64(answered) / (to - from).Seconds(), users
}

// awaitSetups repeats plan until few of its flows begin with the scenario's setup.
// A load that was mostly logins would pass for the end of the rise, and for a low peak.
func (s *side) awaitSetups(ctx context.Context, title string, plan load.Plan) {
	for until := time.Now().Add(time.Minute); s.Script.Setups() > 0 && time.Now().Before(until) && !s.stopped(ctx); {
		before := s.Script.Setups()
		if r := s.load(ctx, title, plan, nil); (s.Script.Setups()-before)*20 <= r.Flows.OK || r.OK == 0 {
			return
		}
	}
}

// fillHeap repeats plan for as long as the service's memory grows quickly. A page
// costs most when it is first touched, which would count against a larger heap.
func (s *side) fillHeap(ctx context.Context, title string, plan load.Plan, before collect.Usage) {
	const mostTimes = 15
	for range mostTimes {
		now := s.usage(ctx, false)
		if !filling(before, now) || s.stopped(ctx) {
			return
		}
		s.load(ctx, title, plan, nil)
		before = now
	}
}

func filling(before, after collect.Usage) bool {
	const share, least = 0.02, 4 << 20
	return after.RSSBytes-before.RSSBytes > max(share*after.RSSBytes, least)
}

func wholeTicks(d time.Duration) time.Duration { return (d + load.Tick - 1).Truncate(load.Tick) }

// meteredStep sends at a rate, and puts what that cost the service in t.
func (s *side) meteredStep(ctx context.Context, title string, rate float64, t *trialled, watch func(*load.Progress) bool) measuredStep {
	const mostStretch = 20
	forSamples := s.timeToSend(s.SLO.Samples(), rate, mostStretch*s.trials.Length)
	plan := load.Plan{Rate: rate, Duration: wholeTicks(max(s.trials.Length, forSamples))}
	exact := watch == nil
	// Looking allocates too: two looks in a row tell how much, but for the very first.
	if exact {
		s.usage(ctx, exact)
	}
	idle, before := s.usage(ctx, exact), s.usage(ctx, exact)
	var replies uint64 // with those of a warm-up, which the service's figures include
	r := s.load(ctx, title, plan, func(now *load.Progress) bool {
		if now.Elapsed <= 0 {
			replies += now.Recent.Replies()
		}
		return watch == nil || watch(now)
	})
	after := s.usage(ctx, exact)

	step := s.judge(r)
	if exact && step.limit == load.ByGenerator && s.trials.Goal != store.MetricCapacity {
		t.limit, t.why = step.limit, step.why
	}
	t.result, t.usage, t.collections = r, after, after.Collections-before.Collections
	set := func(metric store.Metric, value float64) {
		if delete(t.Figures, metric); value > 0 && r.OK > 0 {
			t.Figures[metric] = value
		}
	}
	latency, requests := r.Outcomes().Latency, float64(max(replies+r.Replies(), 1))
	set(store.MetricP50, latency.Quantile(0.5).Seconds()*1e3)
	set(store.MetricP99, latency.Quantile(0.99).Seconds()*1e3)
	if after.CPUSeconds > 0 { // the kernel counts in hundredths
		set(store.MetricCPU, max(after.CPUSeconds-before.CPUSeconds, 0.005)*1e3/requests)
	}
	if exact && idle.AllocatedBytes > 0 {
		set(store.MetricAlloc, (after.AllocatedBytes-2*before.AllocatedBytes+idle.AllocatedBytes)/requests)
	}
	// A short trial may end before the heap has grown to its goal.
	if after.RSSBytes > 0 {
		set(store.MetricMemory, max(t.Figures[store.MetricMemory], before.RSSBytes, after.RSSBytes, min(after.GoalBytes, 1<<50)))
	}
	return step
}

func (s *side) usage(ctx context.Context, exactAllocation bool) collect.Usage {
	if len(s.subjects) == 0 {
		return collect.Usage{}
	}
	return s.subjects[0].Usage(ctx, exactAllocation)
}
