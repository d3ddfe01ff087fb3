package rules

import (
	"fmt"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
)

var _ = register(&Rule{
	ID:      "thread-pileup",
	Meaning: "Many requests are blocked in a system call or in C, each holding a thread.",
	Needs:   []*Need{needsWaits},
	check:   checkThreadPileup,
})

func checkThreadPileup(m *model.Model) []*cause {
	blocked := func(p *model.ClassifiedSpan) bool {
		return p.Kind == golang.Syscall && !isSync(p.Stack) && !logs(p) && !golang.SocketIO.In(p.Stack)
	}
	wait := m.Measure(blocked)
	threads := wait.Seconds * m.Loaded.Rate
	many := threads >= thresholds.PileupThreads || threads >= thresholds.ManyThreads && m.Overloaded
	if !many || wait.Share < thresholds.BlockedShare {
		return nil
	}
	c := at(m, model.Deepest(m.TopPath(blocked)))
	c.Share = wait.Share
	c.Summary = fmt.Sprintf("About %s requests at a time are blocked in the kernel or in C at %s, each holding a thread.",
		number(threads), c.Site)
	c.Evidence = []string{"the call takes " + describeWait(m, wait)}
	c.Fix = fmt.Sprintf("Put a semaphore around the call at %s, or use a form of it that doesn't block. "+
		"At 10,000 threads the runtime crashes.", c.Site)
	return []*cause{c}
}
