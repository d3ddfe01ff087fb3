package rules

import (
	"fmt"

	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
)

var _ = register(&Rule{
	ID:       "tls-handshakes",
	Meaning:  "TLS handshakes take much of the CPU, with clients or with a dependency.",
	Needs:    []*Need{needsCPUProfile},
	Explains: []string{"connection-churn", "gc-too-frequent", "heap-scan", "slow-dependency"},
	check:    checkTLSHandshakes,
})

func checkTLSHandshakes(m *model.Model) []*cause {
	profile := m.Loaded.Profile
	share := model.Ratio(profile.Handshakes, profile.Total)
	// The other side of the service's own handshakes costs as much again.
	if c := churn(m); c != nil && share >= thresholds.CPUCostShare/2 {
		c.Share, c.explainsAll = share, true
		c.Summary = fmt.Sprintf("%s of the service's CPU goes to TLS handshakes for the call at %s, which keeps making new connections.",
			percent(share), c.Site)
		return []*cause{c}
	}
	var causes []*cause
	for _, cost := range cpuCosts(m, model.Handshaking) {
		c := onCPU(m, cost, thresholds.MaxRemoved)
		c.Summary = fmt.Sprintf("Making TLS handshakes %s.", c.takes())
		c.Fix = "Keep connections alive, so that one handshake serves many requests. " +
			"For the rest, allow session resumption, and prefer an ECDSA certificate to RSA."
		causes = append(causes, c)
	}
	return causes
}
