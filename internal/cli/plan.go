package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/brunt-dev/brunt/internal/experiment"
	"github.com/brunt-dev/brunt/internal/plan"
	"github.com/brunt-dev/brunt/internal/store"
	"github.com/brunt-dev/brunt/internal/units"
)

const (
	maxPlannedReplicas = 1_000_000
	maxPlannedTimes    = 1_000_000
)

func planCommand() *cobra.Command {
	var output outputFlags
	var question plan.Options
	var rate string
	var userInterval time.Duration
	command := &cobra.Command{
		Use:   "plan RUN --rate RATE",
		Short: "Project what a higher rate would take, from a stored run",
		Long: `Work out the replicas, cores, connections and memory that a rate would take, and
whether a shared resource stops it whatever their number. It sends no load.
The best run to plan from is one of find, with the database named.`,
		Example: `  brunt plan latest --rate 10x
  brunt plan latest --rate 5000 --cpus 4 --db-cores 16
  brunt plan latest --replicas 3`,
		RunE: func(command *cobra.Command, arguments []string) error {
			if len(arguments) != 1 {
				return errors.New("name one run, as in: brunt plan latest --rate 10x")
			}
			if rate == "" && question.Replicas == 0 && question.CoresEach == 0 {
				return errors.New("give the rate to plan for, as in --rate 5000 or --rate 10x")
			}
			times, err := readPlannedRate(rate, &question.Rate)
			if err != nil {
				return fmt.Errorf("--rate: %w", err)
			}
			if command.Flags().Changed("headroom") && question.Headroom < 0.1 {
				return errors.New("--headroom is the share of each resource to use, from 10% to 100%")
			}
			question.UserInterval = userInterval.Seconds()
			entry, err := output.load(arguments[0])
			// A plan is stored as a run too, so it is often the latest. It stands for the run that it was made from.
			if err == nil && entry.Run.Command == "plan" {
				entry, err = output.load(strings.TrimPrefix(entry.Run.Target.Observed, "run "))
			}
			if err != nil {
				return err
			}
			return output.runExperiment(command, func(experiment.ProgressReporter) (*store.Run, error) {
				run, err := experiment.Plan(command.Context(), entry.Dir, question, times)
				if err != nil {
					return nil, exit{exitUsage, err}
				}
				return run, nil
			})
		},
	}
	set := command.Flags()
	set.StringVarP(&rate, "rate", "R", "",
		"the `rate` to plan for, in the run's unit a second, or as a multiple of the run's, such as 10x")
	set.Var(shareFlag(&question.Headroom), "headroom", "the share of each resource that the plan may use (default 70%)")
	set.Var(coresFlag(&question.CoresEach), "cpus", "the cores of each replica (default: as in the run)")
	set.Var(countFlag(&question.Replicas, maxPlannedReplicas), "replicas",
		"also give the capacity of this many replicas (default 1)")
	set.Var(coresFlag(&question.DatabaseCores), "db-cores",
		"the cores of each SQL server (default: this machine's, if the server ran here)")
	set.Var(durationFlag(&userInterval, time.Millisecond), "user-interval",
		"how often one user starts a flow, for the number of users (default 30s)")
	output.register(set)
	set.SortFlags = false
	return command
}

// readPlannedRate either sets a rate, or returns a multiple of the run's. With no text, that is one.
func readPlannedRate(text string, rate *float64) (times float64, err error) {
	text = strings.TrimSpace(text)
	number := strings.TrimRight(text, "xX×")
	switch {
	case text == "":
		return 1, nil
	case number == text:
		return 0, rateFlag(rate).Set(text)
	}
	times, err = units.ParseNumber(number)
	if err == nil && (times <= 0 || times > maxPlannedTimes) {
		err = fmt.Errorf("a multiple must be above zero, and at most %dx", maxPlannedTimes)
	}
	return times, err
}
