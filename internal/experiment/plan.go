package experiment

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/plan"
	"github.com/brunt-dev/brunt/internal/store"
)

// usualGrowth is what the report of a search plans for.
const usualGrowth = 10

// Plan projects what a rate would take, from the stored run in dir. It sends no load. If times is not zero, the rate is
// that multiple of the run's.
func Plan(ctx context.Context, dir string, question plan.Options, times float64) (*store.Run, error) {
	stored, err := store.Load(dir)
	if err != nil {
		return nil, err
	}
	switch {
	case !stored.Loaded():
		return nil, fmt.Errorf("run %s sent no load; plan from a run of `brunt find` or `brunt run`", stored.ID)
	case stored.Experiment() != nil && stored.Capacity == nil:
		return nil, fmt.Errorf("run %s compares two variants; plan from a run of `brunt find` or `brunt run`",
			stored.ID)
	case stored.Capacity != nil && stored.Capacity.By != "":
		return nil, fmt.Errorf("run %s counts connections, and a plan is for a rate", stored.ID)
	}
	// An older run has its recordings, and not the demands that follow from them.
	if !slices.ContainsFunc(stored.Resources, func(r diagnose.Resource) bool { return r.DemandMS > 0 }) {
		if again, err := DiagnoseRun(ctx, dir, nil, false); err == nil {
			stored.Resources = again.Resources
		}
	}
	measured := measuredIn(stored)
	if measured.Rate == 0 {
		return nil, errors.New("no rate held in run " + stored.ID + ", so there is nothing to plan from")
	}
	if times > 0 {
		question.Rate = times * measured.Rate
	}
	run := newLog("plan", store.Target{Observed: "run " + stored.ID}, nil).run
	run.Unit = stored.Unit
	run.Plan, err = plan.Project(measured, question)
	if err != nil {
		return nil, err
	}
	if !measured.IsCapacity {
		run.Warn(store.Doubt, "the run did not find the service's limit, so a lock, a row or a dependency that had no queue yet may stop it sooner; "+
			"plan from a run of `brunt find` that reaches one")
	}
	return run, nil
}

// addUsualPlan gives a search's report its section on growth, if the service was seen well enough for one.
func addUsualPlan(run *store.Run) {
	if measured := measuredIn(run); measured.IsCapacity {
		run.Plan, _ = plan.Project(measured, plan.Options{Rate: usualGrowth * measured.Rate})
	}
}

func measuredIn(run *store.Run) plan.Measured {
	m := plan.Measured{Rate: run.Rate.OK, RequestsEach: 1, Resources: run.Resources, Databases: run.Databases}
	if flows := run.Rate.Flows; flows != nil && *flows > 0 {
		m.Rate, m.RequestsEach = *flows, run.Rate.OK / *flows
	}
	if c := run.Capacity; c != nil {
		m.Rate, m.IsCapacity = c.Rate, c.FailsAt != nil
	}
	if mean := run.OKLatency.Mean; mean != nil {
		m.SecondsEach = *mean/1e3*m.RequestsEach + run.PauseSeconds
	}
	if run.Process != nil {
		m.MemoryBytes = run.Process.RSSBytes
	}
	return m
}
