package experiment

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/rules"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// score is a trial as the search sees it.
type score struct {
	value   float64 // the logarithm of the goal's figure, signed so that more is better
	unfit   string  // why the choice must not be tried again
	figures map[store.Metric]float64
}

const (
	// minGain is what a setting must add to be worth having.
	minGain   = 0.03
	maxRounds = 4
	// minStepGain is the gain that each step further must bring, since it costs more.
	minStepGain = 0.015
)

// racer searches one knob at a time, by successive halving. It knows nothing of
// clocks or sockets, and its result is a hypothesis for fresh trials to confirm.
type racer struct {
	// try runs a trial. It returns false if there is no time for one.
	try func(choice) (score, bool)

	best choice
	// modest is best, but for the last winner's mildest equal. A pool that is just
	// large enough would hide what the knobs after it can add.
	modest choice
	// adopted has the names of the knobs that won, in that order, and dropped has those that later proved unfit.
	adopted   []string
	dropped   []string
	promising bool // the race under way has a clear leader
	tried     []store.Attempt
	cut       bool               // by the time
	last      map[string]float64 // the latest value of each choice
	swings    []float64          // between two trials of one choice
}

func (r *racer) measure(c choice) (s score, ok bool) {
	s, ok = r.try(c)
	if !ok {
		r.cut = true
	} else if key := c.settings().String(); s.unfit == "" {
		if last, before := r.last[key]; before {
			r.swings = append(r.swings, math.Abs(s.value-last))
		}
		if r.last == nil {
			r.last = map[string]float64{}
		}
		r.last[key] = s.value
	}
	return s, ok
}

// noise is about the standard deviation of the difference between two trials.
func (r *racer) noise() float64 {
	const untilKnown, toDeviation = 0.15, 1.48
	if len(r.swings) < 3 {
		return untilKnown
	}
	return toDeviation * stats.Median(r.swings)
}

// search gives each knob a turn. One that lost gets another if a later one won,
// since the bottleneck has then moved.
func (r *racer) search(knobs []knob) {
	defer func() { r.best = r.modest }()
	var lost, again []knob
	for _, k := range knobs {
		if r.turn(k) {
			again, lost = append(again, lost...), nil
		} else if k.prepare == nil && !k.separable {
			lost = append(lost, k)
		}
	}
	if r.cut {
		return
	}
	for _, k := range again {
		r.turn(k)
	}
	r.cut = false // those were extras
}

func (r *racer) turn(k knob) (won bool) {
	if r.cut || slices.Contains(r.dropped, k.name) || k.prepare != nil && !k.prepare() {
		return false
	}
	if k.separable {
		return r.turnOfParts(k)
	}
	earlierAttempts := len(r.tried)
	if k.firstTry == 0 {
		won = r.adopt(k.name, r.race(k, k.options))
	} else {
		won = r.adopt(k.name, r.race(k, k.options[k.firstTry:][:1]))
		if won {
			r.adopt(k.name, r.race(k, slices.Delete(slices.Clone(k.options), k.firstTry, k.firstTry+1)))
		}
	}
	for _, attempt := range r.tried[earlierAttempts:] {
		isOwnOption := slices.ContainsFunc(k.options, func(o option) bool { return o.String() == attempt.Settings })
		if k.addsLimit && isOwnOption && attempt.Dropped != "" {
			r.drop(k.name, "more load could break it, as it did "+attempt.Settings)
			return false
		}
	}
	return won
}

// adopt makes a race's winner a part of the best, and reports whether there was one.
func (r *racer) adopt(knob string, winner *runner) bool {
	if winner == nil {
		return false
	}
	r.best = r.best.with(knob, winner.largestEqual)
	r.modest = r.best.with(knob, winner.option)
	r.adopted = append(r.adopted, knob)
	return true
}

// drop takes a knob out of the best for good, and lists its option as unfit.
func (r *racer) drop(knob, why string) {
	r.dropped = append(r.dropped, knob)
	if r.best[knob] == nil {
		return
	}
	settings := r.best[knob].String()
	listed := slices.IndexFunc(r.tried, func(a store.Attempt) bool { return a.Settings == settings })
	if listed < 0 {
		listed = len(r.tried)
		r.tried = append(r.tried, store.Attempt{Settings: settings, Trials: 1, Gain: 1})
	}
	r.tried[listed].Dropped = why
	r.best, r.modest = r.best.with(knob, nil), r.modest.with(knob, nil)
}

// dropLatest is for when the best itself proves unfit. It blames the knob that won last, since the others have passed
// more trials, and reports whether there was one.
func (r *racer) dropLatest(why string) bool {
	for _, knob := range slices.Backward(r.adopted) {
		if r.best[knob] != nil {
			r.drop(knob, why)
			return true
		}
	}
	return false
}

// turnOfParts tries each setting of a separable knob alone only if they lose together, as they would if one did harm.
func (r *racer) turnOfParts(k knob) (won bool) {
	together := k.options[0]
	if winner := r.race(k, k.options); winner != nil {
		for _, setting := range together {
			r.adopt(setting.Name, &runner{option: option{setting}, largestEqual: option{setting}})
		}
		return true
	}
	if len(together) == 1 {
		return false
	}
	for _, setting := range together {
		alone := knob{name: setting.Name, options: []option{{setting}}, kinds: k.kinds}
		won = r.turn(alone) || won
	}
	return won
}

// runner is an option in a race.
type runner struct {
	option
	handicap     float64
	leads        []float64 // over the incumbent, in each round
	unfit        string
	largestEqual option // of a winner: the boldest that did about as well
}

