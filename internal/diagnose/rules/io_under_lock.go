package rules

import (
	"fmt"

	"github.com/brunt-dev/brunt/internal/diagnose/model"
)

var _ = register(&Rule{
	ID:       "io-under-lock",
	Meaning:  "Requests wait for one mutex, whose holder waits for the network, the disk, a timer or another goroutine.",
	Needs:    []*Need{needsWaits},
	Explains: []string{"pool-too-small", "concurrency-cap", "n-plus-one", "background-load", "long-transaction"},
	check:    checkIOUnderLock,
})

func checkIOUnderLock(m *model.Model) []*cause {
	var causes []*cause
	for _, lock := range m.FullOfKind(model.Mutex) {
		holders := lock.TopHolder(model.Any)
		if holders == nil || !mostlyWaits(holders) {
			continue
		}
		c := heldLock(m, lock, holders)
		c.Fix = fmt.Sprintf("Don't wait with the lock held: release it before the call at %s, and take it again to store the result. "+
			"If the call must be exclusive, lock by key.", c.Holder)
		causes = append(causes, c)
	}
	return causes
}
