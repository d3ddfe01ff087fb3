package rules

import (
	"fmt"
	"regexp"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
)

var _ = register(&Rule{
	ID:       "cpu-hotspot",
	Meaning:  "One function, with what it calls, takes much of the CPU.",
	Needs:    []*Need{needsCPUProfile},
	Explains: []string{"gc-too-frequent", "heap-scan"},
	check:    checkCPUHotspot,
})

func checkCPUHotspot(m *model.Model) []*cause {
	var causes []*cause
	for _, cost := range cpuCosts(m, model.Computing, model.Calling) {
		if mostlyMemory(cost) {
			continue
		}
		c := onCPU(m, cost, thresholds.MaxRemoved)
		subject := fmt.Sprintf("%s, at %s,", golang.ShortName(cost.Function), c.Site)
		if callee := calleeAt(cost, c.Site); callee != "" {
			subject = fmt.Sprintf("The call of %s at %s", callee, c.Site)
		}
		c.Summary = fmt.Sprintf("%s %s.", subject, c.takes())
		c.Fix = hotspotFix(cost)
		if cost.Activity.Kind == model.Calling {
			c.relief.Removes = model.Fraction(thresholds.MuchRemoved, callsOfCost(cost))
		}
		// A login needs its hash, so there is nothing to remove.
		if hashesPassword(cost) && loginRoute.MatchString(c.Route) {
			c.Fix, c.unavoidable = loginFix, true
		}
		causes = append(causes, c)
	}
	return causes
}

// callsOfCost matches a client's CPU, and the dependency's own work for the same calls.
func callsOfCost(cost *model.CPUCost) func(*model.Demand) bool {
	calls := map[*model.Call]bool{}
	for _, sample := range cost.Samples {
		calls[sample.Call] = true
	}
	return func(d *model.Demand) bool { return cost.Has(d) || d.Call != nil && calls[d.Call] }
}

const fewerRowsFix = "The time goes to sending the call and reading its result. Ask for fewer rows and columns, or make the call less often."

const loginFix = "A password hash is slow on purpose, so don't weaken it. Logins need more cores, longer sessions, " +
	"or a limit on how many run at once."

var loginRoute = regexp.MustCompile(`(?i)log[-_]?in|sign[-_]?(in|up)|register|^POST .*(session|token|auth)`)

func hashesPassword(cost *model.CPUCost) bool {
	return shareIn(cost, golang.PasswordHash) >= thresholds.Majority
}

func hotspotFix(cost *model.CPUCost) string {
	switch {
	case cost.Activity.Kind == model.Calling:
		return fewerRowsFix
	case hashesPassword(cost):
		return "A password hash is slow on purpose, so don't weaken it. Check a secret once, at login, and give the client " +
			"a session or token for later requests. If this is the login, it needs more cores, or a limit on how many run at once."
	case shareIn(cost, golang.Compression) >= thresholds.Majority:
		return "Compress at a lower level, leave small responses alone, and keep the compressed bytes of what rarely changes."
	}
	return "Do this work less often (keep its result, or compute it ahead of the request) or by a cheaper method. " +
		"If it is all needed, add cores."
}
