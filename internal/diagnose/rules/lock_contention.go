package rules

import (
	"fmt"
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
)

var _ = register(&Rule{
	ID:      "lock-contention",
	Meaning: "Requests wait for one mutex, whose holder computes.",
	Needs:   []*Need{needsWaits},
	Explains: []string{
		"cpu-hotspot", "serialization", "alloc-churn", "background-load", "pool-too-small", "concurrency-cap",
	},
	check: checkLockContention,
})

func checkLockContention(m *model.Model) []*cause {
	var causes []*cause
	for _, lock := range m.FullOfKind(model.Mutex) {
		holders := lock.TopHolder(model.Any)
		if holders != nil && mostlyWaits(holders) {
			continue
		}
		c := heldLock(m, lock, holders)
		c.Fix = "Hold the lock for less time, or split it into shards by key."
		if holders != nil {
			// Outside the lock the work still takes its CPU, unless its result can be kept.
			work := holders[0].Place.Frame()
			c.relief.Removes = model.Fraction(thresholds.HalfRemoved, func(d *model.Demand) bool {
				return d.Passes(work)
			})
			c.Fix = fmt.Sprintf("Move the work at %s out of the lock: copy what it needs, unlock, and then do it. "+
				"If its result changes rarely, keep that.", c.Holder)
		}
		c.Evidence = append(c.Evidence, fmt.Sprintf("the service uses %.1f cores", m.Loaded.UsedCores()))
		causes = append(causes, c)
	}
	return causes
}

func mostlyWaits(demands []*model.Demand) bool {
	var waiting, all float64
	for _, d := range demands {
		all += d.Busy
		if d.Waits() {
			waiting += d.Busy
		}
	}
	return waiting > all/2
}

// heldLock starts a cause at the line where a lock's largest holder takes it. holders is nil if none was seen.
func heldLock(m *model.Model, lock *model.Resource, holders []*model.Demand) *cause {
	c := at(m, m.AcquirePlace(lock))
	c.resource, c.relief, c.Share = lock, &model.Relief{Lifts: lock}, lock.Wait.Share
	c.Evidence = []string{"the wait is " + describeWait(m, lock.Wait)}
	c.symptom = fmt.Sprintf("%s is spent waiting for %s.", waitShare(m, lock.Wait), lock.Name)
	c.Summary = c.symptom
	if holders == nil {
		return c
	}
	c.has = func(d *model.Demand) bool { return slices.Contains(holders, d) }
	c.describeDemands(lock, holders)
	c.Holder = new(m.Site(holders[0].Place))
	who := "The lock at %s is held while %s %s"
	if holders[0].Background {
		who = "A background goroutine holds the lock at %s while %s %s"
	}
	c.Summary = fmt.Sprintf(who+". %s is spent waiting for it.", c.Site,
		c.Holder, model.Doing(holders), waitShare(m, lock.Wait))
	// A wait that began before the trace has no stack, so a long hold may be seen only as it ends.
	if lock.Utilization() < thresholds.NegligibleShare {
		return c
	}
	c.Evidence = append(c.Evidence, fmt.Sprintf("the lock is held %s of the time, and %s accounts for %s of that",
		percent(lock.Utilization()), c.Holder, percent(lock.Share(c.has))))
	return c
}
