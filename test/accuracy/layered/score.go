package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/stats"
)

// The bar that an application must reach.
const (
	minCauseShare = 0.85
	minLineShare  = 0.85
	minGainShare  = 0.7
	// gainFactor is how far a predicted gain may be from the repair's, either way.
	gainFactor = 1.5
)

// result is the part of a run that is scored. It takes only released fields and the gain, so that an older brunt can
// be scored too.
type result struct {
	ID       string
	Strained bool
	Seconds  float64 `json:"took_seconds"`
	Capacity struct{ Rate float64 }
	Findings []struct {
		ID, Path, Summary string
		Statement         string
		Line              int
		MaxGain           float64 `json:"max_gain"`
		Gain              *struct{ Estimate float64 }
	}
	Budget   *struct{}
	Notes    []string
	Warnings []string
}

type tally struct{ right, of int }

func (t *tally) add(right bool) {
	t.of++
	if right {
		t.right++
	}
}

func (t tally) String() string { return fmt.Sprintf("%d of %d", t.right, t.of) }

func (t tally) reaches(share float64) bool { return float64(t.right) >= share*float64(t.of) }

type scores struct{ cause, line, gain, quiet, whole tally }

func scoreApp(r *rig) error {
	var s scores
	var seconds []float64
	for _, c := range r.app.cases {
		got, runDir, err := r.diagnose(c)
		if err != nil {
			return fmt.Errorf("%s: %w", c.Name, err)
		}
		s.add(r.app, c, got)
		seconds = append(seconds, got.Seconds)
		if !*record {
			continue
		}
		if err := recordCase(r.app, c, runDir, got.Strained); err != nil {
			return fmt.Errorf("%s: %w", c.Name, err)
		}
	}
	fmt.Printf("%s: the cause first in %s, the line in %s, the gain within %g times in %s; %s healthy cases quiet\n",
		r.app.name, s.cause, s.line, gainFactor, s.gain, s.quiet)
	fmt.Printf("%s: a search took a median of %.0f s, and %.0f s at most\n",
		r.app.name, stats.Median(seconds), slices.Max(seconds))
	if r.app.looksInside {
		fmt.Printf("%s: the cause, the statement and the line together in %s\n", r.app.name, s.whole)
		if !s.whole.reaches(minCauseShare) || !s.quiet.reaches(1) {
			return errors.New("the bar is the cause, the statement and the line in 85%, and no false alarm")
		}
		return nil
	}
	if !s.cause.reaches(minCauseShare) || !s.line.reaches(minLineShare) || !s.gain.reaches(minGainShare) ||
		!s.quiet.reaches(1) {
		return errors.New("the bar is the cause in 85%, the line in 85%, the gain in 70%, and no false alarm")
	}
	return nil
}

// diagnose runs a search on the case, or with -replay diagnoses its latest stored one again.
func (r *rig) diagnose(c testCase) (got result, runDir string, err error) {
	runs := filepath.Join(*store, r.app.name+"-"+c.Name)
	if *replay {
		stored, _ := filepath.Glob(filepath.Join(runs, "*", "run.json"))
		if len(stored) == 0 {
			return got, "", fmt.Errorf("%s has no run", runs)
		}
		runDir = filepath.Dir(stored[len(stored)-1])
		err = runBrunt(&got, "diagnose", runDir, "--src", r.app.dir, "--store", filepath.Join(r.scratch, "replayed"))
		return got, runDir, err
	}
	flags := []string{"--slo", "p99<250ms,errors<1%", "--store", runs, "--build", filepath.Join(r.app.dir, "cmd/server")}
	// The capacity is not what is being scored, so the search usually starts near it, and confirms it only briefly.
	if !*defaults {
		flags = append(flags, "--hold", "3s")
	}
	if c.MaxRate > 0 {
		flags = append(flags, "--max-rate", fmt.Sprint(c.MaxRate))
	} else if p := r.app.proofs[c.Name]; p.gain() > 0 && !*defaults {
		flags = append(flags, "-R", fmt.Sprint(int(p.Faulty/2)+1))
	}
	err = r.load(c, &got, "find", flags...)
	return got, filepath.Join(runs, got.ID), err
}

func (s *scores) add(a *app, c testCase, got result) {
	name := a.name + "/" + c.Name
	if len(got.Findings) == 0 {
		said := strings.Join(slices.Concat(got.Notes, got.Warnings), " ")
		if c.Cause == "" {
			s.quiet.add(got.Budget != nil)
			fmt.Printf("%-32s %s %s\n", name, mark("quiet", got.Budget != nil), said)
			return
		}
		s.addMiss(a.proofs[c.Name])
		fmt.Printf("%-32s NO FINDING, want %s\n    %s\n", name, c.Findings, said)
		return
	}
	first := got.Findings[0]
	if c.Cause == "" {
		s.quiet.add(false)
		fmt.Printf("%-32s FALSE ALARM %s\n    %s\n", name, first.ID, first.Summary)
		return
	}
	cause := slices.Contains(c.Findings, first.ID)
	// A fault that is only a setting has no marked line, and is judged by its id.
	marks, at := a.marks[c.Cause], fmt.Sprintf("%s:%d", filepath.ToSlash(first.Path), first.Line)
	line := len(marks) == 0 && cause ||
		slices.ContainsFunc(marks, func(m string) bool { return strings.HasSuffix(at, "/"+m) })
	s.cause.add(cause)
	s.line.add(line)
	verdict := mark("cause", cause) + " " + mark("line", line)
	statement := c.hasStatement(first.Statement)
	s.whole.add(cause && line && statement)
	if c.Statements != nil {
		verdict += " " + mark("statement", statement)
	}
	if measured := a.proofs[c.Name].gain(); measured > 0 {
		predicted := first.MaxGain
		if first.Gain != nil {
			predicted = first.Gain.Estimate
		}
		near := (cause || line) && predicted <= measured*gainFactor && predicted >= measured/gainFactor
		s.gain.add(near)
		verdict += fmt.Sprintf(" %s (%.1f, measured %.1f)", mark("gain", near), predicted, measured)
	}
	fmt.Printf("%-32s %s %s\n    %s\n", name, verdict, first.ID, first.Summary)
	if !cause || !line {
		fmt.Printf("    want %s at %s\n", c.Findings, marks)
	}
}

func (s *scores) addMiss(p proof) {
	s.cause.add(false)
	s.line.add(false)
	s.whole.add(false)
	if p.gain() > 0 {
		s.gain.add(false)
	}
}

func mark(what string, right bool) string {
	if right {
		return what
	}
	return "WRONG-" + strings.ToUpper(what)
}
