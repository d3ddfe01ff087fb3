package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/brunt-dev/brunt/internal/experiment"
	"github.com/brunt-dev/brunt/internal/release"
	"github.com/brunt-dev/brunt/internal/report"
	"github.com/brunt-dev/brunt/internal/store"
	"github.com/brunt-dev/brunt/internal/webhook"
)

func watchCommand() *cobra.Command {
	var flags observeFlags
	var output outputFlags
	var hookURL string
	var duration time.Duration
	keep := 100
	config := experiment.WatchConfig{Sample: 2 * time.Second, Every: time.Minute, Thresholds: experiment.Thresholds{
		FunctionShare: 0.5, GCShare: 0.25, MinCores: 0.25, Goroutines: 10_000, Quiet: 10 * time.Minute,
	}}
	command := &cobra.Command{
		Use:   "watch ADDRESS...",
		Short: "Sample a production service lightly, and alert with evidence",
		Long: `Take a short CPU profile and a goroutine count now and then. When one function's
share of the CPU, the collector's share or the number of goroutines crosses its
threshold, diagnose the service, keep the evidence as a run, and print one line
of JSON. It sends no load, and goes on until it is interrupted.`,
		Example: `  brunt watch 127.0.0.1:6060
  brunt watch 127.0.0.1:6060 --gc-share 15% --goroutines 50k --webhook @hook-url.txt`,
		RunE: func(command *cobra.Command, arguments []string) (err error) {
			flags.pprof = append(flags.pprof, arguments...)
			config.Observe, err = flags.read()
			if err != nil {
				return err
			}
			switch {
			case len(config.Observe.Pprof) < max(len(config.Observe.Metrics), 1):
				return errors.New("name the pprof address of each process, as in: brunt watch 127.0.0.1:6060")
			case config.Sample > config.Every:
				return fmt.Errorf("--sample (%s) can't be longer than --every (%s)", config.Sample, config.Every)
			}
			a := alerter{command: command, keep: keep, tags: output.tags}
			if command.Flags().Changed("webhook") {
				a.hook, err = webhook.New(hookURL)
				if err != nil {
					return fmt.Errorf("--webhook: %w", err)
				}
			}
			a.runs, err = output.open()
			if err != nil {
				return err
			}
			ctx := command.Context()
			if duration > 0 {
				var stop context.CancelFunc
				ctx, stop = context.WithTimeout(ctx, duration)
				defer stop()
			}
			a.reporter = report.NewLive(command.ErrOrStderr())
			config.Reporter, config.Raise = a.reporter, a.raise
			switch err := experiment.Watch(ctx, config); {
			case command.Context().Err() != nil:
				return exit{code: exitInterrupted}
			case err != nil:
				return couldNotRun(err)
			}
			return nil
		},
	}
	set := command.Flags()
	set.Var(durationFlag(&config.Every, time.Second), "every", "how often to sample (default 1m)")
	set.Var(profileFlag(&config.Sample), "sample", "how long each CPU profile is (default 2s)")
	set.Var(shareFlag(&config.Thresholds.FunctionShare), "function-share",
		"alert when one function of the service has more than this share of its CPU (default 50%)")
	set.Var(shareFlag(&config.Thresholds.GCShare), "gc-share",
		"alert when the garbage collector has more than this share of the CPU (default 25%)")
	set.Var(countFlag(&config.Thresholds.Goroutines, 1_000_000_000),
		"goroutines", "alert when the service has more goroutines than this (default 10k)")
	set.Var(coresFlag(&config.Thresholds.MinCores), "min-cores",
		"skip alerts on shares of CPU below this many cores (default 0.25)")
	set.Var(durationFlag(&config.Thresholds.Quiet, 0), "quiet",
		"minimum time between two alerts of the same kind (default 10m)")
	set.StringVar(&hookURL, "webhook", "", "also POST each alert to this `URL`, or to the one in @FILE")
	set.Var(countFlag(&keep, 1_000_000), "max-runs",
		"save a run for at most this many alerts; later alerts are reported but not saved (default 100)")
	set.VarP(durationFlag(&duration, time.Second), "duration", "d", "stop after this long; also -z (default: never)")
	alias(set, "duration", "z")
	flags.register(set)
	output.register(set)
	set.MarkHidden("json") // which it always is
	set.SortFlags = false
	return command
}

// alerter keeps an alert's evidence and tells of it. No failure of either ends the watch.
type alerter struct {
	command  *cobra.Command
	reporter experiment.ProgressReporter
	runs     *store.Store
	tags     []string
	hook     *webhook.Hook // may be nil
	keep     int           // how many more runs may be saved
}

func (a *alerter) raise(run *store.Run) {
	run.Version, run.Tags = release.Version(), a.tags
	dir, err := "", errors.New("--max-runs has been reached")
	a.keep--
	if a.keep >= 0 {
		dir, err = a.runs.Save(run, report.Markdown(run))
	}
	if err != nil {
		a.reporter.Say("Warning: keeping the evidence failed: " + err.Error() + ".")
	}
	for _, alert := range run.Alerts {
		line, _ := json.Marshal(report.NewNotice(run, alert, dir))
		if _, err := a.command.OutOrStdout().Write(append(line, '\n')); err != nil {
			a.reporter.Say("Warning: printing an alert failed: " + err.Error() + ".")
		}
		if a.hook != nil {
			// An interruption must not lose an alert that has been raised.
			if err := a.hook.Post(context.WithoutCancel(a.command.Context()), line); err != nil {
				a.reporter.Say("Warning: the webhook failed: " + err.Error() + ".")
			}
		}
	}
}
