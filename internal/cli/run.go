package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/brunt-dev/brunt/internal/experiment"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/store"
)

const (
	defaultDuration = 10 * time.Second
	maxRequests     = uint64(1e12)
)

func runCommand() *cobra.Command {
	var flags loadFlags
	var shape experiment.Shape
	var noFaults bool
	command := &cobra.Command{
		Use:   "run TARGET [-- COMMAND ARGS]",
		Short: "Run one load test",
		Long: `Run one load test, with a diagnosis if brunt can see inside the service or its database.
TARGET is a URL (http, https, ws, wss, grpc or grpcs) or a scenario file.

With --rate, requests are sent on schedule whatever the target does, as real
traffic is, and latency runs from when each was due. Without it, each connection
sends its next request when the last is answered. A wrk command line runs as it is.`,
		Example: `  brunt run -t4 -c400 -d30s --latency http://127.0.0.1:8080/
  brunt run -R 500 -d 1m --slo 'p99<100ms,errors<1%' http://127.0.0.1:8080/matches
  brunt run -n 1000 -H @headers.txt --body @like.json --expect-status 201 http://127.0.0.1:8080/likes
  brunt run -R 200 'http://127.0.0.1:8080/profiles/{{zipf 100000}}'
  brunt run -R 50 journey.yaml
  brunt run -c 10k -d 1m ws://127.0.0.1:8080/ws
  brunt run --body '{"name":"Ada"}' grpc://127.0.0.1:9090/hello.Greeter/SayHello`,
		RunE: func(command *cobra.Command, arguments []string) error {
			setup, err := flags.read(command, arguments)
			if err != nil {
				return err
			}
			faults := &setup.Script.Chaos
			if noFaults {
				faults.Windows = nil
			}
			ignoresStages := shape.Rate > 0 || len(setup.Script.Stages) == 0
			if shape.Duration == 0 && shape.Count == 0 && ignoresStages {
				shape.Duration = defaultDuration
				if faults.Windows != nil {
					shape.Duration = faults.End() +
						max(experiment.AfterFaults, faults.RecoverWithin+experiment.AfterFaults/2)
				}
			}
			if shape.Rate > 0 && shape.Duration == 0 && float64(shape.Count)/shape.Rate > load.MaxDuration.Seconds() {
				return fmt.Errorf("that many requests at that rate would take more than the limit of %.0fh",
					load.MaxDuration.Hours())
			}
			return flags.runExperiment(command, func() (*store.Run, error) {
				return experiment.Run(command.Context(), setup, shape)
			}, &setup)
		},
	}
	set := command.Flags()
	set.VarP(rateFlag(&shape.Rate), "rate", "R",
		"requests a second in all, such as 500, 0.5, 10k or 30/m (default: as fast as it answers)")
	set.VarP(durationFlag(&shape.Duration, time.Millisecond), "duration", "d",
		fmt.Sprintf("how long to run; also -z (default %s)", defaultDuration))
	set.VarP(countFlag(&shape.Count, maxRequests), "requests", "n", "how many requests to send")
	set.BoolVar(&noFaults, "no-faults", false, "run a scenario's proxies without its faults")
	alias(set, "duration", "z")
	flags.register(command, fmt.Sprintf("connections (default %d); with --rate, the maximum (default %d)",
		experiment.ClosedConnections, experiment.OpenConnections))
	return command
}
