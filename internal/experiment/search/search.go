// Package search decides which rates a capacity search tries. It knows nothing of clocks or sockets.
//
// A search brackets the capacity between a rate that passes and one that fails, narrows the gap with short steps, and
// confirms the answer with a long one. It skips steps by what each one shows besides its verdict: the utilization of a
// step that passed, and the throughput of one that overloaded the target. At the end it tries a higher rate again, and
// starts over if the target has become faster meanwhile, as one does that is warming up or scaling out. If
// that step shows that the target was slow only for a while, it confirms a higher answer.
package search

import (
	"math"

	"github.com/brunt-dev/brunt/internal/store"
)

// Phase is the part of the search that a step belongs to.
type Phase string

// The phases, in their order.
const (
	Bracket Phase = "bracket"
	Bisect  Phase = "bisect"
	Confirm Phase = "confirm"
	Hold    Phase = "hold"
)

// Trial is what one step showed.
type Trial struct {
	Phase   Phase
	Rate    float64
	Verdict store.Verdict
	// Throughput is the successes a second of a step that offered more than the target could take, and zero for any
	// other. It estimates the capacity.
	Throughput float64
	// Utilization is the share of the target's cores that the step used, or zero if that is not known.
	Utilization float64
	// Marginal says that the step missed the SLO by no more than chance could explain.
	Marginal bool
	// FailsAtAnyRate says that the steps so far show the same failure at low and high rates.
	FailsAtAnyRate bool
}

// Need is how much a search wants a step.
type Need int

const (
	// Necessary is a step that the answer can't do without.
	Necessary Need = iota
	// Optional is one that would only make the answer more precise.
	Optional
	// Doubtful is one that is unlikely to pass.
	Doubtful
	// Correction is one that may replace an answer that is far too low.
	Correction
)

// Target runs a search's steps.
type Target interface {
	// Try runs a step. It returns false if the search must end. The trial then has a verdict only if the step finished.
	Try(Phase, float64) (Trial, bool)
	// HasTimeFor reports whether there is time for a step, and for what must follow it.
	HasTimeFor(Phase, float64, Need) bool
	// Resolution is the smallest relative difference that steps near a rate can tell.
	Resolution(rate float64) float64
}

// Config bounds a search.
type Config struct {
	Floor, Ceiling float64
	// MaxGrowth is the most by which a step may exceed the last that passed. It is at least UsualGrowth.
	MaxGrowth float64
	// Whole restricts the search to whole numbers.
	Whole bool
}

// UsualGrowth is the factor between bracketing steps when the target's utilization is not known.
const UsualGrowth = 3

const (
	// maxResolution bounds how coarse noise may make a search.
	maxResolution = 0.2
	// roughGap is the ratio of the bounds below which narrowing them is optional.
	roughGap = 1.3
	// maxRestarts bounds how often a search starts over for a target that keeps getting faster.
	maxRestarts = 5
)

// Search is the state of one search. Its exported fields are the answer so far.
type Search struct {
	// Passed is the highest rate that is believed to pass, or zero.
	Passed float64
	// Failed is the lowest step that is believed not to. Its rate is zero if there is none.
	Failed Trial
	// Confirmed says that Passed held for the confirming time.
	Confirmed bool
	// Rising says that the target was still getting faster when the search ended.
	Rising bool
	Trials []Trial

	config  Config
	target  Target
	stopped bool
	// ranOutOfTime says that there was no time for a necessary step.
	ranOutOfTime bool
	// recheckedConfirmation says that a failed confirming step has been checked for a passing slowdown.
	recheckedConfirmation bool
	// unexplained is a throughput far below the answer that there was no time to look into, or zero.
	unexplained float64
	// held is the highest rate that passed a confirming step.
	held float64
	// overturned counts the failures that a later step proved wrong, and current is the first trial after the last one.
	overturned, current int
}

// New returns a search that has tried nothing yet.
func New(config Config, target Target) *Search {
	config.MaxGrowth = max(config.MaxGrowth, UsualGrowth)
	return &Search{config: config, target: target}
}

