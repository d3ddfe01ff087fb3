package report

import (
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

func portionCells(p store.Portion) []string {
	return []string{count(p.Requests.Sent), stats.FormatNumber(p.OKRate), count(p.Requests.NotOK()), ms(p.Latency.P50), ms(p.Latency.P99)}
}

func regionGrid(run *store.Run) grid {
	g := grid{Title: "Regions", Head: []string{"region", "sent", "ok/s", "errors", "p50", "p99"}, Text: map[int]bool{0: true}}
	if ofOneTrial(run) {
		return g
	}
	for _, region := range run.Regions {
		g.Rows = append(g.Rows, append([]string{region.Name}, portionCells(region)...))
	}
	return g
}

func workerGrid(run *store.Run, full bool) grid {
	const most = 8
	g := grid{Title: "Workers", Head: []string{"worker", "region", "sent", "ok/s", "errors", "p50", "p99", "busy", ""}, Text: map[int]bool{0: true, 1: true, 8: true}, Folded: len(run.Workers) > most}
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
		if full || len(run.Workers) <= most || trouble != "" && len(g.Rows) < most {
			g.Rows = append(g.Rows, append(append([]string{w.Name, w.Region}, portionCells(w.Portion)...), busy, trouble))
		}
	}
	if len(g.Rows) < len(run.Workers) {
		g.Rows = append(g.Rows, []string{"all " + count(uint64(len(run.Workers))) + " are in report.md", "", "", "", "", "", "", "", ""})
	}
	return g
}
