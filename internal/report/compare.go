package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// Comparison is two runs side by side. It claims no significance: one run each
// says nothing of the noise.
type Comparison struct {
	Format      int      `json:"format"`
	A           string   `json:"a"`
	B           string   `json:"b"`
	Comparable  bool     `json:"comparable"`
	Warnings    []string `json:"warnings"` // why they aren't
	Changed     []string `json:"changed"`  // of the service: what may be under test
	Figures     []Pair   `json:"figures"`
	FindingsA   []string `json:"findings_a"`
	FindingsB   []string `json:"findings_b"`
	Unrecovered []string `json:"unrecovered,omitempty"` // after faults
}

// Pair is one figure of both runs. Change is nil if either lacks it, or A's is zero.
type Pair struct {
	Name   string   `json:"name"`
	A      *float64 `json:"a"`
	B      *float64 `json:"b"`
	Change *float64 `json:"change"` // B ÷ A - 1

	figure figure
}

// Compare holds b against a.
func Compare(a, b *store.Run) Comparison {
	c := Comparison{
		Format:    1,
		A:         a.ID,
		B:         b.ID,
		Warnings:  incompatibilities(a, b),
		Changed:   differences(a, b, serviceFacts),
		FindingsA: findingNames(a),
		FindingsB: findingNames(b),
	}
	c.Comparable = len(c.Warnings) == 0
	c.Unrecovered = append(unrecovered("the first run", a), unrecovered("the second run", b)...)
	figures := allFigures
	if len(a.BreakingPoints)+len(b.BreakingPoints) > 0 {
		figures = breakingFigures(a, b)
	}
	for _, f := range slices.Concat(figures, recoveryFigures(a, b)) {
		p := Pair{Name: f.name, A: f.of(a), B: f.of(b), figure: f}
		if p.A != nil && p.B != nil && *p.A > 0 {
			p.Change = new(*p.B / *p.A - 1)
		}
		if p.A != nil || p.B != nil {
			c.Figures = append(c.Figures, p)
		}
	}
	return c
}

func findingNames(run *store.Run) []string {
	names := []string{}
	for _, f := range run.Findings {
		if f.File != "" || f.Library != "" {
			f.ID += " at " + f.Site.String()
		}
		names = append(names, f.ID)
	}
	return names
}

const oneRunEach = "With one run of each, any of these changes may be noise: nothing here is tested for significance. `brunt ab` does that."

// rows is the figures as text: a label, A, B and the change.
func (c Comparison) rows() (rows [][4]string) {
	for _, p := range c.Figures {
		rows = append(rows, [4]string{p.figure.label, p.figure.show(p.A), p.figure.show(p.B), signed(p.Change)})
	}
	return rows
}

func signed(change *float64) string {
	switch {
	case change == nil:
		return ""
	case *change >= 1:
		return stats.FormatNumber(1+*change) + "×"
	}
	return fmt.Sprintf("%+.1f%%", 100**change)
}

// remarks is what to know besides the figures.
func (c Comparison) remarks() (remarks []string) {
	for _, text := range c.Unrecovered {
		remarks = append(remarks, text+".")
	}
	for _, change := range c.Changed {
		remarks = append(remarks, "Of the service, "+change+".")
	}
	if len(c.Figures) > 1 && c.Figures[0].Name == capacityFigure.name {
		remarks = append(remarks, "Each run's latencies are at its own capacity, and its CPU and memory at the step that was profiled above that.")
	}
	if len(c.FindingsA)+len(c.FindingsB) > 0 {
		remarks = append(remarks, fmt.Sprintf("Findings: %s; then %s.",
			cmp.Or(strings.Join(c.FindingsA, ", "), "none"), cmp.Or(strings.Join(c.FindingsB, ", "), "none")))
	}
	return append(remarks, oneRunEach)
}

// Write prints the comparison.
func (c Comparison) Write(w io.Writer) error {
	s := screenOf(w)
	var lines []string
	for _, warning := range c.Warnings {
		lines = append(lines, s.hang(s.paint(caution, "Not comparable: "), warning+"."))
	}
	width := 19
	for _, row := range c.rows() {
		width = max(width, utf8.RuneCountInString(row[0]))
	}
	lines = append(lines, s.paint(faint, fmt.Sprintf("%*s%22s%22s%9s", width, "", Clean(c.A), Clean(c.B), "change")))
	for _, row := range c.rows() {
		lines = append(lines,
			strings.TrimRight(fmt.Sprintf("%-*s%22s%22s%9s", width, row[0], row[1], row[2], row[3]), " "))
	}
	lines = append(lines, "")
	for _, remark := range c.remarks() {
		lines = append(lines, s.hang("", remark))
	}
	return writeLines(w, lines)
}
