package load

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/brunt-dev/brunt/internal/stats"
)

// Limit is what kept a run from doing what was asked.
type Limit string

// The values of a result's "limited_by".
const (
	ByNothing     Limit = "none"
	ByConnections Limit = "connections"
	ByGenerator   Limit = "generator"
	ByTarget      Limit = "target"
)

const (
	saturatedLoop = 0.95
	// ordinaryLag is what a busy host's scheduler costs any process now and then.
	ordinaryLag = 10 * time.Millisecond
)

// Limit names what limited the run. When that was our side, why says how we
// know and what to change. slo may be empty.
func (r *Result) Limit(slo stats.SLO) (limit Limit, why string) {
	if why := r.generatorLimit(slo); why != "" {
		return ByGenerator, why
	}
	if r.waitedOnCap() && r.StreamLimit > 0 {
		return ByConnections, fmt.Sprintf("%s of requests waited for a stream, because the server allows %d on a connection and -c is %d; that wait is in the latency",
			stats.FormatShare(float64(r.Queued)/float64(r.Scheduled)), r.StreamLimit, r.Connections)
	}
	if r.Plan.Open() && r.waitedOnCap() {
		return ByConnections, fmt.Sprintf("%s of requests waited for a connection because all %s allowed were busy; that wait is in the latency. Raise -c to let more reach the target",
			stats.FormatShare(float64(r.Queued)/float64(r.Scheduled)), stats.FormatNumber(float64(r.Connections)))
	}
	unanswered := r.Errors[Timeout] + r.Errors[Refused] + r.Errors[Reset]
	if r.BacklogGrew() || unanswered*100 > r.Sent {
		return ByTarget, ""
	}
	return ByNothing, ""
}

// StreamCapped reports whether requests waited for a stream of a server that was answering as quickly as ever.
func (r *Result) StreamCapped() bool {
	return r.StreamLimit > 0 && r.waitedOnCap() && r.Service.Quantile(0.5) < 3*r.Service.Min()+time.Millisecond
}

func (r *Result) waitedOnCap() bool {
	return r.Queued*100 > r.Scheduled || r.Queued > 0 && r.Unsent > 0 && !r.Interrupted && !r.CutShort
}

func (r *Result) generatorLimit(slo stats.SLO) string {
	why := r.saturation()
	if r.Workers != nil {
		why = cmp.Or(r.Lost(), r.name(func(m WorkerResult) string { return m.Saturation }, "saturated"))
	}
	if why == "" && r.FlowsFull && r.waitedOnCap() {
		why = fmt.Sprintf("flows started late or never, because brunt's limit of %s under way at once was reached. Lower the rate, shorten the flows' pauses, or spread the load with --workers",
			stats.FormatNumber(MaxFlows))
	}
	if why != "" || !r.lagMatters(slo) {
		return why
	}
	if r.Workers != nil {
		slowest := slices.MaxFunc(r.Workers, func(a, b WorkerResult) int { return cmp.Compare(a.Lag, b.Lag) })
		return "the worker " + slowest.Name + " lagged most: " + r.lateness()
	}
	return r.lateness()
}

const moreCPU = "Give brunt more cores and threads (-t), or a machine of its own"

func (r *Result) saturation() string {
	if n := r.Errors[Local]; n > 0 {
		return fmt.Sprintf("%s requests failed on this side: %s", stats.FormatNumber(float64(n)), r.Details[Local])
	}
	if r.Busy >= saturatedLoop && (!r.Plan.Open() || r.BacklogGrew() || r.waitedOnCap()) {
		return fmt.Sprintf("brunt's busiest thread had no time to spare (awake %s of the run), so the target may bear more. %s", stats.FormatShare(r.Busy), moreCPU)
	}
	return ""
}

func (r *Result) lateness() string {
	return fmt.Sprintf("brunt sent requests late (p99 %s, at worst %s), and that delay is in the latency. %s, or lower the rate",
		stats.FormatDuration(r.Lag.Quantile(0.99)), stats.FormatDuration(r.Lag.Max()), moreCPU)
}

// lagMatters reports whether our own lateness shaped the answer. Latency
// includes it, so it can make a target look worse, never better.
func (r *Result) lagMatters(slo stats.SLO) bool {
	outcomes := r.Outcomes()
	if len(slo) == 0 {
		lag := r.Lag.Quantile(0.99)
		return lag > ordinaryLag && 2*lag >= outcomes.Latency.Quantile(0.99)
	}
	missed := slo.Missed(outcomes)
	for _, c := range missed {
		if c.Metric == stats.Errors {
			// Requests that we never sent, with connections to spare.
			if r.Queued > 0 || r.Interrupted || r.CutShort ||
				!c.Met(stats.Outcomes{Latency: outcomes.Latency, Errors: r.Failed + r.Unfinished}) {
				return false
			}
			continue
		}
		// A miss is ours if lag is half of the figure, or a fair part of the
		// limit and enough to have tipped it.
		figure, lag := c.Value(outcomes), c.Value(stats.Outcomes{Latency: &r.Lag})
		if tipped := lag >= c.Limit/4 && figure-lag < c.Limit; !tipped && 2*lag < figure {
			return false
		}
	}
	return len(missed) > 0
}
