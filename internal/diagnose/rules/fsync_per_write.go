package rules

import (
	"fmt"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/evidence"
)

var _ = register(&Rule{
	ID:       "fsync-per-write",
	Meaning:  "Requests wait for the disk, because each write is synced on its own.",
	Needs:    []*Need{needsWaits, needsReadableTrace, needsOverload},
	Explains: []string{"io-under-lock", "concurrency-cap", "slow-consumer"},
	check:    checkFsyncPerWrite,
})

func isSync(stack evidence.Stack) bool { return golang.Fsync.In(stack) && !golang.IsLogging(stack) }

func checkFsyncPerWrite(m *model.Model) []*cause {
	has := func(d *model.Demand) bool { return isSync(d.Stack()) }
	syncing := func(p *model.ClassifiedSpan) bool { return isSync(p.Stack) }
	resource, share := m.Heaviest(has)
	wait := m.Measure(syncing)
	queued := resource != nil && share >= thresholds.HolderShare && resource.Kind != model.Latency
	if queued {
		wait = wait.Plus(resource.Wait)
	}
	var paths []model.Weighted
	for _, p := range m.Loaded.Spans {
		if syncing(p) {
			paths = append(paths, model.Weighted{Path: p.Path, Amount: p.Goroutines})
		}
	}
	syncs := m.Loaded.SyscallRate(isSync) / m.Loaded.Rate
	// In a mix of routes only some requests write, but then a queue of theirs forms behind the disk.
	often := syncs >= thresholds.SyncsOften ||
		queued && m.Loaded.SyscallRate(isSync) >= thresholds.SyncsOften*m.Arrivals(resource)
	delaysRequests := queued || m.Overloaded && m.Matters(wait)
	if !often || !delaysRequests {
		return nil
	}
	place, _ := m.CostPlace(paths)
	c := at(m, place)
	c.on(resource, has, thresholds.MaxRemoved)
	c.Share, c.explainsAll = wait.Share, !queued
	c.Summary = fmt.Sprintf("%s is spent waiting on the disk, because %s syncs for every write.",
		waitShare(m, wait), c.Site)
	c.Evidence = []string{"the wait is " + describeWait(m, wait), fmt.Sprintf("there are %.2g syncs a request", syncs)}
	c.Fix = "Commit in groups: collect the writes that arrive during one sync, sync once for them all, " +
		"and answer each after that. It is just as durable."
	return []*cause{c}
}
