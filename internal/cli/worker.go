package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/brunt-dev/brunt/internal/fleet"
)

func workerCommand() *cobra.Command {
	var flags brokerFlags
	var worker fleet.Worker
	command := &cobra.Command{
		Use:   "worker --nats URL --allow HOST",
		Short: "Run a load worker for a fleet",
		Long: `Wait on a NATS server for a run, send a share of its load, and wait for the next.
Start one on each machine, then add --nats URL --workers N to run, find, tune, ab or replay.

A worker sends load only to the hosts that --allow names. It runs no command and
reads no file for a run, and stops its load within 3 s of losing the coordinator.`,
		Example: `  brunt worker --nats nats://10.0.0.2:4222 --allow staging.example --region eu-west
  brunt worker --nats tls://nats.example:4222 --nats-creds worker.creds --allow 10.1.0.0/16`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			broker, err := flags.read()
			if err != nil {
				return err
			} else if worker.Allow == nil {
				return errors.New("name where this worker may send load, as in --allow staging.example")
			} else if len(worker.Name) > maxLabel || len(worker.Region) > maxLabel {
				return fmt.Errorf("--name and --region may have at most %d bytes", maxLabel)
			}
			worker.Say = logTo(command)
			if err := worker.Serve(command.Context(), broker); err != nil {
				return couldNotRun(err)
			}
			return nil
		},
	}
	set := command.Flags()
	set.Func("allow", "a `HOST`, *.domain or CIDR range to send load to, with or without a port; repeatable",
		worker.Allow.Add)
	set.StringVar(&worker.Region, "region", "", "a `label` by which results are grouped")
	set.StringVar(&worker.Name, "name", "",
		"the worker's `name` in results (default: the machine's, and the process id)")
	flags.register(set)
	set.SortFlags = false
	return command
}

const maxLabel = 253 // as long as a host's name
