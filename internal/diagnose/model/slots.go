package model

import (
	"fmt"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// buildSlots makes a resource of each line where requests wait their turn: for a semaphore, a rate limiter or workers.
func (m *Model) buildSlots() []*Resource {
	var waits Ranking[evidence.Frame]
	longest := map[evidence.Frame]Time{}
	for _, t := range m.Loaded.Request {
		if t.Queue == nil || golang.IsLogging(t.Stack) {
			continue
		}
		line := Deepest(t.ClassifiedSpan.Path).Frame()
		waits.Add(line, t.Amount)
		if t.Amount >= longest[line].Amount {
			longest[line] = t
		}
	}
	var resources []*Resource
	for _, entry := range waits.Sorted() {
		t := longest[entry.Key]
		site := m.Site(Deepest(t.ClassifiedSpan.Path))
		r := &Resource{Kind: Slots, ID: "queue " + site.String(), Name: "the limit at " + site.String(), Queue: t.Queue}
		// In the healthy step the same wait may have been followed to a helper, and be absent.
		r.waits = func(p *ClassifiedSpan) bool { return p.Queue != nil && Deepest(p.Path).Frame() == entry.Key }
		if t.Queue.Workers > 0 {
			r.Name, r.Servers = fmt.Sprintf("the workers behind %s", site), t.Queue.Workers
			r.Demands = m.workerDemands(t.Queue.Work)
			r.sumBusy()
		} else {
			m.addHolders(r, m.releasesOf(r))
		}
		resources = append(resources, r)
	}
	return resources
}

func (m *Model) releasesOf(r *Resource) []evidence.Stack {
	var releases []evidence.Stack
	seen := map[string]bool{}
	for _, p := range m.Loaded.Spans {
		if r.waits(p) && !seen[p.stackKey] {
			seen[p.stackKey] = true
			for _, handoff := range m.Loaded.helpers.handoffs[p.stackKey] {
				releases = append(releases, handoff.Waker)
			}
		}
	}
	return releases
}

// workerDemands takes workers' waits from the trace, and their computing from the CPU profile, which knows where.
func (m *Model) workerDemands(work []*ClassifiedSpan) []*Demand {
	var demands []*Demand
	roots := map[string]bool{}
	for _, p := range work {
		roots[p.Root] = true
		if p.Kind.OnCPU() {
			continue
		}
		d := &Demand{
			Busy: p.Goroutines, Expected: p.Goroutines, Path: p.Path, Place: Deepest(p.Path),
			Span: p, Call: p.outboundCall(), Connects: p.Connects(),
		}
		if d.Call != nil && d.Call.Busy > 0 {
			d.Expected *= m.expected(d.Call) / d.Call.Busy
			d.Place = m.CallPlace(p.Path)
		}
		demands = append(demands, d)
	}
	for _, sample := range m.Loaded.Profile.Samples {
		root, _ := golang.RootOf(sample.Stack)
		if roots[root] && !sample.IsCollection() && !golang.SystemCall.In(sample.Stack) {
			demands = append(demands, &Demand{
				Busy: sample.Cores, Expected: sample.Cores, Path: sample.Path, Place: Deepest(sample.Path),
				Sample: sample, Call: sample.Call,
			})
		}
	}
	return demands
}
