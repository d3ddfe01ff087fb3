// Small runs brunt find on services with a known cause, and checks that the
// first finding is that cause, at the marked line. Run it from the repository's
// root. Arguments pick sets or single services by name.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

var (
	brunt  = flag.String("brunt", "bin/brunt", "the binary to examine with")
	record = flag.Bool("record", false, "keep each observation as a test case of internal/diagnose")
	runs   = flag.String("store", "", "keep the runs in this folder")
)

// testCase is one service, and the right answer for it.
type testCase struct {
	set, name string
	finding   string   // empty for a healthy one
	lines     []string // "main.go:12"; any of them is right, and with none, any line
	// start returns the target and the other arguments for brunt find.
	start func() (arguments []string, stop func(), err error)
}

// answers lists the right first findings.
func (p testCase) answers() (answers []string) {
	for _, line := range p.lines {
		answers = append(answers, p.finding+" "+line)
	}
	if answers == nil {
		return []string{p.finding}
	}
	return answers
}

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := examineAll(flag.Args()); err != nil {
		log.Fatal("accuracy: ", err)
	}
}

func examineAll(only []string) error {
	scratch, err := os.MkdirTemp("", "brunt-accuracy-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if *runs == "" {
		*runs = filepath.Join(scratch, "runs")
	}
	backends := &dependencies{scratch: scratch}
	defer backends.stop()
	small, smallErr := smallCases(scratch)
	whole, wholeErr := wholeServices(backends)
	if err := errors.Join(smallErr, wholeErr); err != nil {
		return err
	}

	cases := append(small, whole...)
	for _, name := range only {
		if !slices.ContainsFunc(cases, func(p testCase) bool { return name == p.name || name == p.set }) {
			return fmt.Errorf("there is no set or service %q", name)
		}
	}

	var sets []string
	right, examined := map[string]int{}, map[string]int{}
	falseAlarms := 0
	var seconds []float64
	for _, p := range cases {
		if len(only) > 0 && !slices.Contains(only, p.name) && !slices.Contains(only, p.set) {
			continue
		}
		run, err := diagnoseCase(p)
		if err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
		seconds = append(seconds, run.TookSeconds)
		examined[p.set]++
		if examined[p.set] == 1 {
			sets = append(sets, p.set)
		}
		if report(p, run) {
			right[p.set]++
		} else if p.finding == "" && len(run.Findings) > 0 {
			falseAlarms++
		}
	}
	var allRight, all int
	for _, set := range sets {
		fmt.Printf("%s: %d of %d right\n", set, right[set], examined[set])
		allRight, all = allRight+right[set], all+examined[set]
	}
	fmt.Printf("In all: %d of %d right, and %d false alarms\n", allRight, all, falseAlarms)
	if all > 0 {
		fmt.Printf("A search took a median of %.0f s, and %.0f s at most\n", stats.Median(seconds), slices.Max(seconds))
	}
	if all == 0 || float64(allRight) < 0.95*float64(all) || falseAlarms > 0 {
		return errors.New("the bar is 95% right, with no false alarm")
	}
	return nil
}

func diagnoseCase(p testCase) (*store.Run, error) {
	arguments, stop, err := p.start()
	if err != nil {
		return nil, err
	}
	defer stop()
	// The capacity is not what is being checked, so it is confirmed only briefly.
	command := exec.Command(*brunt, append([]string{
		"find", "--slo", "p99<100ms,errors<1%", "--hold", "3s", "--json", "--store", *runs,
	}, arguments...)...)
	// The recorded cases are published, so they hold no path of this machine's.
	command.Env = append(os.Environ(), "GOFLAGS=-trimpath -ldflags=-s")
	var said strings.Builder
	command.Stderr = &said
	output, exit := command.Output()
	run := new(store.Run)
	if err := json.Unmarshal(output, run); err != nil || run.Capacity == nil {
		return nil, fmt.Errorf("find gave no capacity: %v\n%s", exit, &said)
	}
	if *record {
		err = keep(p, filepath.Join(*runs, run.ID), run)
	}
	return run, err
}

func report(p testCase, run *store.Run) (right bool) {
	got, said := "", strings.Join(run.Notes, " ")
	if len(run.Findings) > 0 {
		f := run.Findings[0]
		got, said = f.ID, f.Summary
		if f.File != "" && p.lines != nil {
			got += fmt.Sprintf(" %s:%d", f.File, f.Line)
		}
	} else if !profiled(run) {
		got, said = "(not examined)", strings.Join(run.Warnings, " ")
	}
	verdict := "right"
	right = slices.Contains(p.answers(), got)
	if !right {
		verdict = fmt.Sprintf("WRONG (want %q; run %s)", p.answers(), run.ID)
	}
	fmt.Printf("%-22s %6.0f req/s %3.0f s  %s  %s\n    %s\n",
		p.set+"/"+p.name, run.Capacity.Rate, run.TookSeconds, verdict, got, said)
	return right
}

// profiled tells a service in which nothing was found from one that was never looked at.
func profiled(run *store.Run) bool {
	_, err := os.Stat(filepath.Join(*runs, run.ID, "loaded-cpu.pprof"))
	return err == nil && run.Outcome() != store.OutcomeFailed
}

// markedLines lists the lines of the Go files in dir that have mark among their comment's remarks.
func markedLines(dir, mark string) (lines []string) {
	files, _ := filepath.Glob(dir + "/*.go")
	for _, file := range files {
		source, _ := os.ReadFile(file)
		for i, line := range strings.Split(string(source), "\n") {
			if at := strings.LastIndex(line, "// "); at >= 0 &&
				slices.Contains(strings.Split(line[at+3:], ", "), mark) {
				lines = append(lines, fmt.Sprintf("%s:%d", filepath.Base(file), i+1))
			}
		}
	}
	return lines
}
