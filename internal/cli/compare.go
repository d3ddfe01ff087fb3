package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/brunt-dev/brunt/internal/report"
)

func compareCommand() *cobra.Command {
	var output outputFlags
	command := &cobra.Command{
		Use:   "compare RUN RUN",
		Short: "Show two stored runs side by side",
		Long: `Show two stored runs side by side, and warn if they aren't comparable. One run of
each can't tell a change from noise, so there is no verdict.

` + runNames,
		Example: "  brunt compare previous latest\n  brunt compare k3f9 ./artifacts/20261225-113000-a7cd",
		RunE: func(command *cobra.Command, arguments []string) error {
			if len(arguments) != 2 {
				return errors.New("name two runs, as in: brunt compare previous latest")
			}
			a, err := output.load(arguments[0])
			if err != nil {
				return err
			}
			b, err := output.load(arguments[1])
			if err != nil {
				return err
			}
			comparison := report.Compare(a.Run, b.Run)
			return show(command, output.json, comparison, comparison.Write)
		},
	}
	output.registerStore(command.Flags())
	return command
}