func (r *runner) lead() (mean float64) {
	for _, lead := range r.leads {
		mean += lead / float64(len(r.leads))
	}
	return mean
}

// race returns the option that beats the best so far, or nil.
func (r *racer) race(k knob, options []option) *runner {
	var all []*runner
	for i, o := range options {
		all = append(all, &runner{option: o, handicap: minStepGain * float64(i)})
	}
	defer func() {
		r.promising = false
		for _, runner := range all {
			if len(runner.leads) > 0 || runner.unfit != "" {
				r.tried = append(r.tried, store.Attempt{
					Settings: runner.String(),
					Trials:   max(len(runner.leads), 1),
					Gain:     math.Exp(runner.lead()),
					Dropped:  runner.unfit,
				})
			}
		}
	}()
	field, doubt := slices.Clone(all), 0.0
	for round := 1; round <= maxRounds && len(field) > 0 && !r.cut; round++ {
		r.round(k.name, field, round%2 == 0)
		field = slices.DeleteFunc(field, func(x *runner) bool { return x.unfit != "" || len(x.leads) == 0 })
		slices.SortStableFunc(field, func(x, y *runner) int {
			return cmp.Compare(y.lead()-y.handicap, x.lead()-x.handicap)
		})
		if len(field) > 0 {
			doubt = r.noise() / math.Sqrt(float64(len(field[0].leads)))
		}
		benefit := doubt / 2
		if k.likely && round < maxRounds-1 {
			benefit = 1.5 * doubt
		}
		field = slices.DeleteFunc(field, func(x *runner) bool { return x.lead()+benefit < minGain })
		r.promising = len(field) > 0 && field[0].lead() > minGain+doubt
		// Half go on, and with them any that the noise could have put behind.
		keep := (len(field) + 1) / 2
		for keep < len(field) && round < maxRounds-1 && doubt > minGain &&
			field[0].lead()-field[keep].lead() < 1.5*doubt {
			keep++
		}
		field = field[:keep]
		if keep == 1 && round > 1 && field[0].lead() > minGain+2*doubt {
			break
		}
	}
	if len(field) == 0 || field[0].lead() < max(minGain, 1.5*doubt) {
		return nil
	}
	winner := field[0]
	for _, x := range all {
		isAboutAsGood := x.unfit == "" && len(x.leads) > 0 && x.lead() > winner.lead()-2*r.noise()
		wantsLargest := winner.largestEqual != nil && slices.Contains(k.kinds, rules.SizeKnob)
		if x == winner || wantsLargest && isAboutAsGood {
			winner.largestEqual = x.option
		}
	}
	return winner
}

// round tries the incumbent and each runner once. The incumbent is in the middle,
// so that none is far from it in time.
func (r *racer) round(knob string, field []*runner, backwards bool) {
	order := slices.Insert(slices.Clone(field), len(field)/2, nil)
	if backwards {
		slices.Reverse(order)
	}
	values := map[*runner]float64{}
	for _, x := range order {
		c := r.best
		if x != nil {
			c = c.with(knob, x.option)
		}
		s, ok := r.measure(c)
		if !ok {
			break
		}
		// Any runner would seem to gain over an incumbent that broke.
		if x == nil && s.unfit != "" && r.dropLatest(s.unfit) {
			for _, other := range field {
				other.unfit = ""
			}
			r.round(knob, field, backwards)
			return
		}
		values[x] = s.value
		if x != nil {
			x.unfit = s.unfit
		}
	}
	if incumbent, measured := values[nil]; measured {
		for x, value := range values {
			if x != nil && x.unfit == "" {
				x.leads = append(x.leads, value-incumbent)
			}
		}
	}
}

// attributeGain tries the best with each knob left out in turn, drops those that
// add nothing, and returns the others' shares, the largest first. It returns nil
// if there are fewer than two, or no time.
func (r *racer) attributeGain(rounds int) (shares []store.Share) {
	names := slices.Sorted(maps.Keys(r.best))
	if len(names) < 2 {
		return nil
	}
	for _, name := range names {
		shares = append(shares, store.Share{Settings: r.best[name], Costs: map[store.Metric]float64{}})
	}
	for range rounds {
		with, ok := r.try(r.best)
		if with.unfit != "" && r.dropLatest(with.unfit) {
			return r.attributeGain(rounds)
		}
		for i, name := range names {
			var without score
			if ok {
				without, ok = r.try(r.best.with(name, nil))
			}
			if !ok {
				return nil
			}
			shares[i].Share += (with.value - without.value) / float64(rounds)
			for _, cost := range []store.Metric{store.MetricMemory, store.MetricCPU} {
				if a, b := without.figures[cost], with.figures[cost]; a > 0 && b > 0 {
					shares[i].Costs[cost] += (b/a - 1) / float64(rounds)
				}
			}
		}
	}
	// Of two knobs that do the same job, neither is missed alone, so one stays.
	top, total := slices.MaxFunc(shares, func(a, b store.Share) int { return cmp.Compare(a.Share, b.Share) }), 0.0
	var kept []store.Share
	for i, share := range shares {
		if share.Share < minGain/2 && share.Share < top.Share {
			r.best = r.best.with(names[i], nil)
			continue
		}
		share.Share = max(share.Share, minGain/2)
		kept, total = append(kept, share), total+share.Share
	}
	for i := range kept {
		kept[i].Share /= total
	}
	slices.SortStableFunc(kept, func(a, b store.Share) int { return cmp.Compare(b.Share, a.Share) })
	return kept
}
