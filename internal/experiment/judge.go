package experiment

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

const (
	// minRequestsToCut keeps a slow step from being described by one request.
	minRequestsToCut = 4
	// maxStepLength bounds how far a step is stretched to gather samples.
	maxStepLength = 2 * time.Minute
)

// measuredStep is a step with all that it measured.
type measuredStep struct {
	store.Step
	result *load.Result
	limit  load.Limit
	why    string // for a limit on our side
}

// isSurelyMissed reports whether so many violations among so many requests are more than chance would give a target
// that just meets the condition. Errors are held to a stricter test: they are often independent of the load, and a
// search looks at them many times.
func isSurelyMissed(c stats.Condition, violations, requests uint64) bool {
	alpha := 0.01
	if c.Metric == stats.Errors {
		alpha = 0.0002
	}
	return c.Allowance() == 0 || stats.BinomialTail(violations, requests, c.Allowance()) < alpha
}

// isDoomed reports whether a step must miss the SLO however the rest of it goes, and by more than chance.
func isDoomed(slo stats.SLO, now *load.Progress, scratch *stats.Histogram) bool {
	outcomes := now.Total.Outcomes(scratch)
	planned := float64(now.Plan.Starts()) * now.Total.RequestsPerFlow()
	isEven := now.Total.RequestsPerFlow() == 1 && !now.Plan.Varying() && !now.Plan.Poisson
	if !isEven {
		// The number of requests to come is only a guess.
		planned *= 1.5
	}
	// Only so many requests came due within the bound. Any more that are outstanding have broken it already.
	bound := slo.LatencyBound() * 102 / 100
	draining := max(now.Elapsed-now.Plan.Window(), 0)
	late := float64(now.Outstanding) - now.Plan.Rate*max(bound-draining, 0).Seconds() - 1
	if bound > 0 && isEven && late >= 1 {
		outcomes.Latency.RecordN(bound, uint64(late))
	}
	return slices.ContainsFunc(slo, func(c stats.Condition) bool {
		return stats.SLO{c}.Doomed(outcomes, max(uint64(planned), now.Total.Scheduled)) &&
			isSurelyMissed(c, c.Violations(outcomes), outcomes.Latency.Count())
	})
}

// judge also goes by the SLOs of a scenario's steps and flows.
func (s *session) judge(r *load.Result) measuredStep {
	step := judge(r, s.setup.SLO, s.unloaded.Service.Mean())
	if missed := s.objective().missed(r); step.Verdict == store.Pass && missed != "" {
		step.Verdict, step.Reason = store.Fail, missed
	}
	return step
}

// judge gives a step its verdict by what was measured. unloaded is the target's service time when idle.
func judge(r *load.Result, slo stats.SLO, unloaded time.Duration) measuredStep {
	outcomes := r.Outcomes()
	step := measuredStep{result: r, Step: store.Step{
		Rate: r.Plan.Rate, Seconds: r.Window.Round(load.Tick).Seconds(), Requests: r.Scheduled, OKRate: r.FlowRate(),
		ErrorShare: float64(r.NotOK()) / float64(max(r.Scheduled, 1)), Latency: store.LatencyAt(outcomes.Latency, slo), Verdict: store.Fail,
	}}
	step.limit, step.why = r.Limit(slo)
	missed := slo.Missed(outcomes)
	// If the target answered as quickly as ever, the queue was on our side.
	isTargetIdle := !r.StreamCapped() && r.Service.Mean() < 2*unloaded && r.Failed*2 <= r.NotOK()
	switch {
	case step.limit == load.ByGenerator:
		step.Verdict, step.Reason = store.Inconclusive, "brunt itself was the limit"
		if r.Workers != nil {
			step.Reason, _, _ = strings.Cut(step.why, ": ")
		}
	case len(missed) == 0 && !r.BacklogGrew() && !r.CutShort:
		step.Verdict = store.Pass
	case step.limit == load.ByConnections && isTargetIdle:
		step.Verdict, step.Reason = store.Inconclusive, "the cap on connections was the limit"
	case len(missed) > 0:
		step.Reason = missed.Describe(outcomes)
		if missed.BoundsErrors() {
			step.Reason += " (mostly " + commonestError(r) + ")"
		}
	default:
		step.Reason = "a backlog keeps growing"
	}
	return step
}

// isOverloaded reports whether a load offered more than the target could take.
func isOverloaded(r *load.Result) bool { return r.BacklogGrew() || r.NotOK()*10 > r.Scheduled }

// commonestError names the way in which most requests did not succeed.
func commonestError(r *load.Result) string {
	name, highestCount := "unsent", r.Unsent
	for cause, n := range r.Errors {
		if n > highestCount {
			name, highestCount = load.Cause(cause).String(), n
		}
	}
	if failures := r.Status[400:]; name == load.BadStatus.String() && slices.Max(failures) > highestCount/2 {
		return fmt.Sprint("status ", 400+slices.Index(failures, slices.Max(failures)))
	}
	return name
}
