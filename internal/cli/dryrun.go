package cli

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brunt-dev/brunt/internal/experiment"
	"github.com/brunt-dev/brunt/internal/report"
	"github.com/brunt-dev/brunt/internal/scenario/script"
)

// dryRun stores nothing. It exits 1 if a step failed, and 3 if none succeeded.
// A failure after a condition was overruled does not count.
func dryRun(
	command *cobra.Command, setup *experiment.Setup,
	equipped func(experiment.ProgressReporter, func() error) error, asJSON bool,
) error {
	if setup.Script.Replay != nil {
		return errors.New("--dry-run is for a URL or a scenario; for a log, try `brunt replay -n 10`")
	}
	live := report.NewLive(command.ErrOrStderr())
	var exchanges []script.Exchange
	err := equipped(live, func() (err error) {
		exchanges, err = experiment.DryRun(command.Context(), *setup)
		return err
	})
	live.Close()
	if err != nil || command.Context().Err() != nil {
		return exitFor(command, err)
	}
	result := struct {
		Format    int               `json:"format"`
		Exchanges []script.Exchange `json:"exchanges"`
	}{1, exchanges}
	if err := show(command, asJSON, result, func(w io.Writer) error { return writeExchanges(w, exchanges) }); err != nil {
		return err
	}
	succeeded := func(e script.Exchange) bool { return e.Error == "" }
	failed := func(e script.Exchange) bool { return e.Error != "" && !e.Excused }
	switch {
	case !slices.ContainsFunc(exchanges, succeeded):
		return exit{code: exitCouldNotRun}
	case slices.ContainsFunc(exchanges, failed):
		return exit{code: exitMissed}
	}
	return nil
}

func writeExchanges(w io.Writer, exchanges []script.Exchange) error {
	var text strings.Builder
	marked := func(mark, lines string) {
		for line := range strings.Lines(strings.NewReplacer("\r", "", "\t", "  ").Replace(lines)) {
			fmt.Fprintf(&text, "  %s %s\n", mark, strings.TrimRight(line, "\n"))
		}
	}
	forced := ""
	for _, e := range exchanges {
		if e.Forced != forced {
			forced = e.Forced
			text.WriteString("\n")
			if forced != "" {
				fmt.Fprintf(&text, "Playing the flow again, to force %s:\n", forced)
			}
		}
		fmt.Fprintf(&text, "%s%s\n", strings.TrimPrefix(e.Flow+": ", ": "), e.Step)
		marked(">", e.Sent)
		if e.Status != 0 || e.Error == "" {
			marked("<", e.Outcome())
		}
		marked("<", e.Received)
		for _, name := range slices.Sorted(maps.Keys(e.Saved)) {
			marked("=", name+": "+e.Saved[name])
		}
		if e.Excused {
			marked("?", "failed, but does not count, because a condition was overruled: "+e.Detail)
		} else if e.Error != "" {
			marked("!", "failed: "+e.Detail)
		}
	}
	_, err := io.WriteString(w, report.Clean(text.String()))
	return err
}
