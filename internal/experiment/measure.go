package experiment

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/brunt-dev/brunt/internal/collect"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// How many times its length a part of a trial may last, to gather the samples that the SLO needs.
const (
	briefStretch    = 3
	capacityStretch = 6
	fullStretch     = 20
)

// peakShares are the shares of a service's peak that are offered, until one is held.
var peakShares = []float64{0.95, 0.85, 0.72, 0.6, 0.48, 0.35, 0.22, 0.1}

// measure runs a trial on a service that is ready.
func (s *side) measure(ctx context.Context, title string, plan trialPlan) *trialResult {
	t := &trialResult{Trial: store.Trial{Figures: map[store.Metric]float64{}}}
	if plan.capacity {
		s.measureCapacity(ctx, title, t)
	}
	if plan.rate > 0 && !s.session.stopped(ctx) {
		s.measureAtRate(ctx, title, plan, t)
	}
	return t
}

func (s *side) measureAtRate(ctx context.Context, title string, plan trialPlan, t *trialResult) {
	session := s.session
	if !plan.capacity {
		before := session.observer.Usage(ctx, false)
		session.load(ctx, title,
			load.Plan{Rate: plan.rate, Duration: cmp.Or(session.setup.Warmup, s.trials.Length)}, nil)
		s.fillHeap(ctx, title, load.Plan{Rate: plan.rate, Duration: s.trials.Length}, before)
	}
	stretch := fullStretch
	if plan.brief {
		stretch = briefStretch
	}
	step := s.meteredStep(ctx, title, s.stepPlan(plan.rate, stretch), t, nil)
	if step.Verdict == store.Fail {
		t.missed = step.Reason
	}
	outcomes := step.result.Outcomes()
	for _, c := range session.setup.SLO.Missed(outcomes) {
		if c.Metric == stats.Errors {
			t.Spoiled = fmt.Sprintf("%s (mostly %s)", c.Describe(outcomes), commonestError(step.result))
		}
	}
}

func (s *side) stepPlan(rate float64, stretch int) load.Plan {
	forSamples := s.session.timeToSend(s.session.setup.SLO.Samples(), rate, time.Duration(stretch)*s.trials.Length)
	return load.Plan{Rate: rate, Duration: wholeTicks(max(s.trials.Length, forSamples))}
}

// measureCapacity estimates what find does: the highest rate of the open model that meets the SLO with no growing
// backlog. A short step can't show a backlog, so it first takes the most that the service gets through, and then tries
// rates below that.
func (s *side) measureCapacity(ctx context.Context, title string, t *trialResult) {
	session := s.session
	peak := s.measurePeak(ctx, title, t)
	t.Figures[store.MetricCapacity] = 0
	var scratch stats.Histogram
	repeats := 2
	for i := 0; i < len(peakShares) && peak > 0 && !session.stopped(ctx); i++ {
		rate := max(peakShares[i]*peak, load.MinRate)
		if t.atCeiling && i == 0 {
			rate = peak
		}
		before := session.observer.Usage(ctx, false)
		step := s.meteredStep(ctx, title, s.stepPlan(rate, capacityStretch), t, func(now *load.Progress) bool {
			return now.Total.Scheduled < minRequestsToCut || !isDoomed(session.setup.SLO, now, &scratch)
		})
		if s.holds(step.result) {
			t.Figures[store.MetricCapacity], t.limit = rate, cmp.Or(t.limit, load.ByNothing)
			return
		}
		t.atCeiling = false
		if !s.deadline.IsZero() && time.Now().After(s.deadline) {
			t.outOfTime = true
			return
		}
		// A service whose heap is still filling was not warmed up.
		if repeats > 0 && isHeapFilling(before, t.usage) {
			i--
			repeats--
		}
		session.recover(ctx, 0, recoverWithin)
		session.generator.Trim(s.busyUsers)
	}
}

// holds judges a step below the peak, where a backlog that stays within the SLO is only noise. As in a search, errors
// count only if they are more than chance.
func (s *side) holds(r *load.Result) bool {
	counts := func(c check) bool {
		v := violationsOf(c, r)
		return c.condition.Metric != stats.Errors || isSurelyMissed(c.condition, v.bad, v.total)
	}
	return !r.CutShort && !r.Interrupted && !slices.ContainsFunc(s.session.objective().missedChecks(r), counts)
}

