package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/diagnose/rules"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// contextOf returns what a reader must know to understand the headline.
func contextOf(run *store.Run) []string {
	var sentences []string
	if run.AB != nil && run.AB.B != "" {
		sentences = append(sentences, fmt.Sprintf("A is %s; B is %s.", run.AB.A, run.AB.B))
	}
	switch logins := run.Logins; {
	case logins == nil:
	case logins.Setups == 0:
		sentences = append(sentences, "These results include no logins, because every user had logged in before.")
	default:
		sentences = append(sentences, fmt.Sprintf("These results include logins: %s of flows began with one (%s in all).",
			stats.FormatShare(logins.Share), count(logins.Setups)))
	}
	return sentences
}

// warningsOf splits the run's warnings into those that stand out and those that are folded away.
func warningsOf(run *store.Run) (prominent []fact, folded []string) {
	for _, w := range run.TypedWarnings() {
		text := w.Text + "."
		switch {
		case w.Kind == store.Routine:
			folded = append(folded, "Note: "+text)
		case w.Kind == store.PartialDiagnosis && len(run.Findings) > 0:
			// Missing evidence stands out only if it may be why no cause was found.
			folded = append(folded, "Warning: "+text)
		case w.Kind == store.ActionNeeded:
			prominent = append(prominent, fact{Label: "To do", Text: text})
		default:
			prominent = append(prominent, fact{Label: "Warning", Text: text})
		}
	}
	return prominent, folded
}

// remarks returns the run's notes, and what follows from its other fields.
func remarks(run *store.Run, options viewOptions) []string {
	const checksInSummary = 5
	notes := slices.Concat(trafficRemarks(run), run.Notes)
	if len(run.Findings) == 0 {
		notes = slices.DeleteFunc(notes, func(note string) bool { return note == run.NoCause })
	}
	if m := run.ConnectionMemory; m != nil {
		notes = append(notes, "Memory: "+rules.DescribeConnections(m.Open, m.BytesEach)+".")
	}
	for _, g := range run.Guards {
		if g.Refused > 0 {
			notes = append(notes, fmt.Sprintf("While it was profiled, the service's %s refused %s of its calls; it ended %s.",
				g.Name, stats.FormatShare(g.Refused), g.State))
		}
	}
	for _, gap := range run.Unchecked {
		checks := strings.Join(gap.Checks, ", ")
		if len(gap.Checks) > options.rows(checksInSummary) {
			named := gap.Checks[:checksInSummary-1]
			checks = fmt.Sprintf("%s and %d more (see report.md)",
				strings.Join(named, ", "), len(gap.Checks)-len(named))
		}
		notes = append(notes, fmt.Sprintf("Not checked: %s. That needs %s.", checks, gap.Needs))
	}
	return notes
}

// closingSections end a full report with its notes and the facts about the run, both folded.
func closingSections(run *store.Run, v view) []section {
	var sections []section
	if len(v.Notes) > 0 {
		notes := section{Title: fmt.Sprintf("Notes (%d)", len(v.Notes)), Folded: true}
		for _, note := range v.Notes {
			notes.Blocks = append(notes.Blocks, block{Text: note})
		}
		sections = append(sections, notes)
	}
	return append(sections, section{Title: "About this run", Folded: true, Blocks: []block{{Facts: runFacts(run)}}})
}

func runFacts(run *store.Run) []fact {
	facts := []fact{
		{Label: "id", Text: run.ID},
		{Label: "tags", Text: strings.Join(run.Tags, ", ")},
		{Label: "brunt", Text: run.Version},
	}
	for _, group := range []map[string]string{loadFacts(run), serviceFacts(run)} {
		for name, value := range group {
			facts = append(facts, fact{Label: name, Text: value})
		}
	}
	slices.SortStableFunc(facts[1:], func(a, b fact) int {
		return strings.Compare(strings.ToLower(a.Label), strings.ToLower(b.Label))
	})
	return nonEmpty(facts...)
}
