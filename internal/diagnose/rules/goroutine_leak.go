package rules

import (
	"fmt"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/evidence"
)

var _ = register(&Rule{
	ID:       "goroutine-leak",
	Meaning:  "Goroutines pile up at one line as requests are served, and stay when the load has gone.",
	Needs:    []*Need{needsLoad, needsGoroutineCounts},
	Explains: []string{"fd-leak", "memory-leak"},
	check:    checkGoroutineLeak,
})

func checkGoroutineLeak(m *model.Model) []*cause {
	if causes := leakInLibrary(m); causes != nil {
		return causes
	}
	grown := growingGoroutines(m, func(s stack) bool {
		// A metrics page gives a count with no stack.
		return s == nil || golang.OwnIndex(s) >= 0 && !m.Loaded.IsServer(s[len(s)-1].Func)
	})
	if grown == nil {
		return nil
	}
	c := leakCause(m, grown.place(m), grown, "goroutines")
	c.Summary = fmt.Sprintf("Goroutines pile up at %s, and stay when the load has gone%s", c.Site, c.Summary)
	c.Fix = "Give that wait a way out: select on the request's context, or buffer the channel so that a send nobody reads can end."
	if c.Site == (model.Site{}) {
		c.Fix = "A goroutine profile shows where: let brunt see net/http/pprof, or use --build."
	}
	return []*cause{c}
}

// leakInLibrary finds goroutines that run only a library's code, such as a subscription's. It names the
// line that starts them. Those beside an open connection are left to the rules about connections.
func leakInLibrary(m *model.Model) []*cause {
	started := func(r *evidence.Retained) []evidence.Sample {
		var samples []evidence.Sample
		for _, sample := range r.Goroutines {
			s := sample.Stack
			ofConnection := golang.ReadLoop.In(s) || golang.WriteLoop.In(s) || golang.AwaitsRowsOrTx.In(s)
			if path := m.Loaded.StartPath(s); isUsers(path) && !isUsers(model.PathOf(s)) && !ofConnection {
				samples = append(samples, evidence.Sample{Stack: path, Value: sample.Value})
			}
		}
		return samples
	}
	all := func(stack) bool { return true }
	grown := steadiest(m, started, all, thresholds.MinLeakedCount, thresholds.MinLeakedPerRequest)
	if grown == nil {
		return nil
	}
	c := leakCause(m, grown.place(m), grown, "goroutines")
	c.Summary = fmt.Sprintf("A library's goroutines that %s starts never end%s", c.Site, c.Summary)
	c.Fix = "Close or stop what that line returns, on every path, or make one at start-up and share it."
	return []*cause{c}
}

func isUsers(path stack) bool { return len(path) > 0 && !path[0].Foreign }
