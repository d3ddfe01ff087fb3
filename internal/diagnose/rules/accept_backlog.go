package rules

import (
	"fmt"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
)

var _ = register(&Rule{
	ID:      "accept-backlog",
	Meaning: "The accept loop is busy with something else, or listen queues overflow.",
	Needs:   []*Need{needsProcess, needsKernel, needsOverload},
	check:   checkAcceptBacklog,
})

func checkAcceptBacklog(m *model.Model) []*cause {
	if c, kind := busyAcceptLoop(m); c != nil && kind != golang.Channel {
		c.Fix = "Do nothing in Accept but accept: move the rest to the connection's own goroutine."
		return []*cause{c}
	}
	// The counter is the whole network namespace's, so alone it proves nothing.
	p := m.Loaded.Process
	if p == nil || !m.Overloaded || p.ListenOverflows < max(1, thresholds.OverflowShare*m.Loaded.Rate) {
		return nil
	}
	return []*cause{{tier: lastResort, Finding: Finding{
		Summary: fmt.Sprintf("A listen queue overflows %s times a second, and each time a client waits a second to try again.",
			number(p.ListenOverflows)),
		Evidence: []string{"the count is of the service's whole network namespace"},
		Fix:      "Accept connections sooner (do nothing else in the accept loop), or raise net.core.somaxconn and restart the service.",
	}}}
}

// busyAcceptLoop looks for an accept loop that is hardly ever in accept, and says what it does instead. Connections
// then wait in the kernel, where no request's time shows it.
func busyAcceptLoop(m *model.Model) (*cause, golang.Kind) {
	var waits model.Ranking[*model.ClassifiedSpan]
	for _, p := range m.Loaded.Spans {
		// A listener that is fed by another, as cmux's are, idles on a channel.
		idle := golang.Accept.In(p.Stack) || p.Kind == golang.Channel && !golang.Semaphore.In(p.Stack)
		if golang.InAccept(p.Stack) && !idle {
			waits.Add(p, p.Goroutines)
		}
	}
	if !m.Overloaded || waits.Total < thresholds.AcceptLoopBusy {
		return nil, ""
	}
	top := waits.Top().Key
	c := at(m, model.Deepest(top.Path))
	c.tier, c.Share = hostLimit, min(waits.Total, 1)
	c.Summary = fmt.Sprintf("The accept loop spends %s of its time %s at %s, and new connections queue in the kernel meanwhile.",
		percent(c.Share), top.Kind.Describe(), c.Site)
	c.Evidence = []string{"a connection's wait to be accepted is in its latency, but not in the time budget"}
	return c, top.Kind
}
