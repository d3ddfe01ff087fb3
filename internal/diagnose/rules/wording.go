package rules

import (
	"fmt"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/evidence"
	"github.com/brunt-dev/brunt/internal/stats"
)

var (
	percent = stats.FormatShare
	number  = stats.FormatNumber
	bytes   = stats.FormatBytes
)

func seconds(s float64) string { return stats.FormatDuration(time.Duration(s * float64(time.Second))) }

func capitalized(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

func uncapitalized(text string) string { return strings.ToLower(text[:1]) + text[1:] }

// each is what a figure for a request is for.
func each(m *model.Model) string {
	if m.Rateless {
		return "a second"
	}
	return "a request"
}

// takes says how much of its resource a cause has: `takes 62% of the machine's CPU`.
func (c *cause) takes() string {
	share := percent(c.resource.Share(c.has))
	if c.resource.Kind == model.Remote {
		return fmt.Sprintf("takes %s of the time spent in %s", share, c.resource.Name)
	}
	if c.resource.Inferred {
		return fmt.Sprintf("lasts as long as %s of %s", share, c.resource.Name)
	}
	return fmt.Sprintf("takes %s of %s", share, c.resource.Name)
}

// describeWait gives a wait in words, for evidence.
func describeWait(m *model.Model, w model.Wait) string {
	if m.Rateless {
		return fmt.Sprintf("the time of %s requests at once", number(w.Seconds))
	}
	text := fmt.Sprintf("%s a request at %s req/s", seconds(w.Seconds), number(m.Loaded.Observation.Rate))
	if m.HasHealthyTimes() {
		text += fmt.Sprintf(", against %s at %s req/s", seconds(w.HealthySeconds), number(m.Healthy.Rate))
	}
	return text
}

// waitShare is "80% of a request's time", or of the slowest requests' if those are the trouble.
func waitShare(m *model.Model, w model.Wait) string {
	if m.Stalls() {
		return percent(w.TailShare) + " of the slowest requests' time"
	}
	return percent(w.Share) + " of a request's time"
}

// stateOf says how full a resource is, for evidence.
func stateOf(m *model.Model, r *model.Resource) string {
	switch r.Kind {
	case model.MachineCPU:
		return DescribeMachine(m)
	case model.ServiceCPU:
		if m.Loaded.Procs() == 0 {
			return fmt.Sprintf("the service uses %.2f cores", r.Busy)
		}
		return fmt.Sprintf("the service's processors (GOMAXPROCS %.0f) are %s busy",
			m.Loaded.Procs(), percent(min(m.Loaded.Utilization(), 1)))
	case model.Remote:
		return fmt.Sprintf("calls to %s take %.1f times as long as when healthy", r.Name, r.Slowdown())
	case model.DatabaseCPU:
		if r.Servers == 0 {
			return fmt.Sprintf("on average %s of its sessions are at work", number(r.Busy))
		}
		return fmt.Sprintf("%.2f of the %.0f cores that it can use are busy", r.Busy, r.Servers)
	case model.Latency:
		const assumption = "without a trace brunt assumes that requests wait for their statements"
		if r.Inferred && m.Starved() {
			return "other processes take most of the machine's CPU, and " + assumption
		}
		if r.Inferred {
			return "no resource is full, and " + assumption
		}
		return "no resource is full, so this is about latency"
	}
	return fmt.Sprintf("the wait for %s is %s", r.Name, describeWait(m, r.Wait))
}

// DescribeMachine says who uses the machine's cores. The model must have a Machine.
func DescribeMachine(m *model.Model) string {
	machine := m.Loaded.Machine
	users := []string{fmt.Sprintf("the service %.2f", m.Loaded.UsedCores())}
	var dependencies model.Ranking[string]
	for _, d := range m.Machine.Demands {
		if d.Query != nil {
			dependencies.Add(d.Query.Server.Name(), d.Busy)
		} else if d.Call != nil && d.Sample == nil {
			dependencies.Add(d.Call.Name(), d.Busy)
		}
	}
	dependencies.Add("brunt", machine.Generator)
	for _, entry := range dependencies.Sorted() {
		if entry.Amount >= thresholds.MinMeasurableCores {
			users = append(users, fmt.Sprintf("%s %.2f", entry.Key, entry.Amount))
		}
	}
	return fmt.Sprintf("%.2f of the machine's %.0f cores are busy (%s)",
		machine.Busy, machine.Cores, strings.Join(users, ", "))
}

// nounOf is what one call is called.
func nounOf(call *model.Call) string {
	switch call.Protocol {
	case evidence.ProtocolSQL, evidence.ProtocolPostgres, evidence.ProtocolMySQL:
		return "query"
	case evidence.ProtocolRedis:
		return "command"
	}
	return "call"
}

// where places a cost that may be on several lines: "most of it at main.go:12".
func (c *cause) where() string {
	if c.spread {
		return fmt.Sprintf("spread over several lines of which %s is the largest", c.Site)
	}
	return fmt.Sprintf("most of it at %s", c.Site)
}
