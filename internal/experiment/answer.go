package experiment

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/brunt-dev/brunt/internal/experiment/search"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// answer is a finished search, with the steps on either side of its capacity. Either may be nil.
type answer struct {
	session      *session
	search       *search.Search
	held, failed *measuredStep
	// rateLimited says that 429s bounded the search, so the service had room to spare.
	rateLimited bool
}

// conclude writes a search's answer into the run.
func conclude(s *session, found *search.Search, steps *stepLog) *answer {
	a := &answer{
		session: s, search: found,
		held: steps.last(found.Passed, store.Pass), failed: steps.last(found.Failed.Rate,
			store.Fail, store.Inconclusive),
	}
	// A search that was stopped may have been about to try a rate it never had.
	if a.held == nil {
		found.Passed = found.HighestPassBelow(found.Passed)
		a.held = steps.last(found.Passed, store.Pass)
	}
	run := s.log.run
	capacity := run.Capacity
	switch {
	case a.held != nil:
		s.record(a.held.result)
		capacity.Rate, capacity.HeldSeconds = a.held.Rate, a.held.Seconds
		capacity.Low, capacity.High = found.Range()
	case a.failed != nil:
		s.record(a.failed.result)
		run.SLO.Met = false
	default:
		s.record(s.unloaded)
	}
	capacity.Conclusive = s.log.stop == "" && (found.Confirmed || found.NoRatePasses())
	if a.failed != nil {
		a.recordLimit()
	}
	if s.log.stop == "" {
		a.recordDoubts()
	}
	return a
}

func (a *answer) recordLimit() {
	log, failed := a.session.log, a.failed
	run, result, at := log.run, failed.result, log.perSecond(failed.Rate)
	if failed.Verdict == store.Inconclusive {
		run.LimitedBy, run.Capacity.Conclusive = failed.limit, false
		// The loss of a worker has been reported already.
		if result.Lost() == "" {
			log.warn(store.Doubt, "at %s, %s", at, failed.why)
		}
		return
	}
	a.session.noteStreamCap(result)
	run.LimitedBy, run.Capacity.FailsAt, run.Capacity.Failure = load.ByTarget, &failed.Rate, failed.Reason
	if a.held == nil {
		return
	}
	if result.Errors[load.Degraded] > 0 {
		log.warn(store.Doubt, "at %s, %s", at, degradedWarning(result))
	}
	limited := result.Status[http.StatusTooManyRequests]
	a.rateLimited = limited*2 > result.NotOK()
	if a.rateLimited {
		log.warn(store.Doubt, "at %s, %s",
			at, rateLimitWarning(stats.FormatShare(float64(limited)/float64(result.Sent))))
	} else if result.Status[http.StatusUnauthorized]+result.Status[http.StatusForbidden] > 0 {
		log.warn(store.Doubt, "some requests were refused with 401 or 403 as the search went on: if the credentials expired, the capacity is wrong")
	}
}

// recordDoubts warns of whatever makes the answer less than sure.
func (a *answer) recordDoubts() {
	log, found := a.session.log, a.search
	switch {
	case found.NoRatePasses():
	case found.IsOutOfTime():
		a.leaveOpen("--budget ran out before the search had found the limit and confirmed it; raise the budget, or start nearer with -R")
	case !found.Confirmed:
		log.warn(store.Doubt, "no rate met the SLO for the full --hold period, though shorter steps passed. "+
			"The failures don't depend on the rate: the target stalls or fails now and then at any rate, or gets worse as it runs")
	case found.Rising:
		a.leaveOpen("the target was still getting faster when the search ended, as one does that is warming up or scaling out; search again")
	case found.IsErratic():
		a.leaveOpen("steps failed far below rates that passed both before and after them: the target's speed varies, " +
			"or its machine is busy with other work")
	case a.failed != nil && !found.HasClearLimit():
		a.leaveOpen("no step missed the SLO by more than chance, so this may not be the limit; longer steps (-d) would tell")
	case found.Degraded() > 0:
		log.warn(store.Doubt, "one step at %s passed, but others at that rate or below failed: "+
			"the target gets worse as it runs, or its machine is busy with other work",
			log.perSecond(found.Degraded()))
	}
}

// leaveOpen makes the answer inconclusive.
func (a *answer) leaveOpen(why string) {
	run := a.session.log.run
	run.Capacity.Conclusive, run.Capacity.Undecided = false, true
	run.Warn(store.Doubt, why)
}

// weighBackground says so if errors or slow requests don't depend on the rate. If the answer's own step missed the SLO
// by their chance, all the steps together decide.
func (a *answer) weighBackground(steps background) {
	s := a.session
	if a.held == nil {
		a.describeFailureAtAnyRate(steps)
		return
	}
	isWithinSLO := true
	missed := s.objective().missedChecks(a.held.result)
	for _, c := range s.objective().checks(a.held.result) {
		pooled, isUsual := steps.explains(c, a.held.result)
		if slices.Contains(missed, c) {
			isWithinSLO = isWithinSLO && isUsual && pooled.share() < c.condition.Allowance()
		}
		isNearBound := c.condition.Allowance() > 0 && pooled.share() >= c.condition.Allowance()/2
		if isUsual && isNearBound && steps.isSeenWellBelow(c, a.held.Rate) {
			s.log.warn(store.Doubt, "%s, with no sign that this depends on the rate; the SLO allows %s",
				describeViolations(c, pooled.share()), stats.FormatShare(c.condition.Allowance()))
		}
	}
	if slo := s.log.run.SLO; isWithinSLO {
		slo.Met, slo.Missed = true, ""
	} else if s.log.run.Capacity.Conclusive {
		a.leaveOpen("the steps were too short to tell whether the target meets the SLO at any rate; longer ones (-d) would")
	}
}

func (a *answer) describeFailureAtAnyRate(steps background) {
	if a.failed == nil || !a.search.Failed.FailsAtAnyRate {
		return
	}
	for _, c := range a.session.objective().missedChecks(a.failed.result) {
		if share, isSame := steps.isSameAtAnyRate(c); isSame {
			a.session.log.run.Capacity.AtAnyRate = true
			a.session.log.warn(store.Doubt, "%s at any rate, so no rate can meet the SLO until that is fixed",
				describeViolations(c, share))
		}
	}
}

func describeViolations(c check, share float64) string {
	if c.condition.Metric == stats.Errors {
		return fmt.Sprintf("about %s of requests fail", stats.FormatShare(share))
	}
	return fmt.Sprintf("about %s of requests are too slow for %s", stats.FormatShare(share), c.condition)
}
