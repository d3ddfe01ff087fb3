package report

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/store"
)

var markup = regexp.MustCompile("[\\\\`*_\\[\\]<>&~|#@$]")

// plain makes text stand for itself in Markdown, on one line.
func plain(text string) string {
	return markup.ReplaceAllString(strings.ReplaceAll(Clean(text), "\n", " "), `\$0`)
}

// Markdown is the whole run, for report.md.
func Markdown(run *store.Run) string {
	var text strings.Builder
	line := func(format string, arguments ...any) { fmt.Fprintf(&text, format+"\n", arguments...) }
	// An indented block has no fence for its content to close.
	table := func(title string, lines []string) {
		line("\n## %s\n\n    %s", title, strings.ReplaceAll(strings.Join(lines, "\n"), "\n", "\n    "))
	}
	var s screen

	line("# brunt %s: %s\n", run.Command, plain(run.Target.String()))
	line("**%s**", plain(headline(run)))
	for _, snippet := range snippets(run, "") {
		table(snippet.Title, snippet.Lines)
	}
	if next := nextBottleneck(run); next != "" {
		line("\n**Next:** %s", plain(next))
	}
	for _, g := range gridsOf(run, true) {
		line("\n## %s\n", plain(g.Title))
		if g.Lead != "" {
			line("%s\n", plain(g.Lead))
		}
		line("    %s", strings.Join(s.grid(g), "\n    "))
	}
	for _, f := range run.Findings {
		line("\n## %s (%s)\n\n%s\n", f.ID, f.Confidence, plain(summary(f)))
		if code := s.excerpt(f); code != nil {
			line("    %s\n", strings.Join(code, "\n    "))
		}
		for _, fact := range facts(f) {
			line("- %s: %s", fact.Label, plain(fact.Text))
		}
		for _, symptom := range f.Symptoms {
			line("- Symptom: %s", plain(symptom.Summary))
		}
		for _, evidence := range f.Evidence {
			line("- %s", plain(evidence))
		}
		line("\n**Fix:** %s", plain(f.Fix+gain(f)))
		if f.Indexes != nil {
			line("\n    %s", strings.Join(migration(f.Indexes), "\n    "))
		}
	}
	if c := run.Capacity; c != nil && len(c.Steps) > 0 && c.By == "" {
		table("Latency against rate", s.curve(c, run.RateUnit(), math.MaxInt))
	}
	if run.Loaded() && run.Experiment() == nil {
		table("Figures", s.figures(run.Figures))
	}
	for _, t := range slices.Concat(
		s.resourceSections(run.Resources, math.MaxInt), s.budgetSections(run.Budget, math.MaxInt), s.vitalsSections(run.Vitals, math.MaxInt),
	) {
		table(plain(t.title), t.lines)
	}
	if notes := remarks(run, math.MaxInt); len(run.Warnings)+len(notes) > 0 {
		line("\n## Warnings and notes\n")
		for _, warning := range run.Warnings {
			line("- Warning: %s.", plain(warning))
		}
		for _, note := range notes {
			line("- %s", plain(note))
		}
	}
	line("\nRun %s, by brunt %s.", plain(run.ID), plain(run.Version))
	return text.String()
}