// Run searches from a rate, and confirms the answer. With hold, it then confirms it again in the Hold phase.
func (s *Search) Run(start float64, hold bool) {
	s.settle(start)
	for restarts := 0; ; restarts++ {
		latest := s.recheck()
		if latest.Verdict != store.Pass {
			s.retryAfterSlowdown(latest)
			s.regain(Confirm)
			s.reconfirmIfSlower()
			break
		}
		if restarts == maxRestarts || !s.hasTimeFor(Confirm, latest.Rate, Necessary) {
			s.Rising = true
			break
		}
		s.clearFailure(latest)
		s.settle(s.Passed * 1.5)
	}
	if hold && s.Confirmed {
		s.held = 0
		s.confirm(Hold)
		s.regain(Hold)
	}
}

func (s *Search) settle(start float64) {
	s.bracket(start)
	s.bisect()
	for s.overturned < 2*maxRestarts && s.retestBound() {
		s.bracket(s.Passed * 1.5)
		s.bisect()
	}
	s.confirm(Confirm)
}

func (s *Search) hasTimeFor(phase Phase, rate float64, need Need) bool {
	hasTime := s.target.HasTimeFor(phase, rate, need)
	s.ranOutOfTime = s.ranOutOfTime || !hasTime && need == Necessary
	return hasTime
}

// step runs one, unless the search has stopped. A step that ends the search still moves the bounds if it failed.
func (s *Search) step(phase Phase, rate float64) Trial {
	if s.stopped {
		return Trial{}
	}
	t, goOn := s.target.Try(phase, rate)
	t.Phase, t.Rate = phase, rate
	s.stopped = !goOn || t.FailsAtAnyRate
	if t.Verdict == "" {
		return t
	}
	s.Trials = append(s.Trials, t)
	if !s.stopped || t.Verdict == store.Pass {
		return t
	}
	if s.Failed.Rate == 0 || rate < s.Failed.Rate || t.FailsAtAnyRate {
		s.Failed = t
	}
	if t.FailsAtAnyRate {
		s.Passed, s.Confirmed = 0, false
	} else if s.Passed >= rate {
		s.Passed, s.Confirmed = s.HighestPassBelow(rate), false
	}
	return t
}

// test tries a rate, and moves a bound to it.
func (s *Search) test(phase Phase, rate float64) Trial {
	t := s.step(phase, rate)
	switch {
	case s.stopped:
	case t.Verdict == store.Pass:
		s.Passed = rate
	default:
		s.Failed = t
	}
	return t
}

func (s *Search) bracket(rate float64) {
	for !s.stopped {
		rate = s.rounded(rate)
		if rate <= s.Passed || len(s.Trials) > 0 && !s.hasTimeFor(Bracket, rate, Necessary) {
			return
		}
		t := s.test(Bracket, rate)
		passed := t.Verdict == store.Pass
		switch {
		case s.Passed > 0 && s.Failed.Rate > 0, !passed && rate == s.config.Floor:
			return
		case passed:
			rate *= s.growthAfter(t)
		case t.Throughput > 0:
			rate = 0.8 * min(t.Throughput, rate)
		default:
			rate /= UsualGrowth
		}
	}
}

// growthAfter aims a little beyond the rate at which the target's cores would be full.
func (s *Search) growthAfter(t Trial) float64 {
	const beyond, minGrowth = 1.4, 1.5
	if t.Utilization == 0 {
		return UsualGrowth
	}
	return min(max(beyond/t.Utilization, minGrowth), s.config.MaxGrowth)
}

