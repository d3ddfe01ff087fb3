package experiment

import (
	"cmp"
	"maps"
	"slices"

	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

const (
	// Each knob of the best is left out at least minShareRounds times if there is time, and at most maxShareRounds.
	minShareRounds = 2
	maxShareRounds = 6
	// minShare is the gain below which a knob counts as adding nothing.
	minShare = minGain / 2
)

// effect is what trials of the best, with and without one knob, have shown of that knob.
type effect struct {
	knob  string
	gains gains
	// costSums has the relative changes of memory and CPU, summed over the rounds.
	costSums map[store.Metric]float64
	// isRequired says that the service did not work without the knob.
	isRequired bool
}

// record adds what one round showed.
func (e *effect) record(with, without score) {
	if without.unfit != "" {
		e.isRequired = true
		return
	}
	e.gains = append(e.gains, with.value-without.value)
	for _, cost := range []store.Metric{store.MetricMemory, store.MetricCPU} {
		before, after := without.figures[cost], with.figures[cost]
		if before > 0 && after > 0 {
			e.costSums[cost] += after/before - 1
		}
	}
}

func newEffect(knob string) *effect {
	return &effect{knob: knob, costSums: map[store.Metric]float64{}}
}

// prune takes out of the best each knob whose own gain is not proved, since the confirming trials judge only the whole.
// It takes them out one at a time, because neither of two knobs that do the same job is missed alone. One always stays.
//
// It returns the shares of the gain, the largest first. They are nil if one knob is left, if time ran out before each
// was measured, or if the service can't do without one of them.
func (r *racer) prune() []store.Share {
	defer func() { r.isRefining = false }()
	var effects []*effect
	for _, knob := range slices.Sorted(maps.Keys(r.best)) {
		effects = append(effects, newEffect(knob))
	}
	canMeasure := true
	for round := 1; len(effects) > 1; round++ {
		undecided := slices.DeleteFunc(slices.Clone(effects), r.isDecided)
		if canMeasure && len(undecided) > 0 {
			r.isRefining = round > minShareRounds
			var unfit string
			unfit, canMeasure = r.leaveEachOut(undecided)
			if unfit != "" && r.dropLatest(unfit) {
				return r.prune()
			}
			continue
		}
		unproved := slices.DeleteFunc(slices.Clone(effects), r.isProved)
		if len(unproved) == 0 {
			return sharesOf(r.best, effects)
		}
		weakest := slices.MinFunc(unproved, r.compareEffects)
		r.best = r.best.with(weakest.knob, nil)
		effects = slices.DeleteFunc(effects, func(e *effect) bool { return e == weakest })
		// The others may be of use now that this one is gone, so they are judged afresh.
		for _, e := range unproved {
			*e = *newEffect(e.knob)
		}
	}
	return nil
}

// leaveEachOut tries the best, and then the best without each of the effects' knobs. It returns false if there was no
// time, or if the best itself proved unfit, and then also why.
func (r *racer) leaveEachOut(effects []*effect) (unfit string, completed bool) {
	with, ok := r.measure(r.best)
	if !ok || with.unfit != "" {
		return with.unfit, false
	}
	for _, e := range effects {
		without, ok := r.measure(r.best.with(e.knob, nil))
		if !ok {
			return "", false
		}
		e.record(with, without)
	}
	return "", true
}

// isDecided reports whether a knob needs no further trials to be kept or taken out.
func (r *racer) isDecided(e *effect) bool {
	if e.isRequired {
		return true
	}
	if len(e.gains) < minShareRounds {
		return false
	}
	// One stalled trial can pull the mean down, so a knob is not given up early if most rounds showed a gain.
	isHopeless := e.gains.mean() < minShare && stats.Median(e.gains) < minShare && len(e.gains) > minShareRounds
	neverGained := slices.Max(e.gains) < minShare
	return r.isProved(e) || isHopeless || neverGained || len(e.gains) == maxShareRounds
}

// isProved reports whether a knob has earned its place in the best. An index, which the database's planner vouches for,
// and a clear winner of its race keep theirs unless they show no gain. Any other knob must show a significant gain.
func (r *racer) isProved(e *effect) bool {
	if e.isRequired {
		return true
	}
	wasMeasured := len(e.gains) >= minShareRounds
	isIndex := r.best[e.knob][0].Way == store.ByIndex
	if isIndex || r.wins[e.knob].isClear {
		return !wasMeasured || e.gains.mean() >= minShare
	}
	return wasMeasured && e.gains.mean() >= max(minShare, 2*e.gains.standardError(r.noise()))
}

// compareEffects orders knobs by their gain when left out, or else by their gain in the search.
func (r *racer) compareEffects(a, b *effect) int {
	return cmp.Or(cmp.Compare(a.gains.mean(), b.gains.mean()), cmp.Compare(r.wins[a.knob].gain, r.wins[b.knob].gain))
}

// sharesOf scales the knobs' gains to a sum of one, the largest first. It returns nil unless each was measured.
func sharesOf(best choice, effects []*effect) (shares []store.Share) {
	total := 0.0
	for _, e := range effects {
		if e.isRequired || len(e.gains) < minShareRounds {
			return nil
		}
		total += e.gains.mean()
	}
	for _, e := range effects {
		costs := map[store.Metric]float64{}
		for cost, sum := range e.costSums {
			costs[cost] = sum / float64(len(e.gains))
		}
		shares = append(shares, store.Share{Settings: best[e.knob], Share: e.gains.mean() / total, Costs: costs})
	}
	slices.SortStableFunc(shares, func(a, b store.Share) int { return cmp.Compare(b.Share, a.Share) })
	return shares
}
