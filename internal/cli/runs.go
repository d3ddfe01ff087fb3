package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/brunt-dev/brunt/internal/report"
	"github.com/brunt-dev/brunt/internal/store"
)

// historyFlags pick runs from a store.
type historyFlags struct {
	outputFlags
	tags []string
}

func (f *historyFlags) register(command *cobra.Command) {
	command.Flags().StringArrayVar(&f.tags, "tag", nil,
		"only runs with this `tag`; if repeated, a run must have all of the tags")
	f.registerStore(command.Flags())
	command.Flags().SortFlags = false
}

// list warns of each run that can't be read, and goes on.
func (f *historyFlags) list(command *cobra.Command) ([]store.Entry, error) {
	entries, damaged, err := store.At(f.dir()).List()
	if err != nil {
		return nil, couldNotRun(err)
	}
	for _, problem := range damaged {
		fmt.Fprintf(command.ErrOrStderr(), "Warning: a run can't be read: %s.\n", report.Clean(problem.Error()))
	}
	return slices.DeleteFunc(entries, func(e store.Entry) bool {
		return slices.ContainsFunc(f.tags, func(tag string) bool { return !slices.Contains(e.Tags, tag) })
	}), nil
}

func runsCommand() *cobra.Command {
	var flags historyFlags
	var trend bool
	last := 0
	command := &cobra.Command{
		Use:   "runs",
		Short: "List stored runs, show their trend, or prune them",
		Example: `  brunt runs --tag nightly --last 10
  brunt runs --trend
  brunt runs prune --keep 50`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			entries, err := flags.list(command)
			if err != nil {
				return err
			}
			if last > 0 {
				entries = entries[max(len(entries)-last, 0):]
			}
			switch {
			case len(entries) == 0 && !flags.json:
				fmt.Fprintf(command.ErrOrStderr(), "There are no such runs in %s.\n", report.Clean(flags.dir()))
				return nil
			case trend:
				series, leftOut := report.Trends(entries)
				return show(command, flags.json, struct {
					Format int              `json:"format"`
					Series []*report.Series `json:"series"`
				}{1, series}, func(w io.Writer) error { return report.WriteTrends(w, series, leftOut) })
			}
			return show(command, flags.json, listed(entries), func(w io.Writer) error {
				return report.Runs(w, entries)
			})
		},
	}
	command.Flags().BoolVar(&trend, "trend", false, "show how each test's result changed from run to run")
	command.Flags().Var(countFlag(&last, 1_000_000_000), "last", "show only the newest `N` runs")
	flags.register(command)
	command.AddCommand(pruneCommand())
	return command
}

type listedRuns struct {
	Format int             `json:"format"`
	Runs   []report.Listed `json:"runs"`
}

func listed(entries []store.Entry) listedRuns { return listedRuns{1, report.Listing(entries)} }

func pruneCommand() *cobra.Command {
	var flags historyFlags
	var keep int
	var age time.Duration
	var dryRun bool
	command := &cobra.Command{
		Use:   "prune",
		Short: "Delete old runs",
		Long: `Delete old runs, except those that --keep or --older-than keeps. A run with a tag is
deleted only if --tag picks it, and a run that can't be read never is.`,
		Example: `  brunt runs prune --older-than 30d --dry-run
  brunt runs prune --tag nightly --keep 14`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if keep == 0 && age == 0 {
				return errors.New("say what to spare, with --keep or --older-than")
			}
			entries, err := flags.list(command)
			if err != nil {
				return err
			}
			entries = slices.DeleteFunc(entries, func(e store.Entry) bool {
				return len(e.Tags) > 0 && len(flags.tags) == 0
			})
			runs, surplus, verb := store.At(flags.dir()), store.Surplus(entries, keep, age, time.Now()), "Would delete"
			if !dryRun {
				verb = "Deleted"
				runs.Sweep(time.Now())
				for _, e := range surplus {
					if err := runs.Remove(e); err != nil {
						return couldNotRun(err)
					}
				}
			}
			return show(command, flags.json, listed(surplus), func(w io.Writer) error {
				if _, err := fmt.Fprintf(w, "%s %d of %d runs.\n",
					verb, len(surplus), len(entries)); err != nil || len(surplus) == 0 {
					return err
				}
				return report.Runs(w, surplus)
			})
		},
	}
	command.Flags().Var(countFlag(&keep, 1_000_000_000), "keep", "keep the newest `N` runs")
	command.Flags().Var(ageFlag(&age), "older-than", "delete only runs older than this, such as 12h or 30d")
	command.Flags().BoolVar(&dryRun, "dry-run", false, "list the runs that would be deleted, and delete none")
	flags.register(command)
	return command
}
