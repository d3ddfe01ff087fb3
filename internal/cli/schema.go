package cli

import (
	"github.com/spf13/cobra"

	"github.com/brunt-dev/brunt/internal/scenario/script"
)

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the JSON Schema of scenario files, for an editor",
		Example: "  brunt schema > scenario.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if _, err := command.OutOrStdout().Write(script.Schema()); err != nil {
				return couldNotRun(err)
			}
			return nil
		},
	}
}
