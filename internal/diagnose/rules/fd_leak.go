package rules

import (
	"fmt"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/evidence"
)

var _ = register(&Rule{
	ID:       "fd-leak",
	Meaning:  "File descriptors pile up as requests are served.",
	Needs:    []*Need{needsLoad, needsProcess},
	Explains: []string{"memory-leak", "fd-limit"},
	check:    checkFDLeak,
})

func checkFDLeak(m *model.Model) []*cause {
	descriptors := func(r *evidence.Retained) []evidence.Sample { return []evidence.Sample{{Value: r.Descriptors}} }
	all := func(stack) bool { return true }
	grown := steadiest(m, descriptors, all, thresholds.MinLeakedCount, thresholds.MinLeakedPerRequest)
	if grown == nil {
		return nil
	}
	opens := m.TopPath(func(p *model.ClassifiedSpan) bool { return golang.Open.In(p.Stack) })
	c := leakCause(m, model.Deepest(opens), grown, "descriptors")
	subject := fmt.Sprintf("What %s opens is", c.Site)
	if len(opens) == 0 {
		subject = "Files or sockets are opened and"
	}
	c.Summary = subject + " never closed" + c.Summary
	c.Fix = "Close it on every path: defer it right after the error check."
	return []*cause{c}
}