// probeTime is how long each number of users is tried.
const probeTime = 2 * load.Tick

// measurePeak returns the service's successes a second with enough requests in flight to keep it busy.
func (s *side) measurePeak(ctx context.Context, title string, t *trialResult) float64 {
	session := s.session
	// The closed model has no ceiling.
	if s.trials.MaxRate < DefaultMaxRate {
		return s.measurePeakBelowCeiling(ctx, title, t)
	}
	flowTime := s.findBusyUsers(ctx, title)
	if session.stopped(ctx) {
		return 0
	}
	plan := load.Plan{
		Users:    s.busyUsers,
		Warmup:   wholeTicks(max(flowTime, load.Tick)),
		Duration: wholeTicks(max(s.trials.Length, 6*flowTime)),
	}
	peak := s.measureThroughput(ctx, title, plan, t)
	if limit, why := t.result.Limit(nil); limit == load.ByGenerator {
		t.limit, t.why = limit, why
	}
	return peak
}

// measureThroughput returns the flows that ended well in each second of a load's measured time, whenever they began.
// That leaves out its start, and the backlog that it drains afterwards.
func (s *side) measureThroughput(ctx context.Context, title string, plan load.Plan, t *trialResult) float64 {
	var finished uint64
	var from, to time.Duration
	t.result = s.session.load(ctx, title, plan, func(p *load.Progress) bool {
		if p.Elapsed <= 0 {
			from = p.Elapsed
		} else if p.Elapsed <= plan.Duration {
			finished += p.Recent.Flows.OK
			to = p.Elapsed
		}
		return true
	})
	if to <= from {
		return t.result.FlowRate()
	}
	return float64(finished) / (to - from).Seconds()
}

// measurePeakBelowCeiling triples the rate until the service falls behind, or holds the ceiling. Offering the ceiling
// at once could leave a backlog that takes very long to drain.
func (s *side) measurePeakBelowCeiling(ctx context.Context, title string, t *trialResult) float64 {
	const keptUp, firstUsers, beyondLast, growth = 0.8, 2, 1.5, 3
	session, ceiling := s.session, s.trials.MaxRate
	flowTime := time.Duration(float64(session.unloaded.OKLatency.Mean()) * session.unloaded.RequestsPerFlow())
	plan := load.Plan{
		Rate:     min(cmp.Or(beyondLast*s.lastPeak, firstUsers/flowTime.Seconds()), ceiling),
		Warmup:   wholeTicks(max(cmp.Or(session.setup.Warmup, probeTime), 2*flowTime)),
		Duration: max(s.trials.Length, time.Second),
	}
	for {
		s.lastPeak = min(s.measureThroughput(ctx, title, plan, t), plan.Rate)
		r := t.result
		// A few flows more or less may end within the window by chance.
		held := s.lastPeak >= keptUp*plan.Rate-2 && !r.BacklogGrew() && r.NotOK()*100 < r.Scheduled
		if !held || session.stopped(ctx) {
			session.recover(ctx, 0, recoverWithin)
			break
		}
		if plan.Rate == ceiling {
			s.lastPeak, t.atCeiling = ceiling, true
			break
		}
		plan.Rate = min(growth*plan.Rate, ceiling)
	}
	s.busyUsers = session.generator.Idle()
	return s.lastPeak
}

// findBusyUsers raises the users until the throughput stops rising, which warms the service up. It sets busyUsers, and
// returns how long a flow takes with so many.
func (s *side) findBusyUsers(ctx context.Context, title string) (flowTime time.Duration) {
	const minUsers, growth, gainful, negligible = 8, 4, 1.4, 1.1
	session := s.session
	maxUsers := session.setup.Connections
	users := min(max(minUsers, s.busyUsers/growth), maxUsers)
	if session.setup.Warmup > 0 {
		session.load(ctx, title, load.Plan{Users: users, Duration: session.setup.Warmup}, nil)
	}
	var before collect.Usage
	for last := 0.0; !session.stopped(ctx); users = min(users*growth, maxUsers) {
		before = session.observer.Usage(ctx, false)
		// A load that was mostly logins would pass for the end of the rise, and for a low peak.
		r := session.awaitLogins(ctx, title, load.Plan{Users: users, Duration: probeTime}, time.Minute)
		took := time.Duration(float64(r.OKLatency.Mean()) * r.RequestsPerFlow())
		// Where flows are slow, users that add nothing would only make the measurement longer.
		if r.FlowRate() <= negligible*last && 6*took > s.trials.Length {
			break
		}
		s.busyUsers, flowTime = users, took
		isTooSlow := r.OKLatency.Mean() > cmp.Or(session.setup.SLO.LatencyBound(), session.setup.Timeout/4)
		if r.FlowRate() <= gainful*last || isTooSlow {
			break
		}
		if users == maxUsers {
			session.log.warn(store.Doubt,
				"throughput was still rising at -c %d, so the capacity is that of so many connections", users)
			break
		}
		last = r.FlowRate()
	}
	s.fillHeap(ctx, title, load.Plan{Users: s.busyUsers, Duration: probeTime}, before)
	return flowTime
}

