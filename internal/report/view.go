package report

import (
	"math"
	"slices"

	"github.com/brunt-dev/brunt/internal/store"
)

// view is what a report says about a run, in the order in which it says it. The terminal, Markdown and HTML forms
// only lay it out. Its text is raw, so each form must clean and escape it.
type view struct {
	Verdict  verdict
	Headline string
	// Context has sentences that say what was measured.
	Context []string
	// Answer is the cause, the fix and the gain of the first finding.
	Answer []block
	// Warnings has those that must stand out, and Notes has the rest.
	Warnings []fact
	Sections []section
	Notes    []string
}

// section is a titled part of a report.
type section struct {
	Title string
	// Folded hides the section until it is asked for, in the forms that can.
	Folded bool
	Blocks []block
}

// block is one element of a section. Only one of its fields is set.
type block struct {
	Text  string // a paragraph
	Aside string // a paragraph that matters less
	Facts []fact
	// Source is lines of the user's code, which may be clipped. Those that start with ">" are marked.
	Source []string
	// Paste is lines to copy, which are never clipped or wrapped.
	Paste []string
	Table *grid
	// Chart is the id of the element that the page draws in. The other forms have no charts.
	Chart string
}

// fact is a text with its label.
type fact struct {
	Label, Text string
	// Code says that the text is a statement or the like, which a terminal clips instead of wrapping.
	Code bool
}

// viewOptions says how much a view holds.
type viewOptions struct {
	// full asks for every section and row. Without it, the view is a summary for a terminal.
	full bool
	// savedIn is the run's folder, if that is known.
	savedIn string
}

// rows returns how many rows a table may have, given its limit in a summary.
func (o viewOptions) rows(inSummary int) int {
	if o.full {
		return math.MaxInt
	}
	return inSummary
}

// viewOf builds the view of a run. A summary has some of the full view's sections, in the same order.
func viewOf(run *store.Run, options viewOptions) view {
	v := view{Verdict: verdictOf(run), Headline: headline(run), Context: contextOf(run), Answer: answerOf(run)}
	v.Warnings, v.Notes = warningsOf(run)
	v.Notes = append(v.Notes, remarks(run, options)...)
	v.Sections = slices.Concat(
		settingsSections(run, options.savedIn),
		trialSections(run, options.full),
		findingSections(run, options.full),
		loadSections(run, options),
		diagnosisSections(run, options),
		gridSections(planGrids(run, options.full)...),
	)
	return v
}

// showsOneTest reports whether the view has the tables of the run's last load. A summary of ab or tune does not.
func showsOneTest(run *store.Run, options viewOptions) bool {
	return options.full || run.Experiment() == nil || run.Stopped == store.Rejected
}

// loadSections has what the load measured.
func loadSections(run *store.Run, options viewOptions) []section {
	const curveRows = 6
	var sections []section
	if showsOneTest(run, options) {
		sections = capacitySections(run, options.rows(curveRows), options.full)
	}
	sections = append(sections, gridSections(
		connectionGrid(run), phaseGrid(run), breakingGrid(run), flowGrid(run, options.full),
		regionGrid(run), workerGrid(run, options.full),
	)...)
	if showsResults(run, options) {
		sections = append(sections, resultsSection(run))
	}
	return sections
}

func showsResults(run *store.Run, options viewOptions) bool {
	switch {
	case run.Requests.Scheduled == 0:
		return false
	case options.full:
		return !ofOneTrial(run) || run.Stopped == store.Rejected
	case !showsOneTest(run, options) || len(run.BreakingPoints) > 0:
		return false
	}
	// For a capacity that was found, the curve has the results that matter.
	return run.Capacity == nil || run.Capacity.Rate == 0 || run.Requests.NotOK() > 0
}

// diagnosisSections has where the service's time goes.
func diagnosisSections(run *store.Run, options viewOptions) []section {
	const budgetRows, vitalsRows = 4, 3
	if !showsOneTest(run, options) {
		return nil
	}
	rows := options.rows(budgetRows)
	var grids []grid
	switch r := run.Resources; {
	case options.full:
		grids = slices.Concat(resourceGrids(r, rows), budgetGrids(run.Budget, rows))
	case len(r) > 0 && r[0].Full && len(r[0].Holders) > 0:
		// Where a resource is the limit, who holds it says more than who waits.
		grids = resourceGrids(r[:1], rows)
	default:
		grids = budgetGrids(run.Budget, rows)
	}
	grids = append(grids, databaseGrids(run, options.full)...)
	return append(gridSections(grids...), vitalsSections(run.Vitals, options.rows(vitalsRows))...)
}

// gridSections makes a section of each table that has rows.
func gridSections(grids ...grid) []section {
	var sections []section
	for _, g := range grids {
		if len(g.Rows) == 0 {
			continue
		}
		s := section{Title: g.Title, Folded: g.Folded}
		if g.Lead != "" {
			s.Blocks = append(s.Blocks, block{Text: g.Lead})
		}
		s.Blocks = append(s.Blocks, block{Table: &g})
		if g.Footnote != "" {
			s.Blocks = append(s.Blocks, block{Aside: g.Footnote})
		}
		sections = append(sections, s)
	}
	return sections
}

func first[T any](items []T, limit int) []T { return items[:min(len(items), limit)] }
