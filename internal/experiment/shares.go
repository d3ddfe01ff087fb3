package experiment

import (
	"cmp"
	"maps"
	"slices"

	"github.com/brunt-dev/brunt/internal/store"
)

// attributeGain tries the best with each knob left out in turn. It takes the knobs that add nothing out of the best,
// and returns the others' shares of the gain, the largest first. It returns nil if there are fewer than two knobs, if
// time runs out, or if the service can't do without one of them.
func (r *racer) attributeGain(rounds int) []store.Share {
	names := slices.Sorted(maps.Keys(r.best))
	if len(names) < 2 {
		return nil
	}
	var shares []store.Share
	for _, name := range names {
		shares = append(shares, store.Share{Settings: r.best[name], Costs: map[store.Metric]float64{}})
	}
	for range rounds {
		with, ok := r.try(r.best)
		if !ok {
			return nil
		}
		if with.unfit != "" && r.dropLatest(with.unfit) {
			return r.attributeGain(rounds)
		}
		for i, name := range names {
			without, ok := r.try(r.best.with(name, nil))
			if !ok || without.unfit != "" {
				return nil
			}
			addEffect(&shares[i], with, without, 1/float64(rounds))
		}
	}
	return r.keepUseful(names, shares)
}

// addEffect adds what one round showed of a knob's gain and costs to its share.
func addEffect(share *store.Share, with, without score, weight float64) {
	share.Share += weight * (with.value - without.value)
	for _, cost := range []store.Metric{store.MetricMemory, store.MetricCPU} {
		before, after := without.figures[cost], with.figures[cost]
		if before > 0 && after > 0 {
			share.Costs[cost] += weight * (after/before - 1)
		}
	}
}

// keepUseful takes each knob's gain as its share, and scales the shares that it keeps to a sum of one.
func (r *racer) keepUseful(names []string, shares []store.Share) (kept []store.Share) {
	const minShare = minGain / 2
	byShare := func(a, b store.Share) int { return cmp.Compare(a.Share, b.Share) }
	// Of two knobs that do the same job, neither is missed alone, so the top one stays whatever it adds.
	top := slices.MaxFunc(shares, byShare)
	total := 0.0
	for i, share := range shares {
		if share.Share < minShare && share.Share < top.Share {
			r.best = r.best.with(names[i], nil)
			continue
		}
		share.Share = max(share.Share, minShare)
		kept = append(kept, share)
		total += share.Share
	}
	for i := range kept {
		kept[i].Share /= total
	}
	slices.SortStableFunc(kept, func(a, b store.Share) int { return byShare(b, a) })
	return kept
}
