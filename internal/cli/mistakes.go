package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/brunt-dev/brunt/internal/input"
)

// explainUsage puts a usage error in the terms of the likeliest slip.
func explainUsage(command *cobra.Command, arguments []string, err error) string {
	flags := command.Flags()
	for _, argument := range arguments {
		if argument == "--" {
			break
		}
		// Go's own flag package takes one dash, and here that makes letters of the name.
		word, _, _ := strings.Cut(argument, "=")
		if name, dashed := strings.CutPrefix(word, "-"); dashed && len(name) > 1 && flags.Lookup(name) != nil {
			return fmt.Sprintf("write --%s, with two dashes", name)
		}
	}
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err.Error()
	}
	var names []string
	flags.VisitAll(func(f *pflag.Flag) {
		if !f.Hidden {
			names = append(names, "--"+f.Name)
		}
	})
	text := err.Error()
	if unknown.GetSpecifiedShortnames() == "" {
		text += input.Suggest("--"+unknown.GetSpecifiedName(), names)
	}
	if flags.Changed("build") {
		text += "\nThe service's own arguments go after --, as in: --build ./cmd/server -- --port 8080"
	}
	return text
}
