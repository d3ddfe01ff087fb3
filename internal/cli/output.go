package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/brunt-dev/brunt/internal/experiment"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/report"
	"github.com/brunt-dev/brunt/internal/store"
)

// outputFlags say where a result goes.
type outputFlags struct {
	json  bool
	store string
}

func (o *outputFlags) register(flags *pflag.FlagSet) {
	flags.BoolVar(&o.json, "json", false, "print the result as one JSON object, and nothing else on stdout")
	flags.StringVar(&o.store, "store", "", "the `folder` where runs are kept (default $BRUNT_STORE, or .brunt)")
}

func (o *outputFlags) dir() string { return cmp.Or(o.store, os.Getenv("BRUNT_STORE"), ".brunt") }

func (o *outputFlags) open() (*store.Store, error) {
	runs, err := store.Open(o.dir())
	if err != nil {
		return nil, couldNotRun(fmt.Errorf("runs can't be saved: %w; choose another folder with --store", err))
	}
	return runs, nil
}

// findRun takes a run's folder, or its id in the store.
func (o *outputFlags) findRun(name string) (dir string, found bool) {
	for _, dir := range []string{name, filepath.Join(o.dir(), name)} {
		if store.IsRun(dir) {
			return dir, true
		}
	}
	return "", false
}

// conduct runs an experiment with a live view on stderr, saves and prints its
// result, and returns its exit.
func (o *outputFlags) conduct(command *cobra.Command, do func(experiment.Audience) (*store.Run, error)) error {
	runs, err := o.open()
	if err != nil {
		return err
	}
	live := report.NewLive(command.ErrOrStderr())
	run, err := do(live)
	if live.Close(); err != nil && command.Context().Err() != nil {
		return exit{code: exitInterrupted}
	} else if _, decided := errors.AsType[exit](err); decided {
		return err
	} else if err != nil {
		return couldNotRun(err)
	}
	run.Version = version()

	savedIn, err := runs.Save(run, report.Markdown(run))
	if err != nil {
		run.Warnings = append(run.Warnings, "saving this run failed: "+err.Error())
	}
	if o.json {
		for _, warning := range run.Warnings {
			live.Say("Warning: " + warning + ".")
		}
		err = run.Encode(command.OutOrStdout())
	} else {
		err = report.Summary(command.OutOrStdout(), run, savedIn)
	}
	if err != nil {
		return couldNotRun(fmt.Errorf("printing run %s: %w", run.ID, err))
	}
	return exit{code: exitCode(run)}
}

func exitCode(run *store.Run) int {
	atStake := run.SLO != nil || run.Capacity != nil
	// An abort, or a search, may end on figures with no success among them.
	succeeded := run.Requests.OK > 0 || run.Succeeded && (run.Stopped == store.Aborted || run.Capacity != nil)
	switch {
	case run.Stopped == store.Interrupted:
		return exitInterrupted
	case run.Target.Observed != "":
		return exitDone
	case run.Stopped == store.Rejected || run.Stopped == store.Unresponsive || run.Stopped == store.Crashed || !succeeded:
		return exitCouldNotRun
	case atStake && run.LimitedBy == load.ByGenerator, run.Capacity != nil && run.LimitedBy == load.ByConnections:
		return exitInconclusive
	case run.Stopped == store.Aborted, run.SLO != nil && !run.SLO.Met, run.Capacity != nil && !run.Capacity.Conclusive:
		return exitMissed
	}
	return exitDone
}
