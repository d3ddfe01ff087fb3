package search

import (
	"math"
	"slices"
	"strconv"

	"github.com/brunt-dev/brunt/internal/store"
)

// farApart is the ratio of two rates beyond which opposite verdicts on them are more than ordinary noise.
const farApart = 1.25

// Range is where a repeat of the search would put its answer. Both ends are zero if no rate passed.
//
// It reaches one resolution either way if overloaded steps agree on a throughput at the answer. It is twice that for a
// limit that comes on gradually, and wider again for each sign of noise.
func (s *Search) Range() (low, high float64) {
	if s.Passed == 0 {
		return 0, 0
	}
	resolution := s.resolution()
	if s.Failed.Rate == 0 && s.Confirmed {
		return s.Passed, s.Passed
	}
	width := resolution
	if !s.isLimitSharp() {
		width *= 2
	}
	width = max(width, s.throughputSpread()) + resolution*float64(min(s.overturned, 2))
	// A confirming step that failed, or a short one that passed, above the answer may go the other way next time.
	highestPass := s.HighestPassBelow(math.Inf(1))
	width = max(width, min(highestPass/s.Passed-1, 0.5)+resolution/2)

	low = s.Passed / (1 + width)
	for _, dip := range s.dips() {
		low = min(low, max(dip.Rate, s.Passed/2))
	}
	if s.unexplained > 0 {
		low = min(low, s.unexplained)
	}
	high = min(max(s.Passed*(1+width), s.Failed.Rate, highestPass), s.config.Ceiling)
	low, high = roundTo(low, width, math.Floor), roundTo(high, width, math.Ceil)
	if s.config.Whole {
		low, high = math.Floor(low), math.Ceil(high)
	}
	return low, min(high, s.config.Ceiling)
}

// IsErratic reports whether the target failed, more than once, far below rates that it passed both before and after.
// No one rate is then its capacity.
func (s *Search) IsErratic() bool {
	far := slices.DeleteFunc(s.dips(), func(dip Trial) bool { return dip.Rate*farApart > s.Passed })
	return len(far) > 1
}

// NoRatePasses reports whether the search has shown that no rate passes.
func (s *Search) NoRatePasses() bool {
	return s.Passed == 0 && (s.Failed.Rate == s.config.Floor || s.Failed.FailsAtAnyRate)
}

// IsOutOfTime reports whether the search lacked the time to find a limit, or to confirm a rate below it.
func (s *Search) IsOutOfTime() bool {
	foundNoLimit := s.Failed.Rate == 0 && s.Passed < s.config.Ceiling
	isRough := s.Failed.Rate > 2*s.Passed && s.lastThroughput() > farApart*s.Passed
	return s.ranOutOfTime && (!s.Confirmed || foundNoLimit || isRough)
}

// Degraded returns a rate far above the answer that passed a step, or zero if none did.
func (s *Search) Degraded() float64 {
	if highest := s.HighestPassBelow(math.Inf(1)); highest > farApart*s.Passed {
		return highest
	}
	return 0
}

// HasClearLimit reports whether some step failed by more than chance.
func (s *Search) HasClearLimit() bool {
	return slices.ContainsFunc(s.Trials, func(t Trial) bool {
		return t.Verdict != store.Pass && !t.Marginal && t.Rate > s.Passed
	})
}

// dips lists the steps that failed below the answer, at a rate that had passed before. A target that only warms up has
// none.
func (s *Search) dips() (dips []Trial) {
	highestPass := 0.0
	for _, t := range s.Trials {
		if t.Verdict == store.Pass {
			highestPass = max(highestPass, t.Rate)
		} else if t.Verdict == store.Fail && t.Rate <= min(highestPass, s.Passed) {
			dips = append(dips, t)
		}
	}
	return dips
}

// throughputs lists those of the steps that overloaded the target mildly. A deep overload may lower it, and a
// bracketing step is too short to measure it well.
func (s *Search) throughputs() (throughputs []float64) {
	const mild = 1.6
	for _, t := range s.Trials[s.current:] {
		if t.Throughput > 0 && t.Phase != Bracket && t.Rate <= mild*max(s.Passed, t.Throughput) {
			throughputs = append(throughputs, t.Throughput)
		}
	}
	return throughputs
}

// throughputSpread is the highest of those over the lowest, less one.
func (s *Search) throughputSpread() float64 {
	throughputs := s.throughputs()
	if len(throughputs) == 0 {
		return 0
	}
	return min(slices.Max(throughputs)/slices.Min(throughputs)-1, 0.5)
}

// isLimitSharp reports whether two overloaded steps both got through about the answer.
func (s *Search) isLimitSharp() bool {
	throughputs := s.throughputs()
	resolution := s.resolution()
	return len(throughputs) > 1 && slices.Max(throughputs) <= s.Passed*(1+resolution) &&
		slices.Min(throughputs) >= s.Passed
}

// roundTo rounds a rate to a multiple of 1, 2 or 5 times a power of ten. That unit is under half of the rate's relative
// uncertainty.
func roundTo(rate, uncertainty float64, round func(float64) float64) float64 {
	if rate <= 0 {
		return 0
	}
	largest := 0.4 * uncertainty * rate
	unit := math.Pow(10, math.Floor(math.Log10(largest)))
	if largest >= 5*unit {
		unit *= 5
	} else if largest >= 2*unit {
		unit *= 2
	}
	return Round(round(rate/unit) * unit)
}

// Round keeps three digits of a rate.
func Round(rate float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(rate, 'e', 2, 64), 64)
	return rounded
}
