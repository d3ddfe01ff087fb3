package cli

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/brunt-dev/brunt/internal/experiment"
	"github.com/brunt-dev/brunt/internal/store"
)

func tuneCommand() *cobra.Command {
	var flags loadFlags
	var trials trialFlags
	var tuning experiment.Tuning
	var knobs []string
	command := &cobra.Command{
		Use:   "tune TARGET [--build PKG | -- COMMAND ARGS]",
		Short: "Search runtime and pool settings, and measure whether the best one helps",
		Long: `Try GOGC, GOMEMLIMIT, GOMAXPROCS, the pools that the service registers with
kit/probe, your own settings and, with --build, profile-guided optimization. The
best is confirmed against the baseline on fresh trials.

With neither --build nor a command, the running service is tuned through its
probe, and left as it was found. This overloads the service on purpose.`,
		Example: `  brunt tune http://127.0.0.1:8080/matches --build ./cmd/server --max-memory 512Mi
  brunt tune journey.yaml --build ./cmd/server --postgres postgres://owner@127.0.0.1/shop --try-indexes
  brunt tune http://127.0.0.1:8080/matches --knob DB_POOL=10,25,50,100 -- ./server
  brunt tune http://127.0.0.1:8080/matches --knob N=4,16,64 -R 500 --goal p99 -- ./server --workers {N}
  brunt tune http://127.0.0.1:8080/matches --pprof 127.0.0.1:6060 --pprof-header @token.txt`,
		RunE: func(command *cobra.Command, arguments []string) (err error) {
			setup, err := flags.read(command, arguments)
			if err != nil {
				return err
			}
			tuning.Trials, err = trials.read()
			if err != nil {
				return err
			}
			tuning.Knobs, err = parseKnobs(knobs)
			if err != nil {
				return err
			}
			if tuning.Trials.Goal == store.MetricCapacity && tuning.Trials.Rate > 0 {
				return errors.New("--rate is for a goal other than capacity; to bound the load, use --max-rate")
			}
			return flags.runExperiment(command, func() (*store.Run, error) {
				return experiment.Tune(command.Context(), setup, tuning)
			}, &setup)
		},
	}
	set := command.Flags()
	set.StringArrayVar(&knobs, "knob", nil,
		"values to try, as `NAME=A,B,C`, for an environment variable, a {NAME} in the command, or a probe's knob; repeatable")
	set.Var(durationFlag(&tuning.Budget, 30*time.Second), "budget",
		fmt.Sprintf("time limit, counted from when the service first answers (default %s)", experiment.DefaultBudget))
	set.Var(sizeFlag(&tuning.MaxMemory), "max-memory",
		"reject settings that make the service use more memory than this, such as 512Mi or 2G")
	set.BoolVar(&tuning.TryIndexes, "try-indexes", false,
		"create the indexes that the diagnosis advises in the --postgres or --mysql database, measure them, and drop them")
	trials.register(set, "500ms, or by --budget")
	flags.register(command, capHelp)
	return command
}

var knobName = regexp.MustCompile(`^[A-Za-z_][\w.-]*$`)

func parseKnobs(texts []string) (knobs []experiment.Knob, err error) {
	const maxKnobs, maxValues = 32, 32
	for _, text := range texts {
		name, list, _ := strings.Cut(text, "=")
		k := experiment.Knob{Name: strings.TrimSpace(name)}
		for value := range strings.SplitSeq(list, ",") {
			value = strings.TrimSpace(value)
			if value != "" && !slices.Contains(k.Values, value) {
				k.Values = append(k.Values, value)
			}
		}
		switch {
		case !knobName.MatchString(k.Name) || len(k.Values) == 0:
			return nil, errors.New("--knob is written NAME=A,B,C, as in DB_POOL=10,25,50")
		case len(k.Values) > maxValues || len(texts) > maxKnobs:
			return nil, fmt.Errorf("--knob: the limit is %d knobs of %d values each", maxKnobs, maxValues)
		case slices.ContainsFunc(knobs, func(other experiment.Knob) bool { return other.Name == k.Name }):
			return nil, fmt.Errorf("--knob %s is given twice; list its values with commas", k.Name)
		}
		knobs = append(knobs, k)
	}
	return knobs, nil
}
