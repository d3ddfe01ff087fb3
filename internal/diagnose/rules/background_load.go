package rules

import (
	"fmt"
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
)

var _ = register(&Rule{
	ID:       "background-load",
	Meaning:  "Work outside requests takes the CPU, a pool or a dependency that requests need.",
	Needs:    []*Need{needsWaits, needsReadableTrace},
	Explains: []string{"pool-too-small", "gc-too-frequent", "heap-scan", "concurrency-cap"},
	check:    checkBackgroundLoad,
})

func isBackground(d *model.Demand) bool { return d.Background && !isForeign(d) }

func isForeign(d *model.Demand) bool { return d.Query != nil && d.Query.Foreign }

func checkBackgroundLoad(m *model.Model) []*cause {
	causes := blockedCalls(m, func(b *model.Blocker) bool { return b.Call.Background })
	for _, c := range causes {
		c.Summary = "Work outside requests blocks them. " + c.Summary
	}
	return slices.Concat(causes, competingWork(m), otherClients(m))
}

// otherClients is for a database whose time goes to statements that are not the service's.
func otherClients(m *model.Model) []*cause {
	resource, share := m.Heaviest(isForeign)
	if share < thresholds.WaitExplains || resource.Kind == model.RowLock {
		return nil
	}
	var queries model.Ranking[*model.Query]
	for _, d := range resource.Select(isForeign) {
		queries.Add(d.Query, resource.Weight(d))
	}
	q := queries.Top().Key
	c := &cause{}
	c.on(resource, isForeign, 1)
	c.describeQuery(m, q)
	c.Summary = fmt.Sprintf("What %s runs without brunt's load, for a job or another client, %s.",
		q.Server.Name(), c.takes())
	c.Fix = "Move that work to a replica or a quieter time, or make it cheaper."
	return []*cause{c}
}

func competingWork(m *model.Model) []*cause {
	resource, share := m.Heaviest(isBackground)
	// A job that takes the processors in bursts stalls requests, though they are not full on average.
	stalled := m.Stalls() && m.CPU != nil && m.Matters(m.CPU.Wait)
	if resource == nil && stalled {
		resource, share = m.CPU, m.CPU.Share(isBackground)
	}
	if share < thresholds.WaitExplains || resource.Kind == model.Mutex {
		return nil
	}
	demands := resource.Select(isBackground)
	place := backgroundPlace(m, resource, demands)
	c := at(m, place)
	c.on(resource, isBackground, thresholds.MaxRemoved)
	atPlace := resource.Share(func(d *model.Demand) bool { return d.Background && d.Passes(place.Frame()) })
	c.spread = atPlace < thresholds.Majority*share
	c.Route, c.Share = "", resource.Wait.Share
	if resource.IsCPU() {
		c.Share = m.CPU.Share(isBackground)
	}
	c.Summary = fmt.Sprintf("Work outside requests, %s, %s.", c.where(), c.takes())
	c.Evidence = []string{stateOf(m, resource)}
	if job := jobOf(resource, demands); job != "" {
		c.Evidence = append(c.Evidence, "its goroutine runs "+job)
	}
	c.Fix = "Run the job less often, pace it, or move it to another process."
	if resource.Kind == model.ConnectionPool {
		c.Fix = "Give the job a small pool of its own, or run fewer of it at once. Don't let it keep a connection while it waits."
	}
	return []*cause{c}
}

// backgroundPlace returns the line with the most of the background work's demand.
func backgroundPlace(m *model.Model, r *model.Resource, demands []*model.Demand) model.Place {
	if r.Kind == model.ConnectionPool || r.Kind == model.Slots {
		return r.TopHolder(isBackground)[0].Place
	}
	var best model.Place
	var maxShare float64
	for _, cost := range m.CPUCosts(m.Loaded, func(s *model.Sample) bool { return s.Background }) {
		if cores := r.Share(cost.Has); cores > maxShare && cost.Activity.Kind != model.Calling {
			best = m.JobPlace(cost)
			maxShare = cores
		}
	}
	for _, d := range demands {
		if d.Call == nil {
			continue
		}
		if share := r.Share(func(other *model.Demand) bool { return other.Call == d.Call }); share > maxShare {
			best, maxShare = m.CallPlace(d.Call.Path), share
		}
	}
	return best
}

// jobOf names the outermost declared function of the largest demand.
func jobOf(r *model.Resource, demands []*model.Demand) string {
	var jobs model.Ranking[string]
	for _, d := range demands {
		for _, frame := range slices.Backward(d.Path) {
			if golang.Package(frame.Func) != "main" || len(d.Path) == 1 {
				jobs.Add(golang.ShortName(golang.Enclosing(frame.Func)), r.Weight(d))
				break
			}
		}
	}
	return jobs.Top().Key
}
