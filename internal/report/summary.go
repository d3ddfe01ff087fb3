package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/brunt-dev/brunt/internal/store"
)

// Summary writes a run in about a screen. savedIn is its folder, or empty.
func Summary(w io.Writer, run *store.Run, savedIn string) error {
	const curveRows, budgetRows, findingsInFull = 6, 4, 1
	s := screenOf(w)
	var blocks [][]string
	answer := []string{s.paint(strong, s.hang("", headline(run)))}
	for i, f := range run.Findings {
		if i >= findingsInFull {
			answer = append(answer, s.hang("Also: ", fmt.Sprintf("%s (%s)", f.Summary, f.ID)))
			continue
		}
		answer = append(answer, s.paint(strong, s.hang("", f.Summary)), s.hang("", f.Fix),
			s.paint(faint, s.hang("  ", fmt.Sprintf("%s, %s: %s.", f.ID, f.Confidence, strings.Join(f.Evidence, "; ")))))
	}
	blocks = append(blocks, answer)

	if c := run.Capacity; c != nil && len(c.Steps) > 0 {
		blocks = append(blocks, s.curve(c, curveRows))
	}
	// For a capacity that was found, the curve has the figures that matter.
	if c := run.Capacity; (c == nil || c.Rate == 0 || run.Requests.NotOK() > 0) && run.Requests.Scheduled > 0 {
		blocks = append(blocks, s.figures(run.Figures))
	}
	if run.Budget != nil {
		blocks = append(blocks, s.budget(run.Budget, budgetRows))
	}

	var closing []string
	for _, warning := range run.Warnings {
		closing = append(closing, s.hang(s.paint(caution, "Warning: "), warning+"."))
	}
	for _, note := range run.Notes {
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
