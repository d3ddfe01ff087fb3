package load

import (
	"math"
	"slices"
	"testing"
	"time"
)

// dueTimes is every start of an open plan, in seconds.
func dueTimes(p Plan, loops int) (all []float64) {
	for loop := range loops {
		for s := newSchedule(p, 0, loop, loops); s.next != never; s.take(1) {
			all = append(all, s.next.Seconds())
		}
	}
	slices.Sort(all)
	return all
}

func TestStages(t *testing.T) {
	plan := Plan{}.Staged([]Stage{
		{2 * time.Second, 0, 100}, {time.Second, 100, 100}, {time.Second, 0, 0}, {time.Second, 500, 500},
		{2 * time.Second, 100, 0},
	})
	for _, loops := range []int{1, 3} {
		each := make([]int, 7)
		for _, due := range dueTimes(plan, loops) {
			each[int(due+1e-6)]++
		}
		if want := []int{25, 75, 100, 0, 500, 75, 25}; !slices.Equal(each, want) {
			t.Errorf("on %d loops, each second starts %v, want %v", loops, each, want)
		}
	}
}

func TestPoissonArrivals(t *testing.T) {
	plan := Plan{Rate: 1000, Duration: 40 * time.Second, Poisson: true, Seed: 1}
	for _, loops := range []int{1, 3} {
		all, longer := dueTimes(plan, loops), 0.0
		for i := range all[1:] {
			if all[i+1]-all[i] > 0.001 {
				longer++
			}
		}
		// Of exponential gaps, 1/e are longer than the mean.
		if share := longer / float64(len(all)); math.Abs(float64(len(all))-40_000) > 600 ||
			math.Abs(share-1/math.E) > 0.01 {
			t.Errorf("on %d loops: %d starts, and %.3f of the gaps are long", loops, len(all), share)
		}
		other := plan
		other.Seed++
		if !slices.Equal(all, dueTimes(plan, loops)) || slices.Equal(all, dueTimes(other, loops)) {
			t.Error("the seed must decide the times")
		}
	}
}
