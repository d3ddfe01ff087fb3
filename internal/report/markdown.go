package report

import (
	"fmt"
	"html"
	"regexp"
	"strings"

	"github.com/brunt-dev/brunt/internal/store"
)

var markup = regexp.MustCompile("[\\\\`*_\\[\\]<>&~|#@$]")

// plain makes text stand for itself in Markdown, on one line.
func plain(text string) string { return markup.ReplaceAllString(oneLine(text), `\$0`) }

// withCommands is like plain, but keeps a sentence's commands as code, as the page does.
func withCommands(sentence string) string {
	var text strings.Builder
	for _, span := range spansOf(oneLine(sentence)) {
		if span.Code {
			text.WriteString("`" + span.Text + "`")
		} else {
			text.WriteString(markup.ReplaceAllString(span.Text, `\$0`))
		}
	}
	return text.String()
}

// Markdown is the whole run, for report.md.
func Markdown(run *store.Run) string {
	v := viewOf(run, viewOptions{full: true})
	var doc markdownDocument
	doc.add(fmt.Sprintf("# brunt %s: %s", plain(run.Command), plain(run.Target.String())))
	if v.Verdict.Text != "" {
		doc.add("**" + plain(v.Verdict.Text) + "**")
	}
	doc.add("**" + plain(v.Headline) + "**")
	for _, sentence := range v.Context {
		doc.add(plain(sentence))
	}
	doc.addBlocks(v.Answer)
	for _, warning := range v.Warnings {
		doc.add(fmt.Sprintf("> **%s:** %s", warning.Label, withCommands(warning.Text)))
	}
	for _, part := range append(v.Sections, closingSections(run, v)...) {
		doc.addSection(part)
	}
	return strings.Join(doc.paragraphs, "\n\n") + "\n"
}

type markdownDocument struct{ paragraphs []string }

// add appends a paragraph, unless it has no lines.
func (d *markdownDocument) add(lines ...string) {
	if len(lines) > 0 {
		d.paragraphs = append(d.paragraphs, strings.Join(lines, "\n"))
	}
}

func (d *markdownDocument) addSection(part section) {
	if !part.Folded {
		d.add("## " + plain(part.Title))
		d.addBlocks(part.Blocks)
		return
	}
	d.add("<details><summary>" + html.EscapeString(oneLine(part.Title)) + "</summary>")
	d.addBlocks(part.Blocks)
	d.add("</details>")
}

func (d *markdownDocument) addBlocks(blocks []block) {
	for _, b := range blocks {
		switch {
		case b.Text+b.Aside != "":
			d.add(withCommands(b.Text + b.Aside))
		case b.Table != nil:
			d.addTable(b.Table)
		}
		var items []string
		for _, f := range b.Facts {
			text := withCommands(f.Text)
			if f.Code {
				text = plain(f.Text)
			}
			items = append(items, fmt.Sprintf("- **%s:** %s", plain(f.Label), text))
		}
		d.add(items...)
		d.addCode(b.Source)
		d.addCode(b.Paste)
	}
}

// addCode uses a fence that is longer than any run of backticks in the lines, so that none of them can close it.
func (d *markdownDocument) addCode(lines []string) {
	if len(lines) == 0 {
		return
	}
	var cleaned []string
	for _, line := range lines {
		cleaned = append(cleaned, strings.TrimRight(oneLine(line), " "))
	}
	code := strings.Join(cleaned, "\n")
	fence := "```"
	for strings.Contains(code, fence) {
		fence += "`"
	}
	d.add(fence, code, fence)
}

func (d *markdownDocument) addTable(g *grid) {
	var head, alignments []string
	for i, name := range g.Head {
		head = append(head, plain(name))
		if g.Text[i] {
			alignments = append(alignments, "---")
		} else {
			alignments = append(alignments, "--:")
		}
	}
	lines := []string{markdownRow(head), markdownRow(alignments)}
	for i, row := range g.Rows {
		var cells []string
		for _, text := range row {
			cells = append(cells, plain(text))
		}
		if g.Styles[i].Nested {
			cells[0] = "&emsp;" + cells[0]
		}
		if detail := g.Styles[i].Detail; detail != "" {
			cells[len(cells)-1] += "<br>" + plain(detail)
		}
		lines = append(lines, markdownRow(cells))
	}
	d.add(lines...)
}

func markdownRow(cells []string) string { return "| " + strings.Join(cells, " | ") + " |" }
