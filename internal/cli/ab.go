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

const maxPairs = 500

func abCommand() *cobra.Command {
	var flags loadFlags
	var trials trialFlags
	var comparison experiment.Comparison
	var sides [2]string
	command := &cobra.Command{
		Use:   "ab TARGET --a A --b B",
		Short: "Compare two commands, URLs or git revisions in interleaved trials",
		Long: `Compare B with A in interleaved trials, and say whether it is better, worse or no
different. A and B are two commands, two URLs, or with --build two git revisions,
which are built aside; --b then defaults to the working tree.

A command is split into words as a shell would, and not given to a shell. The
exit code is 1 if B is worse or, with --fail-on, if a gate fails. It is 4
if a gate seems to fail, but that may be noise.`,
		Example: `  brunt ab http://127.0.0.1:8080/matches --a ./old --b 'GOGC=400 ./new --cache'
  brunt ab http://127.0.0.1:8080/matches http://127.0.0.1:8081/matches
  brunt ab http://127.0.0.1:8080/matches --build ./cmd/server --a main --fail-on 'capacity<-5%' -- --listen 127.0.0.1:8080`,
		RunE: func(command *cobra.Command, arguments []string) (err error) {
			variants, err := readVariants(command, &flags, arguments, sides)
			if err != nil {
				return err
			}
			comparison.Trials, err = trials.read()
			if err != nil {
				return err
			}
			if comparison.MaxPairs > 0 && comparison.MaxPairs < experiment.MinMaxPairs {
				return fmt.Errorf("--trials: fewer than %d pairs can show only a very large difference",
					experiment.MinMaxPairs)
			}
			return flags.runExperiment(command, func() (*store.Run, error) {
				return experiment.Compare(command.Context(), variants[0], variants[1], comparison)
			}, &variants[0].Setup, &variants[1].Setup)
		},
	}
	set := command.Flags()
	set.StringVar(&sides[0], "a", "", "the baseline: a `command`, a URL, or with --build a git revision")
	set.StringVar(&sides[1], "b", "", "the `command`, URL or revision to judge")
	set.Var(parsed[[]experiment.Gate]{&comparison.Gates, "changes", func(text string) ([]experiment.Gate, error) {
		more, err := experiment.ParseGates(text)
		return append(comparison.Gates, more...), err
	}}, "fail-on", "exit 1 only on a significant change beyond this, such as 'capacity<-5%,p99>+20%'")
	set.Var(countFlag(&comparison.MaxPairs, maxPairs), "trials",
		fmt.Sprintf("maximum number of trials of each side; it stops sooner once the answer is known (default %d)",
			experiment.DefaultMaxPairs))
	set.Var(durationFlag(&comparison.Budget, 15*time.Second), "budget",
		fmt.Sprintf("start no pair of trials that would end after this time (default %s, or none with --trials)",
			experiment.DefaultComparisonBudget))
	set.Var(shareFlag(&comparison.Margin), "margin",
		"call the sides the same if they differ by less than this (default 5%)")
	trials.register(set, experiment.DefaultLength.String())
	flags.register(command, capHelp)
	return command
}

func isURL(text string) bool {
	scheme, _, found := strings.Cut(text, "://")
	return found && !strings.ContainsAny(scheme, " =/")
}

// readVariants works out which of the three forms was meant.
func readVariants(
	command *cobra.Command, flags *loadFlags, arguments []string, sides [2]string,
) (variants [2]experiment.Variant, err error) {
	targets, afterDash := splitAtDash(command, arguments)
	if len(targets) == 2 && sides == [2]string{} {
		sides, targets = [2]string(targets), nil
	}
	build, byURL := flags.setup.Launch.Build, isURL(sides[0]) || isURL(sides[1])
	bothAreURLs := isURL(sides[0]) && isURL(sides[1])
	launches := build != "" || afterDash != nil
	switch {
	case sides[0] == "" || sides[1] == "" && build == "":
		return variants, errors.New("name both sides: --a COMMAND --b COMMAND, two URLs, or --build PKG --a REVISION")
	case byURL && (!bothAreURLs || launches):
		return variants, errors.New("the sides must be of one kind: two URLs of running services, two commands, or with --build two revisions")
	case build == "" && afterDash != nil:
		return variants, errors.New("arguments after -- are for --build; put a command's own in --a and --b")
	case flags.observe.pid != 0:
		return variants, errors.New("--pid can't name two processes; use --pprof or --metrics, once for each side")
	}
	for i, side := range sides {
		v, own := &variants[i], *flags
		switch {
		case byURL:
			own.observe, err = flags.observe.ofSide(i)
			if err != nil {
				return variants, err
			}
			target := side
			if len(targets) > 0 && !isURL(targets[0]) {
				target, own.target.to = targets[0], side
			} else if len(targets) > 0 && strings.Trim(origin.ReplaceAllString(side, ""), "/") == "" {
				target = strings.TrimRight(side, "/") + origin.ReplaceAllString(targets[0], "")
			}
			v.Setup, err = own.readTarget(command, target, nil)
		case build != "":
			v.Revision = side
			v.Setup, err = own.read(command, arguments)
		case len(targets) != 1 && len(targets) != 2:
			return variants, fmt.Errorf("name the target that both commands serve, or one for each, as in: %s http://127.0.0.1:8080/ --a ./old --b ./new", command.CommandPath())
		default:
			words, splitErr := splitCommand("--"+"ab"[i:i+1], side)
			if splitErr != nil {
				return variants, splitErr
			}
			v.Setup, err = own.readTarget(command, targets[i%len(targets)], words.Args)
			v.Setup.Launch.Env = slices.Concat(v.Setup.Launch.Env, words.Env)
			v.Setup.Launch.Compared = words.Env
		}
		if err != nil {
			return variants, err
		}
	}
	return variants, nil
}

var origin = regexp.MustCompile(`^\w+://[^/?]*`)

// ofSide takes the first of each way for A, and the second for B.
func (f observeFlags) ofSide(i int) (observeFlags, error) {
	for _, ways := range []*[]string{&f.pprof, &f.metrics} {
		if len(*ways) == 2 {
			*ways = (*ways)[i : i+1]
		} else if len(*ways) > 0 {
			return f, errors.New("with two URLs, give --pprof or --metrics twice: A's, and then B's")
		}
	}
	return f, nil
}
