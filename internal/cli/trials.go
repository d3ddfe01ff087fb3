package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"github.com/brunt-dev/brunt/internal/experiment"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/shell"
	"github.com/brunt-dev/brunt/internal/store"
)

// trialFlags are those that ab and tune share.
type trialFlags struct {
	trials experiment.Trials
	before string
}

func (f *trialFlags) register(flags *pflag.FlagSet, defaultLength string) {
	t := &f.trials
	flags.Var(parsed[store.Metric]{&t.Goal, "metric", store.ParseMetric}, "goal",
		"the metric that decides the result: capacity, p99, p95, p50, cpu, alloc or memory (default capacity, or p99 with --rate)")
	flags.VarP(rateFlag(&t.Rate), "rate", "R",
		"the rate at which latency, CPU and memory are measured (default: half of the lowest capacity in the first trials)")
	flags.Var(rateFlag(&t.MaxRate), "max-rate", "never go above this many requests or flows a second")
	flags.VarP(durationFlag(&t.Length, load.Tick), "duration", "d",
		fmt.Sprintf("minimum duration of each phase of a trial; also -z (default %s)", defaultLength))
	flags.StringVar(&f.before, "before-trial", "",
		"a `command` that resets the service's state before each trial; $BRUNT_SIDE is A for the baseline, or else B")
	alias(flags, "duration", "z")
}

func (f *trialFlags) read() (t experiment.Trials, err error) {
	t = f.trials
	if t.MaxRate > 0 && t.Rate > t.MaxRate {
		return t, errors.New("--rate is above --max-rate")
	}
	if f.before == "" {
		return t, nil
	}
	for i, side := range []string{"A", "B"} {
		t.Before[i], err = splitCommand("--before-trial", f.before, experiment.SideVariable+"="+side)
	}
	return t, err
}

// splitCommand takes variables from the environment, and from any more that it is given.
func splitCommand(flag, line string, variables ...string) (shell.Command, error) {
	command, err := shell.Split(line, append(os.Environ(), variables...))
	if err != nil {
		return command, fmt.Errorf("%s: %w", flag, err)
	}
	return command, nil
}
