package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/stats"
)

// maxUnfoldedRows is the length beyond which the tables of routes and calls are folded.
const maxUnfoldedRows = 10

// budgetGrids has where a request's time goes, with at most so many rows in each table.
func budgetGrids(b *diagnose.Budget, rows int) []grid {
	if b == nil {
		return nil
	}
	grids := []grid{timeGrid(b, rows)}
	// One route's budget is the whole one.
	if len(b.Routes) > 1 {
		grids = append(grids, routeGrid(first(b.Routes, rows)))
	}
	return append(grids, callGrid(first(b.Calls, rows)), slowestGrid(first(b.Slowest, rows)))
}

func timeGrid(b *diagnose.Budget, rows int) grid {
	// The columns of times are left out, from the left, where their rates are not known.
	skip := 0
	switch {
	case b.Rate == 0:
		skip = 2
	case b.HealthyRate == 0:
		skip = 1
	}
	atRate := func(rate float64) string { return "at " + stats.FormatNumber(rate) + "/s" }
	where := "a request's time in " + cmp.Or(b.Process, "the service")
	g := grid{Title: "Time budget", Head: []string{atRate(b.HealthyRate), atRate(b.Rate), "share", where}[skip:]}
	g.Text = map[int]bool{len(g.Head) - 1: true}
	for _, row := range first(b.Rows, rows) {
		cells := []string{ms(&row.HealthyMS), ms(&row.MS), stats.FormatShare(row.Share), row.Place()}
		g.add(rowStyle{Share: row.Share}, cells[skip:]...)
	}
	return g
}

func routeGrid(routes []diagnose.Route) grid {
	g := grid{Title: "By route", Head: []string{"req/s", "each", "time", "route"}}
	g.Folded = len(routes) > maxUnfoldedRows
	hasRates := routes[0].Rate > 0
	if !hasRates {
		g.Head = []string{"time", "handler"}
	}
	g.Text = map[int]bool{len(g.Head) - 1: true}
	for _, r := range routes {
		var cells []string
		if hasRates {
			cells = []string{stats.FormatNumber(r.Rate), known(r.MS)}
		}
		cells = append(cells, stats.FormatShare(r.Share), r.Name+": "+places(first(r.Rows, 1)))
		g.add(rowStyle{Share: r.Share}, cells...)
	}
	return g
}

func callGrid(calls []diagnose.Call) grid {
	const minPoolMS = 0.1
	g := grid{
		Title: "Calls to dependencies",
		Head:  []string{"a request", "each", "time", "call"},
		Text:  map[int]bool{3: true},
	}
	g.Folded = len(calls) > maxUnfoldedRows
	for _, c := range calls {
		perRequest := "-"
		switch {
		case c.PerRequest >= 10:
			perRequest = fmt.Sprintf("%.0f", c.PerRequest)
		case c.PerRequest > 0:
			perRequest = fmt.Sprintf("%.2g", c.PerRequest)
		}
		text := c.Dependency + " at " + c.Site.String()
		if c.Address != "" {
			text = fmt.Sprintf("%s (%s) at %s", c.Dependency, c.Address, c.Site)
		}
		if c.PoolMS >= minPoolMS {
			text += ", after " + ms(&c.PoolMS) + " for a connection"
		}
		g.add(rowStyle{Detail: cmp.Or(c.Statement, c.Code)}, perRequest,
			known(c.EachMS), stats.FormatShare(c.Share), text)
	}
	return g
}

func slowestGrid(requests []diagnose.SlowRequest) grid {
	g := grid{Title: "Slowest requests", Head: []string{"time", "trace id"}, Text: map[int]bool{1: true}, Folded: true}
	for _, r := range requests {
		g.add(rowStyle{}, ms(&r.MS), strings.TrimSpace(r.TraceID+" "+r.Route)+": "+places(r.Rows))
	}
	return g
}

func places(rows []diagnose.Row) string {
	var parts []string
	for _, row := range rows {
		parts = append(parts, stats.FormatShare(row.Share)+" "+row.Place())
	}
	return strings.Join(parts, ", ")
}

// known prints milliseconds, of which zero means that they are not known.
func known(figure float64) string {
	if figure == 0 {
		return ms(nil)
	}
	return ms(&figure)
}

// vitalsSections has what a service was doing, with at most so many rows of each kind.
func vitalsSections(v *diagnose.Vitals, rows int) []section {
	if v == nil {
		return nil
	}
	var grids []grid
	add := func(title, unit, heading string, amounts []diagnose.Amount, format func(float64) string) {
		g := grid{Title: title, Head: []string{unit, heading}, Text: map[int]bool{1: true}}
		for _, a := range first(amounts, rows) {
			g.add(rowStyle{}, format(a.Value), a.Describe())
		}
		grids = append(grids, g)
	}
	cpu := fmt.Sprintf("of %.2f cores, %s of it collecting garbage", v.Cores, stats.FormatShare(v.GCShare))
	add("Where the service spent its CPU", "share", cpu, v.CPU, stats.FormatShare)
	goroutines := "of " + stats.WithNoun(stats.FormatNumber(v.Goroutines), "goroutine")
	add("Where the service's goroutines were", "count", goroutines, v.Waiting, stats.FormatNumber)
	add("What the service's live heap held", "size", "allocated at", v.Live, stats.FormatBytes)
	return gridSections(grids...)
}
