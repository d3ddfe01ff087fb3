package experiment

import (
	"cmp"
	"context"
	"time"

	"github.com/brunt-dev/brunt/internal/collect"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/store"
)

// probeTime is how long each number of users is tried at first.
const probeTime = 2 * load.Tick

// concurrencyLevel is what the service got through with some number of users.
type concurrencyLevel struct {
	users    int
	flowTime time.Duration
	// throughput is in flows a second. It is a rough figure from a short probe until measured is set.
	throughput float64
	measured   *load.Result
	// usageBefore is the service's, from before the probe.
	usageBefore collect.Usage
}

// measurePeak returns the service's successes a second with enough requests in flight to keep it busy.
func (s *side) measurePeak(ctx context.Context, title string, t *trialResult) float64 {
	// The closed model has no ceiling.
	if s.trials.MaxRate < DefaultMaxRate {
		return s.measurePeakBelowCeiling(ctx, title, t)
	}
	previous, peak := s.raiseUsers(ctx, title, t)
	s.measureLevel(ctx, title, &peak, t)

	// Too many users can lower the throughput, as when they use up a database's connections.
	const collapsed = 0.8
	if peak.throughput < collapsed*previous.throughput {
		s.measureLevel(ctx, title, &previous, t)
		if previous.throughput > peak.throughput {
			peak = previous
		}
	}
	if s.session.stopped(ctx) {
		return 0
	}
	s.busyUsers, t.result = peak.users, peak.measured
	if limit, why := t.result.Limit(nil); limit == load.ByGenerator {
		t.limit, t.why = limit, why
	}
	return peak.throughput
}

// raiseUsers multiplies the users until the throughput stops rising, which warms the service up. It returns the last
// two levels, of which the first may be zero.
func (s *side) raiseUsers(ctx context.Context, title string, t *trialResult) (previous, last concurrencyLevel) {
	const minUsers, growth = 8, 4
	// These are ratios of a level's throughput to that of the level before.
	const negligible, gainful, gainfulOverBurst = 1.1, 1.4, 1.6
	session := s.session
	maxUsers := session.setup.Connections
	users := min(max(minUsers, s.busyUsers/growth), maxUsers)
	if session.setup.Warmup > 0 {
		session.load(ctx, title, load.Plan{Users: users, Duration: session.setup.Warmup}, nil)
	}
	for ; !session.stopped(ctx); users = min(users*growth, maxUsers) {
		next := concurrencyLevel{users: users, usageBefore: session.observer.Usage(ctx, false)}
		// A load that was mostly logins would pass for the end of the rise, and for a low peak.
		probe := session.awaitLogins(ctx, title, load.Plan{Users: users, Duration: probeTime}, time.Minute)
		next.throughput = probe.FlowRate()
		next.flowTime = time.Duration(float64(probe.OKLatency.Mean()) * probe.RequestsPerFlow())

		// Where flows are slow, users that add nothing would only make the measurement longer.
		addsNothing := last.users > 0 && next.throughput <= negligible*last.throughput
		if addsNothing && (6*next.flowTime > s.trials.Length || session.stalledBy != nil) {
			break
		}
		// A probe in which each user ends about one flow is a single burst. That overstates the throughput by up to
		// two times, and by more if some users fail early, so a gain that this could explain is measured properly.
		isBurst := next.flowTime > probeTime/2
		isClearGain := next.throughput > 2*gainful*last.throughput && probe.NotOK()*20 <= probe.Scheduled
		enoughGain := gainful
		if isBurst && !isClearGain {
			s.measureLevel(ctx, title, &next, t)
			// The level before may have been a burst that just filled the service, which understates it by a third.
			enoughGain = gainfulOverBurst
		}
		previous, last = last, next

		isTooSlow := probe.OKLatency.Mean() > cmp.Or(session.setup.SLO.LatencyBound(), session.setup.Timeout/4)
		if last.throughput <= enoughGain*previous.throughput || isTooSlow {
			break
		}
		if users == maxUsers {
			session.log.warn(store.Doubt,
				"throughput was still rising at -c %d, so the capacity is that of so many connections", users)
			break
		}
	}
	return previous, last
}

// measureLevel replaces a level's rough throughput with that of the steady state, unless this has been done.
func (s *side) measureLevel(ctx context.Context, title string, level *concurrencyLevel, t *trialResult) {
	if level.measured != nil || s.session.stopped(ctx) {
		return
	}
	s.fillHeap(ctx, title, load.Plan{Users: level.users, Duration: probeTime}, level.usageBefore)
	plan := load.Plan{
		Users:    level.users,
		Warmup:   wholeTicks(max(level.flowTime, load.Tick)),
		Duration: wholeTicks(max(s.trials.Length, 6*level.flowTime)),
	}
	level.throughput = s.measureThroughput(ctx, title, plan, t)
	level.measured = t.result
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
	const (
		// keptUp is the share of the offered rate that the service must get through.
		keptUp = 0.8
		// The first rate is what firstUsers could send, or beyondLast times the last trial's peak.
		firstUsers = 2
		beyondLast = 1.5
		growth     = 3
	)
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
