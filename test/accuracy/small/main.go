// Small measures how often brunt's diagnosis is right on small services that each have one known bottleneck, or none.
//
// It runs brunt find on each service, and checks that the first finding names that bottleneck at a line marked with
// "// want". A healthy service must have no finding. Run it from the repository's root. Arguments select sets or single
// services by name.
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
func (c testCase) answers() (answers []string) {
	for _, line := range c.lines {
		answers = append(answers, c.finding+" "+line)
	}
	if answers == nil {
		return []string{c.finding}
	}
	return answers
}

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := runCases(flag.Args()); err != nil {
		log.Fatal("accuracy: ", err)
	}
}

func runCases(only []string) error {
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
	handlers, handlersErr := handlerCases(scratch)
	services, servicesErr := serviceCases(backends)
	if err := errors.Join(handlersErr, servicesErr); err != nil {
		return err
	}
	cases, err := selectCases(append(handlers, services...), only)
	if err != nil {
		return err
	}

	results := scores{right: map[string]int{}, total: map[string]int{}}
	for _, c := range cases {
		run, err := diagnoseCase(c)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		isRight := report(c, run)
		results.add(c, run, isRight)
	}
	return results.summarize()
}

// selectCases returns the cases whose name or set is in names, or all of them if names is empty.
func selectCases(cases []testCase, names []string) ([]testCase, error) {
	if len(names) == 0 {
		return cases, nil
	}
	for _, name := range names {
		if !slices.ContainsFunc(cases, func(c testCase) bool { return c.matches(name) }) {
			return nil, fmt.Errorf("there is no set or service %q", name)
		}
	}
	return slices.DeleteFunc(cases, func(c testCase) bool { return !slices.ContainsFunc(names, c.matches) }), nil
}

func (c testCase) matches(name string) bool { return name == c.name || name == c.set }

// scores accumulates the results of the cases.
type scores struct {
	sets         []string       // in the order in which they ran
	right, total map[string]int // by set
	falseAlarms  int
	seconds      []float64 // how long each search took
}

func (s *scores) add(c testCase, run *store.Run, isRight bool) {
	if s.total[c.set] == 0 {
		s.sets = append(s.sets, c.set)
	}
	s.total[c.set]++
	s.seconds = append(s.seconds, run.TookSeconds)
	if isRight {
		s.right[c.set]++
	} else if c.finding == "" && len(run.Findings) > 0 {
		s.falseAlarms++
	}
}

// summarize prints the totals, and fails if the diagnosis was not accurate enough.
func (s *scores) summarize() error {
	var right, total int
	for _, set := range s.sets {
		fmt.Printf("%s: %d of %d right\n", set, s.right[set], s.total[set])
		right += s.right[set]
		total += s.total[set]
	}
	fmt.Printf("In all: %d of %d right, and %d false alarms\n", right, total, s.falseAlarms)
	if total > 0 {
		fmt.Printf("A search took a median of %.0f s, and %.0f s at most\n",
			stats.Median(s.seconds), slices.Max(s.seconds))
	}
	isAccurate := total > 0 && float64(right) >= 0.95*float64(total)
	if !isAccurate || s.falseAlarms > 0 {
		return errors.New("the bar is 95% right, with no false alarm")
	}
	return nil
}

func diagnoseCase(c testCase) (*store.Run, error) {
	arguments, stop, err := c.start()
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
	var stderr strings.Builder
	command.Stderr = &stderr
	output, exitErr := command.Output()
	run := new(store.Run)
	if err := json.Unmarshal(output, run); err != nil || run.Capacity == nil {
		return nil, fmt.Errorf("find gave no capacity: %v\n%s", exitErr, &stderr)
	}
	if *record {
		err = recordCase(c, filepath.Join(*runs, run.ID), run)
	}
	return run, err
}

// report prints the result of one case, and returns whether its first finding is right.
func report(c testCase, run *store.Run) (right bool) {
	var got, detail string
	switch {
	case len(run.Findings) > 0:
		first := run.Findings[0]
		got = first.ID
		if first.File != "" && c.lines != nil {
			got += fmt.Sprintf(" %s:%d", first.File, first.Line)
		}
		detail = first.Summary
	case !profiled(run):
		got = "(not examined)"
		detail = strings.Join(run.Warnings, " ")
	default:
		detail = strings.Join(run.Notes, " ")
	}
	verdict := "right"
	right = slices.Contains(c.answers(), got)
	if !right {
		verdict = fmt.Sprintf("WRONG (want %q; run %s)", c.answers(), run.ID)
	}
	fmt.Printf("%-22s %6.0f req/s %3.0f s  %s  %s\n    %s\n",
		c.set+"/"+c.name, run.Capacity.Rate, run.TookSeconds, verdict, got, detail)
	return right
}

// profiled reports whether the service was profiled. Without a profile, the absence of findings means nothing.
func profiled(run *store.Run) bool {
	_, err := os.Stat(filepath.Join(*runs, run.ID, "loaded-cpu.pprof"))
	return err == nil && run.Outcome() != store.OutcomeFailed
}

// markedLines returns the lines of the Go files in dir whose comment has mark as one of its comma-separated items.
func markedLines(dir, mark string) (lines []string) {
	files, _ := filepath.Glob(dir + "/*.go")
	for _, file := range files {
		source, _ := os.ReadFile(file)
		for i, line := range strings.Split(string(source), "\n") {
			commentStart := strings.LastIndex(line, "// ")
			if commentStart < 0 {
				continue
			}
			comment := line[commentStart+len("// "):]
			if slices.Contains(strings.Split(comment, ", "), mark) {
				lines = append(lines, fmt.Sprintf("%s:%d", filepath.Base(file), i+1))
			}
		}
	}
	return lines
}
