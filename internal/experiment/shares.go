package experiment

import (
	"cmp"
	"maps"
	"slices"

	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// An effect counts as measured after minShareRounds, and is measured for at most maxShareRounds.
const (
	minShareRounds = 2
	maxShareRounds = 6
)

// effect is what trials of the best, with and without some of its knobs, have shown of those knobs.
type effect struct {
	knobs []string
	gains gains
	// costSums has the relative changes of memory and CPU, summed over the rounds.
	costSums map[store.Metric]float64
	// isRequired says that the service did not work without the knobs.
	isRequired bool
}

func newEffect(knobs ...string) *effect {
	return &effect{knobs: knobs, costSums: map[store.Metric]float64{}}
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

func (e *effect) isMeasured() bool { return len(e.gains) >= minShareRounds }

// isProved reports whether the service needs the knobs, or gains significantly by them.
func (e *effect) isProved(noise float64) bool {
	if e.isRequired {
		return true
	}
	return e.isMeasured() && e.gains.areSignificant(noise)
}

// needsMoreRounds reports whether further trials could still prove a gain.
func (e *effect) needsMoreRounds(noise float64) bool {
	switch {
	case e.isProved(noise), len(e.gains) == maxShareRounds:
		return false
	case !e.isMeasured():
		return true
	case len(e.gains) == minShareRounds:
		// One of the two rounds may have had a stalled trial.
		return slices.Max(e.gains) >= minGain
	}
	return stats.Median(e.gains) >= minGain
}

// trialsToPrune is how many trials it takes to measure each of so many knobs, and then any doubtful ones together.
func trialsToPrune(knobs int) int {
	perRound := 1 + knobs
	if knobs > 2 {
		perRound += 2
	}
	return minShareRounds * perRound
}

// prune takes the knobs that add nothing out of the best, since the confirming trials judge only the whole. One knob
// always stays. It returns the others' shares of the gain, the largest first, or nil if they are not all known.
func (r *racer) prune() []store.Share {
	if len(r.best) < 2 {
		return nil
	}
	var effects []*effect
	for _, knob := range slices.Sorted(maps.Keys(r.best)) {
		effects = append(effects, newEffect(knob))
	}
	if unfit := r.measureEffects(effects); unfit != "" && r.dropLatest(unfit) {
		return r.prune()
	}

	var kept []*effect
	var doubtful []string
	for _, e := range effects {
		if r.shouldKeep(e) {
			kept = append(kept, e)
		} else {
			doubtful = append(doubtful, e.knobs...)
		}
	}
	if len(kept) == 0 {
		top := r.topWinner()
		doubtful = slices.DeleteFunc(doubtful, func(knob string) bool { return knob == top })
	}
	// Neither of two knobs that do the same job is missed alone, and small gains may show only together.
	if len(doubtful) > 1 {
		together := newEffect(doubtful...)
		if unfit := r.measureEffects([]*effect{together}); unfit != "" && r.dropLatest(unfit) {
			return r.prune()
		}
		if together.isProved(r.noise()) {
			return nil
		}
		if !together.isMeasured() && slices.ContainsFunc(doubtful, r.hasOtherEvidence) {
			r.leaveOut(slices.DeleteFunc(doubtful, r.hasOtherEvidence))
			return nil
		}
	}
	r.leaveOut(doubtful)
	return sharesOf(r.best, kept)
}

// leaveOut takes knobs out of the best, and lists their settings as unproved.
func (r *racer) leaveOut(knobs []string) {
	for _, knob := range knobs {
		r.unproved = append(r.unproved, r.best[knob]...)
	}
	r.best = r.best.without(knobs)
}

// measureEffects runs rounds until no effect needs more, or time runs out. A round tries the best, and then the best
// without each effect's knobs. If the best itself proves unfit, it returns why.
func (r *racer) measureEffects(effects []*effect) (unfit string) {
	defer func() { r.isRefining = false }()
	isSettled := func(e *effect) bool { return !e.needsMoreRounds(r.noise()) }
	effects = slices.Clone(effects)
	for round := 1; len(effects) > 0; round++ {
		r.isRefining = round > minShareRounds
		with, ok := r.measure(r.best)
		if !ok || with.unfit != "" {
			return with.unfit
		}
		for _, e := range effects {
			without, ok := r.measure(r.best.without(e.knobs))
			if !ok {
				return ""
			}
			e.record(with, without)
		}
		effects = slices.DeleteFunc(effects, isSettled)
	}
	return ""
}

// shouldKeep judges the effect of one knob. If time ran out before it was proved, the knob stays only if there is other
// evidence for it, and the trials so far do not contradict that.
func (r *racer) shouldKeep(e *effect) bool {
	if e.isProved(r.noise()) {
		return true
	}
	showedNoGain := e.isMeasured() && stats.Median(e.gains) < minGain
	return e.needsMoreRounds(r.noise()) && !showedNoGain && r.hasOtherEvidence(e.knobs[0])
}

// hasOtherEvidence reports whether a knob is an index that a query plan calls for, won clearly, or gained most in the
// search.
func (r *racer) hasOtherEvidence(knob string) bool {
	isIndex := r.best[knob][0].Way == store.ByIndex
	wonClearly := slices.ContainsFunc(r.wins[knob], func(g gains) bool { return g.areClear(r.noise()) })
	return isIndex || wonClearly || knob == r.topWinner()
}

// topWinner returns the knob of the best that gained most in the search.
func (r *racer) topWinner() string {
	gainOf := func(knob string) (total float64) {
		for _, race := range r.wins[knob] {
			total += race.mean()
		}
		return total
	}
	byGain := func(a, b string) int { return cmp.Compare(gainOf(a), gainOf(b)) }
	return slices.MaxFunc(slices.Sorted(maps.Keys(r.best)), byGain)
}

// sharesOf scales the gains of single knobs to a sum of one, the largest first. It returns nil unless each is known.
func sharesOf(best choice, effects []*effect) (shares []store.Share) {
	total := 0.0
	for _, e := range effects {
		if e.isRequired || !e.isMeasured() || e.gains.mean() <= 0 {
			return nil
		}
		total += e.gains.mean()
	}
	for _, e := range effects {
		costs := map[store.Metric]float64{}
		for cost, sum := range e.costSums {
			costs[cost] = sum / float64(len(e.gains))
		}
		shares = append(shares, store.Share{Settings: best[e.knobs[0]], Share: e.gains.mean() / total, Costs: costs})
	}
	slices.SortStableFunc(shares, func(a, b store.Share) int { return cmp.Compare(b.Share, a.Share) })
	return shares
}
