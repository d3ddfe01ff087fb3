// Package cli is brunt's command line.
//
// Each command has one file, which declares its flags, makes one call, usually into the package experiment, and prints
// the result through the package report. Flags that several commands share are structs with a register method, and
// help.go lists them under their headings. A command that returns an exit error sets the exit code. Any other error is
// a usage error.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/brunt-dev/brunt/internal/release"
	"github.com/brunt-dev/brunt/internal/report"
)

// Exit codes.
const (
	exitDone         = 0
	exitMissed       = 1
	exitUsage        = 2
	exitCouldNotRun  = 3
	exitInconclusive = 4
	exitInterrupted  = 130
)

// exit ends a command with a code. Any other error is one of usage.
type exit struct {
	code int
	err  error // nil if the output has said it all
}

func (e exit) Error() string { return fmt.Sprint(e.err) }

func couldNotRun(err error) error { return exit{exitCouldNotRun, err} }

// Main runs brunt with the arguments after the program's name, and returns its
// exit code. Ending ctx interrupts it.
func Main(ctx context.Context, arguments []string, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:   "brunt",
		Short: "Find how much a service can bear, and what stops it there",
		Example: `  brunt demo
  brunt find http://127.0.0.1:8080/matches --slo 'p99<100ms,errors<1%'
  brunt run -c 64 -d 30s http://127.0.0.1:8080/matches`,
		Version:       release.Version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	addGroup(root, "Measure a service",
		findCommand(), runCommand(), replayCommand(), abCommand(), tuneCommand(), demoCommand())
	addGroup(root, "Diagnose with no load", diagnoseCommand(), watchCommand())
	addGroup(root, "Write a scenario", recordCommand(), importCommand(), schemaCommand())
	addGroup(root, "Use stored runs", reportCommand(), planCommand(), runsCommand(), compareCommand())
	addGroup(root, "Set up a test", doctorCommand(), chaosCommand(), workerCommand())
	root.AddCommand(demoServiceCommand())
	groupFlagsInHelp(root)
	root.SetVersionTemplate("brunt {{.Version}}\n")
	if slices.Equal(arguments, []string{"version"}) {
		arguments = []string{"--version"}
	}
	root.SetArgs(arguments)
	printed := &watchedWriter{Writer: stdout}
	root.SetOut(printed)
	root.PersistentPreRun = func(*cobra.Command, []string) { root.SetOut(stdout) } // ours check for themselves, and look for a terminal
	root.SetErr(stderr)

	command, err := root.ExecuteContextC(ctx)
	ended, planned := errors.AsType[exit](err)
	if !planned && printed.failure != nil {
		ended, planned = exit{exitCouldNotRun, printed.failure}, true
	} else if err == nil {
		return exitDone
	}
	if !planned {
		fmt.Fprintf(stderr, "brunt: %s\nSee '%s --help'.\n",
			report.Clean(explainUsage(command, arguments, err)), command.CommandPath())
		return exitUsage
	}
	if ended.err != nil {
		fmt.Fprintf(stderr, "brunt: %s\n", report.Clean(ended.err.Error()))
	}
	return ended.code
}

// watchedWriter remembers a failure, which cobra's own printing would drop.
type watchedWriter struct {
	io.Writer
	failure error
}

func (w *watchedWriter) Write(text []byte) (int, error) {
	n, err := w.Writer.Write(text)
	w.failure = cmp.Or(w.failure, err)
	return n, err
}
