package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/brunt-dev/brunt/internal/experiment"
	"github.com/brunt-dev/brunt/internal/store"
)

func diagnoseCommand() *cobra.Command {
	var flags observeFlags
	var output outputFlags
	var databases databaseFlags
	var overloaded bool
	window := 5 * time.Second
	command := &cobra.Command{
		Use:   "diagnose [ADDRESS | FILE... | RUN]",
		Short: "Diagnose a live service or saved profiles, with no load from brunt",
		Long: `Diagnose a service under its own traffic, or from a CPU profile, an execution
trace, and heap and goroutine profiles that you saved, or from a stored run.

With no load of its own, brunt can't tell whether the service is too slow, so it
reports only what is plainly saturated. If you know that it is, say --strained.`,
		Example: `  brunt diagnose 127.0.0.1:6060 --src .
  brunt diagnose cpu.pprof trace.out --strained
  brunt diagnose --pid 4242 --metrics 127.0.0.1:9090`,
		RunE: func(command *cobra.Command, arguments []string) error {
			files := flags.takeAddresses(arguments)
			observe, err := flags.read()
			if err != nil {
				return err
			}
			live := len(observe.Pprof)+len(observe.Metrics)+observe.PID > 0 || databases.given()
			if files == nil {
				observe.Databases, err = databases.read()
				if err != nil {
					return err
				}
				live = live || observe.Databases != nil
			}
			switch {
			case live && files != nil:
				return fmt.Errorf("%s is not an address; diagnose either a live service or saved files", files[0])
			case !live && files == nil:
				return errors.New("name the service's pprof address, or saved profiles, as in: brunt diagnose 127.0.0.1:6060")
			}
			return output.runExperiment(command, func(reporter experiment.ProgressReporter) (run *store.Run, err error) {
				if live {
					return experiment.Diagnose(command.Context(), observe, window, overloaded, reporter)
				}
				if dir, isRun := storedRun(store.At(output.dir()), files); isRun {
					run, err = experiment.DiagnoseRun(command.Context(), dir, observe.Src, overloaded)
				} else {
					run, err = experiment.DiagnoseFiles(command.Context(), inFolders(files), observe.Src, overloaded)
				}
				if errors.Is(err, os.ErrNotExist) {
					err = fmt.Errorf("%w; name a live service as host:port, or give --store for a run that is not in %s",
						err, output.dir())
				}
				if err != nil {
					return nil, exit{exitUsage, err}
				}
				return run, nil
			})
		},
	}
	set := command.Flags()
	set.VarP(profileFlag(&window), "duration", "d",
		fmt.Sprintf("how long to profile a live service; also -z (default %s)", window))
	alias(set, "duration", "z")
	set.BoolVar(&overloaded, "strained", false,
		"the service is too slow now: name the likeliest cause, even if nothing is saturated")
	flags.register(set)
	databases = registerDatabases(set)
	output.register(set)
	set.SortFlags = false
	return command
}

var hostAndPort = regexp.MustCompile(`^[^/\\]*:\d+(/|$)`)

// takeAddresses treats arguments that are addresses as --pprof, and returns the rest.
func (f *observeFlags) takeAddresses(arguments []string) (rest []string) {
	for _, argument := range arguments {
		if _, err := os.Stat(argument); err != nil &&
			(strings.Contains(argument, "://") || hostAndPort.MatchString(argument)) {
			f.pprof = append(f.pprof, argument)
		} else {
			rest = append(rest, argument)
		}
	}
	return rest
}

// storedRun finds the run that the one argument names. A file of that name comes first.
func storedRun(runs *store.Store, arguments []string) (dir string, found bool) {
	if len(arguments) != 1 {
		return "", false
	}
	if _, err := os.Stat(arguments[0]); err == nil {
		return arguments[0], store.IsRun(arguments[0])
	}
	dir, err := runs.Find(arguments[0])
	return dir, err == nil
}

// inFolders replaces each folder with the files in it.
func inFolders(paths []string) (files []string) {
	for _, path := range paths {
		entries, _ := os.ReadDir(path)
		before := len(files)
		for _, entry := range entries {
			if entry.Type().IsRegular() && !strings.HasPrefix(entry.Name(), ".") {
				files = append(files, filepath.Join(path, entry.Name()))
			}
		}
		if len(files) == before {
			files = append(files, path)
		}
	}
	return files
}
