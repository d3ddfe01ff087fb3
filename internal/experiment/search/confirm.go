package search

import (
	"math"
	"slices"

	"github.com/brunt-dev/brunt/internal/store"
)

// confirm holds the answer for longer, and lowers it, further each time, until it holds.
func (s *Search) confirm(phase Phase) {
	if s.stopped || s.Passed == 0 {
		return
	}
	resolution := s.resolution()
	// A short step can pass a little above what the target can keep up.
	sustainable := s.lastThroughput() * (1 - resolution/2)
	if !s.Confirmed && !s.config.Whole && sustainable > s.Passed*(1-resolution) {
		s.Passed = min(s.Passed, s.rounded(sustainable))
	}
	// With no time to narrow the bounds, an overloaded step's throughput is a better answer than the last pass.
	if likely := s.lastThroughput() * (1 - 2*resolution); s.ranOutOfTime && !s.Confirmed && likely < s.Failed.Rate {
		s.Passed = max(s.Passed, s.rounded(likely))
	}
	s.Confirmed = false
	cuts := []float64{resolution, max(2.5*resolution, 0.1), 0.3, 0.65}
	hasGuessed := false
	for lowered := 0; s.Passed > s.held; {
		before := s.lastThroughput()
		t := s.step(phase, s.Passed)
		if s.stopped {
			return
		}
		if t.Verdict == store.Pass {
			s.held = s.Passed
			break
		}
		s.Failed = t
		if t.Rate == s.config.Floor || lowered == len(cuts) || !s.hasTimeFor(phase, t.Rate, Necessary) {
			s.giveUpAt(t)
			return
		}
		s.Passed = s.rounded(lowerThan(t, cuts[lowered]))
		// A target that keeps up, and still fails after so many cuts, is likely to stall at any rate. A step at a
		// trickle can take minutes to show that.
		isDoubtful := lowered == len(cuts)-1 && t.Throughput == 0 && phase == Confirm
		if isDoubtful && s.Passed > s.held && !s.hasTimeFor(phase, s.Passed, Doubtful) {
			s.giveUpAt(t)
			return
		}
		// If two steps agree on the throughput, a long stride would pass far below the limit that they show.
		guess := s.rounded(min(t.Throughput, t.Rate) * (1 - resolution))
		if !hasGuessed && guess > s.Passed && math.Abs(t.Throughput-before) < resolution*before {
			s.Passed, hasGuessed = guess, true
			continue
		}
		lowered++
	}
	s.Passed, s.Confirmed = s.held, true
}

// giveUpAt leaves the answer unconfirmed, below the last confirming step that failed.
func (s *Search) giveUpAt(failed Trial) {
	s.Passed = s.HighestPassBelow(failed.Rate)
	// Chance may have failed it, so the same rate's earlier pass still counts for something.
	if failed.Marginal {
		s.Passed = s.HighestPassBelow(math.Nextafter(failed.Rate, math.Inf(1)))
	}
}

// lastThroughput returns the throughput of the latest step that overloaded the target, or zero.
func (s *Search) lastThroughput() float64 {
	for _, t := range slices.Backward(s.Trials[s.current:]) {
		if t.Throughput > 0 {
			return t.Throughput
		}
	}
	return 0
}

// lowerThan cuts a failed rate by a share, or by up to twice that if its throughput was lower still.
func lowerThan(failed Trial, cut float64) float64 {
	rate := failed.Rate * (1 - cut)
	if failed.Throughput > 0 {
		rate = max(min(rate, failed.Throughput*0.975), rate*(1-min(cut, 0.15)))
	}
	return rate
}

// regain wins back what a long stride down gave away.
func (s *Search) regain(phase Phase) {
	for attempt := range 2 {
		if !s.Confirmed || s.Failed.Phase != phase || s.Failed.Rate < s.Passed*max(1+3*s.resolution(), 1.2) {
			return
		}
		rate := s.rounded(math.Sqrt(s.Passed * s.Failed.Rate))
		hasTime := s.hasTimeFor(phase, rate, Optional) || attempt == 0 && phase == Confirm && s.hasTimeToRetry(rate)
		if rate <= s.Passed || !hasTime {
			return
		}
		s.test(phase, rate)
		s.held = s.Passed
	}
}
