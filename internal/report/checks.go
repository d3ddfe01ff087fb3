package report

import (
	"fmt"
	"io"

	"github.com/brunt-dev/brunt/internal/doctor"
	"github.com/brunt-dev/brunt/internal/stats"
)

// Checks writes the verdicts of brunt doctor.
func Checks(w io.Writer, plan doctor.Plan, checks []doctor.Check) error {
	s := screenOf(w)
	lines := []string{fmt.Sprintf("For %s connections (-c) and %s req/s (-R):\n",
		stats.FormatNumber(float64(plan.Connections)), stats.FormatNumber(plan.Rate))}
	for _, c := range checks {
		style := good
		switch c.Verdict {
		case doctor.Problem:
			style = bad
		case doctor.Unknown:
			style = faint
		}
		lines = append(lines,
			s.hang(s.paint(style, fmt.Sprintf("%-9s", c.Verdict))+fmt.Sprintf("%-16s", c.Name), c.Detail))
		if c.Fix != "" {
			lines = append(lines, s.hang(fmt.Sprintf("%25s", "fix: "), c.Fix))
		}
	}
	return writeLines(w, lines)
}
