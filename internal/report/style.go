// Package report shows runs to people: while they go on, and when they have ended.
//
// A finished run becomes a view (view.go), which holds every word and table in order. Summary, Markdown and HTML
// lay that view out, and are responsible for keeping a user's text from being read as markup or as control codes.
package report

import (
	"io"
	"os"
	"strings"
	"time"
	"unicode"

	"charm.land/lipgloss/v2"
	"golang.org/x/term"

	"github.com/brunt-dev/brunt/internal/stats"
)

// screen is what is known about where text goes.
type screen struct {
	terminal bool
	color    bool
	width    int // zero means that lines are not wrapped
	height   int // zero if it is not known
}

func screenOf(w io.Writer) screen {
	file, isFile := w.(*os.File)
	if !isFile || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return screen{}
	}
	lipgloss.EnableLegacyWindowsANSI(file)
	width, height, err := term.GetSize(int(file.Fd()))
	if err != nil || width < 20 {
		width = 80
	}
	return screen{terminal: true, color: os.Getenv("NO_COLOR") == "", width: width, height: height}
}

var (
	strong  = lipgloss.NewStyle().Bold(true)
	faint   = lipgloss.NewStyle().Faint(true)
	good    = lipgloss.NewStyle().Foreground(lipgloss.Green)
	bad     = lipgloss.NewStyle().Foreground(lipgloss.Red)
	caution = lipgloss.NewStyle().Foreground(lipgloss.Yellow)
)

func (s screen) paint(style lipgloss.Style, text string) string {
	if !s.color {
		return text
	}
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = style.Render(line)
	}
	return strings.Join(lines, "\n")
}

// hang cleans text and wraps it after a prefix, with later lines set in as far.
func (s screen) hang(prefix, text string) string {
	text = Clean(text)
	indent := lipgloss.Width(prefix)
	if s.width > 0 {
		// Wrap breaks at any hyphen, also in a flag.
		const unbroken = "\u2011"
		text = lipgloss.Wrap(strings.ReplaceAll(text, "-", unbroken), max(min(s.width, 110)-indent-1, 10), "")
		text = strings.ReplaceAll(text, unbroken, "-")
	}
	return prefix + strings.ReplaceAll(text, "\n", "\n"+strings.Repeat(" ", indent))
}

func writeLines(w io.Writer, lines []string) error {
	_, err := io.WriteString(w, strings.Join(lines, "\n")+"\n")
	return err
}

// Clean replaces the characters by which text from a server, a profile or a
// user could control a terminal or reorder what it shows.
func Clean(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

func oneLine(text string) string {
	return Clean(strings.NewReplacer("\t", "    ", "\n", " ").Replace(text))
}

// ms prints a figure in milliseconds, which is nil if it had no samples.
func ms(figure *float64) string {
	if figure == nil {
		return "-"
	}
	return stats.FormatDuration(time.Duration(*figure * float64(time.Millisecond)))
}

func count(n uint64) string { return stats.FormatCount(n) }

func span(seconds float64) string {
	d := time.Duration(seconds * float64(time.Second))
	if d >= time.Minute {
		return d.Round(time.Second).String()
	}
	return stats.FormatDuration(d)
}
