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
	Findings []finding
	Budget   *struct{}
	Notes    []string
	Warnings []string
}

type finding struct {
	ID, Path, Summary string
	Statement         string
	Line              int
	MaxGain           float64 `json:"max_gain"`
	Gain              *struct{ Estimate float64 }
}

// isAtOneOf reports whether the finding points at one of the lines, which are given as "path:line".
func (f finding) isAtOneOf(lines []string) bool {
	location := fmt.Sprintf("%s:%d", filepath.ToSlash(f.Path), f.Line)
	return slices.ContainsFunc(lines, func(line string) bool { return strings.HasSuffix(location, "/"+line) })
}

// predictedGain returns the estimated gain, or the upper bound if there is no estimate.
func (f finding) predictedGain() float64 {
	if f.Gain != nil {
		return f.Gain.Estimate
	}
	return f.MaxGain
}

type tally struct{ right, total int }

func (t *tally) add(right bool) {
	t.total++
	if right {
		t.right++
	}
}

func (t tally) String() string { return fmt.Sprintf("%d of %d", t.right, t.total) }

func (t tally) reaches(share float64) bool { return float64(t.right) >= share*float64(t.total) }

// scores counts the right answers for one application.
type scores struct {
	cause, line, gain tally // whether the first finding has each of these right
	whole             tally // whether it has the cause, the statement and the line all right
	quiet             tally // whether a healthy case was analysed and had no finding
}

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
	if r.app.observesDatabases {
		fmt.Printf("%s: the cause, the statement and the line together in %s\n", r.app.name, s.whole)
	}
	return s.checkThresholds(r.app)
}

// checkThresholds fails if the diagnosis was not accurate enough for the application.
func (s *scores) checkThresholds(a *app) error {
	noFalseAlarm := s.quiet.reaches(1)
	if a.observesDatabases {
		if !s.whole.reaches(minCauseShare) || !noFalseAlarm {
			return errors.New("the bar is the cause, the statement and the line in 85%, and no false alarm")
		}
		return nil
	}
	isAccurate := s.cause.reaches(minCauseShare) && s.line.reaches(minLineShare) && s.gain.reaches(minGainShare)
	if !isAccurate || !noFalseAlarm {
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
	server := filepath.Join(r.app.dir, "cmd/server")
	flags := []string{"--slo", "p99<250ms,errors<1%", "--store", runs, "--build", server}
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

// add scores the result of one case, and prints it.
func (s *scores) add(a *app, c testCase, got result) {
	name := a.name + "/" + c.Name
	isHealthy := c.Cause == ""
	hasFinding := len(got.Findings) > 0
	remarks := strings.Join(slices.Concat(got.Notes, got.Warnings), " ")
	switch {
	case isHealthy && hasFinding:
		s.quiet.add(false)
		fmt.Printf("%-32s FALSE ALARM %s\n    %s\n", name, got.Findings[0].ID, got.Findings[0].Summary)
	case isHealthy:
		wasAnalysed := got.Budget != nil
		s.quiet.add(wasAnalysed)
		fmt.Printf("%-32s %s %s\n", name, mark("quiet", wasAnalysed), remarks)
	case hasFinding:
		s.addFinding(a, c, got.Findings[0])
	default:
		s.addMiss(a.proofs[c.Name])
		fmt.Printf("%-32s NO FINDING, want %s\n    %s\n", name, c.Findings, remarks)
	}
}

// addFinding scores the first finding of a case that has a fault, and prints it.
func (s *scores) addFinding(a *app, c testCase, first finding) {
	marks := a.marks[c.Cause]
	rightCause := slices.Contains(c.Findings, first.ID)
	rightLine := first.isAtOneOf(marks)
	if len(marks) == 0 {
		// A fault that is only a setting has no marked line, and is judged by its id.
		rightLine = rightCause
	}
	rightStatement := c.hasStatement(first.Statement)
	s.cause.add(rightCause)
	s.line.add(rightLine)
	s.whole.add(rightCause && rightLine && rightStatement)

	verdict := mark("cause", rightCause) + " " + mark("line", rightLine)
	if c.Statements != nil {
		verdict += " " + mark("statement", rightStatement)
	}
	if measured := a.proofs[c.Name].gain(); measured > 0 {
		predicted := first.predictedGain()
		isClose := predicted <= measured*gainFactor && predicted >= measured/gainFactor
		rightGain := (rightCause || rightLine) && isClose
		s.gain.add(rightGain)
		verdict += fmt.Sprintf(" %s (%.1f, measured %.1f)", mark("gain", rightGain), predicted, measured)
	}
	fmt.Printf("%-32s %s %s\n    %s\n", a.name+"/"+c.Name, verdict, first.ID, first.Summary)
	if !rightCause || !rightLine {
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
