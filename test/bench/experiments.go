//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/shell"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// experiment runs brunt unpinned, as a user on one machine would. A missed SLO (exit 1) and an inconclusive result
// (exit 4) are not errors.
func (b *bench) experiment(arguments ...string) (*store.Run, time.Duration, error) {
	command := exec.Command(b.brunt, slices.Concat(arguments[:1],
		[]string{"--json", "--store", b.dir + "/runs", "--slo", "p99<100ms,errors<1%"}, arguments[1:])...)
	began := time.Now()
	output, err := command.Output()
	run := new(store.Run)
	decodeErr := json.Unmarshal(output, run)
	exitedWithResult := slices.Contains([]int{0, 1, 4}, command.ProcessState.ExitCode())
	if decodeErr != nil || !exitedWithResult {
		return nil, 0, fmt.Errorf("%s: %w: %s", command, err, run.Warnings)
	}
	return run, time.Since(began), nil
}

// runAB runs ab, and returns the change in capacity too.
func (b *bench) runAB(url, commandA, commandB string) (*store.AB, *store.Change, time.Duration, error) {
	run, took, err := b.experiment("ab", url, "--a", commandA, "--b", commandB)
	if err != nil {
		return nil, nil, 0, err
	}
	change := run.AB.ChangeOf(store.MetricCapacity)
	if change == nil || change.Low == nil {
		return nil, nil, 0, fmt.Errorf("ab measured no capacity: %q", run.Warnings)
	}
	return run.AB, change, took, nil
}

func commandLine(words ...[]string) string {
	var quoted []string
	for _, word := range slices.Concat(words...) {
		quoted = append(quoted, shell.Quote(word))
	}
	return strings.Join(quoted, " ")
}

// verdicts runs ab five times on equal sides, and five times on a loss of 20%.
func (b *bench) verdicts() error {
	url, server, err := tunableCommand("cpu")
	if err != nil {
		return err
	}
	var equalPairs []store.Pair
	fmt.Print("| B | Verdict | Capacity | 99% interval | Could have seen | Pairs | Time |\n|---|---|--:|---|--:|--:|--:|\n")
	for round := range 10 {
		sidesAreEqual := round%2 == 0
		name, workOfB := "25% more work", "WORK=125"
		if sidesAreEqual {
			name, workOfB = "the same", "WORK=100"
		}
		commandA := commandLine([]string{"WORK=100"}, server)
		commandB := commandLine([]string{workOfB}, server)
		ab, change, took, err := b.runAB(url, commandA, commandB)
		if err != nil {
			return err
		}
		fmt.Printf("| %s | %s | %+.1f%% | %+.1f%% to %+.1f%% | %.0f%% | %d | %.0f s |\n",
			name, ab.Verdict, percent(change.Change), percent(*change.Low), percent(*change.High),
			percent(*ab.Detectable), len(ab.Pairs), took.Seconds())
		if sidesAreEqual {
			equalPairs = append(equalPairs, ab.Pairs...)
		}
	}
	if b.record == "" {
		return nil
	}
	var text strings.Builder
	for _, pair := range equalPairs {
		fmt.Fprintf(&text, "%.1f %.1f\n", pair.A.Figures[store.MetricCapacity], pair.B.Figures[store.MetricCapacity])
	}
	return os.WriteFile(b.record, []byte(text.String()), 0o644)
}

func percent(share float64) float64 { return 100 * share }

// tuningCase is a service, the knob flags that tune gets, and the axes of the grid that tune is compared with.
type tuningCase struct {
	server string
	knobs  []string
	grid   [][]string // nil if there is no comparison
}

// tuning compares tune with a search of every combination of settings.
func (b *bench) tuning() error {
	cases := []tuningCase{
		{
			server: "gc",
			grid: [][]string{
				{"GOGC=100", "GOGC=200", "GOGC=400", "GOGC=800", "GOGC=1600"},
				{"GOMAXPROCS=1", "GOMAXPROCS=2", "GOMAXPROCS=4"},
			},
		},
		{
			server: "pool",
			knobs:  []string{"--knob", "DB_POOL=4,16,32,64"},
			grid: [][]string{
				{"DB_POOL=4", "DB_POOL=16", "DB_POOL=32", "DB_POOL=64"},
				{"GOGC=100", "GOGC=400"},
				{"GOMAXPROCS=1", "GOMAXPROCS=2"},
			},
		},
		{server: "lock"},
	}
	fmt.Print("| Service | `tune` chose | Gain | In | The grid's best | Of | In | `tune`'s capacity against it |\n|---|---|--:|--:|---|--:|--:|---|\n")
	for _, c := range cases {
		if err := b.compareTuneWithGrid(c); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) compareTuneWithGrid(c tuningCase) error {
	url, server, err := tunableCommand(c.server)
	if err != nil {
		return err
	}
	run, took, err := b.experiment(slices.Concat([]string{"tune", url}, c.knobs, []string{"--"}, server)...)
	if err != nil {
		return err
	}
	var chosen []string
	for name, value := range run.Tune.Settings {
		chosen = append(chosen, name+"="+value)
	}
	slices.Sort(chosen)
	fmt.Printf("| %s | %s | %.2f× | %.0f s ", c.server, strings.Join(chosen, " "), run.Tune.Gain, took.Seconds())
	if c.grid == nil {
		fmt.Println("| | | | |")
		return nil
	}
	cells := combinations(c.grid)
	best, gridTook, err := b.searchGrid(url, server, cells)
	if err != nil {
		return err
	}
	// The best of many noisy results is biased upwards, so the two choices are compared in new trials.
	_, change, _, err := b.runAB(url, commandLine(best, server), commandLine(chosen, server))
	if err != nil {
		return err
	}
	fmt.Printf("| %s | %d | %.0f s | %+.1f%% (%+.1f%% to %+.1f%%) |\n", strings.Join(best, " "), len(cells),
		gridTook.Seconds(), percent(change.Change), percent(*change.Low), percent(*change.High))
	return nil
}

func combinations(axes [][]string) (cells [][]string) {
	if len(axes) == 0 {
		return [][]string{nil}
	}
	for _, rest := range combinations(axes[1:]) {
		for _, value := range axes[0] {
			cells = append(cells, append([]string{value}, rest...))
		}
	}
	return cells
}

// searchGrid runs find once in each cell, with no diagnosis and half its usual hold.
func (b *bench) searchGrid(
	url string, server []string, cells [][]string,
) (best []string, took time.Duration, err error) {
	bestRate := 0.0
	for _, cell := range cells {
		arguments := []string{"find", url, "--no-observe", "--hold", "5s"}
		for _, setting := range cell {
			arguments = append(arguments, "--env", setting)
		}
		run, cellTook, err := b.experiment(slices.Concat(arguments, []string{"--"}, server)...)
		if err != nil {
			return nil, 0, err
		}
		fmt.Fprintf(os.Stderr, "  %s: %s req/s in %.0f s\n",
			strings.Join(cell, " "), stats.FormatNumber(run.Capacity.Rate), cellTook.Seconds())
		took += cellTook
		if run.Capacity.Rate > bestRate {
			best, bestRate = cell, run.Capacity.Rate
		}
	}
	return best, took, nil
}
