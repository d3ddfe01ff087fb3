package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/stats"
)

// resourceSections has a table for each resource whose holders are known, with at most so many rows.
func (s screen) resourceSections(resources []diagnose.Resource, rows int) []section {
	var sections []section
	for _, r := range resources {
		if len(r.Holders) > 0 {
			sections = append(sections, section{"Demand on " + oneLine(r.Name), s.holders(r, rows)})
		}
	}
	return sections
}

func (s screen) holders(r diagnose.Resource, rows int) []string {
	lines := []string{s.paint(faint, s.hang(fmt.Sprintf("%7s  ", "share"), "of "+r.Name+resourceState(r)))}
	shown := first(r.Holders, rows)
	// A finding's figure must be in the table.
	if i := slices.IndexFunc(r.Holders, func(h diagnose.Holder) bool { return h.Finding != "" }); i >= rows {
		shown = append(slices.Clone(shown[:rows-1]), r.Holders[i])
	}
	for _, h := range shown {
		lines = append(lines, s.code(fmt.Sprintf("%7s  ", stats.FormatShare(h.Share)), describeHolder(h)))
	}
	return lines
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
	parts := slices.DeleteFunc([]string{where, h.Route, h.Statement}, func(part string) bool { return part == "" })
	return strings.Join(parts, "  ")
}
