package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// curve is a search's steps, one for each rate, and what they show together.
type curve struct {
	Steps   []store.Step
	Reading string

	percentile percentile
	axis       string
	marks      []mark
	loads      []stats.Load
	law        *stats.Scalability
}

// lastSteps has each rate's last step, by rate.
func lastSteps(c *store.Capacity) []store.Step {
	byRate := map[float64]store.Step{}
	for _, step := range c.Steps {
		if step.Latency.P99 != nil {
			byRate[step.Rate] = step
		}
	}
	return slices.SortedFunc(maps.Values(byRate), func(a, b store.Step) int { return cmp.Compare(a.Rate, b.Rate) })
}

func curveOf(run *store.Run) *curve {
	capacity := run.Capacity
	if capacity == nil || capacity.By != "" || len(lastSteps(capacity)) == 0 {
		return nil
	}
	c := &curve{Steps: lastSteps(capacity), axis: "Requests"}
	c.percentile = percentileIn(run, c.Steps, stepLatency)
	if run.Unit == "flows" {
		c.axis = "Flows"
	}
	var rates []float64
	for _, s := range c.Steps {
		// Quick errors would pass for speed, and a step that we limited says nothing of the service.
		hasLatency := s.Latency.Mean != nil && *s.Latency.Mean > 0
		isSound := s.ErrorShare < 0.01 && s.Verdict != store.Inconclusive && s.OKRate > 0
		if isSound && hasLatency {
			c.loads = append(c.loads, stats.Load{InFlight: s.OKRate * *s.Latency.Mean / 1e3, Throughput: s.OKRate})
			rates = append(rates, s.Rate)
		}
	}
	c.Reading = "No knee was reached."
	if i := stats.Knee(c.loads); i >= 0 {
		c.marks = append(c.marks, mark{"knee", rates[i]})
		c.Reading = fmt.Sprintf("The knee is near %s %s: of the rates tried, that gave the most throughput for its mean latency.", stats.FormatNumber(rates[i]), run.RateUnit())
	}
	if capacity.Rate > 0 {
		c.marks = append(c.marks, mark{"capacity", capacity.Rate})
	}
	if run.Unit == "flows" { // A flow's rate and a request's latency give no count in flight, so no law is fitted.
		return c
	}
	if law, fits := stats.FitScalability(c.loads); fits {
		c.law = &law
		c.Reading += fmt.Sprintf(" The Universal Scalability Law fits with contention %.2g and coherence %.2g (R² %.2f). It describes these steps, and predicts nothing beyond them.",
			law.Contention, law.Coherence, law.Fit)
	} else {
		c.Reading += " The steps are too few or too scattered to fit the Universal Scalability Law."
	}
	return c
}

// addPlots may be asked of a nil curve.
func (c *curve) addPlots(to *charts) {
	if c == nil {
		return
	}
	latency := plot{Section: "capacity", X: axis{c.axis +
		" a second", "number", false}, Y: axis{"Latency", "ms", true}, Marks: c.marks, Lines: []line{
		lineOf("p50", c.Steps, func(s store.Step) *float64 { return s.Latency.P50 }),
		lineOf(c.percentile.name(), c.Steps, func(s store.Step) *float64 { return c.percentile.of(s.Latency) }),
	}}
	for _, s := range c.Steps {
		latency.At = append(latency.At, s.Rate)
	}
	to.add(latency)
	if c.law == nil {
		return
	}
	measured := map[float64]*float64{}
	for _, l := range c.loads {
		measured[l.InFlight] = &l.Throughput
	}
	at := slices.Sorted(maps.Keys(measured))
	for n, maxLoad := at[0]*1.2, at[len(at)-1]; n < maxLoad; n *= 1.2 {
		at = append(at, n)
	}
	slices.Sort(at)
	dots := lineOf("measured", at, func(n float64) *float64 { return measured[n] })
	dots.Dots = true
	to.add(plot{Section: "capacity", X: axis{"Requests in flight", "number", true}, Y: axis{
		"Throughput against concurrency", "number", false,
	}, At: at, Lines: []line{
		dots, lineOf("the law", at, func(n float64) *float64 { return new(c.law.Throughput(n)) }),
	}})
}
