package experiment

import (
	"cmp"
	"math"
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/rules"
	"github.com/brunt-dev/brunt/internal/store"
)

const (
	maxRounds = 4
	// minStepGain is what each further option of a knob must add over the one before, since it costs more.
	minStepGain = 0.015
)

// contender is an option in a race.
type contender struct {
	option
	// penalty is taken from its gain when contenders are ranked.
	penalty float64
	// gains compares it with the best.
	gains gains
	unfit string
	// largestEqual is set for the winner only. It is the largest size that did about as well, or the winner's option.
	largestEqual option
}

func (c *contender) hasResult() bool { return c.unfit == "" && len(c.gains) > 0 }

// race finds the option that beats the best so far, by successive halving. It returns nil if none does.
func (r *racer) race(k knob, options []option) *contender {
	var all []*contender
	for i, o := range options {
		all = append(all, &contender{option: o, penalty: minStepGain * float64(i)})
	}
	defer r.endRace(all)

	remaining := slices.Clone(all)
	// standardError is the uncertainty of the leader's mean gain.
	standardError := 0.0
	for round := 1; round <= maxRounds && !r.outOfTime; round++ {
		r.runRound(k.name, remaining, round%2 == 0)
		remaining = rank(remaining)
		if len(remaining) == 0 {
			return nil
		}
		standardError = r.noise() / math.Sqrt(float64(len(remaining[0].gains)))
		remaining = eliminate(remaining, standardError, k.likely, round)
		if len(remaining) == 0 {
			return nil
		}
		leadersGain := remaining[0].gains.mean()
		r.hasLeader = leadersGain > minGain+standardError
		if len(remaining) == 1 && round > 1 && leadersGain > minGain+2*standardError {
			break
		}
	}
	winner := remaining[0]
	if winner.gains.mean() < max(minGain, 1.5*standardError) {
		return nil
	}
	winner.largestEqual = winner.option
	if slices.Contains(k.kinds, rules.SizeKnob) {
		for _, larger := range all[slices.Index(all, winner):] {
			if larger.hasResult() && larger.gains.mean() > winner.gains.mean()-2*r.noise() {
				winner.largestEqual = larger.option
			}
		}
	}
	return winner
}

// rank returns the contenders that have a result, the best first.
func rank(contenders []*contender) []*contender {
	contenders = slices.DeleteFunc(contenders, func(c *contender) bool { return !c.hasResult() })
	slices.SortStableFunc(contenders, func(a, b *contender) int {
		return cmp.Compare(b.gains.mean()-b.penalty, a.gains.mean()-a.penalty)
	})
	return contenders
}

// eliminate returns the ranked contenders that go on to the next round. A knob that is likely to gain gets more of the
// benefit of the doubt in the early rounds.
func eliminate(ranked []*contender, standardError float64, isLikely bool, round int) []*contender {
	isEarly := round < maxRounds-1
	allowance := standardError / 2
	if isLikely && isEarly {
		allowance = 1.5 * standardError
	}
	ranked = slices.DeleteFunc(ranked, func(c *contender) bool { return c.gains.mean()+allowance < minGain })

	// Half go on, and with them any that the noise could have put behind.
	keep := (len(ranked) + 1) / 2
	if isEarly && standardError > minGain {
		for keep < len(ranked) && ranked[0].gains.mean()-ranked[keep].gains.mean() < 1.5*standardError {
			keep++
		}
	}
	return ranked[:keep]
}

// endRace lists the contenders that had a trial among the attempts.
func (r *racer) endRace(all []*contender) {
	r.hasLeader = false
	for _, c := range all {
		if len(c.gains) == 0 && c.unfit == "" {
			continue
		}
		r.tried = append(r.tried, store.Attempt{
			Settings: c.String(),
			Trials:   max(len(c.gains), 1),
			Gain:     math.Exp(c.gains.mean()),
			Dropped:  c.unfit,
		})
	}
}

// runRound tries the best and each contender once. The best is in the middle, so that none is far from it in time.
func (r *racer) runRound(knob string, contenders []*contender, backwards bool) {
	// In the order and in the values, nil stands for the best.
	order := slices.Insert(slices.Clone(contenders), len(contenders)/2, nil)
	if backwards {
		slices.Reverse(order)
	}
	scores := map[*contender]score{}
	for _, c := range order {
		tried := r.best
		if c != nil {
			tried = tried.with(knob, c.option)
		}
		s, ok := r.measure(tried)
		if !ok {
			break
		}
		// Any contender would seem to gain over a best that broke, so the round starts again.
		if c == nil && s.unfit != "" && r.dropLatest(s.unfit) {
			r.runRound(knob, contenders, backwards)
			return
		}
		scores[c] = s
	}
	ofBest, wasBestMeasured := scores[nil]
	delete(scores, nil)
	for c, s := range scores {
		c.unfit = s.unfit
		if wasBestMeasured && s.unfit == "" {
			c.gains = append(c.gains, s.value-ofBest.value)
		}
	}
}
