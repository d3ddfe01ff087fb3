package cli

import (
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/brunt-dev/brunt/internal/experiment"
	"github.com/brunt-dev/brunt/internal/store"
	"github.com/brunt-dev/brunt/internal/units"
)

func replayCommand() *cobra.Command {
	var flags loadFlags
	var shape experiment.Shape
	command := &cobra.Command{
		Use:   "replay LOG --to URL [-- COMMAND ARGS]",
		Short: "Send the requests of an access log at their own timing",
		Long: `Send the requests of an nginx, Apache, Caddy, Envoy or brunt-gateway log, plain or gzipped,
with their own timing and bursts. They go only to --to, and only GET and HEAD are
sent unless --methods names others. LOG may be - for the standard input.`,
		Example: `  brunt replay access.log.gz --to http://127.0.0.1:8080
  brunt replay access.log --to https://staging.example --speed 10 -d 5m --slo 'p99<200ms'`,
		RunE: func(command *cobra.Command, arguments []string) error {
			setup, err := flags.read(command, arguments)
			if err != nil {
				return err
			}
			return flags.runExperiment(command, func() (*store.Run, error) {
				return experiment.Run(command.Context(), setup, shape)
			}, &setup)
		},
	}
	set := command.Flags()
	set.Var(parsed[float64]{&flags.target.options.Speed, "times", func(text string) (float64, error) {
		speed, err := units.ParseNumber(strings.TrimRight(text, "x×"))
		if err != nil || speed < 0.001 || speed > 1e9 {
			return 0, errors.New("write how many times faster than the log, such as 10 or 0.5")
		}
		return speed, nil
	}}, "speed", "replay this many times faster than the log was written (default 1)")
	set.VarP(durationFlag(&shape.Duration, time.Millisecond), "duration", "d",
		"stop after this long; also -z (default: at the log's end)")
	set.VarP(countFlag(&shape.Count, maxRequests), "requests", "n", "stop after this many requests")
	alias(set, "duration", "z")
	flags.register(command, capHelp)
	for _, ofOtherTargets := range []string{"method", "body", "seed", "dry-run", "sse", "proto", "proto-path"} {
		set.MarkHidden(ofOtherTargets)
	}
	return command
}
