package report

import (
	"io"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/brunt-dev/brunt/internal/store"
)

// maxStatementWidth is how much of a statement a summary shows, also when its output is not a terminal.
const maxStatementWidth = 80

// Summary writes a run for a terminal, with its answer first. savedIn is its folder, or empty.
func Summary(w io.Writer, run *store.Run, savedIn string) error {
	_, err := io.WriteString(w, screenOf(w).summary(run, savedIn))
	return err
}

func (s screen) summary(run *store.Run, savedIn string) string {
	v := viewOf(run, viewOptions{savedIn: savedIn})

	var warnings []string
	for _, warning := range v.Warnings {
		warnings = append(warnings, s.hang(s.paint(caution, warning.Label+": "), warning.Text))
	}
	answer := joinParagraphs(s.opening(v), s.blocks(v.Answer), warnings)

	details := ""
	for _, part := range v.Sections {
		title := s.paint(strong, s.hang("", part.Title))
		details += joinParagraphs(append([]string{title}, s.blocks(part.Blocks)...))
	}

	var notes []string
	for _, note := range v.Notes {
		notes = append(notes, s.paint(faint, s.hang("", note)))
	}
	if savedIn != "" {
		notes = append(notes, s.paint(faint, "Saved in "+Clean(savedIn)))
	}
	closing := joinParagraphs(notes)

	// A terminal shows the end of what was written, so a finding that the details push off the screen is repeated.
	scrollsAway := s.height > 0 && strings.Count(answer+details+closing, "\n") > s.height
	if scrollsAway && len(v.Answer) > 0 && strings.Count(answer+closing, "\n") <= s.height {
		return answer + details + answer + closing
	}
	return answer + details + closing
}

// joinParagraphs puts an empty line before each paragraph that has lines.
func joinParagraphs(paragraphs ...[]string) string {
	var text strings.Builder
	for _, lines := range paragraphs {
		if len(lines) > 0 {
			text.WriteString("\n" + strings.Join(lines, "\n") + "\n")
		}
	}
	return text.String()
}

func (s screen) opening(v view) []string {
	var lines []string
	if v.Verdict.Text != "" {
		lines = append(lines, s.paint(v.Verdict.Tone.style().Bold(true), s.hang("", v.Verdict.Text)))
	}
	lines = append(lines, s.paint(strong, s.hang("", v.Headline)))
	for _, sentence := range v.Context {
		lines = append(lines, s.hang("", sentence))
	}
	return lines
}

func (t tone) style() lipgloss.Style {
	switch t {
	case toneGood:
		return good
	case toneBad:
		return bad
	case toneUnsure:
		return caution
	}
	return lipgloss.NewStyle()
}

func (s screen) blocks(blocks []block) []string {
	var lines []string
	for _, b := range blocks {
		switch {
		case b.Text != "":
			lines = append(lines, s.hang("", b.Text))
		case b.Aside != "":
			lines = append(lines, s.paint(faint, s.hang("", b.Aside)))
		case b.Table != nil:
			lines = append(lines, s.table(b.Table)...)
		}
		lines = append(lines, s.facts(b.Facts)...)
		for _, line := range b.Source {
			if isMarked(line) {
				lines = append(lines, s.code("", line))
			} else {
				lines = append(lines, s.paint(faint, s.code("", line)))
			}
		}
		for _, line := range b.Paste {
			lines = append(lines, oneLine(line))
		}
	}
	return lines
}

func (s screen) facts(facts []fact) []string {
	width := 0
	for _, f := range facts {
		width = max(width, lipgloss.Width(f.Label))
	}
	var lines []string
	for _, f := range facts {
		label := s.paint(faint, padRight(f.Label+":", width+2))
		if f.Code {
			lines = append(lines, s.code(label, clipStatement(f.Text)))
		} else {
			lines = append(lines, s.hang(label, f.Text))
		}
	}
	return lines
}

// table lines the columns up. Words in the last column are wrapped if there is room, and otherwise clipped.
func (s screen) table(g *grid) []string {
	const minWrapWidth = 30
	rows := alignedCells(g)
	lines := []string{s.paint(faint, s.code("", strings.Join(rows[0], "  ")))}
	last := len(g.Head) - 1
	for i, cells := range rows[1:] {
		style := g.Styles[i]
		prefix := strings.Join(append(slices.Clone(cells[:last]), ""), "  ")
		indent := lipgloss.Width(prefix)
		text := strings.TrimRight(cells[last], " ")
		wraps := g.Text[last] && !g.Code[last] && s.width-indent >= minWrapWidth

		line := s.code(prefix, text)
		if wraps {
			line = strings.TrimRight(s.hang(prefix, text), " ")
		}
		if rest, found := strings.CutPrefix(line, prefix); found && style.Tone != "" {
			line = prefix + s.paint(style.Tone.style(), rest)
		}
		lines = append(lines, line)
		if style.Detail != "" {
			lines = append(lines, s.paint(faint, s.code(strings.Repeat(" ", indent), clipStatement(style.Detail))))
		}
	}
	return lines
}

// alignedCells returns the head and the rows, with each cell cleaned and padded to the width of its column.
func alignedCells(g *grid) [][]string {
	rows := [][]string{slices.Clone(g.Head)}
	for i, row := range g.Rows {
		cells := slices.Clone(row)
		if g.Styles[i].Nested {
			cells[0] = "  " + cells[0]
		}
		rows = append(rows, cells)
	}
	widths := make([]int, len(g.Head))
	for _, cells := range rows {
		for i := range cells {
			cells[i] = oneLine(cells[i])
			if g.Code[i] {
				cells[i] = clipStatement(cells[i])
			}
			widths[i] = max(widths[i], lipgloss.Width(cells[i]))
		}
	}
	for _, cells := range rows {
		for i, text := range cells {
			if g.Text[i] {
				cells[i] = padRight(text, widths[i])
			} else {
				cells[i] = strings.Repeat(" ", widths[i]-lipgloss.Width(text)) + text
			}
		}
	}
	return rows
}

func padRight(text string, width int) string {
	return text + strings.Repeat(" ", max(width-lipgloss.Width(text), 0))
}

func clipStatement(text string) string { return ansi.Truncate(oneLine(text), maxStatementWidth, "…") }

// code is cut at the screen's edge, since wrapping would make it hard to read.
func (s screen) code(prefix, text string) string {
	line := strings.TrimRight(prefix+oneLine(text), " ")
	if s.width > 0 {
		return ansi.Truncate(line, s.width-1, "…")
	}
	return line
}

// verdict is a step's verdict and reason, for the live view.
func (s screen) verdict(step store.Step) string {
	switch step.Verdict {
	case store.Pass:
		return s.paint(good, "pass")
	case store.Fail:
		return s.paint(bad, "fail") + ": " + oneLine(step.Reason)
	}
	return s.paint(caution, "inconclusive") + ": " + oneLine(step.Reason)
}
