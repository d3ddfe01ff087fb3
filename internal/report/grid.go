package report

// grid is a table that every form of report can show.
type grid struct {
	Title string
	// Lead is a paragraph that goes before the table, and Footnote is one that goes after it.
	Lead, Footnote string
	Head           []string
	Rows           [][]string
	// Text has the columns that hold words. The others hold numbers.
	Text map[int]bool
	// Code has the columns that hold statements, which a terminal clips.
	Code map[int]bool
	// Styles has what is special about a row, by its index.
	Styles map[int]rowStyle
	Folded bool
}

// rowStyle is what a row may have besides its cells.
type rowStyle struct {
	// Nested sets the row in beneath the last one that is not nested.
	Nested bool
	// Detail is a statement or a line of code that goes beneath the last cell.
	Detail string
	// Share is drawn as a bar on the page.
	Share float64
	// Tone colours the last cell.
	Tone tone
}

// tone says whether something is good news. Its values are classes of the page's style sheet.
type tone string

const (
	toneGood   tone = "good"
	toneBad    tone = "bad"
	toneUnsure tone = "unsure"
)

// add appends a row.
func (g *grid) add(style rowStyle, cells ...string) {
	if g.Styles == nil {
		g.Styles = map[int]rowStyle{}
	}
	g.Styles[len(g.Rows)] = style
	g.Rows = append(g.Rows, cells)
}

// IsLast reports whether a column is the table's last.
func (g *grid) IsLast(column int) bool { return column == len(g.Head)-1 }
