package report

import (
	"strings"

	"charm.land/lipgloss/v2"
)

// grid is a table that every kind of report can show.
type grid struct {
	Title string
	// Lead is a paragraph that goes before it in a full report.
	Lead string
	Head []string
	Rows [][]string
	// Text is the columns that hold words. The others hold figures.
	Text   map[int]bool
	Folded bool // on a page, until it is asked for
}

// grid lines the columns up, without a title.
func (s screen) grid(g grid) (lines []string) {
	rows := append([][]string{g.Head}, g.Rows...)
	widths := make([]int, len(g.Head))
	for _, row := range rows {
		for i, text := range row {
			widths[i] = max(widths[i], lipgloss.Width(Clean(text)))
		}
	}
	for _, row := range rows {
		var cells []string
		for i, text := range row {
			if padding := strings.Repeat(" ", widths[i]-lipgloss.Width(Clean(text))); g.Text[i] {
				cells = append(cells, text+padding)
			} else {
				cells = append(cells, padding+text)
			}
		}
		lines = append(lines, s.code("", strings.Join(cells, "  ")))
	}
	lines[0] = s.paint(faint, lines[0])
	return lines
}