// bisect starts just below an overloaded step's throughput, if there is one, and strides away from that until plain
// halving is quicker.
func (s *Search) bisect() {
	const strideGrowth, maxGuesses = 2.5, 2
	stride, guesses, lastPassed := math.Inf(1), 0, false
	for !s.stopped && s.Passed > 0 && s.Failed.Rate > 0 {
		resolution := s.resolution()
		if s.Failed.Rate <= s.Passed*(1+1.5*resolution) {
			return
		}
		rate := math.Sqrt(s.Passed * s.Failed.Rate)
		guess := s.Failed.Throughput * (1 - resolution/2)
		isUseful := guess > 0.9*s.Passed && guess < s.Failed.Rate/(1+resolution/2)
		switch {
		case isUseful && !lastPassed && guesses < maxGuesses:
			rate, stride = max(guess, s.Passed*(1+resolution)), resolution/strideGrowth
			guesses++
		case lastPassed:
			rate = min(rate, s.Passed*(1+stride))
		default:
			rate = max(rate, s.Failed.Rate/(1+2*stride))
		}
		if s.config.Whole {
			rate = max(rate, s.Passed+1)
		}
		rate = s.rounded(rate)
		need := Necessary
		if s.Failed.Rate < s.Passed*roughGap {
			need = Optional
		}
		if rate <= s.Passed || rate >= s.Failed.Rate || !s.hasTimeFor(Bisect, rate, need) {
			return
		}
		lastPassed = s.test(Bisect, rate).Verdict == store.Pass
		stride *= strideGrowth
	}
}

// retestBound tries the failing bound again if no other step supports it, since one hiccup can fail a short step. It
// reports whether the bound was wrong.
func (s *Search) retestBound() bool {
	if s.stopped || s.Failed.Rate == 0 || s.isBoundSupported() || !s.hasTimeFor(Bisect, s.Failed.Rate, Necessary) {
		return false
	}
	t := s.step(Bisect, s.Failed.Rate)
	if t.Verdict == "" || s.stopped {
		return false
	}
	if t.Verdict != store.Pass {
		s.Failed = t
		return false
	}
	s.clearFailure(t)
	// A failure above the wrong one may stand.
	for _, earlier := range s.Trials {
		isLower := s.Failed.Rate == 0 || earlier.Rate < s.Failed.Rate
		if earlier.Verdict != store.Pass && earlier.Rate > s.Passed*1.5 && isLower {
			s.Failed = earlier
		}
	}
	return true
}

// isBoundSupported reports whether a second failure is near the bound, or predicted it by its throughput.
func (s *Search) isBoundSupported() bool {
	const near = 1.5
	supporting := 0
	for _, t := range s.Trials[s.current:] {
		isNear := t.Rate <= near*s.Failed.Rate
		predicted := t.Throughput > 0 && t.Throughput <= s.Failed.Rate*(1+2*s.resolution())
		alsoFailed := t.Verdict != store.Pass && t.Rate >= s.Failed.Rate
		if alsoFailed && (isNear || predicted) {
			supporting++
		}
	}
	return supporting > 1
}

// clearFailure forgets the failing bound, which a step at or above it has passed.
func (s *Search) clearFailure(passed Trial) {
	s.Passed, s.Failed, s.Confirmed = passed.Rate, Trial{}, false
	s.overturned++
	s.current = len(s.Trials) - 1
}

// resolution is the target's own, or coarser if the steps near the answer disagree on its throughput.
func (s *Search) resolution() float64 {
	return min(max(s.target.Resolution(s.Passed), s.throughputSpread()/2), maxResolution)
}

// HighestPassBelow returns zero if no step below the limit passed.
func (s *Search) HighestPassBelow(limit float64) (rate float64) {
	for _, t := range s.Trials {
		if t.Verdict == store.Pass && t.Rate < limit {
			rate = max(rate, t.Rate)
		}
	}
	return rate
}

// rounded keeps a rate within the floor and the ceiling, and gives it no more digits than the resolution supports.
func (s *Search) rounded(rate float64) float64 {
	rate = roundTo(rate, s.target.Resolution(rate), math.Round)
	if s.config.Whole {
		rate = math.Floor(rate)
	}
	return min(max(rate, s.config.Floor), s.config.Ceiling)
}
