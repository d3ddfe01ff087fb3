package search

import (
	"math"

	"github.com/brunt-dev/brunt/internal/store"
)

// recheck tries a short step well above the failing bound, now that time has passed. The trial has no verdict if there
// was no reason or no time for it.
func (s *Search) recheck() Trial {
	if !s.Confirmed || s.Failed.Rate == 0 {
		return Trial{}
	}
	bound := s.Failed.Rate
	// Short steps can pass where long ones fail. So a confirming step's failure is doubted only once, and only if the
	// target fell behind in it.
	if s.Failed.Phase == Confirm {
		if s.recheckedConfirmation || s.slowestThroughput() == 0 || !s.hasTimeToRetry(bound) {
			return Trial{}
		}
		s.recheckedConfirmation = true
		bound = max(bound, s.HighestPassBelow(math.Inf(1)))
	}
	rate := s.rounded(bound * (1 + 2*s.resolution()))
	if !s.hasTimeFor(Bisect, rate, Necessary) {
		return Trial{}
	}
	t := s.step(Bisect, rate)
	if s.stopped {
		return Trial{}
	}
	return t
}

// hasTimeToRetry reports whether there is time for one more confirming step. If the answer is far below a rate that
// passed, the step may make the search longer than usual.
func (s *Search) hasTimeToRetry(rate float64) bool {
	need := Optional
	if s.Degraded() > 0 {
		need = Correction
	}
	return s.target.HasTimeFor(Confirm, rate, need)
}

// slowestThroughput returns the lowest throughput among the overloaded steps that set the answer. It is zero if none
// of those steps was overloaded.
func (s *Search) slowestThroughput() (slowest float64) {
	for _, t := range s.Trials[s.current:] {
		isNearAnswer := t.Phase == Confirm || t.Rate <= s.Failed.Rate
		if isNearAnswer && t.Throughput > 0 && (slowest == 0 || t.Throughput < slowest) {
			slowest = t.Throughput
		}
	}
	return slowest
}

// retryAfterSlowdown takes the latest overloaded step. If the target got through clearly more in that than in the steps
// that set the answer, those met a passing slowdown, such as a busy neighbour's. One more confirming step then decides.
// The steps that failed still widen the range.
func (s *Search) retryAfterSlowdown(latest Trial) {
	slowest := s.slowestThroughput()
	resolution := s.target.Resolution(s.Passed)
	rate := s.rounded(latest.Throughput * (1 - resolution/2))
	if s.Failed.Phase == Confirm {
		rate = min(rate, s.HighestPassBelow(math.Inf(1)))
	}
	hasRecovered := slowest > 0 && latest.Throughput > slowest*(1+2*resolution)
	isWorthAStep := rate >= s.Passed*(1+resolution) && rate < latest.Rate
	if !hasRecovered || !isWorthAStep || s.config.Whole || !s.hasTimeToRetry(rate) {
		return
	}
	retry := s.step(Confirm, rate)
	if retry.Verdict != store.Pass || s.stopped {
		return
	}
	s.Passed, s.held, s.Failed = rate, rate, latest
	// The failing bound is the lowest rate that overloaded the target at its full speed.
	for _, t := range s.Trials[s.current:] {
		wasAtFullSpeed := t.Throughput*(1+resolution) >= rate
		if wasAtFullSpeed && t.Rate > rate && t.Rate < s.Failed.Rate {
			s.Failed = t
		}
	}
}

// reconfirmIfSlower looks at the last step. If its throughput was far below the answer, the target either collapses
// when overloaded or has become slower. A short step at the answer's rate tells which. If that step fails, the answer
// is confirmed again.
func (s *Search) reconfirmIfSlower() {
	if s.stopped || !s.Confirmed {
		return
	}
	last := s.Trials[len(s.Trials)-1]
	if last.Throughput == 0 || last.Throughput*farApart > s.Passed {
		return
	}
	if !s.hasTimeFor(Bisect, s.Passed, Necessary) {
		s.unexplained = last.Throughput
		return
	}
	check := s.step(Bisect, s.Passed)
	if check.Verdict == store.Pass || s.stopped {
		return
	}
	s.held, s.Confirmed = 0, false
	if s.hasTimeFor(Confirm, s.Passed, Necessary) {
		s.confirm(Confirm)
	}
}
