package cli

import (
	"context"
	"io"
	"net/url"
	"os"
	"os/exec"
	"time"

	"github.com/spf13/cobra"

	"github.com/brunt-dev/brunt/internal/demo"
	"github.com/brunt-dev/brunt/internal/experiment"
	"github.com/brunt-dev/brunt/internal/scenario"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

const demoServiceName = "demo-service"

func demoCommand() *cobra.Command {
	var output outputFlags
	command := &cobra.Command{
		Use:   "demo",
		Short: "Find the capacity and the bottleneck of a built-in service",
		Long: `Start a small built-in service as a child process, and run find on it.
The service has a real, ordinary bottleneck, and every figure is measured.`,
		Example: "  brunt demo",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return output.conduct(command, func(audience experiment.Audience) (*store.Run, error) {
				return runDemo(command.Context(), audience)
			})
		},
	}
	output.register(command.Flags())
	return command
}

func runDemo(ctx context.Context, audience experiment.Audience) (*store.Run, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	address, stop, err := demo.Start(exec.Command(self, demoServiceName))
	if err != nil {
		return nil, err
	}
	defer stop()
	setup := experiment.Setup{
		Request:  scenario.Request{URL: &url.URL{Scheme: "http", Host: address, Path: demo.Path}},
		SLO:      stats.SLO{{Quantile: 0.99, Limit: float64(100 * time.Millisecond)}, {Metric: stats.Errors, Limit: 0.01}},
		Timeout:  defaultTimeout,
		Audience: audience,
	}
	const hold = 5 * time.Second
	audience.Say("Started a small Go service that has net/http/pprof. What follows is:")
	audience.Say("  brunt find " + setup.Request.URL.String() + " --slo '" + setup.SLO.String() + "' --hold " + hold.String() + "\n")
	return experiment.Find(ctx, setup, experiment.Search{Hold: hold})
}

// demoServiceCommand is the demo's child. It ends when its standard input does.
func demoServiceCommand() *cobra.Command {
	return &cobra.Command{
		Use:    demoServiceName,
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			// A terminal's Ctrl-C reaches both processes, and must not fail the requests in flight.
			ctx, cancel := context.WithCancel(context.WithoutCancel(command.Context()))
			defer cancel()
			go func() {
				io.Copy(io.Discard, command.InOrStdin())
				cancel()
			}()
			return demo.Serve(ctx, command.OutOrStdout())
		},
	}
}
