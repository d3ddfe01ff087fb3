package experiment

import (
	"cmp"
	"math"
	"time"

	"github.com/brunt-dev/brunt/internal/experiment/search"
)

const (
	// defaultHold is how long the answer must hold.
	defaultHold = 10 * time.Second
	// A search with no budget stops making its answer more precise after the time of usualSteps bisecting steps, and at
	// the latest after longestUsualSearch.
	usualSteps         = 18
	longestUsualSearch = 50 * time.Second
	// stepOverhead is about what a step takes beyond its length, for the target to drain and recover.
	stepOverhead = 500 * time.Millisecond
	// finestResolution is the smallest relative difference of rates that a search tells apart.
	finestResolution = 0.04
)

// schedule says how long a search's steps last, and which of them fit in its time.
type schedule struct {
	session  *session
	settings Search
	began    time.Time
	// diagnosisTime is kept back from the budget.
	diagnosisTime time.Duration
}

func newSchedule(s *session, settings Search) *schedule {
	plan := &schedule{session: s, settings: settings, began: time.Now()}
	if s.isObserved() {
		plan.diagnosisTime = min(2*(profileWindow+recordingOverhead), settings.Budget/3)
	}
	return plan
}

// timeLeft is what remains of the whole budget, or a very long time if there is no budget.
func (p *schedule) timeLeft() time.Duration {
	if p.settings.Budget == 0 {
		return math.MaxInt64 / 2
	}
	return p.settings.Budget - time.Since(p.began)
}

// searchTimeLeft leaves out the diagnosis.
func (p *schedule) searchTimeLeft() time.Duration { return p.timeLeft() - p.diagnosisTime }

// usualLength is long enough for a backlog to show. A step that only steers the search needs few requests, and the one
// that gives the answer needs three times the fewest that the SLO's percentiles do.
func (p *schedule) usualLength(phase search.Phase, rate float64) time.Duration {
	const steeringRequests, longestBisect = 20, 5 * time.Second
	s := p.session
	samples := s.setup.SLO.Samples()
	var length time.Duration
	switch phase {
	case search.Bracket:
		length = max(time.Second, s.timeToSend(steeringRequests, rate, longestBisect))
	case search.Bisect:
		length = max(1500*time.Millisecond, s.timeToSend(2*samples, rate, longestBisect))
	case search.Confirm:
		length = max(min(defaultHold, cmp.Or(p.settings.Hold, defaultHold)),
			s.timeToSend(3*samples, rate, maxStepLength))
	case search.Hold:
		length = p.settings.Hold
	}
	forBacklog := min(6*s.unloaded.OKLatency.Mean(), maxStepLength)
	return max(length, p.settings.Step, forBacklog)
}

// length shortens a step to fit the budget. It leaves time for another, in case this one fails.
func (p *schedule) length(phase search.Phase, rate float64) time.Duration {
	room := p.searchTimeLeft() - p.session.rampTime() - stepOverhead
	switch phase {
	case search.Confirm:
		room /= 2
	case search.Bracket, search.Bisect:
		room /= 6
	}
	return wholeTicks(min(p.usualLength(phase, rate), max(room, time.Second)))
}

// cost is the time that a step takes in all.
func (p *schedule) cost(phase search.Phase, rate float64) time.Duration {
	return p.length(phase, rate) + p.session.rampTime() + stepOverhead
}

// hasTimeFor reports whether there is time for a step of some length. A short step must leave time to confirm the
// answer.
func (p *schedule) hasTimeFor(phase search.Phase, rate float64, cost time.Duration, need search.Need) bool {
	if phase == search.Bracket || phase == search.Bisect {
		cost += min(p.settings.Budget/8, defaultHold) + p.session.rampTime()
	}
	// A doubtful step may at most double the search's time.
	if need == search.Doubtful && cost > time.Since(p.began) {
		return false
	}
	// Whoever asks for a long hold is in no hurry.
	if need == search.Optional && p.settings.Budget == 0 && phase != search.Hold {
		return time.Since(p.began)+cost <= p.usualSearchTime(phase, rate)
	}
	return cost <= p.searchTimeLeft()
}

// usualSearchTime is when an optional step must have ended, in a search with no budget.
func (p *schedule) usualSearchTime(phase search.Phase, rate float64) time.Duration {
	usual := usualSteps * p.usualLength(search.Bisect, rate)
	if phase == search.Confirm {
		usual += 2 * p.usualLength(search.Confirm, rate)
	}
	// Flows that pause make every step longer, so the usual time grows with them.
	return min(usual, longestUsualSearch) + 8*p.session.rampTime() + 8*p.settings.Step
}

// isOverdue reports whether a search with no budget, and its first recordings, have taken longer than usual.
func (p *schedule) isOverdue(rate float64) bool {
	usual := p.usualSearchTime(search.Confirm, rate) + 2*profileWindow
	return p.settings.Budget == 0 && time.Since(p.began) > usual
}

// resolution is coarser for a rate at which a confirming step has few flows, since their mix then varies.
func (p *schedule) resolution(rate float64) float64 {
	const coarsest = 0.15
	if p.session.setup.Script.Plain() || rate == 0 {
		return finestResolution
	}
	flows := rate * p.usualLength(search.Confirm, rate).Seconds()
	return min(max(1/math.Sqrt(flows), finestResolution), coarsest)
}

// estimate is about how long the search and its diagnosis will still take, when a step is about to begin.
func (p *schedule) estimate(phase search.Phase, rate float64) time.Duration {
	left := p.cost(phase, rate)
	short, confirming := p.cost(search.Bisect, rate), p.cost(search.Confirm, rate)
	switch phase {
	case search.Bracket:
		left += 4*short + confirming
	case search.Bisect:
		left += 2*short + confirming
	case search.Confirm:
		left += short
	}
	if phase != search.Hold && p.settings.Hold > defaultHold {
		left += p.settings.Hold
	}
	if p.session.isObserved() {
		left += 2 * (p.session.windowAt(rate) + recordingOverhead)
	}
	return min(left, p.timeLeft())
}
