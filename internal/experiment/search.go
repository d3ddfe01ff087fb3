package experiment

import (
	"math"
	"strconv"

	"github.com/brunt-dev/brunt/internal/store"
)

// phase is the part of the search that a step belongs to.
type phase string

const (
	bracketing phase = "bracket"
	bisecting  phase = "bisect"
	confirming phase = "confirm"
	holding    phase = "hold"
)

// trial is what one step showed.
type trial struct {
	phase   phase
	rate    float64
	verdict store.Verdict
	// throughput is the successes a second of a step that offered more than the
	// target could take, and zero for any other. It estimates the capacity.
	throughput float64
}

const (
	resolution    = 0.02 // the search ends with a pass and a failure this close
	bracketFactor = 3
	maxLowerings  = 6
)

// search decides which rates to try. It knows nothing of clocks or sockets.
type search struct {
	floor, ceiling float64
	whole          bool // it tries only whole numbers
	// try runs a step. It returns false if the search must end, and the step is void.
	try func(phase, float64) (trial, bool)

	trials    []trial
	passed    float64 // the highest rate believed to pass, or zero
	failed    trial   // the lowest believed not to; its rate is zero if there is none
	confirmed bool    // passed has been held for the confirming time
	stopped   bool
}

// run searches from the start rate and confirms the answer, and if told to, holds it.
func (s *search) run(start float64, hold bool) {
	s.settle(start)
	if s.recheck() {
		s.settle(s.passed * 1.5)
	}
	if hold && s.confirmed {
		s.confirm(holding)
	}
}

func (s *search) settle(start float64) {
	s.bracket(start)
	s.bisect()
	s.confirm(confirming)
	s.regain()
}

// recheck tries a rate well above a short step's failure, now that some time
// has passed. If that passes, the failure was a bad spell, and is forgotten.
func (s *search) recheck() (reopened bool) {
	if !s.confirmed || s.failed.rate == 0 || s.failed.phase == confirming {
		return false
	}
	t := s.step(bisecting, s.bounded(s.failed.rate*(1+5*resolution)))
	if s.stopped || t.verdict != store.Pass {
		return false
	}
	s.passed, s.failed, s.confirmed = t.rate, trial{}, false
	return true
}

func (s *search) step(p phase, rate float64) (t trial) {
	if !s.stopped {
		var ok bool
		if t, ok = s.try(p, rate); ok {
			t.phase = p
			s.trials = append(s.trials, t)
		}
		s.stopped = !ok
	}
	return t
}

// test tries a rate and moves a bound to it. One hiccup can fail a short step,
// and a false upper bound would never be revisited, so a failure that nothing
// else supports has to happen twice.
func (s *search) test(p phase, rate float64) (passed bool) {
	t := s.step(p, rate)
	if t.verdict != store.Pass && !s.stopped && !s.expected(rate) {
		first := t
		if t = s.step(p, rate); s.stopped {
			s.failed = first
		}
	}
	switch {
	case s.stopped:
	case t.verdict == store.Pass:
		s.passed = rate
	default:
		s.failed = t
	}
	return t.verdict == store.Pass
}

// expected reports whether the failure that bounds the search foretold one at
// rate. A throughput that a pass has since beaten foretells nothing.
func (s *search) expected(rate float64) bool {
	return s.failed.throughput > 0 && s.passed <= s.failed.throughput*(1+resolution/2) && s.failed.throughput <= rate*(1+resolution)
}

func (s *search) bracket(rate float64) {
	for rate = s.bounded(rate); !s.stopped; {
		passed := s.test(bracketing, rate)
		switch {
		case passed && (s.failed.rate > 0 || rate == s.ceiling), !passed && (s.passed > 0 || rate == s.floor):
			return
		case passed:
			rate = s.bounded(rate * bracketFactor)
		case s.failed.throughput > 0:
			rate = s.bounded(min(0.8*s.failed.throughput, 0.8*rate))
		default:
			rate = s.bounded(rate / bracketFactor)
		}
	}
}

