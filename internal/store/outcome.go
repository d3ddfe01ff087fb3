package store

import (
	"slices"

	"github.com/brunt-dev/brunt/internal/load"
)

// Outcome is how a run ended, as its exit code and its reports tell it.
type Outcome string

// The outcomes of a run.
const (
	OutcomeDone         Outcome = "done"
	OutcomeMissed       Outcome = "missed"
	OutcomeFailed       Outcome = "failed"
	OutcomeInconclusive Outcome = "inconclusive"
	OutcomeInterrupted  Outcome = "interrupted"
)

// Outcome judges the run.
func (run *Run) Outcome() Outcome {
	atStake := run.SLO != nil || run.Capacity != nil || run.Experiment() != nil || run.WorkerSaturated()
	// An abort, or a search, may end on figures with no success among them.
	succeeded := run.Requests.OK > 0 ||
		run.Succeeded && (run.Stopped == Aborted || run.Capacity != nil || run.Experiment() != nil)
	switch {
	case run.Stopped == Interrupted || run.Stopped == Unfinished:
		return OutcomeInterrupted
	case run.Stopped == LostWorker:
		return OutcomeInconclusive
	case !run.Loaded():
		return OutcomeDone
	case run.Stopped == Rejected || run.Stopped == Unresponsive || run.Stopped == Crashed || run.Stopped == Failed ||
		!succeeded:
		return OutcomeFailed
	case atStake && run.LimitedBy == load.ByGenerator, run.Capacity != nil && run.LimitedBy == load.ByConnections,
		slices.ContainsFunc(run.BreakingPoints, func(p BreakingPoint) bool { return !p.Conclusive }) &&
			run.Stopped == "":
		return OutcomeInconclusive
	case run.Capacity != nil && run.Capacity.Undecided:
		return OutcomeInconclusive
	case run.Stopped == Aborted, run.SLO != nil &&
		!run.SLO.Met, run.Capacity != nil && !run.Capacity.Conclusive, run.AB != nil && run.AB.Regressed(),
		slices.ContainsFunc(run.BreakingPoints, func(p BreakingPoint) bool { return p.Holds == nil }):
		return OutcomeMissed
	case slices.ContainsFunc(run.Phases, func(p Phase) bool { return p.Unjudged }), run.AB != nil &&
		run.AB.IsUndecided():
		return OutcomeInconclusive
	}
	return OutcomeDone
}

// Loaded reports whether the command was one that sends load.
func (run *Run) Loaded() bool { return run.Target.Observed == "" }

// String is "GET http://...", or what was observed.
func (t Target) String() string {
	if t.Observed != "" {
		return t.Observed
	}
	if t.File != "" {
		return t.File + " at " + t.URL
	}
	return t.Method + " " + t.URL
}
