package rules

import (
	"fmt"
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/stats"
)

var _ = register(&Rule{
	ID:      "concurrency-cap",
	Meaning: "Requests wait at a semaphore, a rate limiter or a limited listener, or for workers that are all busy.",
	Needs:   []*Need{needsWaits, needsReadableTrace},
	Knob:    SizeKnob,
	check:   checkConcurrencyCap,
})

func checkConcurrencyCap(m *model.Model) []*cause {
	var causes []*cause
	for _, limit := range m.FullOfKind(model.Slots) {
		if isOneWorker(limit) {
			continue
		}
		c := fullQueue(m, limit)
		share := waitShare(m, limit.Wait)
		if workers := limit.Queue.Workers; workers > 0 {
			c.Summary = fmt.Sprintf("%s is spent at %s waiting for one of %.0f workers, which are all busy.",
				share, c.Site, workers)
			c.Fix = fmt.Sprintf("Run more workers: %d would handle twice this rate with under %s of jobs waiting.",
				stats.ServersFor(2*workers, thresholds.ChanceOfWaiting), percent(thresholds.ChanceOfWaiting))
		} else {
			c.Summary = fmt.Sprintf("%s is spent waiting its turn at %s.", share, c.Site)
			c.Fix = fmt.Sprintf("Raise the limit that %s waits on, if what it protects can bear more.", c.Site)
		}
		if limit.Queue.Workers == 0 && limit.Busy >= 0.5 {
			c.Evidence = append(c.Evidence, fmt.Sprintf("about %.0f requests are past it at any time", limit.Busy))
		}
		causes = append(causes, c)
	}
	if c, kind := busyAcceptLoop(m); kind == golang.Channel {
		c.Fix = "The listener limits its connections, and idle ones count too. Raise that limit, or limit requests instead."
		causes = append(causes, c)
	}
	return causes
}

func isOneWorker(limit *model.Resource) bool {
	return limit.Queue.Workers > 0 && limit.Queue.Workers < 1.5
}

// fullQueue starts a cause whose fix is to lift the limit on a queue's servers.
func fullQueue(m *model.Model, limit *model.Resource) *cause {
	c := at(m, model.Deepest(limit.WaitPath))
	c.resource, c.relief, c.Share = limit, &model.Relief{Lifts: limit}, limit.Wait.Share
	c.Evidence = []string{"the wait is " + describeWait(m, limit.Wait)}
	var routes model.Ranking[string]
	for _, t := range m.Loaded.Request {
		if t.Route != "" && limit.WaitsFor(&model.Demand{Span: t.ClassifiedSpan}) {
			routes.Add(t.Route, t.Amount)
		}
	}
	c.Route = routes.Majority()
	if holders := limit.TopHolder(model.Any); holders != nil && len(holders[0].Path) > 0 {
		c.Holder = new(m.Site(holders[0].Place))
		share := limit.Share(func(d *model.Demand) bool { return slices.Contains(holders, d) })
		c.Evidence = append(c.Evidence,
			fmt.Sprintf("for %s of the work, %s %s", percent(share), c.Holder, model.Doing(holders)))
	}
	return c
}
