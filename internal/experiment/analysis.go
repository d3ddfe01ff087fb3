package experiment

import (
	"math"

	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// Alpha is the chance of calling two equal variants different, over all the looks of a comparison.
const Alpha = 0.01

// incomparable stands for the logarithm of a ratio to zero, or to a spoiled trial.
var incomparable = math.Log(1000)

// logRatios is ln(B ÷ A) for each pair that has the metric. If decisive, a spoiled trial is the worst there can be, so
// that a service that fails fast does not win.
func logRatios(pairs []store.Pair, metric store.Metric, decisive bool) (ratios, as, bs []float64) {
	for _, pair := range pairs {
		a, hasA := pair.A.Figures[metric]
		b, hasB := pair.B.Figures[metric]
		spoiledA := pair.A.Spoiled != "" && metric != store.MetricCapacity
		spoiledB := pair.B.Spoiled != "" && metric != store.MetricCapacity
		ratio := max(min(math.Log(b/a), incomparable), -incomparable)
		switch {
		case decisive && spoiledB && !spoiledA && hasA:
			ratio = incomparable
		case decisive && spoiledA && !spoiledB && hasB:
			ratio = -incomparable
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
	shift := stats.SequentialShift(ratios, alpha)
	c := &store.Change{
		Metric: metric, A: stats.Median(as), B: stats.Median(bs), Change: math.Expm1(shift.Estimate), Significant: shift.Significant(),
	}
	if !math.IsInf(shift.High, 0) {
		c.Low, c.High = new(math.Expm1(shift.Low)), new(math.Expm1(shift.High))
	}
	return c, shift
}

// analyze fills in what x's pairs show, with intervals at the part of Alpha that this look may spend.
func analyze(x *store.Experiment, alpha float64) {
	x.Alpha, x.Changes, x.Detectable = Alpha, []store.Change{}, nil
	for _, metric := range store.Metrics {
		c, shift := changeIn(x.Pairs, metric, metric == x.Goal, alpha)
		// Latencies at two different rates say nothing of each other.
		if c == nil || x.Rate == 0 && metric.IsLatency() {
			continue
		}
		x.Changes = append(x.Changes, *c)
		if metric == x.Goal && c.Low != nil {
			x.Detectable = new(math.Expm1(shift.Detectable()))
		}
	}
	x.Drift, x.Drifted = driftOf(x.Pairs, x.Goal)
}

// driftOf is how a metric moved on both sides from the first pair to the last, and whether that is worth telling.
func driftOf(pairs []store.Pair, metric store.Metric) (drift float64, notable bool) {
	const worthTelling = 0.05
	var levels []float64
	_, as, bs := logRatios(pairs, metric, false)
	for i := range as {
		if as[i]*bs[i] > 0 {
			levels = append(levels, math.Log(as[i]*bs[i])/2)
		}
	}
	slope, significant := stats.Trend(levels)
	drift = math.Expm1(slope * float64(max(len(levels)-1, 0)))
	return drift, significant && math.Abs(drift) > worthTelling
}

// verdictOn calls the sides the same if the goal's interval lies within the margin.
func verdictOn(x *store.Experiment, margin float64) store.Judgement {
	c := x.ChangeOf(x.Goal)
	switch {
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
