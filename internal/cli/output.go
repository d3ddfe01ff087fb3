package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/brunt-dev/brunt/internal/experiment"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/release"
	"github.com/brunt-dev/brunt/internal/report"
	"github.com/brunt-dev/brunt/internal/store"
)

// outputFlags say where a result goes.
type outputFlags struct {
	json       bool
	store      string
	tags       []string
	prometheus string // the address to export at, for a command that sends load
	page       bool   // write the HTML report at once
}

// register is for a command that makes a run.
func (o *outputFlags) register(flags *pflag.FlagSet) {
	flags.Var(tagsFlag(&o.tags), "tag", "a name to find the run by; repeatable")
	o.registerStore(flags)
}

func (o *outputFlags) registerStore(flags *pflag.FlagSet) {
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

// load reads the run that the user named.
func (o *outputFlags) load(name string) (entry store.Entry, err error) {
	entry.Dir, err = store.At(o.dir()).Find(name)
	if err == nil {
		entry.Run, err = store.Load(entry.Dir)
	}
	if err != nil {
		return entry, exit{exitUsage, err}
	}
	return entry, nil
}

// runExperiment runs an experiment with a live view on stderr, saves and prints its
// result, and returns its exit.
func (o *outputFlags) runExperiment(
	command *cobra.Command, do func(experiment.ProgressReporter) (*store.Run, error),
) error {
	runs, err := o.open()
	if err != nil {
		return err
	}
	live := report.NewLive(command.ErrOrStderr())
	var reporter experiment.ProgressReporter = live
	if o.prometheus != "" {
		exporter, err := report.NewExporter(withColon(o.prometheus))
		if _, malformed := errors.AsType[*net.AddrError](err); malformed {
			return errors.New("--prometheus: write a port, or a host and a port, such as 127.0.0.1:9464")
		} else if err != nil {
			return couldNotRun(fmt.Errorf("--prometheus: %w", err))
		}
		defer exporter.Close()
		live.Say("Live metrics are at " + exporter.URL() + ".")
		reporter = exported{live, exporter}
	}
	run, err := do(reporter)
	live.Close()
	if err != nil {
		return exitFor(command, err)
	}
	savedIn, err := o.save(runs, run)
	if err != nil {
		run.Warn(store.ActionNeeded, "saving this run failed: "+err.Error())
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
	if o.page && savedIn != "" {
		if path, err := savePage(command, store.Entry{Run: run, Dir: savedIn}); err != nil {
			live.Say("Warning: the report could not be written: " + err.Error() + ".")
		} else if o.json {
			live.Say("The report is " + path)
		} else {
			fmt.Fprintln(command.OutOrStdout(), "The report is", report.Clean(path))
		}
	}
	return exit{code: exitCode(run)}
}

func (o *outputFlags) save(runs *store.Store, run *store.Run) (dir string, err error) {
	run.Version, run.Tags, run.TookSeconds = release.Version(), o.tags, time.Since(run.Started).Round(time.Millisecond).Seconds()
	return runs.Save(run, report.Markdown(run))
}

// exitFor ends a command whose experiment gave no result.
func exitFor(command *cobra.Command, err error) error {
	if command.Context().Err() != nil {
		return exit{code: exitInterrupted}
	}
	if _, decided := errors.AsType[exit](err); decided {
		return err
	}
	if _, theirs := errors.AsType[experiment.InputError](err); theirs {
		return exit{exitUsage, err}
	}
	return couldNotRun(err)
}

// show prints value as JSON if that was asked for, and otherwise by write.
func show[T any](command *cobra.Command, asJSON bool, value T, write func(io.Writer) error) (err error) {
	if asJSON {
		err = json.NewEncoder(command.OutOrStdout()).Encode(value)
	} else {
		err = write(command.OutOrStdout())
	}
	if err != nil {
		return couldNotRun(err)
	}
	return nil
}

func exitCode(run *store.Run) int {
	return map[store.Outcome]int{
		store.OutcomeDone: exitDone, store.OutcomeMissed: exitMissed, store.OutcomeFailed: exitCouldNotRun,
		store.OutcomeInconclusive: exitInconclusive, store.OutcomeInterrupted: exitInterrupted,
	}[run.Outcome()]
}

// exported is a live view that also feeds an exporter.
type exported struct {
	*report.Live
	exporter *report.Exporter
}

func (e exported) Progress(title string, p *load.Progress) {
	e.Live.Progress(title, p)
	e.exporter.Progress(p)
}

// logTo is safe for concurrent use.
func logTo(command *cobra.Command) func(string) {
	logger := log.New(command.ErrOrStderr(), "", log.LstdFlags)
	return func(line string) { logger.Print(report.Clean(line)) }
}
