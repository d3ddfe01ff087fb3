package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/stats"
)

// section is a table with a title for where there is room for one.
type section struct {
	title string
	lines []string
}

// budgetSections leaves out the empty ones, and gives each at most so many rows.
func (s screen) budgetSections(b *diagnose.Budget, rows int) (sections []section) {
	if b == nil {
		return nil
	}
	sections = append(sections, section{"Time budget", s.budget(b, rows)})
	// One route's budget is the whole one.
	if len(b.Routes) > 1 {
		sections = append(sections, section{"By route", s.routes(first(b.Routes, rows))})
	}
	if len(b.Calls) > 0 {
		sections = append(sections, section{"Calls to dependencies", s.calls(first(b.Calls, rows))})
	}
	if len(b.Slowest) > 0 {
		sections = append(sections, section{"Slowest requests", s.slowest(first(b.Slowest, rows))})
	}
	return sections
}

func first[T any](items []T, most int) []T { return items[:min(len(items), most)] }

// budget is where a request's time goes.
func (s screen) budget(b *diagnose.Budget, rows int) []string {
	column := func(healthy, loaded string) string {
		switch {
		case b.Rate == 0:
			return ""
		case b.HealthyRate == 0:
			return fmt.Sprintf("%11s", loaded)
		}
		return fmt.Sprintf("%11s%11s", healthy, loaded)
	}
	perSecond := func(rate float64) string { return stats.FormatNumber(rate) + "/s" }
	where := "the service"
	if b.Process != "" {
		where = Clean(b.Process)
	}
	lines := []string{s.paint(faint, column(perSecond(b.HealthyRate), perSecond(b.Rate))+"         a request's time in "+where)}
	for _, row := range first(b.Rows, rows) {
		lines = append(lines, s.hang(fmt.Sprintf("%s%7s  ", column(ms(&row.HealthyMS), ms(&row.MS)), stats.FormatShare(row.Share)), row.Place()))
	}
	return lines
}

func (s screen) routes(routes []diagnose.Route) []string {
	if routes[0].Rate == 0 {
		lines := []string{s.paint(faint, fmt.Sprintf("%7s  %s", "time", "handler"))}
		for _, r := range routes {
			lines = append(lines, s.hang(fmt.Sprintf("%7s  ", stats.FormatShare(r.Share)), r.Name+": "+places(first(r.Rows, 1))))
		}
		return lines
	}
	lines := []string{s.paint(faint, fmt.Sprintf("%11s%11s%7s  %s", "req/s", "each", "time", "route"))}
	for _, r := range routes {
		lines = append(lines, s.hang(fmt.Sprintf("%11s%11s%7s  ", stats.FormatNumber(r.Rate), known(r.MS), stats.FormatShare(r.Share)), r.Name+": "+places(first(r.Rows, 1))))
	}
	return lines
}

func (s screen) calls(calls []diagnose.Call) []string {
	lines := []string{s.paint(faint, fmt.Sprintf("%11s%11s%7s  %s", "a request", "each", "time", "call"))}
	for _, c := range calls {
		times := "-"
		if c.PerRequest > 0 {
			times = fmt.Sprintf("%.2g", c.PerRequest)
		}
		if c.PerRequest >= 10 {
			times = fmt.Sprintf("%.0f", c.PerRequest)
		}
		text := c.Dependency + " at " + c.Site.String()
		if c.Address != "" {
			text = fmt.Sprintf("%s (%s) at %s", c.Dependency, c.Address, c.Site)
		}
		if c.PoolMS >= 0.1 {
			text += ", after " + ms(&c.PoolMS) + " for a connection"
		}
		lines = append(lines, s.hang(fmt.Sprintf("%11s%11s%7s  ", times, known(c.EachMS), stats.FormatShare(c.Share)), text))
		if detail := cmp.Or(c.Statement, c.Code); detail != "" {
			lines = append(lines, s.paint(faint, s.code(strings.Repeat(" ", 31), detail)))
		}
	}
	return lines
}

func (s screen) slowest(requests []diagnose.SlowRequest) []string {
	lines := []string{s.paint(faint, fmt.Sprintf("%11s  %s", "slowest", "trace id"))}
	for _, r := range requests {
		lines = append(lines, s.hang(fmt.Sprintf("%11s  ", ms(&r.MS)), strings.TrimSpace(r.TraceID+" "+r.Route)+": "+places(r.Rows)))
	}
	return lines
}

func places(rows []diagnose.Row) string {
	var parts []string
	for _, row := range rows {
		parts = append(parts, stats.FormatShare(row.Share)+" "+row.Place())
	}
	return strings.Join(parts, ", ")
}

// known prints milliseconds of which zero means that they aren't.
func known(figure float64) string {
	if figure == 0 {
		return ms(nil)
	}
	return ms(&figure)
}

func (s screen) vitalsSections(v *diagnose.Vitals, rows int) []section {
	if lines := s.vitalsLines(v, rows); lines != nil {
		return []section{{"What it was doing", lines}}
	}
	return nil
}

// vitalsLines is what a service was doing, with at most so many rows of each kind.
func (s screen) vitalsLines(v *diagnose.Vitals, rows int) (lines []string) {
	if v == nil {
		return nil
	}
	list := func(heading string, amounts []diagnose.Amount, format func(float64) string) {
		if len(amounts) > 0 {
			lines = append(lines, s.paint(faint, heading))
		}
		for _, a := range first(amounts, rows) {
			lines = append(lines, s.hang(fmt.Sprintf("%11s  ", format(a.Value)), a.Describe()))
		}
	}
	list(fmt.Sprintf("CPU: %.2f cores, %s of it collecting garbage", v.Cores, stats.FormatShare(v.GCShare)), v.CPU, stats.FormatShare)
	list("Goroutines: "+stats.FormatNumber(v.Goroutines), v.Waiting, stats.FormatNumber)
	list("Live heap, by where it was allocated", v.Live, stats.FormatBytes)
	return lines
}
