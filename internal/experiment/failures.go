package experiment

import (
	"slices"
	"time"

	"github.com/brunt-dev/brunt/internal/collect"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario/script"
	"github.com/brunt-dev/brunt/internal/stats"
)

// A service may miss its SLO only now and then. A trace of some other moment would give the wrong cause, so a diagnosis
// needs one that caught the failure. A request is bad if it fails, or takes longer than an SLO allows.

// conditions lists those of the SLO, and of each step's and flow's.
func (s *session) conditions() stats.SLO {
	all := slices.Clone(s.SLO)
	for _, part := range s.Script.Parts {
		all = append(all, part.SLO...)
	}
	return all
}

// slowLatency is the latency beyond which a request may be why an SLO is missed. It is zero if any request may be:
// there is no SLO, or a flow has a bound on the sum of its steps.
func (s *session) slowLatency() time.Duration {
	conditions := s.conditions()
	boundsFlow := func(part script.Part) bool { return part.Step == "" && part.SLO.LatencyBound() > 0 }
	if len(conditions) == 0 || slices.ContainsFunc(s.Script.Parts, boundsFlow) {
		return 0
	}
	slow := s.Timeout
	for _, condition := range conditions {
		if condition.Metric != stats.Errors {
			slow = min(slow, time.Duration(condition.Limit))
		}
	}
	return slow
}

// threatensSLO reports whether a share of bad requests is at least half of what some condition allows. A step or a flow
// may have few of the requests, so any share threatens its SLO.
func (s *session) threatensSLO(badShare float64) bool {
	isThreatened := func(condition stats.Condition) bool {
		switch condition.Metric {
		case stats.Errors:
			return badShare >= condition.Limit/2
		case stats.Percentile:
			return badShare >= (1-condition.Quantile)/2
		}
		return true
	}
	return badShare > 0 && (s.hasPartSLOs() || slices.ContainsFunc(s.SLO, isThreatened))
}

// caughtFailure reports whether a load that missed its SLO did so while it was traced. A backlog that grows is there
// all the time.
func (s *session) caughtFailure(result *load.Result, all recordings) bool {
	tooSlow := result.OKLatency.CountAbove(s.slowLatency())
	counts := collect.LoadCounts{Answered: result.Replies(), Bad: result.NotOK() + tooSlow}
	caught := func(r *collect.Recording) bool { return r.Caught(counts.BadShare()) }
	return result.BacklogGrew() || len(all) == 0 || slices.ContainsFunc(all, caught)
}
