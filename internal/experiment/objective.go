package experiment

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario/script"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// objective is all that a load is judged by: the SLO of the whole, and those of a scenario's steps and flows.
type objective struct {
	whole stats.SLO
	// groups is by load.Request.Group, so the first stands for none.
	groups []script.StatsGroup
}

// check is one condition of an objective. Its group is zero for the whole.
type check struct {
	group     int
	condition stats.Condition
}

func (c check) outcomes(r *load.Result) stats.Outcomes {
	if c.group == 0 {
		return r.Outcomes()
	}
	return r.Group(c.group).Outcomes()
}

// withErrorBound keeps a service that sheds load with quick errors from seeming to have no limit.
func withErrorBound(slo stats.SLO) stats.SLO {
	if slo.BoundsErrors() {
		return slo
	}
	return append(slices.Clone(slo), stats.Condition{Metric: stats.Errors, Limit: 0.01})
}

// sloFor returns the SLO that r is judged by. A fallback is quick even when the service is down, so an SLO on latency
// alone gets a bound on errors if r had any that count as errors.
func sloFor(r *load.Result, slo stats.SLO) stats.SLO {
	if len(slo) == 0 || r.Errors[load.Degraded] == 0 {
		return slo
	}
	return withErrorBound(slo)
}

func (o objective) hasPartSLOs() bool {
	return slices.ContainsFunc(o.groups, func(p script.StatsGroup) bool { return len(p.SLO) > 0 })
}

// String is empty if there is no SLO at all.
func (o objective) String() string {
	if !o.hasPartSLOs() {
		return o.whole.String()
	}
	return strings.TrimPrefix(o.whole.String()+" and those of its steps and flows", " and ")
}

// checks lists every condition that r is judged by. A group that never ran has none.
func (o objective) checks(r *load.Result) (checks []check) {
	for _, condition := range sloFor(r, o.whole) {
		checks = append(checks, check{0, condition})
	}
	for i, group := range o.groups {
		if len(group.SLO) == 0 || r.Group(i).Latency.Count() == 0 {
			continue
		}
		for _, condition := range sloFor(r, group.SLO) {
			checks = append(checks, check{i, condition})
		}
	}
	return checks
}

// missedChecks lists those that r breaks.
func (o objective) missedChecks(r *load.Result) []check {
	return slices.DeleteFunc(o.checks(r), func(c check) bool { return c.condition.Met(c.outcomes(r)) })
}

// groupResults has the results of each step and flow of a scenario.
func (o objective) groupResults(r *load.Result) (all []store.StepStats) {
	for i, p := range o.groups[1:] {
		counted := r.Group(i + 1)
		group := store.StepStats{
			Flow:    p.Flow,
			Step:    p.Step,
			OK:      counted.OK,
			Errors:  counted.NotOK,
			Latency: store.LatencyAt(&counted.Latency, o.whole),
		}
		if len(p.SLO) > 0 && counted.Latency.Count() > 0 {
			slo, outcomes := sloFor(r, p.SLO), counted.Outcomes()
			missed := slo.Missed(outcomes)
			group.SLO = &store.SLO{Met: len(missed) == 0, Objective: slo.String(), Missed: missed.Describe(outcomes)}
		}
		all = append(all, group)
	}
	return all
}

// missed says how r misses the SLO, or that of a group. It is empty if it doesn't.
func (o objective) missed(r *load.Result) string {
	outcomes := r.Outcomes()
	if missed := sloFor(r, o.whole).Missed(outcomes); len(missed) > 0 {
		return missed.Describe(outcomes)
	}
	if !o.hasPartSLOs() {
		return ""
	}
	for _, p := range o.groupResults(r) {
		if p.SLO != nil && !p.SLO.Met {
			return fmt.Sprintf("%s in %s", p.SLO.Missed, cmp.Or(p.Step, p.Flow))
		}
	}
	return ""
}

// slowLatency is the latency beyond which a request may be why an SLO is missed, and at most the timeout. It is zero if
// any request may be: there is no SLO, or a flow has a bound on the sum of its steps.
func (o objective) slowLatency(timeout time.Duration) time.Duration {
	conditions := slices.Clone(o.whole)
	for _, group := range o.groups {
		if group.Step == "" && group.SLO.LatencyBound() > 0 {
			return 0
		}
		conditions = append(conditions, group.SLO...)
	}
	if len(conditions) == 0 {
		return 0
	}
	slow := timeout
	for _, condition := range conditions {
		if condition.Metric != stats.Errors {
			slow = min(slow, time.Duration(condition.Limit))
		}
	}
	return slow
}

// isThreatened reports whether a share of bad requests is at least half of what some condition allows. A step or a flow
// may have few of the requests, so any share threatens its SLO.
func (o objective) isThreatened(badShare float64) bool {
	isNear := func(condition stats.Condition) bool { return badShare >= condition.Allowance()/2 }
	return badShare > 0 && (o.hasPartSLOs() || slices.ContainsFunc(o.whole, isNear))
}
