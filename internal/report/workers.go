package report

import (
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

func portionCells(p store.Portion, tail percentile) []string {
	return []string{
		count(p.Requests.Sent), stats.FormatNumber(p.OKRate), count(p.Requests.NotOK()), ms(p.Latency.P50),
		ms(tail.of(p.Latency)),
	}
}

func regionGrid(run *store.Run) grid {
	tail := percentileIn(run, run.Regions, func(p store.Portion) store.Latency { return p.Latency })
	g := grid{
		Title: "Regions",
		Head:  []string{"region", "sent", "ok/s", "errors", "p50", tail.name()},
		Text:  map[int]bool{0: true},
	}
	if ofOneTrial(run) {
		return g
	}
	for _, region := range run.Regions {
		g.Rows = append(g.Rows, append([]string{region.Name}, portionCells(region, tail)...))
	}
	return g
}

func workerGrid(run *store.Run, full bool) grid {
	const maxRows = 8
	tail := percentileIn(run, run.Workers, func(w store.Worker) store.Latency { return w.Latency })
	g := grid{
		Title: "Workers",
		Head:  []string{"worker", "region", "sent", "ok/s", "errors", "p50", tail.name(), "busy", ""},
	}
	g.Text = map[int]bool{0: true, 1: true, 8: true}
	g.Folded = len(run.Workers) > maxRows
	if ofOneTrial(run) {
		return g
	}
	for _, w := range run.Workers {
		busy, trouble := stats.FormatShare(w.Busy), ""
		if w.Lost != "" {
			busy, trouble = "-", "lost"
		} else if w.Saturated != "" {
			trouble = "saturated"
		}
		showsAll := full || len(run.Workers) <= maxRows
		if showsAll || trouble != "" && len(g.Rows) < maxRows {
			g.Rows = append(g.Rows,
				append(append([]string{w.Name, w.Region}, portionCells(w.Portion, tail)...), busy, trouble))
		}
	}
	if len(g.Rows) < len(run.Workers) {
		g.Footnote = "All " + count(uint64(len(run.Workers))) + " are in report.md."
	}
	if len(g.Rows) == 0 && len(run.Workers) > 0 {
		g.add(rowStyle{}, "none was lost or saturated", "", "", "", "", "", "", "", "")
	}
	return g
}
