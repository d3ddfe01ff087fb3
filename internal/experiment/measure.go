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
	s.session.stalledBy = nil
	if plan.capacity {
		s.measureCapacity(ctx, title, t)
	}
	if plan.rate > 0 && !s.session.stopped(ctx) {
		s.measureAtRate(ctx, title, plan, t)
	}
	t.stalledBy = s.session.stalledBy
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
	step := s.meteredStep(ctx, title, s.stepPlan(plan.rate, 1, stretch), t, nil)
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

// stepPlan plans a step that is long enough for sampleSets times the samples that the SLO needs. The step lasts at
// least a trial's length, and at most stretch times that.
func (s *side) stepPlan(rate float64, sampleSets uint64, stretch int) load.Plan {
	samples := sampleSets * s.session.setup.SLO.Samples()
	forSamples := s.session.timeToSend(samples, rate, time.Duration(stretch)*s.trials.Length)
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
	// Flows of unlike sizes queue behind each other near the peak, and that takes some time to show in the tail.
	sampleSets := uint64(1)
	if !session.setup.Script.Plain() {
		sampleSets = 3
	}
	repeats := 2
	for i := 0; i < len(peakShares) && peak > 0 && !session.stopped(ctx); i++ {
		rate := max(peakShares[i]*peak, load.MinRate)
		if t.atCeiling && i == 0 {
			rate = peak
		}
		before := session.observer.Usage(ctx, false)
		step := s.meteredStep(ctx, title, s.stepPlan(rate, sampleSets, capacityStretch), t, func(now *load.Progress) bool {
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
			warmUpResponses += now.Recent.Responses()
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
	latency, requests := r.Outcomes().Latency, float64(max(warmUpResponses+r.Responses(), 1))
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
