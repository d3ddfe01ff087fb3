package cli

import (
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/brunt-dev/brunt/internal/doctor"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/report"
)

func doctorCommand() *cobra.Command {
	plan := doctor.Plan{Connections: 1000, Rate: 10_000}
	var asJSON bool
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check this host's limits against a planned load",
		Long: `Check this host's limits against a planned load, and print the fixes. It changes
nothing. Run it where brunt will run, and where the service will.`,
		Example: "  brunt doctor -c 20k -R 50k",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			checks := doctor.Examine(doctor.ReadHost(load.DescriptorLimit()), plan)
			return show(command, asJSON, struct {
				Format int            `json:"format"`
				Plan   doctor.Plan    `json:"plan"`
				Ready  bool           `json:"ready"`
				Checks []doctor.Check `json:"checks"`
			}{
				1, plan,
				!slices.ContainsFunc(checks, func(c doctor.Check) bool { return c.Verdict == doctor.Problem }), checks,
			},
				func(w io.Writer) error { return report.Checks(w, plan, checks) })
		},
	}
	flags := command.Flags()
	flags.VarP(countFlag(&plan.Connections, load.MaxConnections),
		"connections", "c", "the planned number of open connections (default 1000)")
	flags.VarP(rateFlag(&plan.Rate), "rate", "R", "requests a second (default 10k)")
	flags.BoolVar(&plan.NoKeepAlive, "no-keepalive", false, "plan for a new connection for each request")
	flags.BoolVar(&asJSON, "json", false, "print the checks as one JSON object")
	return command
}
