package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/evidence"
)

var _ = register(&Rule{
	ID:       "connection-churn",
	Meaning:  "Connections to a dependency are opened, used briefly and dropped.",
	Needs:    []*Need{needsWaits, needsReadableTrace},
	Explains: []string{"slow-dependency", "pool-too-small"},
	Knob:     IdleKnob,
	check:    checkConnectionChurn,
})

func checkConnectionChurn(m *model.Model) []*cause {
	if m.Loaded.Seconds == 0 {
		return churningReportedPools(m)
	}
	c := churn(m)
	if c == nil {
		return nil
	}
	return []*cause{c}
}

func dialRate(s *model.Step) float64 {
	if s == nil {
		return 0
	}
	return s.SyscallRate(golang.Connect.In)
}

func dialsPerRequest(s *model.Step) float64 {
	if s == nil {
		return 0
	}
	return model.Ratio(dialRate(s), s.Observation.Rate)
}

// dialsAreCostly reports whether a few connections are enough to matter, as a database's are: they are closed as fast
// as they are made, and making them is much of the time spent with dependencies.
func dialsAreCostly(s *model.Step) bool {
	if dialRate(s) < thresholds.MinDialRate {
		return false
	}
	closes := s.SyscallRate(func(stack evidence.Stack) bool {
		return golang.Close.In(stack) && golang.ClientOf(stack) != nil
	})
	var connecting, all float64
	for _, call := range s.Calls {
		connecting += call.Connecting
		all += call.Connecting + call.Busy
	}
	return closes >= dialRate(s)/2 && connecting >= thresholds.ConnectingShare*all
}

// takesBottleneck reports whether making connections is much of a bottleneck's demand, however few they are. They must
// be made when healthy too, since an overload fills a pool once.
func takesBottleneck(m *model.Model) bool {
	_, share := m.Heaviest(func(d *model.Demand) bool { return d.Connects })
	steady := dialsPerRequest(m.Healthy) >= thresholds.KeepsPace*dialsPerRequest(m.Loaded)
	return share >= thresholds.DemandShare && dialRate(m.Healthy) > 0 && steady
}

// churnStep returns the step in which connections churn, or nil. Behind a slow dependency any client dials more, so
// there it counts only if it also did when healthy. And a pool with a queue hands connections on without closing
// them, so the loaded step may show none.
func churnStep(m *model.Model) *model.Step {
	if m.Rateless || !m.Overloaded && !m.OutOfCPU() {
		return nil
	}
	dials := dialsPerRequest(m.Loaded)
	dialedWhenHealthy := dialsPerRequest(m.Healthy) >= thresholds.DialsOften
	dialsOften, dialsAlways := dials >= thresholds.DialsOften, dials >= thresholds.DialsAlways
	switch {
	case dialsOften && (dialedWhenHealthy || dialsAlways || m.CPUBound()):
		return m.Loaded
	case dialsAreCostly(m.Loaded) && (len(m.FullOfKind(model.Remote)) == 0 || dialsAreCostly(m.Healthy)):
		return m.Loaded
	case takesBottleneck(m):
		return m.Loaded
	case dialsAreCostly(m.Healthy):
		return m.Healthy
	}
	return nil
}

// churn returns the cause for connections that churn, or nil.
func churn(m *model.Model) *cause {
	step := churnStep(m)
	if step == nil || len(step.Calls) == 0 {
		return nil
	}
	call := maxConnecting(step)
	has := func(d *model.Demand) bool {
		return d.Connects || d.Sample != nil && d.Sample.Activity.Kind == model.Handshaking
	}
	resource, _ := m.Heaviest(has)
	c := at(m, m.DialPlace(step, call))
	c.on(resource, has, 1)
	c.Statement, c.Share = "", m.Measure((*model.ClassifiedSpan).Connects).Share
	if call.Pool != "" {
		c.Resource = model.PoolID(call.Pool)
	}
	c.Summary = fmt.Sprintf("The service opens %s connections a second to %s, %.2g for each request, and drops them.",
		number(dialRate(step)), call.Dependency, dialsPerRequest(step))
	c.Evidence = []string{"requests wait for new connections for " +
		describeWait(m, m.Measure((*model.ClassifiedSpan).Connects))}
	if resource != nil && step == m.Loaded {
		c.Summary += fmt.Sprintf(" That %s.", c.takes())
		c.Evidence = append(c.Evidence, stateOf(m, resource))
	}
	if step != m.Loaded {
		c.Evidence = append(c.Evidence,
			"that is at half the capacity; under overload, connections go straight to a waiting request")
	}
	c.Fix, c.evident = churnFix(call), true
	return c
}

// maxConnecting returns the call that waits the most for new connections. The step must have calls.
func maxConnecting(step *model.Step) *model.Call {
	return slices.MaxFunc(step.Calls, func(a, b *model.Call) int {
		return cmp.Or(cmp.Compare(a.Connecting, b.Connecting), cmp.Compare(a.Busy, b.Busy))
	})
}

func churnFix(call *model.Call) string {
	switch {
	case call.Client == golang.HTTP:
		return "Keep them: share one client, leave keep-alive on, read each body to its end, " +
			"and raise the transport's MaxIdleConnsPerHost, which is 2 by default."
	case call.Client == golang.SQL:
		return "Keep them: raise db.SetMaxIdleConns, which is 2 by default, to the pool's size, and check db.SetConnMaxLifetime."
	case call.Client != nil && call.Client.IdleSetting != "":
		return fmt.Sprintf("Keep them: share one client, and raise %s.", call.Client.IdleSetting)
	}
	return "Keep them in a pool, and reuse them."
}

// churningReportedPools goes by what pools report of themselves, for a service whose waits can't be seen.
func churningReportedPools(m *model.Model) []*cause {
	var causes []*cause
	for _, pool := range m.Loaded.Pools {
		perRequest := pool.DiscardedPerSecond / m.Loaded.Rate
		if !m.Overloaded || m.Rateless || m.OutOfCPU() || perRequest < thresholds.DialsOften {
			continue
		}
		causes = append(causes, &cause{explainsAll: true, Finding: Finding{
			Resource: model.PoolID(pool.Name),
			Summary: fmt.Sprintf("The pool %q closes %.1f connections a request, because it may keep too few idle.",
				pool.Name, perRequest),
			Evidence: []string{fmt.Sprintf("%s are in use on average", number(pool.InUse))},
			Fix:      "Raise db.SetMaxIdleConns, which is 2 by default, to the pool's size.",
		}})
	}
	return causes
}
