package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/brunt-dev/brunt/internal/observe"
)

// Several diagnoses processes that were observed under one load: replicas, or a
// service and what it calls. Each is taken at the rate that its own trace shows.
func Several(inputs []Input) Diagnosis {
	if len(inputs) == 1 {
		return Diagnose(inputs[0])
	}
	var all Diagnosis
	var cases []*evidenceCase
	var mostInFlight float64
	for _, in := range inputs {
		if rate, known := ownRate(in.Loaded); known && !in.Loaded.Passive && rate < 0.02*in.Loaded.Rate {
			all.Warnings = append(all.Warnings, in.Loaded.Name+" got next to none of the load, and was left out")
			continue
		}
		in.Loaded, in.Healthy = atOwnRate(in.Loaded), atOwnRate(in.Healthy)
		c := newCase(in)
		cases, mostInFlight = append(cases, c), max(mostInFlight, c.inFlight())
	}
	var budgets []*Budget
	for _, c := range cases {
		// A process that holds few of the waiting requests is not why they wait.
		c.Strained = c.Strained && c.inFlight() >= mostInFlight/4
		d, name := c.diagnose(), c.Loaded.Name
		for _, f := range d.Findings {
			if i := slices.IndexFunc(all.Findings, f.sameCause); i >= 0 {
				all.Findings[i].Processes = append(all.Findings[i].Processes, name)
			} else {
				f.Processes = []string{name}
				all.Findings = append(all.Findings, f)
			}
		}
		for _, gap := range d.Unchecked {
			if !slices.ContainsFunc(all.Unchecked, func(g Gap) bool { return g.Needs == gap.Needs }) {
				all.Unchecked = append(all.Unchecked, gap)
			}
		}
		for _, note := range d.Notes {
			all.Notes = append(all.Notes, fmt.Sprintf("%s: %s", name, note))
		}
		for _, warning := range d.Warnings {
			all.Warnings = append(all.Warnings, fmt.Sprintf("%s: %s", name, warning))
		}
		if d.Budget != nil {
			d.Budget.Process = name
			budgets = append(budgets, d.Budget)
		}
	}
	// The slow dependency is likely the other process, and its finding the reason.
	rank := func(f Finding) float64 {
		if f.ID == "slow-dependency" {
			return usesCPU
		}
		return f.weight
	}
	slices.SortStableFunc(all.Findings, func(a, b Finding) int { return cmp.Compare(rank(b), rank(a)) })
	for _, b := range slices.Backward(budgets) {
		if all.Budget == nil || len(all.Findings) == 0 || all.Budget.Process != all.Findings[0].Processes[0] {
			all.Budget = b
		}
	}
	return all
}

func (c *evidenceCase) inFlight() float64 { return c.loaded.total * c.loaded.rate }

// atOwnRate may be given nil.
func atOwnRate(o *observe.Observation) *observe.Observation {
	if o == nil || o.Passive { // which newCase sees to
		return o
	}
	if rate, known := ownRate(o); known {
		return o.AtRate(rate)
	}
	return o
}
