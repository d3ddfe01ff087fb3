package rules

import (
	"fmt"

	"github.com/brunt-dev/brunt/internal/diagnose/model"
)

var slowConsumer = &Rule{
	ID:      "slow-consumer",
	Meaning: "Requests wait for one goroutine, which is never idle.",
	Needs:   []*Need{needsWaits, needsReadableTrace},
	Knob:    SizeKnob,
	check:   checkSlowConsumer,
}

func checkSlowConsumer(m *model.Model) []*cause {
	var causes []*cause
	for _, limit := range m.FullOfKind(model.Slots) {
		if !isOneWorker(limit) {
			continue
		}
		c := fullQueue(m, limit)
		c.Summary = fmt.Sprintf("%s is spent at %s waiting for one goroutine, which is never idle.", waitShare(m, limit.Wait), c.Site)
		c.Fix = "Have it take many items at a time, or run several. If the items may be lost, drop them when the channel is full."
		if work := limit.TopHolder(model.Any); work != nil && work[0].Call != nil {
			c.Summary += fmt.Sprintf(" It makes the %s at %s for one item at a time.", nounOf(work[0].Call), c.Holder)
			c.Statement = work[0].Call.Statement
		}
		causes = append(causes, c)
	}
	return causes
}
