package rules

import (
	"fmt"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
)

var _ = register(&Rule{
	ID:       "repeated-setup",
	Meaning:  "Requests build a regexp, template, compressor, time zone, key, validator or client that could be built once.",
	Needs:    []*Need{needsCPUProfile},
	Explains: []string{"gc-too-frequent", "heap-scan"},
	check:    checkRepeatedSetup,
})

func checkRepeatedSetup(m *model.Model) []*cause {
	var causes []*cause
	for _, cost := range cpuCosts(m, model.SettingUp) {
		c := onCPU(m, cost, 1)
		c.Summary = fmt.Sprintf("Building %s anew for each request, %s, %s.",
			cost.Activity.Detail, c.where(), c.takes())
		c.Evidence = append(c.Evidence, collectorEvidence(m)...)
		c.Fix = "Build it once, at start-up, and share it."
		if cost.Activity.Detail == golang.SetupCompressor {
			c.Evidence = append(c.Evidence,
				"a gzip or zlib writer is built at its first write, so look for the NewWriter at or before that line")
			c.Fix = "Keep compressors in a sync.Pool, and Reset one for each use."
		}
		causes = append(causes, c)
	}
	for _, c := range []*cause{clientForEachRequest(m), httpClientForEachRequest(m)} {
		if c != nil {
			c.explains = []string{"connection-churn", "tls-handshakes", "goroutine-leak", "fd-leak", "memory-leak"}
			c.explainsAll = true
			causes = append(causes, c)
		}
	}
	return causes
}

// clientForEachRequest finds churn that comes from a pool that is built for one request.
func clientForEachRequest(m *model.Model) *cause {
	c := churn(m)
	if c == nil {
		return nil
	}
	step := churnStep(m)
	place, seen := m.ClientPlace(step, maxConnecting(step))
	for _, cost := range m.RequestCosts() {
		if !seen && cost.Activity.Detail == golang.SetupClient {
			place, _ = m.CostPlace(cost.Paths(func(s *model.Sample) float64 { return s.Cores + s.Bytes }))
			seen = true
		}
	}
	if !seen {
		return nil
	}
	c.Site, c.Via = m.Site(place), m.Via(place)
	c.Summary = fmt.Sprintf("Requests build %s anew at %s, and so open %s new connections a second.",
		golang.SetupClient, c.Site, number(dialRate(step)))
	c.Fix = "Build it once, at start-up, and share it."
	return c
}

// httpClientForEachRequest finds idle connections that pile up, one for each call.
func httpClientForEachRequest(m *model.Model) *cause {
	grown := growingGoroutines(m, func(s stack) bool { return golang.ReadLoop.In(s) && !golang.Select.In(s) })
	var calls float64
	for _, call := range m.Loaded.Calls {
		if call.Client == golang.HTTP {
			calls += call.RoundTrips / m.Loaded.Rate
		}
	}
	if grown == nil || grown.perRequest < thresholds.DialsOften*min(calls, 1) ||
		dialsPerRequest(m.Loaded) < grown.perRequest/2 {
		return nil
	}
	place := dialingPlace(m)
	if built, seen := m.TransportPlace(place.Path); seen {
		place = built
	}
	c := leakCause(m, place, grown, "idle connections")
	c.Summary = fmt.Sprintf("Each call at %s gets a new HTTP client, which keeps its connection%s", c.Site, c.Summary)
	c.Fix = "Make one http.Client and http.Transport at start-up, and share them."
	return c
}

// dialingPlace returns the line of the HTTP call that waits the most for new connections.
func dialingPlace(m *model.Model) model.Place {
	path := m.TopPath(func(p *model.ClassifiedSpan) bool {
		return p.Client == golang.HTTP && golang.PoolOf(p.Stack) != nil
	})
	if path == nil {
		path = m.TopPath(callsOut)
	}
	if call := m.Loaded.CallNear(golang.HTTP, path); call != nil {
		return m.DialPlace(m.Loaded, call)
	}
	return model.Deepest(path)
}
