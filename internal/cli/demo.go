package cli

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"time"

	"github.com/spf13/cobra"

	"github.com/brunt-dev/brunt/internal/collect/pages"
	"github.com/brunt-dev/brunt/internal/collect/pprof"
	"github.com/brunt-dev/brunt/internal/demo"
	"github.com/brunt-dev/brunt/internal/experiment"
	"github.com/brunt-dev/brunt/internal/scenario/script"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

const demoServiceName, demoTokenVariable = "demo-service", "BRUNT_DEMO_TOKEN"

// demoHold and demoBudget are the --hold of the demo's search and the --budget of its tuning. Tests shorten them.
var demoHold, demoBudget = 3 * time.Second, 45 * time.Second

func demoCommand() *cobra.Command {
	output := outputFlags{page: true}
	command := &cobra.Command{
		Use:   "demo",
		Short: "Measure, diagnose and tune a built-in service",
		Long: `Start a small built-in service as a child process, find its capacity and its
bottleneck, tune it, confirm the gain, and write a report. The service has a real,
ordinary bottleneck, and every figure is measured.`,
		Example: "  brunt demo",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return output.runExperiment(command, func(reporter experiment.ProgressReporter) (*store.Run, error) {
				return runDemo(command.Context(), reporter)
			})
		},
	}
	output.register(command.Flags())
	return command
}

func runDemo(ctx context.Context, reporter experiment.ProgressReporter) (*store.Run, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	child, token := exec.Command(self, demoServiceName), rand.Text()
	child.Env = append(os.Environ(), demoTokenVariable+"="+token)
	address, stop, err := demo.Start(child)
	if err != nil {
		return nil, err
	}
	defer stop()
	probe, err := pprof.New(address, pages.Access{Header: http.Header{"Authorization": {"Bearer " + token}}})
	if err != nil {
		return nil, err
	}
	target, err := script.FromURL(ctx, "http://"+address+demo.Path, script.Options{})
	if err != nil {
		return nil, err
	}
	setup := experiment.Setup{
		Observe: experiment.ObserveConfig{Pprof: []*pprof.Client{probe}},
		Script:  target,
		SLO: stats.SLO{
			{Quantile: 0.99, Limit: float64(100 * time.Millisecond)}, {Metric: stats.Errors, Limit: 0.01},
		},
		Timeout:  defaultTimeout,
		Reporter: reporter,
	}
	shown := target.Shown + " --slo '" + setup.SLO.String() + "'"
	reporter.Say("Started a small Go service that has kit/probe, and a fix behind a flag: encoding its response once. What follows is:")
	reporter.Say(fmt.Sprintf("  brunt find %s --hold %s", shown, demoHold))
	reporter.Say(fmt.Sprintf("  brunt tune %s --knob %s=0,1 --budget %s\n", shown, demo.Knob, demoBudget))
	return experiment.Tune(ctx, setup, experiment.Tuning{
		FindFirst: &experiment.Search{Hold: demoHold},
		Budget:    demoBudget,
		Knobs:     []experiment.Knob{{Name: demo.Knob, Values: []string{"0", "1"}}},
	})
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
			return demo.Serve(ctx, os.Getenv(demoTokenVariable), command.OutOrStdout())
		},
	}
}
