package rules

import (
	"fmt"

	"github.com/brunt-dev/brunt/internal/diagnose/model"
)

var _ = register(&Rule{
	ID:       "memory-leak",
	Meaning:  "What one line allocates is kept, at a steady pace, as requests are served.",
	Needs:    []*Need{needsLoad, needsHeapProfiles},
	Explains: []string{"heap-scan", "memory-limit-thrash"},
	check:    checkMemoryLeak,
})

func checkMemoryLeak(m *model.Model) []*cause {
	grown := growingMemory(m, func(stack) bool { return true })
	if grown == nil {
		return nil
	}
	c := leakCause(m, grown.place(m), grown, "bytes")
	c.Summary = fmt.Sprintf("What %s allocates is never let go%s", c.Site, c.Summary)
	c.Evidence = append(c.Evidence, connectionEvidence(m)...)
	c.Fix = "Bound whatever keeps it, by size or by age, or delete each entry when its request ends."
	return []*cause{c}
}
