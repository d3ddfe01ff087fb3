package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/evidence"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// statementsOnScreen is how many of a server's statements a summary shows.
const statementsOnScreen = 4

// databaseGrids has a table of statements for each server. If the first finding is about one server's statement, a
// summary has only that server.
func databaseGrids(run *store.Run, full bool) []grid {
	if run.Experiment() != nil && !full {
		return nil
	}
	var grids []grid
	for _, d := range run.Databases {
		g := grid{
			Title: fmt.Sprintf("Where the time of %s at %s goes", d.Name, d.Address),
			Head:  []string{"share", "calls/req", "rows/req", "each", "doing", "sent by", "in " + d.Name},
			Text:  map[int]bool{4: true, 5: true, 6: true},
			Code:  map[int]bool{6: true},
		}
		if !full && hasBlamedStatement(run) && !holdsStatement(d, run.Findings[0].Statement) {
			continue
		}
		statements := d.Statements
		if !full {
			statements = first(statements, statementsOnScreen)
		}
		for _, s := range statements {
			g.Rows = append(g.Rows, []string{
				stats.FormatShare(s.Share), numberOrDash(s.CallsPerRequest), numberOrDash(s.RowsPerRequest), known(s.EachMS),
				describeWaits(s.Waits), senderOf(s, full), oneLine(s.Text),
			})
		}
		grids = append(grids, g)
	}
	return grids
}

func hasBlamedStatement(run *store.Run) bool {
	return len(run.Findings) > 0 && slices.ContainsFunc(run.Databases, func(d diagnose.Database) bool {
		return holdsStatement(d, run.Findings[0].Statement)
	})
}

func holdsStatement(d diagnose.Database, text string) bool {
	return slices.ContainsFunc(d.Statements, func(s diagnose.Statement) bool { return s.Text == text })
}

func numberOrDash(x float64) string {
	if x == 0 {
		return "-"
	}
	return stats.FormatNumber(x)
}

// describeWaits names what takes a tenth or more of a statement's time.
func describeWaits(w evidence.Waits) string {
	const minShare, nearlyAll = 0.1, 0.9
	type wait struct {
		name  string
		share float64
	}
	waits := []wait{
		{"CPU", w.CPU}, {"disk", w.Disk + w.TempFile}, {"lock", w.Lock}, {"commit", w.Commit}, {"sending", w.Client},
		{"other", w.Other},
	}
	slices.SortStableFunc(waits, func(a, b wait) int { return cmp.Compare(b.share, a.share) })
	if waits[0].share > nearlyAll {
		return waits[0].name
	}
	var parts []string
	for _, one := range waits {
		if one.share >= minShare {
			parts = append(parts, fmt.Sprintf("%s %.0f%%", one.name, 100*one.share))
		}
	}
	return strings.Join(parts, ", ")
}

func senderOf(s diagnose.Statement, full bool) string {
	if s.Site == (diagnose.Site{}) {
		return cmp.Or(s.Sender, "-")
	}
	text := s.Site.String()
	if !full && s.File != "" {
		text = fmt.Sprintf("%s:%d", s.File, s.Line)
	}
	if s.Join != model.JoinExact {
		text += fmt.Sprintf(" (%s)", s.Join)
	}
	if from := cmp.Or(s.Sender, s.Route); full && from != "" {
		text += ", " + from
	}
	return text
}
