package rules

import (
	"fmt"

	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
)

var _ = register(&Rule{
	ID:      "fd-limit",
	Meaning: "The service has used up its file descriptors. Any overload ends in this, so it comes last.",
	Needs:   []*Need{needsProcess},
	check:   checkFDLimit,
})

func checkFDLimit(m *model.Model) []*cause {
	p := m.Loaded.Process
	if p == nil || p.DescriptorLimit == 0 || p.Descriptors < thresholds.DescriptorsFull*p.DescriptorLimit {
		return nil
	}
	return []*cause{{tier: lastResort, Finding: Finding{
		Summary: fmt.Sprintf("The service has used up its %s file descriptors, so it can accept no more connections.",
			number(p.DescriptorLimit)),
		Evidence: []string{fmt.Sprintf("%s are open", number(p.Descriptors))},
		Fix:      "Raise its limit: `ulimit -n`, or LimitNOFILE for a systemd service.",
	}}}
}
