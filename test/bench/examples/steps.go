//go:build linux

package main

import (
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/brunt-dev/brunt/internal/store"
	"github.com/brunt-dev/brunt/test/rig"
)

// brunt runs a command and returns its result. A missed SLO or an inconclusive result is not an error.
func brunt(arguments ...string) (*store.Run, error) {
	return rig.Judged(exec.Command(program("brunt"), append(arguments, "--json", "--store", scratch+"/runs")...))
}

// step is one row of a table. It has the commands that ab compares as A and B, and any further arguments for ab.
type step struct {
	title, a, b string
	more        []string
}

// cumulativeSteps returns one step for each change. A step adds its flags to the command of the step before it.
func cumulativeSteps(firstDraft string, changes ...string) (steps []step) {
	before := firstDraft
	for _, flags := range changes {
		after := before + " " + flags
		steps = append(steps, step{title: "`" + flags + "`", a: before, b: after})
		before = after
	}
	return steps
}

var verdicts = map[store.Judgement]string{
	store.Better:    "better",
	store.Worse:     "worse",
	store.Same:      "no difference",
	store.Undecided: "none shown",
}

func compare(steps []step, arguments ...string) error {
	fmt.Print("\n| Step | Capacity | Change (99% interval) | Verdict | CPU a request |\n|---|--:|---|---|--:|\n")
	for _, s := range steps {
		if !strings.Contains(s.title, *only) {
			continue
		}
		ab := []string{"ab", "--a", s.a, "--b", s.b, "--trials", strconv.Itoa(*trials)}
		run, err := brunt(slices.Concat(ab, arguments, s.more)...)
		if err != nil {
			return err
		}
		capacity := run.AB.ChangeOf(store.MetricCapacity)
		cpu := run.AB.ChangeOf(store.MetricCPU)
		if capacity == nil || capacity.Low == nil || cpu == nil {
			return fmt.Errorf("%s was not measured: %q", s.title, run.Warnings)
		}
		verdict := verdicts[run.AB.Verdict]
		if run.AB.Verdict == store.Undecided && capacity.Significant {
			verdict = "brunt was the limit"
		}
		fmt.Printf("| %s | %s | %.2f× (%.2f to %.2f) | %s | %s |\n",
			s.title, fromTo(capacity), 1+capacity.Change, 1+*capacity.Low, 1+*capacity.High, verdict, fromTo(cpu))
	}
	return nil
}

func fromTo(c *store.Change) string { return c.Metric.Format(c.A) + " → " + c.Metric.Format(c.B) }
