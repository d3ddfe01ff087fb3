package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/stats"
)

// resourceGrids has a table for each resource whose holders are known, with at most so many rows. All but the
// first are folded.
func resourceGrids(resources []diagnose.Resource, rows int) []grid {
	var grids []grid
	for _, r := range resources {
		if len(r.Holders) == 0 {
			continue
		}
		g := grid{Title: "Demand on " + r.Name + resourceState(r), Folded: len(grids) > 0}
		g.Head = []string{"share", "line, route and statement"}
		g.Text = map[int]bool{1: true}
		for _, h := range topHolders(r.Holders, rows) {
			g.add(rowStyle{Detail: h.Statement, Share: h.Share}, stats.FormatShare(h.Share), describeHolder(h))
		}
		grids = append(grids, g)
	}
	return grids
}

// topHolders returns the first so many holders. The one that a finding is about is always among them.
func topHolders(holders []diagnose.Holder, limit int) []diagnose.Holder {
	i := slices.IndexFunc(holders, func(h diagnose.Holder) bool { return h.Finding != "" })
	if i >= limit {
		return append(slices.Clone(holders[:limit-1]), holders[i])
	}
	return first(holders, limit)
}

func resourceState(r diagnose.Resource) string {
	switch {
	case r.Full:
		return ", which is full"
	case r.FullAt > 0:
		return fmt.Sprintf(", which would be full at about %s req/s", stats.FormatNumber(r.FullAt))
	}
	return ""
}

func describeHolder(h diagnose.Holder) string {
	where := h.Site.String()
	if h.Site == (diagnose.Site{}) {
		where = cmp.Or(h.What, h.Finding, where)
	}
	if h.Spread {
		where += " and other lines"
	}
	if h.Route != "" {
		where += ", " + h.Route
	}
	return where
}
