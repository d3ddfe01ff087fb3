package cli

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/brunt-dev/brunt/internal/fleet"
	"github.com/brunt-dev/brunt/internal/report"
)

// brokerFlags say how to reach NATS.
type brokerFlags struct{ url, credentials, ca, cert, key string }

func (f *brokerFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.url, "nats", "", "the `URL` of the NATS server that workers use (default $BRUNT_NATS, which keeps a password out of ps)")
	flags.StringVar(&f.credentials, "nats-creds", "", "a NATS credentials `file`")
	flags.StringVar(&f.ca, "nats-ca", "", "a PEM `file` of authorities to trust for NATS")
	flags.StringVar(&f.cert, "nats-cert", "", "a PEM `file` with a client certificate for NATS")
	flags.StringVar(&f.key, "nats-key", "", "a PEM `file` with its key (default: the same file)")
}

func (f *brokerFlags) read() (fleet.Broker, error) {
	broker := fleet.Broker{URL: cmp.Or(f.url, os.Getenv("BRUNT_NATS")), Credentials: f.credentials}
	if broker.URL == "" {
		return broker, errors.New("name the NATS server, as in --nats nats://127.0.0.1:4222")
	}
	c, err := readCertificates([3]string{"--nats-ca", "--nats-cert", "--nats-key"}, f.ca, f.cert, f.key)
	if c.authorities != nil || c.own != nil {
		broker.TLS = &tls.Config{RootCAs: c.authorities, Certificates: c.own}
	}
	return broker, err
}

// fleetFlags are a coordinator's.
type fleetFlags struct {
	brokerFlags
	workers int
}

func (f *fleetFlags) register(flags *pflag.FlagSet) {
	flags.Var(countFlag(&f.workers, fleet.MaxWorkers), "workers", "send the load from so many workers, and none from here; -R, -c and -n are for all together")
	f.brokerFlags.register(flags)
}

func (f *fleetFlags) read() (fleet.Broker, error) {
	if f.workers > 0 {
		return f.brokerFlags.read()
	} else if f.brokerFlags != (brokerFlags{}) {
		return fleet.Broker{}, errors.New("say how many workers to use, as in --workers 3")
	}
	return fleet.Broker{}, nil
}

func workerCommand() *cobra.Command {
	var flags brokerFlags
	var worker fleet.Worker
	command := &cobra.Command{
		Use:   "worker --nats URL --allow HOST",
		Short: "Be one member of a load fleet",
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
	set.Func("allow", "a `HOST`, *.domain or CIDR range to send load to, with or without a port; repeatable", worker.Allow.Add)
	set.StringVar(&worker.Region, "region", "", "a `label` by which results are grouped")
	set.StringVar(&worker.Name, "name", "", "its `name` in results (default: the machine's, and the process id)")
	flags.register(set)
	set.SortFlags = false
	return command
}

const maxLabel = 253 // as long as a host's name

// logTo is safe for concurrent use.
func logTo(command *cobra.Command) func(string) {
	logger := log.New(command.ErrOrStderr(), "", log.LstdFlags)
	return func(line string) { logger.Print(report.Clean(line)) }
}
