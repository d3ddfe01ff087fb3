package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// resultsSection has the counts, errors and latencies of the run's load.
func resultsSection(run *store.Run) section {
	f := run.Figures
	facts := []fact{{Label: "Requests", Text: describeRequests(f)}, {Label: "Rate", Text: describeRates(run)}}
	for _, line := range trafficLines(f) {
		facts = append(facts, fact{Label: line[0], Text: line[1]})
	}
	facts = append(facts, fact{Label: "Responses", Text: describeResponses(f)})
	for _, cause := range byCount(f.Errors) {
		text := fmt.Sprintf("%s %s: %s", count(f.Errors[cause]), cause, f.ErrorDetails[cause])
		facts = append(facts, fact{Label: "Errors", Text: text})
	}
	title := "Results"
	if c := run.Capacity; c != nil && c.Rate > 0 {
		title += " at " + withUnit(c.Rate, run)
	}
	return section{Title: title, Blocks: []block{{Facts: nonEmpty(facts...)}, {Table: latencyGrid(run)}}}
}

func describeRequests(f store.Figures) string {
	r := f.Requests
	text := fmt.Sprintf("%s sent: %s ok, %s failed", count(r.Sent), count(r.OK), count(r.Failed))
	if r.Unfinished > 0 {
		text += fmt.Sprintf(", %s unfinished", count(r.Unfinished))
	}
	if r.Unsent > 0 {
		text += fmt.Sprintf("; %s more were due and never sent", count(r.Unsent))
	}
	return text
}

func describeRates(run *store.Run) string {
	f := run.Figures
	text := fmt.Sprintf("%s sent and %s ok a second",
		stats.FormatNumber(f.Rate.Achieved), stats.FormatNumber(f.Rate.OK))
	switch {
	case f.Rate.Asked == nil:
		return text
	case f.Flows != nil:
		return withUnit(*f.Rate.Asked, run) + " asked for; of their requests, " + text
	}
	return stats.FormatNumber(*f.Rate.Asked) + " asked, " + text
}

func describeResponses(f store.Figures) string {
	const maxStatuses = 8
	var statuses []string
	for _, status := range first(byCount(f.Status), maxStatuses) {
		statuses = append(statuses, status+" × "+count(f.Status[status]))
	}
	if len(statuses) == 0 {
		return ""
	}
	return fmt.Sprintf("%s; %s of bodies; connections opened: %s%s", strings.Join(statuses, ", "),
		stats.FormatBytes(float64(f.Bytes.BodyIn)), count(f.Connections.Opened), reuse(f.Connections))
}

// latencyGrid has the usual percentiles, and the SLO's own among them.
func latencyGrid(run *store.Run) *grid {
	const mostlyReused = 0.9
	columns := []percentile{0.5, 0.9, 0.99, 0.999}
	if run.Latency.P95 != nil {
		columns = append(columns, 0.95)
	}
	own := runPercentile(run)
	if !slices.ContainsFunc(columns, func(p percentile) bool { return p.name() == own.name() }) {
		columns = append(columns, own)
	}
	slices.Sort(columns)

	g := &grid{Head: []string{"", "mean"}, Text: map[int]bool{0: true}}
	for _, p := range columns {
		g.Head = append(g.Head, p.name())
	}
	g.Head = append(g.Head, "max")
	add := func(style rowStyle, name string, l store.Latency) {
		cells := []string{name, ms(l.Mean)}
		for _, p := range columns {
			cells = append(cells, ms(p.of(l)))
		}
		g.add(style, append(cells, ms(l.Max))...)
	}

	nested := rowStyle{Nested: true}
	add(rowStyle{}, "Latency", run.Latency)
	if run.Requests.NotOK() > 0 {
		add(nested, "ok only", run.OKLatency)
	}
	if run.Rate.Asked != nil {
		add(nested, "once sent", run.Service)
	}
	if run.Delivery != nil {
		add(rowStyle{}, "Delivery", *run.Delivery)
	}
	c := run.Connections
	connectsOften := c.Reused != nil && *c.Reused < mostlyReused
	if c.Connect != nil && (c.Handshake != nil || connectsOften) {
		add(rowStyle{}, "Connect", *c.Connect)
		if c.Handshake != nil {
			add(nested, "TLS", *c.Handshake)
		}
	}
	return g
}

// byCount returns the keys with the commonest first.
func byCount(counts map[string]uint64) []string {
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), strings.Compare(a, b))
	})
}
