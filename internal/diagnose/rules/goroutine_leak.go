package rules

import (
	"fmt"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
)

var goroutineLeak = &Rule{
	ID:       "goroutine-leak",
	Meaning:  "Goroutines pile up at one line as requests are served, and stay when the load has gone.",
	Needs:    []*Need{needsLoad, needsGoroutineCounts},
	Explains: []string{"fd-leak", "memory-leak"},
	check:    checkGoroutineLeak,
}

func checkGoroutineLeak(m *model.Model) []*cause {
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
