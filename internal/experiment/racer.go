package experiment

import (
	"math"
	"slices"

	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// minGain is what a setting must add to be worth having.
const minGain = 0.03

// score is a trial as the search sees it.
type score struct {
	// value is the logarithm of the goal's figure, signed so that more is better.
	value float64
	// unfit, unless it is empty, says why the choice must not be tried again.
	unfit   string
	figures map[store.Metric]float64
}

// racer searches one knob at a time, and races each knob's options against the best choice so far. It knows nothing
// of clocks or sockets, and its result is a hypothesis for fresh trials to confirm.
type racer struct {
	// try runs a trial. It returns false if there is no time for one.
	try func(choice) (score, bool)

	// best is what the next knob's options are compared with. During the search it has the largest size that did as
	// well as the winner, because a pool that is just large enough would hide what later knobs can add.
	best choice
	// answer is the same as best, except that it has the last winner's own size. It replaces best when the search ends.
	answer choice
	// adopted has the names of the knobs that won, in that order, and dropped has the names of those that proved unfit.
	adopted []string
	dropped []string
	tried   []store.Attempt
	// wins has each knob's gains in the races that it won.
	wins map[string][]gains
	// fallbacks has the options that the winners of rechecks replaced.
	fallbacks choice
	// unproved has the settings that won a race, and were then pruned.
	unproved option
	// hasLeader says that an option in the race under way is clearly ahead of the best.
	hasLeader bool
	// isRefining says that the trial under way is optional: it is part of a recheck, or of a further round of pruning.
	isRefining bool
	outOfTime  bool

	// lastValues has the latest score of each choice, and differences has the gaps between its successive scores.
	lastValues  map[string]float64
	differences []float64
}

// measure runs a trial, and learns the noise from choices that were tried before.
func (r *racer) measure(c choice) (s score, ok bool) {
	s, ok = r.try(c)
	if !ok {
		r.outOfTime = true
		return s, false
	}
	if s.unfit != "" {
		return s, true
	}
	key := c.settings().String()
	if last, wasTried := r.lastValues[key]; wasTried {
		r.differences = append(r.differences, math.Abs(s.value-last))
	}
	if r.lastValues == nil {
		r.lastValues = map[string]float64{}
	}
	r.lastValues[key] = s.value
	return s, true
}

// noise estimates the standard deviation of the difference between two trials.
func (r *racer) noise() float64 {
	const assumed, minDifferences, medianToDeviation = 0.15, 3, 1.48
	if len(r.differences) < minDifferences {
		return assumed
	}
	return medianToDeviation * stats.Median(r.differences)
}

// search tries each knob in turn. A knob that lost is tried again if a later one won, since the bottleneck has then
// moved.
func (r *racer) search(knobs []knob) {
	defer func() { r.best = r.answer }()
	var lost, again []knob
	for _, k := range knobs {
		if r.tryKnob(k) {
			again = append(again, lost...)
			lost = nil
		} else if k.prepare == nil && !k.separable {
			lost = append(lost, k)
		}
	}
	if r.outOfTime {
		return
	}
	for _, k := range again {
		r.tryKnob(k)
	}
	r.isRefining = true
	for _, k := range knobs {
		r.recheck(k)
	}
	r.isRefining = false
	// Every knob was tried once, so the search counts as complete even if time ended the second tries.
	r.outOfTime = false
}

// recheck races a knob's winner against the options listed after it once more, since one poor trial can eliminate an
// option. The other knobs are as they will be advised.
func (r *racer) recheck(k knob) {
	r.best = r.answer
	earlier := r.best[k.name]
	chosen := slices.IndexFunc(k.options, func(o option) bool { return slices.Equal(o, earlier) })
	if chosen < 0 {
		return
	}
	k.options, k.firstTry = k.options[chosen+1:], 0
	if firstUnfit := slices.IndexFunc(k.options, r.wasUnfit); firstUnfit >= 0 {
		k.options = k.options[:firstUnfit]
	}
	if len(k.options) == 0 {
		return
	}
	wasReplaced := r.tryKnob(k) && !slices.Equal(r.answer[k.name], earlier)
	if wasReplaced && !k.addsLimit {
		r.fallbacks = r.fallbacks.with(k.name, earlier)
	}
}

func (r *racer) wasUnfit(o option) bool {
	return slices.ContainsFunc(r.tried, func(a store.Attempt) bool { return a.Settings == o.String() && a.Dropped != "" })
}

// tryKnob reports whether one of the knob's options became a part of the best.
func (r *racer) tryKnob(k knob) (won bool) {
	if r.outOfTime || slices.Contains(r.dropped, k.name) {
		return false
	}
	if k.prepare != nil && !k.prepare() {
		return false
	}
	if k.separable {
		return r.trySeparable(k)
	}
	earlierAttempts := len(r.tried)
	if k.firstTry == 0 {
		r.adopt(k.name, r.race(k, k.options))
	} else if r.adopt(k.name, r.race(k, []option{k.options[k.firstTry]})) {
		others := slices.Delete(slices.Clone(k.options), k.firstTry, k.firstTry+1)
		r.adopt(k.name, r.race(k, others))
	}
	for _, attempt := range r.tried[earlierAttempts:] {
		isOwnOption := slices.ContainsFunc(k.options, func(o option) bool { return o.String() == attempt.Settings })
		if k.addsLimit && isOwnOption && attempt.Dropped != "" {
			r.drop(k.name, "the service failed with "+attempt.Settings+", so more load could make it fail with this limit")
			break
		}
	}
	return r.best[k.name] != nil
}

// trySeparable tries the settings of a separable knob together. It tries each alone only if they lose together, as they
// would if one did harm.
func (r *racer) trySeparable(k knob) (won bool) {
	together := k.options[0]
	if winner := r.race(k, k.options); winner != nil {
		for _, setting := range together {
			r.adopt(setting.Name, &contender{option: option{setting}, largestEqual: option{setting}, gains: winner.gains})
		}
		return true
	}
	if len(together) == 1 {
		return false
	}
	for _, setting := range together {
		alone := knob{name: setting.Name, options: []option{{setting}}, kinds: k.kinds}
		if r.tryKnob(alone) {
			won = true
		}
	}
	return won
}

// adopt makes a race's winner a part of the best, and reports whether it did. The winner may be nil.
func (r *racer) adopt(knob string, winner *contender) bool {
	if winner == nil || slices.Contains(r.dropped, knob) {
		return false
	}
	r.best = r.best.with(knob, winner.largestEqual)
	r.answer = r.best.with(knob, winner.option)
	r.adopted = append(r.adopted, knob)
	if r.wins == nil {
		r.wins = map[string][]gains{}
	}
	r.wins[knob] = append(r.wins[knob], winner.gains)
	return true
}

// drop takes a knob out of the best for good, and lists its option as unfit.
func (r *racer) drop(knob, why string) {
	r.dropped = append(r.dropped, knob)
	if r.best[knob] != nil {
		r.replaceUnfit(knob, nil, why)
	}
}

// replaceUnfit gives a knob another option, because its present one proved unfit. It records why in that option's latest
// attempt. If the replacement is nil, the knob returns to the baseline.
func (r *racer) replaceUnfit(knob string, replacement option, why string) {
	settings := r.best[knob].String()
	listed := -1
	for i, attempt := range r.tried {
		if attempt.Settings == settings {
			listed = i
		}
	}
	if listed < 0 {
		listed = len(r.tried)
		r.tried = append(r.tried, store.Attempt{Settings: settings, Trials: 1, Gain: 1})
	}
	r.tried[listed].Dropped = why
	r.best = r.best.with(knob, replacement)
	r.answer = r.answer.with(knob, replacement)
}

// dropLatest is for when the best itself proves unfit. It blames the option that won last, since the others have passed
// more trials, and reports whether there was one. The winner of a recheck gives way to the option that it replaced.
func (r *racer) dropLatest(why string) bool {
	for i, knob := range slices.Backward(r.adopted) {
		if r.best[knob] == nil {
			continue
		}
		if r.fallbacks[knob] == nil {
			r.drop(knob, why)
			return true
		}
		r.replaceUnfit(knob, r.fallbacks[knob], why)
		delete(r.fallbacks, knob)
		r.adopted = r.adopted[:i]
		return true
	}
	return false
}