// fillHeap repeats plan for as long as the service's memory grows quickly. A page costs most when it is first touched,
// which would count against a larger heap.
func (s *side) fillHeap(ctx context.Context, title string, plan load.Plan, before collect.Usage) {
	const maxRepeats = 15
	for range maxRepeats {
		now := s.session.observer.Usage(ctx, false)
		if !isHeapFilling(before, now) || s.session.stopped(ctx) {
			return
		}
		s.session.load(ctx, title, plan, nil)
		before = now
	}
}

func isHeapFilling(before, after collect.Usage) bool {
	const minShare, minBytes = 0.02, 4 << 20
	return after.RSSBytes-before.RSSBytes > max(minShare*after.RSSBytes, minBytes)
}

// meteredStep runs plan, and puts what that cost the service in t. Allocation is counted only for a step that no watch
// can cut short.
func (s *side) meteredStep(
	ctx context.Context, title string, plan load.Plan, t *trialResult, watch func(*load.Progress) bool,
) measuredStep {
	session, exact := s.session, watch == nil
	// Looking allocates too. Two looks in a row tell how much, but for the very first.
	if exact {
		session.observer.Usage(ctx, exact)
	}
	idle := session.observer.Usage(ctx, exact)
	before := session.observer.Usage(ctx, exact)
	// The service's figures include the responses of a warm-up.
	var warmUpResponses uint64
	r := session.load(ctx, title, plan, func(now *load.Progress) bool {
		if now.Elapsed <= 0 {
			warmUpResponses += now.Recent.Replies()
		}
		return watch == nil || watch(now)
	})
	after := session.observer.Usage(ctx, exact)

	step := session.judge(r)
	if exact && step.limit == load.ByGenerator && s.trials.Goal != store.MetricCapacity {
		t.limit, t.why = step.limit, step.why
	}
	t.result, t.usage, t.collections = r, after, after.Collections-before.Collections
	set := func(metric store.Metric, value float64) {
		delete(t.Figures, metric)
		if value > 0 && r.OK > 0 {
			t.Figures[metric] = value
		}
	}
	latency, requests := r.Outcomes().Latency, float64(max(warmUpResponses+r.Replies(), 1))
	set(store.MetricP50, latency.Quantile(0.5).Seconds()*1e3)
	set(store.MetricP95, latency.Quantile(0.95).Seconds()*1e3)
	set(store.MetricP99, latency.Quantile(0.99).Seconds()*1e3)
	if after.CPUSeconds > 0 {
		// The kernel counts in hundredths of a second.
		set(store.MetricCPU, max(after.CPUSeconds-before.CPUSeconds, 0.005)*1e3/requests)
	}
	if exact && idle.AllocatedBytes > 0 {
		set(store.MetricAlloc, (after.AllocatedBytes-2*before.AllocatedBytes+idle.AllocatedBytes)/requests)
	}
	// A short trial may end before the heap has grown to its goal.
	if after.RSSBytes > 0 {
		set(store.MetricMemory,
			max(t.Figures[store.MetricMemory], before.RSSBytes, after.RSSBytes, min(after.GoalBytes, 1<<50)))
	}
	return step
}

// lowestCapacity is the least of the trials'. For a trial that held no rate, it takes one that the service did answer
// at.
func lowestCapacity(trials ...*trialResult) float64 {
	var rates []float64
	for _, t := range trials {
		rates = append(rates, cmp.Or(t.Figures[store.MetricCapacity], t.result.FlowRate(), 2))
	}
	return slices.Min(rates)
}
