package report

import (
	"io"
	"strings"

	"github.com/brunt-dev/brunt/internal/store"
)

// Summary writes a run in about a screen. savedIn is its folder, or empty.
func Summary(w io.Writer, run *store.Run, savedIn string) error {
	const findingsInFull, checksNamed = 1, 5
	s := screenOf(w)
	var blocks [][]string
	answer := []string{s.paint(strong, s.hang("", headline(run)))}
	for i, f := range run.Findings {
		if i >= findingsInFull {
			answer = append(answer, s.hang("Also: ", brief(f)))
		} else {
			answer = append(answer, s.finding(f)...)
		}
	}
	blocks = append(blocks, answer)

	for _, g := range gridsOf(run, false) {
		blocks = append(blocks, s.grid(g))
	}
	var pasted []string
	for _, snippet := range snippets(run, savedIn) {
		pasted = append(append(pasted, s.paint(faint, snippet.Title+":")), snippet.Lines...)
	}
	if blocks = append(blocks, pasted); nextBottleneck(run) != "" {
		blocks = append(blocks, []string{s.hang(s.paint(strong, "Next: "), nextBottleneck(run))})
	}
	if run.Experiment() == nil || run.Stopped == store.Rejected {
		blocks = append(blocks, s.details(run)...)
	}

	var closing []string
	for _, warning := range run.Warnings {
		closing = append(closing, s.hang(s.paint(caution, "Warning: "), warning+"."))
	}
	for _, note := range remarks(run, checksNamed) {
		closing = append(closing, s.hang("", note))
	}
	if savedIn != "" {
		closing = append(closing, s.paint(faint, "Saved in "+Clean(savedIn)))
	}
	var text strings.Builder
	for _, block := range append(blocks, closing) {
		if len(block) > 0 {
			text.WriteString("\n" + strings.Join(block, "\n") + "\n")
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// details is the tables of one test or search.
func (s screen) details(run *store.Run) (blocks [][]string) {
	const curveRows, budgetRows, vitalsRows = 6, 4, 3
	if c := run.Capacity; c != nil && len(c.Steps) > 0 && c.By == "" {
		blocks = append(blocks, s.curve(c, run.RateUnit(), curveRows))
	}
	// For a capacity that was found, the curve has the figures that matter.
	if c := run.Capacity; (c == nil || c.Rate == 0 || run.Requests.NotOK() > 0) && run.Requests.Scheduled > 0 && len(run.BreakingPoints) == 0 {
		blocks = append(blocks, s.figures(run.Figures))
	}
	tables := s.budgetSections(run.Budget, budgetRows)
	// Where a resource is the limit, who holds it says more than who waits. The rest is in the reports.
	if r := run.Resources; len(r) > 0 && r[0].Full && len(r[0].Holders) > 0 {
		tables = s.resourceSections(r[:1], budgetRows)
	}
	for _, table := range append(tables, s.vitalsSections(run.Vitals, vitalsRows)...) {
		blocks = append(blocks, table.lines)
	}
	return blocks
}
