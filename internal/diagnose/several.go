package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/rules"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// Several diagnoses processes that were observed under one load: replicas, or a service and what it calls. Each is
// taken at the rate that its own trace shows.
func Several(inputs []Input) Diagnosis {
	if len(inputs) == 1 {
		return Diagnose(inputs[0])
	}
	var all Diagnosis
	var loaded []Input
	var inFlight []float64
	for _, in := range inputs {
		rate, known := model.OwnRate(in.Loaded)
		if known && !in.Loaded.Passive && rate < thresholds.IdleReplicaShare*in.Loaded.Rate {
			all.Warnings = append(all.Warnings, in.Loaded.Name+" got next to none of the load, and was left out")
			continue
		}
		in.Loaded, in.Healthy = atOwnRate(in.Loaded), atOwnRate(in.Healthy)
		loaded = append(loaded, in)
		inFlight = append(inFlight, model.New(Input{Loaded: in.Loaded}).Loaded.InFlight())
	}
	var each []Diagnosis
	for i, in := range loaded {
		// A process that holds few of the waiting requests is not why they wait.
		in.Overloaded = in.Overloaded && inFlight[i] >= thresholds.MinorProcessShare*slices.Max(inFlight)
		d := diagnoseModel(model.New(in))
		all.merge(in.Loaded.Name, d)
		each = append(each, d)
	}
	slices.SortStableFunc(all.Findings, compareAcrossProcesses)
	for i, d := range slices.Backward(each) {
		name := loaded[i].Loaded.Name
		hasFirstFinding := all.Budget != nil && len(all.Findings) > 0 &&
			all.Budget.Process == all.Findings[0].Processes[0]
		if d.Budget != nil && !hasFirstFinding {
			all.Budget, all.Resources = d.Budget, d.Resources
			all.Budget.Process = name
		}
	}
	return all
}

// compareAcrossProcesses puts a slow dependency last. It is likely the other process, whose finding is the reason.
func compareAcrossProcesses(a, b Finding) int {
	order := func(f Finding) int {
		if f.ID == "slow-dependency" {
			return 1
		}
		return 0
	}
	return cmp.Or(cmp.Compare(order(a), order(b)), rules.Compare(a, b))
}

func (d *Diagnosis) merge(process string, other Diagnosis) {
	for _, f := range other.Findings {
		i := slices.IndexFunc(d.Findings, f.SameCause)
		if i < 0 {
			i, d.Findings = len(d.Findings), append(d.Findings, f)
		}
		d.Findings[i].Processes = append(d.Findings[i].Processes, process)
	}
	d.Databases = append(d.Databases, other.Databases...)
	for _, gap := range other.Unchecked {
		if !slices.ContainsFunc(d.Unchecked, func(g Gap) bool { return g.Needs == gap.Needs }) {
			d.Unchecked = append(d.Unchecked, gap)
		}
	}
	for _, note := range other.Notes {
		d.Notes = append(d.Notes, fmt.Sprintf("%s: %s", process, note))
	}
	for _, warning := range other.Warnings {
		d.Warnings = append(d.Warnings, fmt.Sprintf("%s: %s", process, warning))
	}
}

// atOwnRate may be given nil. The model itself counts the requests of a passive observation.
func atOwnRate(o *evidence.Observation) *evidence.Observation {
	if o == nil || o.Passive {
		return o
	}
	if rate, known := model.OwnRate(o); known {
		return o.AtRate(rate)
	}
	return o
}
