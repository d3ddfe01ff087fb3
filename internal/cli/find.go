package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/brunt-dev/brunt/internal/experiment"
	"github.com/brunt-dev/brunt/internal/scenario/script"
	"github.com/brunt-dev/brunt/internal/store"
)

func findCommand() *cobra.Command {
	var flags loadFlags
	var search experiment.Search
	var by string
	command := &cobra.Command{
		Use:   "find TARGET [-- COMMAND ARGS]",
		Short: "Find the highest rate that meets an SLO, and what stops the service there",
		Long: `Find the highest rate that meets an SLO, and what stops the service there. For
the cause, brunt must see inside: use --build or --pprof, and name the databases.
This overloads the target on purpose. On a shared system, set --max-rate and --abort-on.

With no --slo, one is derived from the target's unloaded latency.`,
		Example: `  brunt find http://127.0.0.1:8080/matches --slo 'p99<100ms,errors<1%'
  brunt find http://127.0.0.1:8080/matches --pprof 127.0.0.1:6060
  brunt find http://127.0.0.1:8080/matches --build ./cmd/server -- --listen 127.0.0.1:8080
  brunt find https://staging.example/matches -H @headers.txt --max-rate 5k --abort-on 'errors>20%' --hold 10m
  brunt find journey.yaml --build ./cmd/server --postgres postgres://monitor@127.0.0.1/shop
  brunt find --by connections ws://127.0.0.1:8080/ws
  brunt find --by faults -R 200 outage.yaml
  brunt find access.log.gz --to http://127.0.0.1:8080`,
		RunE: func(command *cobra.Command, arguments []string) error {
			setup, err := flags.read(command, arguments)
			if err != nil {
				return err
			}
			if by != "rate" && by != script.Connections && by != "faults" {
				return errors.New("--by is rate, connections or faults")
			}
			byRate := by == "rate" && setup.Script.Unit != script.Connections
			if search.Budget > 0 && !byRate {
				return errors.New("--budget is for a search by rate")
			}
			if search.Budget > 0 && search.Hold+search.Step > search.Budget {
				return errors.New("--hold or -d is longer than --budget allows")
			}
			return flags.runExperiment(command, func() (*store.Run, error) {
				if by == "faults" {
					return experiment.FindBreakingPoints(command.Context(), setup, search)
				} else if by == script.Connections || setup.Script.Unit == script.Connections {
					return experiment.FindConnections(command.Context(), setup, search)
				}
				return experiment.Find(command.Context(), setup, search)
			}, &setup)
		},
	}
	set := command.Flags()
	set.StringVar(&by, "by", "rate", "what to raise: rate, connections that are held at once, or the strength of a scenario's faults at the rate of -R")
	set.Var(rateFlag(&search.MaxRate), "max-rate", "never go above this many requests or flows a second (default 1M)")
	set.Var(durationFlag(&search.Hold, time.Second), "hold",
		"confirm the answer for this long, and lower it if that fails (default 10s; 5s with --by connections)")
	set.Var(durationFlag(&search.Budget, 15*time.Second), "budget",
		"answer within this time once the service answers, with a wider range if need be")
	set.VarP(rateFlag(&search.StartRate), "rate", "R",
		"the rate to start from (default: chosen from the unloaded latency, at most 200)")
	set.VarP(durationFlag(&search.Step, time.Millisecond), "duration", "d",
		"minimum duration of each step; also -z (default: 1s to 10s, depending on the phase)")
	alias(set, "duration", "z")
	flags.register(command, capHelp)
	return command
}