// bisect starts from an overloaded step's throughput, if there is one, and
// strides away from it until plain halving is quicker.
func (s *search) bisect() {
	stride := math.Inf(1)
	lastPassed, guessed := false, false
	for !s.stopped && s.passed > 0 && s.failed.rate > s.passed*(1+resolution)*1.005 {
		rate := math.Sqrt(s.passed * s.failed.rate)
		switch guess := s.failed.throughput * (1 - resolution/2); {
		case !guessed && guess > 0.9*s.passed && guess < s.failed.rate/(1+resolution/2):
			rate, stride, guessed = max(guess, s.passed*(1+resolution)), resolution/2, true
		case lastPassed:
			rate = min(rate, s.passed*(1+stride))
		default:
			rate = max(rate, s.failed.rate/(1+stride))
		}
		if s.whole {
			rate = max(rate, s.passed+1)
		}
		if rate = s.bounded(rate); rate <= s.passed || rate >= s.failed.rate {
			return
		}
		lastPassed = s.test(bisecting, rate)
		stride *= 2
	}
}

// confirm holds the answer for longer, and lowers it, further each time, until it holds.
func (s *search) confirm(p phase) {
	if s.stopped || s.passed == 0 {
		return
	}
	// A short step can pass a little above what the target can keep up.
	if safe := s.failed.throughput * (1 - resolution/2); !s.confirmed && !s.whole && safe > s.passed*(1-resolution) {
		s.passed = min(s.passed, s.bounded(safe))
	}
	for lowered, cut := 0, resolution; ; lowered, cut = lowered+1, min(2*cut, 0.5) {
		t := s.step(p, s.passed)
		if s.stopped {
			return
		}
		if s.confirmed = t.verdict == store.Pass; s.confirmed {
			return
		}
		s.failed = t
		if s.passed == s.floor {
			s.passed = 0
			return
		}
		if s.passed = s.bounded(s.passed * (1 - cut)); lowered == maxLowerings {
			s.passed = s.highestPassBelow(t.rate)
			return
		}
	}
}

// regain wins back what a long stride down gave away.
func (s *search) regain() {
	for range 2 {
		if !s.confirmed || s.failed.rate < s.passed*(1+3*resolution) {
			return
		}
		switch t := s.step(confirming, s.bounded(math.Sqrt(s.passed*s.failed.rate))); {
		case s.stopped:
		case t.verdict == store.Pass:
			s.passed = t.rate
		default:
			s.failed = t
		}
	}
}

// contradiction is a rate far from the answer whose steps said otherwise: the highest
// that passed above it, or else the lowest that failed twice below it. It is zero if there is none.
func (s *search) contradiction() float64 {
	const far = 1.25
	if highest := s.highestPassBelow(math.Inf(1)); highest > far*s.passed {
		return highest
	}
	lowest, failures := 0.0, map[float64]int{}
	for _, t := range s.trials {
		if t.verdict == store.Fail && t.rate*far < s.passed {
			if failures[t.rate]++; failures[t.rate] > 1 && (lowest == 0 || t.rate < lowest) {
				lowest = t.rate
			}
		}
	}
	return lowest
}

func (s *search) highestPassBelow(limit float64) (rate float64) {
	for _, t := range s.trials {
		if t.verdict == store.Pass && t.rate < limit {
			rate = max(rate, t.rate)
		}
	}
	return rate
}

// bounded rounds a rate, and keeps it within the floor and the ceiling.
func (s *search) bounded(rate float64) float64 {
	if s.whole {
		rate = math.Floor(rate)
	}
	return min(max(roundRate(rate), s.floor), s.ceiling)
}

// roundRate keeps three digits.
func roundRate(rate float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(rate, 'e', 2, 64), 64)
	return rounded
}
