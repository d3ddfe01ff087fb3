package rules

import (
	"fmt"

	"github.com/brunt-dev/brunt/internal/diagnose/model"
)

var _ = register(&Rule{
	ID:      "slow-consumer",
	Meaning: "Requests wait for one goroutine, which is never idle.",
	Needs:   []*Need{needsWaits, needsReadableTrace},
	Knob:    SizeKnob,
	check:   checkSlowConsumer,
})

func checkSlowConsumer(m *model.Model) []*cause {
	var causes []*cause
	for _, limit := range m.FullOfKind(model.Slots) {
		if !isOneWorker(limit) {
			continue
		}
		c := fullQueue(m, limit)
		c.Summary = fmt.Sprintf("%s is spent at %s waiting for one goroutine, which is never idle.",
			waitShare(m, limit.Wait), c.Site)
		c.Fix = "Have it take many items at a time, or run several. If the items may be lost, drop them when the channel is full."
		if c.Holder != nil {
			work := limit.TopHolder(model.Any)
			// The worker's own loop is where to batch, however deep the call is.
			place := m.WorkerPlace(work[0].Place)
			c.Site, c.Via, c.Holder = m.Site(place), m.Via(place), new(m.Site(place))
			c.Summary += fmt.Sprintf(" It takes one item at a time, and at %s %s.", c.Site, model.Doing(work))
			if work[0].Call != nil {
				c.Statement = work[0].Call.Statement
			}
		}
		causes = append(causes, c)
	}
	return causes
}
