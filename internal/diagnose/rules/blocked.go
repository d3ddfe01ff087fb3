package rules

import (
	"fmt"

	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// blockedCalls returns a cause for each blocker that matches and that keeps some line's calls waiting inside a
// dependency. Those calls are slow only under load, or only now and then, and their slowness is its symptom.
func blockedCalls(m *model.Model, match func(*model.Blocker) bool) []*cause {
	var blockers []*model.Blocker
	victims := map[*model.Call]*callGroup{}
	for _, group := range callsByLine(m) {
		blocker := m.BlockerOf(group.main())
		if blocker == nil || !match(blocker) {
			continue
		}
		// A server that brunt can see inside tells who blocks whom, but not what a request does while it holds a lock.
		if (blocker.Idle == nil || blocker.Call.Background) && m.ServerOf(group.main()) != nil {
			continue
		}
		if victims[blocker.Call] == nil {
			victims[blocker.Call] = &callGroup{place: group.place}
			blockers = append(blockers, blocker)
		}
		victims[blocker.Call].calls = append(victims[blocker.Call].calls, group.calls...)
	}
	var causes []*cause
	for _, blocker := range blockers {
		if c := blockedBy(m, blocker, victims[blocker.Call]); c != nil {
			causes = append(causes, c)
		}
	}
	return causes
}

func blockedBy(m *model.Model, blocker *model.Blocker, victims *callGroup) *cause {
	waits := func(d *model.Demand) bool { return victims.works(d) && d.Sample == nil }
	var shares model.Ranking[*model.Resource]
	for _, r := range m.Bottlenecks {
		if r.Kind == model.Remote || r.Kind == model.Latency {
			shares.Add(r, r.Share(waits))
		}
	}
	if shares.Top().Amount < thresholds.WaitExplains {
		return nil
	}
	call := blocker.Call
	c := at(m, m.CallPlace(call.Path))
	holds := fmt.Sprintf("The %s at %s takes %s", nounOf(call), c.Site, seconds(blocker.Seconds))
	fix := "Make it shorter: work in small batches, and commit each."
	if call.Protocol == evidence.ProtocolRedis {
		fix = "Redis runs one command at a time. Use one that touches fewer elements, as SCAN does in place of KEYS."
	}
	if blocker.Idle != nil {
		statement := c.Site
		c = at(m, slowCallPlace(m, blocker.Idle, []*model.Demand{{Path: call.Path}}))
		holds = fmt.Sprintf("A transaction keeps the locks of %s for %s, while %s %s",
			statement, seconds(blocker.Seconds), c.Site, model.Doing([]*model.Demand{blocker.Idle}))
		fix = "Do this before the transaction begins or after it commits."
	}
	c.on(shares.Top().Key, func(d *model.Demand) bool { return waits(d) || d.Call == call }, thresholds.MaxRemoved)
	c.Route, c.Statement, c.Share = call.Routes.Majority(), call.Statement, victims.wait(m).Share
	c.explains = []string{"slow-dependency", "pool-too-small", "cache-stampede", "connection-churn"}
	c.inTransaction = []*model.Call{call}
	c.Summary = fmt.Sprintf("%s, and the %s at %s waits for it in %s. That %s.",
		holds, nounOf(victims.main()), m.Site(victims.place), call.Name(), c.takes())
	c.Evidence = []string{stateOf(m, c.resource), "of the calls that wait, " + victims.timing(m)}
	c.Fix = fix
	return c
}
