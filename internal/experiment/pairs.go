package experiment

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// pairing is the trials of two variants so far.
type pairing struct {
	names [2]string
	a, b  []*trialled
}

// interleave runs a number of pairs that was fixed beforehand, in the order AB,
// BA, AB. try returns nil to end it. It reports whether all were run.
func (p *pairing) interleave(audience Audience, goal store.Metric, count int, try func(side int, title string) *trialled) bool {
	began, names := time.Now(), p.names
	left := ""
	for i := range count {
		var pair [2]*trialled
		for _, side := range []int{i % 2, 1 - i%2} {
			if pair[side] = try(side, fmt.Sprintf("pair %d of %d%s: %s", i+1, count, left, names[side])); pair[side] == nil {
				return false
			}
		}
		p.a, p.b = append(p.a, pair[0]), append(p.b, pair[1])
		if left = ""; i+1 < count {
			left = ", " + timeLeft(time.Since(began)/time.Duration(i+1)*time.Duration(count-i-1))
		}
		line := fmt.Sprintf("  %2d of %d  %s %-13s %s %-13s%s", i+1, count, names[0], pair[0].Describe(goal), names[1], pair[1].Describe(goal), strings.TrimPrefix(left, ","))
		audience.Say(strings.TrimRight(line, " "))
	}
	return true
}

func timeLeft(d time.Duration) string { return max(d, 0).Round(time.Second).String() + " left" }

func (p *pairing) pairs() []store.Pair {
	pairs := []store.Pair{}
	for i := range p.a {
		pairs = append(pairs, store.Pair{A: p.a[i].Trial, B: p.b[i].Trial})
	}
	return pairs
}

// conclude warns of the reasons for doubt, and reports whether the trials can
// bear a verdict.
func (p *pairing) conclude(e *examination, x *store.Experiment) (sound bool) {
	if len(p.b) == 0 {
		return false
	}
	if x.Drifted {
		e.warn(fmt.Sprintf("%s drifted by %+.0f%% over the trials, on both sides. Interleaving cancels most of that; if the service's state builds up, reset it with --before-trial", x.Goal, 100*x.Drift))
	}
	sound, limited := true, 0
	for i, trials := range [][]*trialled{p.a, p.b} {
		name := p.names[i]
		if t := most(trials, func(t *trialled) bool { return t.limit == load.ByGenerator }); t != nil {
			e.warn(fmt.Sprintf("in most trials of %s, %s", name, t.why))
			// A side that won in spite of us has won.
			if limited++; limited == 2 || verdictOn(x, 0) != []store.Judgement{store.Worse, store.Better}[i] {
				e.run.LimitedBy, sound = load.ByGenerator, false
			}
		}
		if t := most(trials, func(t *trialled) bool { return t.Spoiled != "" }); t != nil {
			e.warn(fmt.Sprintf("in most trials of %s at %s, %s", name, e.perSecond(x.Rate), t.Spoiled))
		}
		if x.Goal == store.MetricCapacity && most(trials, func(t *trialled) bool { return t.Figures[x.Goal] == 0 }) != nil {
			e.warn(fmt.Sprintf("in most trials, %s missed the SLO (%s) even at a tenth of its peak", name, x.Objective))
		}
	}
	atCeiling := func(t *trialled) bool { return t.atCeiling }
	if x.AtCeiling = most(p.b, atCeiling) != nil; x.AtCeiling && x.Goal == store.MetricCapacity && most(p.a, atCeiling) != nil {
		e.warn("both held --max-rate, so their capacities are not known; compare their latency there with --rate")
		sound = false
	}
	return sound
}

// most returns one of the trials that are so, if over half are.
func most(trials []*trialled, are func(*trialled) bool) *trialled {
	if those := slices.DeleteFunc(slices.Clone(trials), func(t *trialled) bool { return !are(t) }); 2*len(those) > len(trials) {
		return those[0]
	}
	return nil
}

// Alpha is the chance of calling two equal variants different.
const Alpha = 0.01

// FewestPairs is the least that can be significant at Alpha.
const FewestPairs = 8

// beyondCompare stands for the logarithm of a ratio to zero, or to a spoiled trial.
var beyondCompare = math.Log(1000)

// logRatios is ln(B ÷ A) for each pair that has the metric. If decisive, a spoiled
// trial is the worst there can be: a service that fails fast must not win.
func logRatios(pairs []store.Pair, metric store.Metric, decisive bool) (ratios, as, bs []float64) {
	for _, pair := range pairs {
		a, hasA := pair.A.Figures[metric]
		b, hasB := pair.B.Figures[metric]
		spoiledA, spoiledB := pair.A.Spoiled != "" && metric != store.MetricCapacity, pair.B.Spoiled != "" && metric != store.MetricCapacity
		ratio := max(min(math.Log(b/a), beyondCompare), -beyondCompare)
		switch {
		case decisive && spoiledB && !spoiledA && hasA:
			ratio = beyondCompare
		case decisive && spoiledA && !spoiledB && hasB:
			ratio = -beyondCompare
		case spoiledA || spoiledB || !hasA || !hasB || a+b == 0:
			continue
		}
		ratios, as, bs = append(ratios, ratio), append(as, a), append(bs, b)
	}
	return ratios, as, bs
}

// changeIn returns nil if no pair has the metric.
func changeIn(pairs []store.Pair, metric store.Metric, decisive bool, alpha float64) (*store.Change, stats.Shift) {
	ratios, as, bs := logRatios(pairs, metric, decisive)
	if len(ratios) == 0 {
		return nil, stats.Shift{}
	}
	shift := stats.PairedShift(ratios, alpha)
	c := &store.Change{Metric: metric, A: stats.Median(as), B: stats.Median(bs), Change: math.Expm1(shift.Estimate), Significant: shift.Significant()}
	if !math.IsInf(shift.High, 0) {
		c.Low, c.High = new(math.Expm1(shift.Low)), new(math.Expm1(shift.High))
	}
	return c, shift
}

// analyze fills in what x's pairs show.
func analyze(x *store.Experiment) {
	x.Alpha, x.Changes = Alpha, []store.Change{}
	for _, metric := range store.Metrics {
		c, shift := changeIn(x.Pairs, metric, metric == x.Goal, Alpha)
		// Latencies at two different rates say nothing of each other.
		if c == nil || x.Rate == 0 && (metric == store.MetricP50 || metric == store.MetricP99) {
			continue
		}
		if x.Changes = append(x.Changes, *c); metric == x.Goal && c.Low != nil {
			x.Detectable = new(math.Expm1(shift.Detectable()))
		}
	}
	var levels []float64
	_, as, bs := logRatios(x.Pairs, x.Goal, false)
	for i := range as {
		if as[i]*bs[i] > 0 {
			levels = append(levels, math.Log(as[i]*bs[i])/2)
		}
	}
	const worthTelling = 0.05
	slope, significant := stats.Trend(levels)
	x.Drift = math.Expm1(slope * float64(max(len(levels)-1, 0)))
	x.Drifted = significant && math.Abs(x.Drift) > worthTelling
}

// verdictOn goes by the goal alone.
func verdictOn(x *store.Experiment, margin float64) store.Judgement {
	switch c := x.ChangeOf(x.Goal); {
	case c == nil || c.Low == nil:
		return store.Undecided
	case c.Significant && (c.Change > 0) == x.Goal.HigherIsBetter():
		return store.Better
	case c.Significant:
		return store.Worse
	case *c.Low >= -margin && *c.High <= margin:
		return store.Same
	}
	return store.Undecided
}
