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

// pairing runs trials of two variants in a group-sequential design: it analyzes them after some of the pairs, and stops
// at the first of those looks that settles the question.
type pairing struct {
	log   *Log
	names [2]string
	// experiment is kept up to date with the finished pairs and their analysis.
	experiment *store.Experiment
	maxPairs   int
	// deadline, unless it is zero, ends the trials if another pair would not fit. The first look is always reached.
	deadline time.Time
	// lastMoment, unless it is zero, is when try will refuse a trial even before the first look.
	lastMoment time.Time
	// try runs a trial of one side. It returns nil if the experiment must end.
	try func(side int, title string) *trialResult
	// isSettled reports whether the experiment, as it was analyzed at alpha, needs no more pairs.
	isSettled func(alpha float64) bool
	// afterPair, if not nil, is called after each pair but the last.
	afterPair func()

	trials [2][]*trialResult
	// alpha is the significance level of the last analysis.
	alpha float64
}

// run takes pairs in the order AB, BA, AB. It returns false if try ended them.
func (p *pairing) run() bool {
	began, left := time.Now(), ""
	for done := 1; ; done++ {
		if !p.runPair(done, left) {
			return false
		}
		each := time.Since(began) / time.Duration(done)
		timeLeft := each * time.Duration(p.maxPairs-done)
		if !p.deadline.IsZero() {
			timeLeft = min(timeLeft, max(time.Until(p.deadline), each*time.Duration(stats.FirstLook-done)))
		}
		isLast := done == p.maxPairs || timeLeft < each
		if interim := stats.InterimAlpha(done, Alpha); interim > 0 && !isLast {
			p.analyze(interim)
			if p.isSettled(interim) {
				p.showPair("")
				return true
			}
		}
		// If no other pair follows, this is the analysis that stands.
		p.analyze(stats.FinalAlpha(done, Alpha))
		if isLast {
			p.showPair("")
			return true
		}
		if !p.lastMoment.IsZero() {
			timeLeft = min(timeLeft, time.Until(p.lastMoment))
		}
		left = "at most " + describeTimeLeft(timeLeft)
		p.showPair(left)
		if p.afterPair != nil {
			p.afterPair()
		}
	}
}

func (p *pairing) runPair(number int, left string) bool {
	if left != "" {
		left = ", " + left
	}
	var pair [2]*trialResult
	first := (number - 1) % 2
	for _, side := range []int{first, 1 - first} {
		pair[side] = p.try(side, fmt.Sprintf("pair %d%s: %s", number, left, p.names[side]))
		if pair[side] == nil {
			return false
		}
	}
	for side, trial := range pair {
		p.trials[side] = append(p.trials[side], trial)
	}
	p.experiment.Pairs = append(p.experiment.Pairs, store.Pair{A: pair[0].Trial, B: pair[1].Trial})
	return true
}

func (p *pairing) analyze(alpha float64) {
	p.alpha = alpha
	analyze(p.experiment, alpha)
}

func (p *pairing) showPair(left string) {
	pairs, goal := p.experiment.Pairs, p.experiment.Goal
	last := pairs[len(pairs)-1]
	line := fmt.Sprintf("  pair %2d  %s %-13s %s %-13s %s",
		len(pairs), p.names[0], last.A.Describe(goal), p.names[1], last.B.Describe(goal), left)
	p.log.say("%s", strings.TrimRight(line, " "))
}

// warnOfDoubts reports whether the trials can bear a verdict.
func (p *pairing) warnOfDoubts() (sound bool) {
	x, log := p.experiment, p.log
	if len(x.Pairs) == 0 {
		return false
	}
	if x.Drifted {
		log.warn(store.Doubt, "%s drifted by %+.0f%% over the trials, on both sides. Interleaving cancels most of that; "+
			"if the service's state builds up, reset it with --before-trial", x.Goal, 100*x.Drift)
	}
	sound = true
	limitedSides := 0
	for side, trials := range p.trials {
		name := p.names[side]
		if t := majority(trials, func(t *trialResult) bool { return t.limit == load.ByGenerator }); t != nil {
			log.warn(store.Doubt, "in most trials of %s, %s", name, t.why)
			limitedSides++
			// A side that won in spite of us has won.
			won := verdictOn(x, 0) == []store.Judgement{store.Worse, store.Better}[side]
			if limitedSides == 2 || !won {
				log.run.LimitedBy, sound = load.ByGenerator, false
			}
		}
		if t := majority(trials, func(t *trialResult) bool { return t.Spoiled != "" }); t != nil {
			log.warn(store.Doubt, "in most trials of %s at %s, %s", name, log.perSecond(x.Rate), t.Spoiled)
		}
		if x.Goal == store.MetricCapacity &&
			majority(trials, func(t *trialResult) bool { return t.Figures[x.Goal] == 0 }) != nil {
			log.warn(store.Doubt, "in most trials, %s missed the SLO (%s) even at a tenth of its peak",
				name, x.Objective)
		}
	}
	x.AtCeiling = p.heldCeiling(1)
	if p.isBeyondCeiling() {
		log.warn(store.Doubt,
			"both held --max-rate, so their capacities are not known; compare their latency there with --rate")
		sound = false
	}
	return sound
}

func (p *pairing) heldCeiling(side int) bool {
	return majority(p.trials[side], func(t *trialResult) bool { return t.atCeiling }) != nil
}

// isBeyondCeiling reports whether the goal is a capacity that --max-rate hides on both sides.
func (p *pairing) isBeyondCeiling() bool {
	return p.experiment.Goal == store.MetricCapacity && p.heldCeiling(0) && p.heldCeiling(1)
}

// majority returns a trial that meets a condition if over half of them do, and otherwise nil.
func majority(trials []*trialResult, are func(*trialResult) bool) *trialResult {
	those := slices.DeleteFunc(slices.Clone(trials), func(t *trialResult) bool { return !are(t) })
	if 2*len(those) > len(trials) {
		return those[0]
	}
	return nil
}
